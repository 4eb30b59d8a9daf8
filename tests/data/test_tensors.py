"""One tensor or array reads the same from Python and from C++."""

import re

import pytest
from harness import ROOT, Program, command, error, exits, library, ok, stop, variables

on_torch = pytest.mark.parametrize("python", ["torch"], indirect=True)

TENSORS = Program(
    {
        "tensors.py": """
            import numpy as np
            import torch

            def main():
                t = torch.arange(6.0).reshape(2, 3)
                view = t.t()[1:]
                half = t[0].to(torch.bfloat16) / 2
                conjugate = torch.tensor([1 + 2j]).conj()
                negative = conjugate.imag
                weight = torch.nn.Parameter(torch.ones(1, 1, 1, 1, 1, 2))
                meta = torch.empty(2, device="meta")
                sparse = torch.eye(2).to_sparse()
                large = torch.empty(1 << 30)
                a = np.arange(6, dtype=">i2").reshape(2, 3).T
                small = np.array([1.5, np.inf], dtype=np.float16)
                batch = [t]
                return t  # @ready

            main()
        """
    }
)
T = "shape=(2, 3) dtype=float32 device=cpu [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]"


@on_torch
def test_python_tensors_show_shape_type_device_and_values(sonde, python):
    sonde.start(TENSORS, "-b", "@ready", "tensors.py").check(
        "@ready",
        (
            "locals",
            variables(
                t=T,
                view="shape=(2, 2) dtype=float32 device=cpu [[1.0, 4.0], [2.0, 5.0]]",
                half="shape=(3,) dtype=bfloat16 device=cpu [0.0, 0.5, 1.0]",
                conjugate="shape=(1,) dtype=complex64 device=cpu [1.0-2.0j]",
                negative="shape=(1,) dtype=float32 device=cpu [-2.0]",
                weight="shape=(1, 1, 1, 1, 1, 2) dtype=float32 device=cpu [[[[[[1.0, 1.0]]]]]]",
                meta="shape=(2,) dtype=float32 device=meta <it has no data>",
                sparse=re.compile(r"^shape=\(2, 2\) .*SparseTensorImpl>$"),
                large=re.compile(r"^shape=\(1073741824,\) .{,200}$"),
                a="shape=(3, 2) dtype=int16 device=cpu [[0, 3], [1, 4], [2, 5]]",
                small="shape=(2,) dtype=float16 device=cpu [1.5, inf]",
            ),
        ),
        ("print batch[0]", T),
        ("print t[1] * 2", "shape=(3,) dtype=float32 device=cpu [6.0, 8.0, 10.0]"),
        ("print t[5]", error("IndexError")),
    )


OLD_LAYOUT = Program(
    {
        "old.py": """
            import ctypes
            import os
            import torch

            # Up to PyTorch 2.1, the flag of a tensor's optional device comes before the device.
            t = torch.arange(2.0)
            float_on_cpu = b"\\x06\\x00" + b"\\x00\\xff\\x01"
            at = t._cdata + ctypes.string_at(t._cdata, 200).index(float_on_cpu) + 2
            ctypes.memmove(at, b"\\x01\\x00\\xff", 3)
            os._exit(0)  # @old
        """
    }
)


@on_torch
def test_a_tensor_is_read_in_the_layout_of_pytorch_2_1(sonde, python):
    sonde.start(OLD_LAYOUT, "-b", "@old", "old.py").check(
        "@old", ("locals", variables(t="shape=(2,) dtype=float32 device=cpu [0.0, 1.0]"))
    )


NAN = Program(
    {
        "nan.py": """
            import torch

            x = torch.zeros(3, requires_grad=True)
            y = x.sqrt()  # @root
            y.sum().backward()  # @backward
            z = (x.detach() - 1).log()  # @log
            print((z + 1).sum().item())
        """
    }
)


@on_torch
def test_catch_nan_names_the_operator_and_the_forward_line(sonde, python):
    made = re.compile(
        r"(?s)^infinity in the output of aten.div.*SqrtBackward0, made at \S+nan.py:4"
    )
    run = sonde.start(NAN, "nan.py").check(
        ("catch nan", ok),
        ("continue", stop(reason="exception", description=made)),
        ("origin", re.compile(r"SqrtBackward0.*y = x.sqrt\(\)")),
        ("continue", stop(description="NaN in the output of aten.log")),
        ("print x.grad", "shape=(3,) dtype=float32 device=cpu [inf, inf, inf]"),
        ("continue", exits(0)),
    )
    assert run.stdout == "nan\n"


BACKWARD = Program(
    {
        "double.py": """
            import ctypes
            import torch

            class Double(torch.autograd.Function):
                @staticmethod
                def forward(context, x):
                    return x * 2

                @staticmethod
                def backward(context, gradient):
                    return gradient * native.factor_backward()  # @python

            def hook(gradient):
                return gradient  # @hook

            native = ctypes.CDLL("./libfactor.so")
            x = torch.ones(2, requires_grad=True)
            y = Double.apply(x)
            z = y.exp()
            z.register_hook(hook)
            z.sum().backward()
            print(torch.is_anomaly_enabled())
        """,
        "factor.c": """
            int factor_backward(void) {
              return 2;  // @native
            }
        """,
    },
    library("factor.c"),
)


@on_torch
@pytest.mark.parametrize("place", ["@python", "@native"])
def test_a_breakpoint_in_backward_names_the_forward_line(sonde, python, place):
    made = r"^in {}, made at \S+double.py:{}$".format
    run = sonde.start(BACKWARD, "-b", place, "-b", "@hook", "double.py").check(
        stop("@hook", description=re.compile(made("ExpBackward0", r"19: z = y.exp\(\)"))),
        ("continue", stop(place, description=re.compile(made("DoubleBackward", "18: y = .*")))),
        ("delete", ok),
        ("continue", exits(0)),
    )
    assert run.stdout == "False\n"


OPERATOR = Program(ROOT / "examples/pytorch", command("./build"))


@pytest.mark.slow
@on_torch
def test_an_argument_of_released_pytorch(sonde, python):
    run = sonde.start(OPERATOR, "-b", "swish_forward", "train.py")
    assert re.match(r"shape=\(\d+, \d+\) dtype=float32 device=cpu \[\[-?\d", run.value("input"))
    assert run.value("input[0, 1]") in run.value("input[0, :3]")
    assert run.value("input.dim()") == "2"


MODULES = Program(
    {
        "layers.py": """
            import torch

            class Layer(torch.nn.Module):
                def forward(self, x):
                    return x + 1  # @forward

            Layer()(torch.ones(2))  # @call
        """
    }
)


@on_torch
def test_pytorchs_relays_are_hidden_unless_stopped_in(sonde, python):
    sonde.start(MODULES, "-b", "Module._call_impl", "-b", "@forward", "layers.py").check(
        ["Module._call_impl", "<module> @call"],
        ("continue", ["Layer.forward @forward", "<module> @call"]),
        ("finish", "@call"),
    )
