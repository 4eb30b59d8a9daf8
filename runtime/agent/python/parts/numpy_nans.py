"""`catch nan` for NumPy, which tests the processor's flags after each operation anyway."""

# It runs on old versions too, so its types are in comments.

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys

    from helper import call_part, encoded, stop_at_nan

KINDS = {"invalid value": "invalid", "divide by zero": "divide", "overflow": "over"}
# Their results are integers, or may be.
PASSED_OVER = {"invalid": ("cast",), "divide": ("floor_divide", "remainder", "divmod", "fmod")}

state = {"wanted": False}


class Log:
    """Stops, and then gives the warning that NumPy would have given."""

    def __init__(self, modes):
        # type: (dict[str, str]) -> None
        self.modes = modes

    def write(self, line):
        # type: (str) -> None
        message = line.strip().partition("Warning: ")[2]
        cause, _, operation = message.partition(" encountered in ")
        kind = KINDS.get(cause, "")
        if state["wanted"] and operation.split()[-1] not in PASSED_OVER.get(kind, ()):
            is_scalar = operation.startswith("scalar ") or operation.endswith("_scalars")
            flaw = "NaN" if kind == "invalid" else "infinity"
            if kind == "over" and is_scalar:
                flaw = "overflow"
            name = "NumPy's " + operation if is_scalar else "numpy." + operation
            stop_at_nan(encoded(flaw + " in the output of " + name))
        if self.modes.get(kind) == "warn":
            sys.modules["warnings"].warn(message, RuntimeWarning, 2)


def watch(wanted):
    # type: (bool) -> None
    state["wanted"] = wanted
    numpy = sys.modules.get("numpy")
    if numpy is None:
        if wanted and sys.version_info[0] > 2:
            call_part("imports", "after_import", "numpy", lambda: watch(state["wanted"]))
        return
    log = numpy.geterrcall()
    modes = numpy.geterr()
    if wanted and log is None:
        log = Log(
            {kind: modes[kind] for kind in KINDS.values() if modes[kind] in ("warn", "ignore")}
        )
        numpy.seterrcall(log)
        numpy.seterr(**dict.fromkeys(log.modes, "log"))
    elif not wanted and isinstance(log, Log):
        numpy.seterr(**{kind: mode for kind, mode in log.modes.items() if modes[kind] == "log"})
        numpy.seterrcall(None)
