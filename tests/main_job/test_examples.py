"""The shipped examples, from a Python line into a kernel and back."""

import re

import pytest
from harness import ROOT, Program, command, exits, ok, stop

SAXPY = Program(ROOT / "examples/saxpy", command("./build"))
PYTORCH = Program(ROOT / "examples/pytorch", command("./build"))

CALL = SAXPY.line_with("main.py", "saxpy_ops.saxpy(")
HOST_CALL = SAXPY.line_with("ops/binding.cpp", "= launch_saxpy(")
LAUNCH = SAXPY.line_with("ops/saxpy.cu", "<<<")
RESULT = "2 * x + y = [1.0, 3.0, 5.0, 7.0] ... 1999.0"
with_torch = pytest.mark.parametrize("python", ["torch"], indirect=True)


def test_saxpy_runs_without_sonde(sonde):
    assert sonde.alone(SAXPY, "python3", "main.py").stdout == RESULT + "\n"


def test_saxpy_from_python_into_the_kernel_and_back(sonde):
    sonde.start(SAXPY, "-b", CALL, "main.py").check(
        f"python scale_and_add {CALL}",
        ("print a, len(x)", "(2.0, 1000)"),
        ("step", "native saxpy_forward"),
        ("print x.size()", "1000"),
        (f"until {HOST_CALL.split(':')[1]}", HOST_CALL),
        ("step", "native launch_saxpy"),
        (f"until {LAUNCH.split(':')[1]}", LAUNCH),
        ("step", stop("device saxpy", block=(0, 0, 0), thread=(0, 0, 0))),
        (
            "bt",
            [
                "device saxpy",
                f"native launch_saxpy {LAUNCH}",
                f"native saxpy_forward {HOST_CALL}",
                f"python scale_and_add {CALL}",
                "python main",
                "python <module>",
            ],
        ),
        ("next 2", SAXPY.line_with("ops/saxpy.cu", "y[i] = ")),
        ("focus thread 7", ok),
        ("print a * x[i] + y[i]", "15"),
        ("py x[7]", "7.0"),
        ("finish", "native launch_saxpy"),
        ("print blocks", "4"),
        ("finish", stop("native saxpy_forward", returned="0x0")),
        ("finish", f"python scale_and_add {CALL}"),
        ("next", ok),
        ("print result[:2]", "[1.0, 3.0]"),
        ("continue", exits(0)),
    ).wait_for_output(RESULT)


def test_the_demo_plays_through_without_a_terminal(sonde):
    done = sonde.alone(SAXPY, "./demo")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert re.findall(r"^[> ] #\d +(\w+)", done.stdout, re.MULTILINE) == (
        ["device"] + ["native"] * 2 + ["python"] * 3
    )
    for part in ("a * x[i] + y[i] = 15", "result[:4] = [1.0, 3.0, 5.0, 7.0]", RESULT):
        assert part in done.stdout


def test_the_demo_leaves_a_terminal_at_the_prompt(sonde):
    terminal = sonde.terminal(SAXPY, str(SAXPY.folder / "demo"), alone=True)
    terminal.wait_for(" = 15")
    terminal.until_prompt()
    suggested = re.search(r"Then try:\s+(.*)", terminal.everything)[1].strip().split("    ")
    for suggestion in suggested[:-1]:
        assert "error: " not in terminal.send(suggestion), suggestion
    terminal.type(suggested[-1] + "\n")
    terminal.wait_for(RESULT)
    assert terminal.finish() == 0


@with_torch
def test_the_pytorch_operator_agrees_with_pytorchs_own(sonde, python):
    script = """
import torch, train
x = torch.linspace(-3, 3, 100, requires_grad=True)
ours, theirs = train.Swish.apply(x), torch.nn.functional.silu(x)
torch.testing.assert_close(ours, theirs)
torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (ours, theirs)))
"""
    done = sonde.alone(PYTORCH, python, "-c", script)
    assert done.returncode == 0, done.stderr


@with_torch
def test_a_training_step_forward_and_backward(sonde, python):
    forward = PYTORCH.line_with("train.py", "swish.forward(")
    backward = PYTORCH.line_with("train.py", "swish.backward(")
    launch = PYTORCH.line_with("ops/swish.cu", "swish<<<")
    store = PYTORCH.line_with("ops/swish.cu", "grad_x[i] =")
    run = sonde.start(PYTORCH, "-b", forward, "-b", backward, "train.py").check(
        f"python Swish.forward {forward}",
        ("print tuple(x.shape)", "(8, 16)"),
        ("step", "native swish_forward"),
        (f"tbreak {launch}", ok),
        ("continue", f"native launch_swish {launch}"),
        ("print n", "128"),
        ("step", "device swish"),
        (
            "bt",
            [
                "device swish",
                "native launch_swish",
                "native swish_forward",
                ...,
                f"python Swish.forward {forward}",
                ...,
                "python Net.forward",
                ...,
                "python train_step",
                "python main",
                "python <module>",
            ],
        ),
        ("finish", "native launch_swish"),
        ("finish", "native swish_forward"),
        ("finish", "python Swish.forward"),
        ("continue", f"python Swish.backward {backward}"),
        ("step", "native swish_backward"),
        (f"break {store} if i == 100", ok),
        ("continue", stop(f"device swish_grad {store}", block=(1, 0, 0), thread=(36, 0, 0))),
        (
            "bt",
            [
                "device swish_grad",
                "native launch_swish_grad",
                "native swish_backward",
                ...,
                f"python Swish.backward {backward}",
                ...,
                f"python train_step {PYTORCH.line_with('train.py', 'loss.backward()')}",
                ...,
            ],
        ),
    )
    in_kernel = float(run.value("x[i]"))
    run.check(("frame Swish.backward", ok))
    assert float(run.value("x.flatten()[100].item()")) == pytest.approx(in_kernel)
    run.check(("delete", ok), ("continue", exits(0)))
    assert run.stdout == sonde.alone(PYTORCH, python, "train.py").stdout
