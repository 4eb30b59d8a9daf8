"""Gets at the elements of any library's array, so that Sonde can read them from outside."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def cuda_array(interface):
    # type: (dict[str, Any]) -> str
    numbers = [interface["shape"], interface.get("strides") or (), interface["data"][:1]]
    return ";".join([interface["typestr"]] + [" ".join(map(str, each)) for each in numbers])


def exported(value):
    # type: (Any) -> tuple[str, object] | None
    """None if it is no array; else a CUDA array interface as text, and what holds the elements."""
    kind = type(value)
    ancestors = {each.__name__ for each in kind.__mro__}
    if ancestors & {"TensorBase", "_TensorBase"}:
        return "", value
    if "ndarray" in ancestors and not hasattr(kind, "__cuda_array_interface__"):
        return (
            ("", value) if value.dtype.kind in "biufc" and "MaskedArray" not in ancestors else None
        )
    if ancestors & {"bytes", "bytearray", "str", "type", "generic", "_SimpleCData", "mmap"}:
        return None
    ways = [
        ("__cuda_array_interface__", lambda: (cuda_array(value.__cuda_array_interface__), value)),
        ("__dlpack__", lambda: ("", value.__dlpack__())),
        ("__class__", lambda: ("", memoryview(value))),
    ]
    for attribute, way in ways:
        try:
            # A mock, or a proxy, would answer for any attribute of the object itself.
            if hasattr(kind, attribute) or attribute in getattr(value, "__dict__", ()):
                text, holder = way()  # type: ignore[no-untyped-call]
                if not isinstance(holder, memoryview) or len(holder.format.lstrip("@=<>!Z")) == 1:
                    return text, holder
        except Exception:
            continue
    return None
