"""What every device must do: the checks of `sonde doctor --gpu`, in runtime/conformance.

They run on the CPU device, under the real cuda-gdb on the stand-in driver, and on each GPU that is
here. On hardware they need only the vendor's compiler and gdb on the PATH, and keep what that gdb
said in build/gpu-transcripts.
"""

import pytest
from devices import GPUS, STAND_INS, bench_for

# isort: split
from conformance.checks import checks_for


@pytest.mark.parametrize(
    ("device", "check"),
    [
        pytest.param(
            device,
            check,
            id=f"{device}-{check.__name__}",
            marks=[pytest.mark.slow] if device == "cuda-standin-12" else [],
        )
        for device in ["cpu", *STAND_INS, *GPUS]
        for check in checks_for(device)
    ],
)
def test_device(sonde, device, check):
    with bench_for(device, sonde) as bench:
        check(bench)
