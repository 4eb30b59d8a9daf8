"""Answers what Triton's programs ask of a GPU around their kernels, which the interpreter runs."""

import ctypes
import os
from typing import Any

from .driver import refusing, runtime

# Triton's names for the device's attributes, with the driver API's numbers.
PROPERTIES = {
    "max_shared_mem": 97,
    "max_num_regs": 12,
    "multiprocessor_count": 16,
    "warpSize": 10,
    "sm_clock_rate": 13,
    "mem_clock_rate": 36,
    "mem_bus_width": 37,
}


class Utilities:
    """In place of the extension that Triton would build against NVIDIA's driver."""

    def get_device_properties(self, device: int) -> dict[str, int]:
        def attribute(number: int) -> int:
            value = ctypes.c_int()
            if runtime.cuDeviceGetAttribute(ctypes.byref(value), number, device) != 0:
                raise RuntimeError(f"Sonde's CPU device is device 0, and there is no {device}.")
            return value.value

        runtime.cuInit(0)
        return {name: attribute(number) for name, number in PROPERTIES.items()}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return refusing(f"Triton's {name}")


def is_interpreting() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"


def install(module: Any) -> None:
    def no_cache(driver: Any) -> Any:
        """A benchmark would clear 256 MB before each run."""
        import torch

        return torch.empty(1, device="cuda")

    if is_interpreting():
        module.CudaUtils = Utilities
        module.CudaDriver.get_empty_cache_for_benchmark = no_cache


def skip_tuning(module: Any) -> None:
    """The interpreter's times say nothing of a GPU's. With all equal, the first one is chosen."""
    if is_interpreting():
        module.Autotuner._bench = lambda *_, **__: [0.0, 0.0, 0.0]
