"""torch.cuda, for one device on which all work is finished by the time its call returns."""

import ctypes
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from . import RUNTIME, graphs, streams

CAPABILITY = (8, 0)
NAME = "Sonde CPU device"
# PyTorch's names for some of cudaDeviceAttr.
ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "multi_processor_count": 16,
    "is_integrated": 18,
    "L2_cache_size": 38,
    "max_threads_per_multi_processor": 39,
    "shared_memory_per_multiprocessor": 81,
    "regs_per_multiprocessor": 82,
    "is_multi_gpu_board": 84,
    "shared_memory_per_block_optin": 97,
}


def synchronize(device: object = None) -> None:
    """As on a GPU, this is where a kernel's fault becomes an exception."""
    graphs.call("cudaDeviceSynchronize")


def select_device(index: int) -> int:
    if index > 0:
        raise RuntimeError(f"Sonde's CPU device is cuda:0, and there is no cuda:{index}")
    return 0


def memory_sizes(device: object = None) -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    ctypes.CDLL(RUNTIME).cudaMemGetInfo(ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def properties(device: object = None) -> SimpleNamespace:
    def attribute(name: str) -> int:
        value = ctypes.c_int()
        ctypes.CDLL(RUNTIME).cudaDeviceGetAttribute(ctypes.byref(value), ATTRIBUTES[name], 0)
        return value.value

    return SimpleNamespace(
        name=NAME,
        major=CAPABILITY[0],
        minor=CAPABILITY[1],
        total_memory=memory_sizes()[1],
        **{name: attribute(name) for name in ATTRIBUTES},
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
    allow_storages(torch)
    # DataParallel, which has one device to scatter to.
    torch._C._scatter = lambda tensor, devices, *_: [tensor.to(device) for device in devices]
    changes: dict[str, object] = {
        "_initialized": True,
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": lambda device: select_device(cuda._get_device_index(device, optional=True)),
        # torch.compile tells these two apart by identity.
        "_exchange_device": select_device,
        "_maybe_exchange_device": lambda index: select_device(index),
        "mem_get_info": memory_sizes,
        "get_device_properties": properties,
        "get_arch_list": always([f"sm_{CAPABILITY[0]}{CAPABILITY[1]}"]),
        "is_bf16_supported": always(True),
        "synchronize": synchronize,
        **streams.replacements(torch),
        **graphs.replacements(cuda),
        # There is no caching allocator, so there is nothing that it could count.
        "memory_stats_as_nested_dict": always({}),
    }
    for name in (
        "_lazy_init",
        "empty_cache",
        "ipc_collect",
        "reset_peak_memory_stats",
    ):
        changes[name] = always(None)
    for name in ("memory_summary", "cudart"):
        changes[name] = refusing(name)
    for name, value in changes.items():
        setattr(cuda, name, value)
        for part in (cuda.graphs, cuda.memory, cuda.random):
            if hasattr(part, name):
                setattr(part, name, value)
    # Random numbers come from the CPU's generator.
    vars(cuda)["default_generators"] = (torch._C.default_generator,)
    for name in ("range_push", "range_pop", "mark"):
        setattr(cuda.nvtx, name, always(0))
