"""What a row of a table may expect of a command's events.

"@mark"                    a stop there, or the focus after `up`, `frame`, `thread` or `focus`
"3"                        a value
re.compile("0x[0-9a-f]+")  a value or a message in which this is found
["native f @mark", ...]    the whole stack; a frame is any of its kind, function and place.
                           `...` stands for any number of frames
{"event": "log", ...}      an event that has these keys; lists and objects inside match likewise
stop(), exits(), error(), variables(), ok
"""

import re

ok = object()  # anything but an error


class Expected:
    def __init__(self, event, place=None, **fields):
        self.event = event
        self.place = place
        self.fields = {key: value for key, value in fields.items() if value is not None}

    def __repr__(self):
        return f"{self.event} {self.place or ''} {self.fields}"


def containing(text):
    return re.compile(re.escape(text)) if isinstance(text, str) else text


def stop(place=None, *, returned=None, description=None, block=None, thread=None, **fields):
    """`place` is as for a frame. Other keys, such as reason, are those of the JSON."""
    kernel = {key: list(value) for key, value in [("block", block), ("thread", thread)] if value}
    fields.setdefault("kernel", kernel or None)
    fields["return"] = None if returned is None else {"value": returned}
    return Expected("stop", place, description=containing(description), **fields)


def exits(code=0):
    return Expected("exit", code=code)


def error(text=None):
    return Expected("error", message=containing(text))


def variables(**values):
    """Among those of `locals`."""
    return Expected("variables", values=values)


def matches(expected, actual, program):
    if isinstance(expected, re.Pattern):
        return isinstance(actual, str) and expected.search(actual) is not None
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and matches(value, actual[key], program)
            for key, value in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and list_matches(expected, actual, program)
    if isinstance(expected, str) and isinstance(actual, dict) and "function" in actual:
        return frame_matches(expected, actual, program)
    return expected == actual


def list_matches(expected, actual, program):
    if not expected:
        return not actual
    if expected[0] is ...:
        rests = (actual[skipped:] for skipped in range(len(actual) + 1))
        return len(expected) == 1 or any(list_matches(expected[1:], r, program) for r in rests)
    return (
        bool(actual)
        and matches(expected[0], actual[0], program)
        and list_matches(expected[1:], actual[1:], program)
    )


def frame_matches(expected, frame, program):
    words = expected.split()
    if words[0] in ("python", "native", "device") and words.pop(0) != frame["kind"]:
        return False
    if words and re.fullmatch(r"@\w+|.+:\d+", words[-1]):
        name, line = program.expand(words.pop()).rsplit(":", 1)
        if (frame["file"], frame["line"]) != (str(program.folder / name), int(line)):
            return False
    return not words or " ".join(words) == frame["function"]


def event_matches(expected, event, program):
    kind = event["event"]
    if isinstance(expected, str) and kind == "value":
        return event["value"] == expected
    if isinstance(expected, str):
        frames = [event["frame"]] if kind == "focus" else event.get("frames")
        return kind in ("stop", "focus") and matches([expected, ...], frames, program)
    if isinstance(expected, re.Pattern):
        return matches(expected, event.get("value", event.get("message")), program)
    if isinstance(expected, list):
        return matches(expected, event.get("frames"), program)
    if isinstance(expected, dict):
        return matches(expected, event, program)
    if kind != expected.event:
        return False
    if kind == "variables":
        event = {"values": {each["name"]: each["value"] for each in event["variables"]}}
    at_place = not expected.place or matches([expected.place, ...], event["frames"], program)
    return at_place and matches(expected.fields, event, program)


def holds(expected, events, program):
    """Whether one of the events is as expected, and none is an error that was not."""
    met = [] if expected is ok else [e for e in events if event_matches(expected, e, program)]
    wants_error = (
        isinstance(expected, Expected)
        and expected.event == "error"
        or isinstance(expected, dict)
        and expected.get("event") == "error"
    )
    if not wants_error and any(event["event"] == "error" for event in events):
        return False
    return expected is ok or bool(met)
