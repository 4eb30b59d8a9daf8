"""`catch nan`, and the forward line behind a node of the backward pass."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from helper import call_part, encoded, is_users, object_at, stop_at_nan

state = {"wanted": False, "lines": False, "mode": None}  # type: dict[str, Any]


def forward_line(node):
    # type: (Any) -> str
    """PyTorch keeps it only in anomaly mode, as the lines of a traceback."""
    for entry in reversed(node.metadata.get("traceback_", [])):
        _, path, rest = entry.split('"', 2)
        if is_users(compile("", path, "exec")):
            place, _, source = rest.partition("\n")
            line = place.split(",")[1].split()[1]
            return "made at " + path + ":" + line + ": " + source.strip().split("\n")[0]
    return ""


def origin(frame, argument):
    # type: (FrameType, str) -> str
    torch = sys.modules.get("torch")
    node = torch._C._current_autograd_node() if torch else None
    if node is None:
        raise RuntimeError("this thread is not in a backward pass of PyTorch")
    unknown = "whose forward line was not recorded; `help origin` says when it is"
    return str(node.name()) + ", " + (forward_line(node) or unknown)


def autograd_state(frame, argument):
    # type: (FrameType, str) -> str
    """Of the tensor at an address, with no subclass's or mode's `__torch_function__` called."""
    address, name = argument.split()
    with sys.modules["torch"]._C.DisableTorchFunction():
        value = getattr(object_at(int(address)), name)
    return repr(value) if value is None or type(value) is bool else "<" + type(value).__name__ + ">"


def tensors_in(torch, value):
    # type: (Any, Any) -> Iterator[Any]
    if isinstance(value, (list, tuple)):
        for each in value:
            yield from tensors_in(torch, each)
    elif type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided:
        is_real = value.is_floating_point() and value.element_size() > 1
        if (is_real or value.is_complex()) and not value.is_meta and not value.is_nested:
            yield value


def flaw_in(torch, value):
    # type: (Any, Any) -> str
    for tensor in tensors_in(torch, value):
        if not torch.isfinite(tensor).all():
            return "NaN" if torch.isnan(tensor).any() else "infinity"
    return ""


def flaw_asked_for(arguments):
    # type: (list[object]) -> str
    """As in `masked_fill(mask, -inf)` and `full(shape, nan)`."""
    numbers = [each for each in arguments if isinstance(each, float)]
    if any(each != each for each in numbers):
        return "NaN"
    return "infinity" if any(abs(each) == float("inf") for each in numbers) else ""


def start(torch):
    # type: (Any) -> None
    from torch.utils._python_dispatch import TorchDispatchMode

    class FindNan(TorchDispatchMode):
        supports_higher_order_operators = True

        @classmethod
        def _should_skip_dynamo(cls):
            # type: () -> bool
            return False  # which would import all of Dynamo

        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            # type: (Any, object, tuple[object, ...], dict[str, object] | None) -> object
            name = str(operator)
            # Memory that was never written may hold anything, and a view makes nothing.
            is_idle = "empty" in name or "resize" in name or getattr(operator, "is_view", False)
            if not state["wanted"] or is_idle:
                return operator(*args, **(kwargs or {}))
            # An output that is passed in may hold anything.
            named = [each for key, each in (kwargs or {}).items() if key != "out"]
            inputs = list(args) + named
            had = {flaw_asked_for(inputs)} | {flaw_in(torch, each) for each in inputs}
            result = operator(*args, **(kwargs or {}))
            flaw = flaw_in(torch, result)
            if flaw and not had & {flaw, "NaN"}:
                text = flaw + " in the output of " + name
                node = torch._C._current_autograd_node()
                if node is not None:
                    text += "\n  in " + node.name() + ", " + forward_line(node)
                stop_at_nan(encoded(text))
            return result

    state["mode"] = FindNan()
    state["mode"].__enter__()


def record_lines(torch, wanted):
    # type: (Any, bool) -> None
    if wanted and not torch.is_anomaly_enabled():
        torch.set_anomaly_enabled(True, False)
        state["anomaly"] = True
    elif not wanted and state.pop("anomaly", False) and not torch.is_anomaly_check_nan_enabled():
        torch.set_anomaly_enabled(False, True)


def watch(wanted, lines):
    # type: (bool, bool) -> None
    """Whether to look for NaNs, and whether forward lines are wanted even without that."""
    state.update(wanted=wanted, lines=lines)
    torch = sys.modules.get("torch")
    if torch is not None:
        record_lines(torch, wanted or lines)
    if (wanted or lines) and torch is None:
        call_part(
            "imports", "after_import", "torch", lambda: watch(state["wanted"], state["lines"])
        )
    elif wanted and torch is not None and state["mode"] is None:
        start(torch)
    elif not wanted and torch is not None and state["mode"] is not None:
        # Inside the mode's own call it can't be taken off, and stays as one that does nothing.
        current = torch.utils._python_dispatch._get_current_dispatch_mode()
        if current is state["mode"]:
            state["mode"].__exit__(None, None, None)
            state["mode"] = None
