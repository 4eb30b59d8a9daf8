"""Gets at the elements of any library's array, so that Sonde can read them from outside."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    from helper import encoded, run


def cuda_array(interface):
    # type: (dict[str, Any]) -> str
    numbers = [interface["shape"], interface.get("strides") or (), interface["data"][:1]]
    return ";".join([interface["typestr"]] + [" ".join(map(str, each)) for each in numbers])


def place_in_jax(value):
    # type: (Any) -> tuple[int, str, str]
    """The address of its elements, its device, and why they can't be shown."""
    if value.is_deleted():
        return 0, "none", "it has been deleted"
    device = min(value.devices(), key=lambda each: each.id)
    name = "cpu" if device.platform == "cpu" else str(device)
    if len(value.devices()) > 1 or name != "cpu" or not value.is_ready():
        return 0, name, "`print` fetches its values"
    return value.unsafe_buffer_pointer(), name, ""


def place_in_tensorflow(value):
    # type: (Any) -> tuple[int, str, str]
    name = value.device.rpartition("device:")[2].lower().replace("cpu:0", "cpu")
    # To read a variable is an operation, which a gradient tape would record.
    if name == "cpu" and type(value).__name__ == "EagerTensor" and value.shape.rank > 0:
        view = value._numpy()
        if not view.flags.owndata:
            return view.__array_interface__["data"][0], name, ""
    return 0, name, "`print` fetches its values"


def arrays(frame, names):
    # type: (FrameType, str) -> str
    """A line for each variable, empty unless it is JAX's or TensorFlow's. Nothing is waited for."""
    places = {"jaxlib": place_in_jax, "jax": place_in_jax, "tensorflow": place_in_tensorflow}
    lines = []
    for name in names.split():
        try:
            value = run(frame, encoded(name))  # type: Any
            address, device, why = places[type(value).__module__.split(".")[0]](value)
            shape = " ".join(str(int(each)) for each in value.shape)
            lines.append(";".join([value.dtype.name, shape, str(address), device, why]))
        except Exception:
            lines.append("")
    return "\n".join(lines)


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
    is_eager = ancestors & {"_EagerTensorBase", "BaseResourceVariable"}
    if is_eager and kind.__module__.startswith("tensorflow."):
        try:
            if value.dtype.is_numeric or value.dtype.is_bool:
                elements = value._numpy() if "_EagerTensorBase" in ancestors else value.numpy()
                if "device:CPU" in value.device and type(elements).__name__ == "ndarray":
                    return "", elements
        except Exception:
            return None
        if value.dtype.name == "string":
            return None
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
