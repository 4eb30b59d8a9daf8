"""torch.cuda, for one device on which all work is finished by the time its call returns."""

import contextlib
import ctypes
import os
import sys
import time
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from .backend import RUNTIME

CAPABILITY = (8, 0)
NAME = "Sonde CPU device"


class Event:
    def __init__(self, *_: object, **__: object) -> None:
        self.moment: float | None = None

    def record(self, stream: object = None) -> None:
        self.moment = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        if self.moment is None or end.moment is None:
            raise RuntimeError("Both events must be recorded before calculating elapsed time.")
        return (end.moment - self.moment) * 1000

    def query(self) -> bool:
        return True

    def wait(self, stream: object = None) -> None:
        pass

    def synchronize(self) -> None:
        synchronize()


def stream_class(torch: Any) -> type:
    class Stream(torch.Stream):
        cuda_stream = 0

        def __new__(cls, *_: object, **__: object) -> Any:
            return super().__new__(cls, device="cuda:0")

        def record_event(self, event: Event | None = None) -> Event:
            event = event or Event()
            event.record(self)
            return event

        def wait_event(self, event: object) -> None:
            pass

        def wait_stream(self, stream: object) -> None:
            pass

    return Stream


def synchronize(device: object = None) -> None:
    """As on a GPU, this is where a kernel's fault becomes an exception."""
    runtime = ctypes.CDLL(str(RUNTIME))
    runtime.cudaGetErrorString.restype = ctypes.c_char_p
    if status := runtime.cudaDeviceSynchronize():
        raise RuntimeError(f"CUDA error: {runtime.cudaGetErrorString(status).decode()}")


def select_device(index: int) -> int:
    if index > 0:
        raise RuntimeError(f"Sonde's CPU device is cuda:0, and there is no cuda:{index}")
    return 0


def properties(device: object = None) -> SimpleNamespace:
    return SimpleNamespace(
        name=NAME,
        major=CAPABILITY[0],
        minor=CAPABILITY[1],
        warp_size=32,
        multi_processor_count=len(os.sched_getaffinity(0)),
        total_memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )


def allow_storages(torch: Any) -> None:
    """deepcopy and torch.load make a storage directly, which a CPU-only build refuses for cuda."""
    original = torch.UntypedStorage.__new__

    def create(cls: type, *arguments: Any, **options: Any) -> Any:
        device = options.get("device")
        if device is None or torch.device(device).type != "cuda":
            return original(cls, *arguments, **options)
        content = arguments[0] if arguments else 0
        make = torch.empty if isinstance(content, int) else torch.tensor
        return make(content, dtype=torch.uint8, device="cuda").untyped_storage()

    torch.UntypedStorage.__new__ = staticmethod(create)


def always(result: object) -> Callable[..., object]:
    return lambda *_, **__: result


def refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"torch.cuda.{name} can't be used on Sonde's CPU device")

    return refuse


def install(cuda: ModuleType) -> None:
    torch: Any = sys.modules["torch"]
    stream = stream_class(torch)
    allow_storages(torch)
    changes: dict[str, object] = {
        "_initialized": True,
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": lambda device: select_device(cuda._get_device_index(device, optional=True)),
        "_exchange_device": select_device,
        "_maybe_exchange_device": select_device,
        "get_device_properties": properties,
        "get_arch_list": always([f"sm_{CAPABILITY[0]}{CAPABILITY[1]}"]),
        "is_bf16_supported": always(True),
        "is_current_stream_capturing": always(False),
        "synchronize": synchronize,
        "Event": Event,
        "Stream": stream,
        "current_stream": lambda device=None: stream(),
        "default_stream": lambda device=None: stream(),
        "stream": lambda stream: contextlib.nullcontext(),
        # There is no caching allocator, so there is nothing that it could count.
        "memory_stats_as_nested_dict": always({}),
    }
    for name in ("_lazy_init", "set_stream", "empty_cache", "reset_peak_memory_stats"):
        changes[name] = always(None)
    for name in ("graph", "make_graphed_callables", "mem_get_info", "cudart"):
        changes[name] = refusing(name)
    for name, value in changes.items():
        setattr(cuda, name, value)
        for part in (cuda.memory, cuda.random):
            if hasattr(part, name):
                setattr(part, name, value)
    # Random numbers come from the CPU's generator.
    vars(cuda)["default_generators"] = (torch._C.default_generator,)
    for name in ("range_push", "range_pop", "mark"):
        setattr(cuda.nvtx, name, always(0))
