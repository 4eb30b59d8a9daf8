"""Has the calls that would open pdb stop in Sonde. ipdb and pytest end in the same methods."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable
    from types import FrameType
    from typing import Any


def resume_capture(debugger: object) -> None:
    """pytest turns its capture off for pdb, and expects pdb's `continue` to turn it on again."""
    capture = getattr(debugger, "_pytest_capman", None)
    if capture is not None:
        capture.resume()


def name_of(function: "Any") -> bytes:
    while hasattr(function, "func") and not hasattr(function, "__name__"):
        function = function.func
    name = getattr(function, "__name__", "")
    return name.encode("utf-8") if isinstance(name, str) else b""


def take_over(
    stop_in: "Callable[[FrameType], bool]",
    stop_in_call: "Callable[[bytes | None], bool]",
    stop_after: "Callable[[BaseException, object], bool]",
) -> None:
    """Each of these returns whether Sonde is there to stop."""
    pdb = sys.modules["pdb"].Pdb
    own_set_trace, own_runcall, own_interaction = pdb.set_trace, pdb.runcall, pdb.interaction

    def set_trace(self: object, frame: "FrameType | None" = None, **options: object) -> None:
        frame = frame or sys._getframe(1)
        if stop_in(frame):
            resume_capture(self)
        else:
            own_set_trace(self, frame, **options)

    def runcall(self: object, function: "Any", /, *arguments: object, **options: object) -> object:
        if not stop_in_call(None):
            return own_runcall(self, function, *arguments, **options)
        resume_capture(self)
        stop_in_call(name_of(function))
        try:
            return function(*arguments, **options)
        finally:
            stop_in_call(None)

    def interaction(self: object, frame: "FrameType | None", failure: "Any") -> None:
        if frame is None and failure is not None:
            is_exception = isinstance(failure, BaseException)
            traceback = failure.__traceback__ if is_exception else failure
            if stop_after(failure if is_exception else owner_of(traceback), traceback):
                return
        own_interaction(self, frame, failure)

    if own_set_trace.__code__ is not set_trace.__code__:
        pdb.set_trace, pdb.runcall, pdb.interaction = set_trace, runcall, interaction


def owner_of(traceback: "Any") -> BaseException:
    """Before 3.13, a post-mortem is given only the traceback, or its inner part."""
    import gc

    outer = [traceback]
    for each in outer:
        for holder in gc.get_referrers(each):
            if isinstance(holder, BaseException) and holder.__traceback__ is each:
                return holder
            if type(holder) is type(traceback) and len(outer) < 50:
                outer.append(holder)
    return Exception("a post-mortem of a traceback alone")
