"""torch.cuda's graphs, over the CPU device's stream capture."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
from types import ModuleType

from . import RUNTIME, streams

CAPTURE_MODES = {"global": 0, "thread_local": 1, "relaxed": 2}
pools = itertools.count(1)


@functools.cache
def runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(RUNTIME)
    library.cudaGetErrorString.restype = ctypes.c_char_p
    return library


def call(name: str, *arguments: object) -> None:
    if status := getattr(runtime(), name)(*arguments):
        runtime().cudaGetLastError()
        raise RuntimeError(f"CUDA error: {runtime().cudaGetErrorString(status).decode()}")


def current_stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(streams.current_id())


def is_current_stream_capturing() -> bool:
    status = ctypes.c_int()
    call("cudaStreamIsCapturing", current_stream(), ctypes.byref(status))
    return status.value != 0


def graph_pool_handle() -> tuple[int, int]:
    """Graphs share no memory here, so a pool is only a name."""
    return 0, next(pools)


class CUDAGraph:
    def __init__(self, keep_graph: bool = False) -> None:
        self._graph, self._instance = ctypes.c_void_p(), ctypes.c_void_p()
        self._pool = graph_pool_handle()
        self._library = runtime()

    def __del__(self) -> None:
        self.reset()

    def capture_begin(
        self, pool: tuple[int, int] | None = None, capture_error_mode: str = "global", **_: object
    ) -> None:
        if self._graph:
            raise RuntimeError("This CUDAGraph already has a capture. Make another, or reset it.")
        if streams.current_id() == 0:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        self._pool = pool or self._pool
        call("cudaStreamBeginCapture", current_stream(), CAPTURE_MODES[capture_error_mode])

    def capture_end(self) -> None:
        call("cudaStreamEndCapture", current_stream(), ctypes.byref(self._graph))

    def instantiate(self) -> None:
        if not self._graph:
            raise RuntimeError("This CUDAGraph has no capture that succeeded.")
        if self._instance:
            call("cudaGraphExecDestroy", self._instance)
        call("cudaGraphInstantiate", ctypes.byref(self._instance), self._graph, ctypes.c_ulong())

    def replay(self) -> None:
        call("cudaGraphLaunch", ctypes.c_void_p(self.raw_cuda_graph_exec()), current_stream())

    def reset(self) -> None:
        if self._instance:
            self._library.cudaGraphExecDestroy(self._instance)
        if self._graph:
            self._library.cudaGraphDestroy(self._graph)
        self._graph.value = self._instance.value = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def register_generator_state(self, generator: object) -> None:
        """Each replay draws from the generators themselves."""

    def enable_debug_mode(self) -> None:
        """The graph is always kept."""

    def debug_dump(self, debug_path: str, **_: object) -> None:
        call("cudaGraphDebugDotPrint", self._graph, os.fsencode(debug_path), 0)

    def raw_cuda_graph(self) -> int | None:
        return self._graph.value

    def raw_cuda_graph_exec(self) -> int | None:
        if not self._instance:
            self.instantiate()
        return self._instance.value


def replacements(cuda: ModuleType) -> dict[str, object]:
    class Capture:
        """torch.cuda.graph"""

        default_capture_stream: object = None

        def __init__(
            self,
            cuda_graph: CUDAGraph,
            pool: tuple[int, int] | None = None,
            stream: object = None,
            capture_error_mode: str = "global",
            **_: object,
        ) -> None:
            Capture.default_capture_stream = Capture.default_capture_stream or cuda.Stream()
            self.cuda_graph, self.pool, self.mode = cuda_graph, pool, capture_error_mode
            self.capture_stream = stream or Capture.default_capture_stream
            self.in_stream = cuda.stream(self.capture_stream)

        def __enter__(self) -> None:
            cuda.synchronize()
            self.in_stream.__enter__()
            self.cuda_graph.capture_begin(self.pool, self.mode)

        def __exit__(self, *exception: object) -> None:
            try:
                self.cuda_graph.capture_end()
            finally:
                self.in_stream.__exit__(*exception)

    return {
        "CUDAGraph": CUDAGraph,
        "graph": Capture,
        "graph_pool_handle": graph_pool_handle,
        "is_current_stream_capturing": is_current_stream_capturing,
    }
