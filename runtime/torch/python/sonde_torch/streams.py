"""torch.cuda's streams and events, over those of the C++ back end."""

import ctypes
import functools
from typing import Any

from . import RUNTIME


@functools.cache
def find_slot() -> Any:
    function = ctypes.CDLL(RUNTIME).sonde_cpu_current_stream
    function.restype = ctypes.POINTER(ctypes.c_long)
    return function


def current_id() -> int:
    return int(find_slot()()[0])


def replacements(torch: Any) -> dict[str, object]:
    class Event(torch.Event):
        def __new__(cls, enable_timing: bool = False, *_: object, **__: object) -> Any:
            return super().__new__(cls, "cuda", enable_timing=enable_timing)

        def record(self, stream: Any = None) -> None:
            super().record(stream or with_id(current_id()))

        def wait(self, stream: Any = None) -> None:
            super().wait(stream or with_id(current_id()))

    class Stream(torch.Stream):
        def __new__(cls, *_: object, **options: Any) -> Any:
            if "stream_id" in options:
                return super().__new__(cls, **options)
            return super().__new__(cls, device="cuda:0")

        @property
        def cuda_stream(self) -> int:
            return int(self.stream_id)

        @property
        def _as_parameter_(self) -> ctypes.c_void_p:
            return ctypes.c_void_p(self.stream_id)

        def record_event(self, event: Any = None) -> Any:
            event = event or Event()
            event.record(self)
            return event

        def wait_event(self, event: Any) -> None:
            event.wait(self)

        def wait_stream(self, stream: Any) -> None:
            self.wait_event(stream.record_event())

    def with_id(stream_id: int, device: object = None) -> Any:
        cuda = int(torch._C._autograd.DeviceType.CUDA)
        return Stream(stream_id=stream_id, device_index=0, device_type=cuda)

    def set_stream(stream: Any) -> None:
        if stream is not None:
            find_slot()()[0] = stream.stream_id

    torch._C._cuda_getCurrentRawStream = lambda device: current_id()
    return {
        "Event": Event,
        "Stream": Stream,
        "ExternalStream": with_id,
        "current_stream": lambda device=None: with_id(current_id()),
        "default_stream": lambda device=None: with_id(0),
        "set_stream": set_stream,
    }
