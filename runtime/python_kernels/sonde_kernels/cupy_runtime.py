"""Sends CuPy's calls of the runtime API to the CPU device.

CuPy has NVIDIA's runtime linked in, and that can't start on this driver. So each function of the
module that wraps it is replaced, for Python and for CuPy's other Cython modules.
"""

import ctypes
import functools
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from sonde_torch import is_checking

from . import cupy_checks, cython_api
from .driver import refusing, runtime

SUPPORTED_VERSIONS = (13, 14)
# These need no driver.
UNCHANGED = (
    "runtimeGetVersion",
    "_getCUDAMajorVersion",
    "make_Extent",
    "make_Pos",
    "make_PitchedPtr",
)
# CuPy's names for functions with no result, and for those whose first parameter receives one.
PLAIN = """setDevice deviceSynchronize deviceEnablePeerAccess deviceDisablePeerAccess deviceSetLimit
    hostRegister hostUnregister free freeHost freeAsync memcpy memcpyAsync memcpyPeer
    memcpyPeerAsync memcpy2D memcpy2DAsync memset memsetAsync memPrefetchAsync memAdvise
    memPoolTrimTo streamDestroy streamSynchronize eventDestroy eventRecord eventSynchronize
    graphDestroy graphExecDestroy graphLaunch graphUpload profilerStart profilerStop"""
RESULT_FIRST: dict[type, str] = {
    c_int: "driverGetVersion getDevice getDeviceCount deviceCanAccessPeer",
    c_float: "eventElapsedTime",
    c_size_t: """deviceGetLimit malloc mallocAsync mallocFromPoolAsync hostAlloc
        deviceGetDefaultMemPool deviceGetMemPool streamCreate streamCreateWithFlags
        streamCreateWithPriority eventCreate eventCreateWithFlags""",
}
RESULT_LAST: dict[type, str] = {
    c_uint: "streamGetFlags",
    c_int: "streamGetPriority streamIsCapturing",
    c_size_t: "streamEndCapture",
}
# Those that tell of an exception by -1. The rest do by 0.
FAIL_WITH_MINUS_ONE = """driverGetVersion getDevice deviceGetAttribute deviceGetByPCIBusId
    getDeviceCount deviceCanAccessPeer deviceGetLimit"""
# The fields of getDeviceProperties, by the numbers of the attributes that answer them.
PROPERTIES = {
    "maxThreadsPerBlock": 1,
    "maxThreadsDim": (2, 3, 4),
    "maxGridSize": (5, 6, 7),
    "sharedMemPerBlock": 8,
    "totalConstMem": 9,
    "warpSize": 10,
    "memPitch": 11,
    "regsPerBlock": 12,
    "clockRate": 13,
    "textureAlignment": 14,
    "deviceOverlap": 15,
    "multiProcessorCount": 16,
    "kernelExecTimeoutEnabled": 17,
    "integrated": 18,
    "canMapHostMemory": 19,
    "computeMode": 20,
    "concurrentKernels": 31,
    "ECCEnabled": 32,
    "pciBusID": 33,
    "pciDeviceID": 34,
    "tccDriver": 35,
    "memoryClockRate": 36,
    "memoryBusWidth": 37,
    "l2CacheSize": 38,
    "maxThreadsPerMultiProcessor": 39,
    "asyncEngineCount": 40,
    "unifiedAddressing": 41,
    "pciDomainID": 50,
    "major": 75,
    "minor": 76,
    "streamPrioritiesSupported": 78,
    "sharedMemPerMultiprocessor": 81,
    "regsPerMultiprocessor": 82,
    "managedMemory": 83,
    "isMultiGpuBoard": 84,
    "pageableMemoryAccess": 88,
    "concurrentManagedAccess": 89,
    "cooperativeLaunch": 95,
    "sharedMemPerBlockOptin": 97,
    "maxBlocksPerMultiProcessor": 106,
    "reservedSharedMemPerBlock": 111,
}
StreamCallback = ctypes.CFUNCTYPE(None, c_size_t, c_int, c_void_p)
HostFunction = ctypes.CFUNCTYPE(None, c_void_p)


class PointerAttributes(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("device", c_int),
        ("on_device", c_size_t),
        ("on_host", c_size_t),
        ("rest", c_int * 16),
    )


class Api:
    """The functions that need more than a change of name. They have CuPy's names."""

    def __init__(self, module: Any) -> None:
        self._module = module
        # A captured graph may call these again.
        self._callbacks: list[object] = []

    def check_status(self, status: int) -> None:
        if status != 0:
            runtime.cudaGetLastError()
            raise self._module.CUDARuntimeError(status)

    def _call(self, name: str, *arguments: Any) -> None:
        function = getattr(runtime, name, None) or refusing(name)
        self.check_status(
            function(
                *[
                    each if hasattr(each, "_obj") or callable(each) else c_size_t(each)
                    for each in arguments
                ]
            )
        )

    def _first(self, kind: Any, name: str, *arguments: Any) -> Any:
        result = kind()
        self._call(name, byref(result), *arguments)
        return result.value

    def _last(self, kind: Any, name: str, *arguments: Any) -> Any:
        result = kind()
        self._call(name, *arguments, byref(result))
        return result.value

    def _ensure_context(self) -> None:
        context = c_void_p()
        runtime.cuCtxGetCurrent(byref(context))
        if not context:
            runtime.cuDevicePrimaryCtxRetain(byref(context), 0)
            runtime.cuCtxSetCurrent(context)

    def _getLocalRuntimeVersion(self) -> int:
        return int(self._first(c_int, "cudaRuntimeGetVersion"))

    def deviceGetAttribute(self, attrib: int, device: int) -> int:
        return int(self._first(c_int, "cuDeviceGetAttribute", attrib, device))

    def getDeviceProperties(self, device: int) -> dict[str, object]:
        def value(number: Any) -> object:
            return (
                tuple(map(value, number))
                if isinstance(number, tuple)
                else self.deviceGetAttribute(number, device)
            )

        name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
        self._call("cuDeviceGetName", byref(name), len(name), device)
        self._call("cuDeviceGetUuid", byref(uuid), device)
        known = {"name": name.value, "uuid": uuid.raw, "totalGlobalMem": self.memGetInfo()[1]}
        return known | {field: value(number) for field, number in PROPERTIES.items()}

    def deviceGetPCIBusId(self, device: int) -> str:
        text = ctypes.create_string_buffer(16)
        self._call("cudaDeviceGetPCIBusId", byref(text), len(text), device)
        return text.value.decode()

    def deviceGetByPCIBusId(self, pci_bus_id: str) -> int:
        return int(
            self._first(
                c_int,
                "cuDeviceGetByPCIBusId",
                byref(ctypes.create_string_buffer(pci_bus_id.encode())),
            )
        )

    def mallocManaged(self, size: int, flags: int = 1) -> int:
        return int(self._first(c_size_t, "cudaMallocManaged", size, flags))

    def memGetInfo(self) -> tuple[int, int]:
        total = c_size_t()
        return self._first(c_size_t, "cudaMemGetInfo", byref(total)), total.value

    def pointerGetAttributes(self, ptr: int) -> Any:
        found = PointerAttributes()
        self._call("cudaPointerGetAttributes", byref(found), ptr)
        # PyTorch's `cuda` tensors are in memory that the runtime doesn't know.
        return self._module.PointerAttributes(
            max(found.device, 0), found.on_device, found.on_host, found.type
        )

    def memPoolGetAttribute(self, pool: int, attr: int) -> int:
        return int(self._last(c_size_t, "cudaMemPoolGetAttribute", pool, attr))

    def memPoolSetAttribute(self, pool: int, attr: int, value: int) -> None:
        self._call("cudaMemPoolSetAttribute", pool, attr, byref(c_size_t(value)))

    def streamQuery(self, stream: int) -> int:
        return int(runtime.cudaStreamQuery(c_size_t(stream)))

    def eventQuery(self, event: int) -> int:
        return int(runtime.cudaEventQuery(c_size_t(event)))

    def streamWaitEvent(self, stream: int, event: int, flags: int = 0) -> None:
        self._call("cudaStreamWaitEvent", stream, event, flags)

    def streamAddCallback(self, stream: int, callback: Any, arg: int, flags: int = 0) -> None:
        call = StreamCallback(lambda handle, status, _: callback(handle, status, arg))
        self._call("cudaStreamAddCallback", stream, call, 0, flags)

    def launchHostFunc(self, stream: int, callback: Any, arg: object) -> None:
        call = HostFunction(lambda _: callback(arg))
        if stream and self._last(c_int, "cudaStreamIsCapturing", stream):
            self._callbacks.append(call)
        self._call("cudaLaunchHostFunc", stream, call, 0)

    def _launchHostFuncUnmanaged(self, stream: int, func_arg: tuple[Any, object]) -> None:
        self.launchHostFunc(stream, *func_arg)

    def streamBeginCapture(self, stream: int, mode: int = 2) -> None:
        self._call("cudaStreamBeginCapture", stream, mode)

    def graphInstantiate(self, graph: int) -> int:
        return int(self._first(c_size_t, "cudaGraphInstantiateWithFlags", graph, 0))


def c_name(name: str) -> str:
    return "cuda" + name[0].upper() + name[1:]


def describe_error(error: Any, status: int) -> None:
    """CuPy's own constructor would ask NVIDIA's runtime for the words, which would try to start."""
    signature = ctypes.CFUNCTYPE(ctypes.c_char_p, c_int)
    parts = (
        signature((name, runtime))(status) for name in ("cudaGetErrorName", "cudaGetErrorString")
    )
    error.status = status
    RuntimeError.__init__(error, b": ".join(parts).decode())


def install(module: Any) -> None:
    from cupy._version import __version__

    if int(__version__.split(".")[0]) not in SUPPORTED_VERSIONS or module.is_hip:
        raise ImportError(
            f"Sonde's CPU device can't run CuPy {__version__}. "
            "Use CuPy 13 or 14 for CUDA, or leave --device cpu out."
        )
    module.CUDARuntimeError.__init__ = describe_error
    api = Api(module)
    functions: dict[str, Callable[..., Any]] = {
        name: functools.partial(api._call, c_name(name)) for name in PLAIN.split()
    }
    for way, table in ((api._first, RESULT_FIRST), (api._last, RESULT_LAST)):
        for kind, names in table.items():
            functions |= {
                name: functools.partial(way, kind, c_name(name)) for name in names.split()
            }
    capsules: dict[str, object] = module.__pyx_capi__
    exported = {name: each for name, each in capsules.items() if cython_api.is_function(each)}
    wrappers = [name for name, each in vars(module).items() if type(each) is type(module.getDevice)]
    for name in {*exported, *wrappers}.difference(UNCHANGED):
        function = (
            functions.get(name) or getattr(api, name, None) or refusing(c_name(name.lstrip("_")))
        )
        setattr(module, name, function)
        if name in exported:
            cython_api.redirect(exported[name], function, -(name in FAIL_WITH_MINUS_ONE.split()))


def finish(cupy: Any) -> None:
    """Turns off what is built for GPUs only."""
    accelerators = cupy._core._accelerator
    for kind in ("elementwise", "reduction", "routine"):
        name = f"set_{kind}_accelerators"
        getattr(accelerators, name)([])
        for owner in (accelerators, cupy._core):
            setattr(owner, name, lambda wanted: None)
    for name in dir(cupy.cuda.cub):
        if name.startswith(("cub_", "device_")):
            setattr(cupy.cuda.cub, name, refusing(f"cupy.cuda.cub.{name}"))
    if is_checking():
        cupy_checks.install(cupy)
