"""Keeps torch.compile from replacing code that has a breakpoint."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from types import CodeType
    from typing import Any

    from helper import breakpoint_lines, lines_of

# The code that Dynamo has traced since the hooks went in, and whether it had a breakpoint then.
traced = {}  # type: dict[tuple[str, str, int], tuple[CodeType, bool]]
# The frames that are to run eagerly.
eager = set()  # type: set[CodeType]
state = {"hooked": False}


class RunEagerly(BaseException):
    """Dynamo would take an Exception for a fault of its own, or of the program's."""


def has_breakpoint(code):
    # type: (CodeType) -> bool
    lines = {int(word) for word in breakpoint_lines(code).split()}
    return bool(lines) and not lines.isdisjoint(lines_of(code) + (0,))


def hook(dynamo):
    # type: (Any) -> None
    """A frame runs eagerly if tracing it reaches a breakpoint. What it calls is still compiled."""
    tracer = dynamo.symbolic_convert.InstructionTranslatorBase
    converter = dynamo.convert_frame.CatchErrorsWrapper
    log = dynamo.utils.log
    trace, convert = tracer.run, converter.__call__

    def run(self):
        # type: (Any) -> Any
        code = self.f_code
        stops = has_breakpoint(code)
        traced[code.co_filename, code.co_name, code.co_firstlineno] = code, stops
        # An export has no eager form.
        if stops and not self.output.export:
            # Its timers would warn that they were left open.
            log.disabled = True
            raise RunEagerly
        return trace(self)

    def convert_unless_stopped_in(self, frame, *arguments):
        # type: (Any, Any, Any) -> Any
        was_disabled = log.disabled
        try:
            if frame.f_code not in eager:
                return convert(self, frame, *arguments)
        except RunEagerly:
            log.disabled = was_disabled
            eager.add(frame.f_code)
        # With fullgraph=True, newer versions insist at each call that some frame was compiled.
        count = getattr(dynamo.eval_frame, "set_fullgraph_compiled_frame_count", None)
        if count is None:
            return getattr(dynamo.convert_frame, "ConvertFrameReturn", lambda: None)()
        # It can be set only while it is off, which is -1.
        if count(-1) >= 0:
            count(1)
        return dynamo.convert_frame.ConvertFrameReturn(apply_to_code=False)

    tracer.run, converter.__call__ = run, convert_unless_stopped_in
    state["hooked"] = True


def follow():
    # type: () -> None
    """Called when the breakpoints change, and when the program first uses torch.compile."""
    dynamo = sys.modules["torch._dynamo"]
    if not hasattr(dynamo, "reset_code_caches"):
        return
    if state["hooked"]:
        is_outdated = any(has_breakpoint(code) != had for code, had in list(traced.values()))
    else:
        # What has been compiled so far may have any function inlined.
        is_outdated = bool(dynamo.convert_frame.output_codes.seen)
        hook(dynamo)
    if is_outdated:
        traced.clear()
        eager.clear()
        dynamo.reset_code_caches()
