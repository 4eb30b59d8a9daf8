"""Compiles the C++ back end for this PyTorch, once, and starts it."""

import ctypes
import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from . import RUNTIME, TOOLKIT, is_checking, say

SOURCES = Path(TOOLKIT, "torch/backend")
loaded: list[ctypes.CDLL] = []  # the back end, once it has started


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sonde")


def uses_old_strings(torch: Path) -> bool:
    """Whether it was built with _GLIBCXX_USE_CXX11_ABI=0, as wheels before 2.7 were."""
    return b"NSt7__cxx1112basic_string" not in (torch / "lib/libc10.so").read_bytes()


def compile_to(library: Path, torch: Path) -> None:
    say("preparing the CPU device for this PyTorch, which is needed only once...")
    unfinished = library.with_suffix(".new")
    # conda-forge keeps PyTorch's headers in the environment, not in the package.
    headers = [torch / "include", Path(sys.base_prefix, "include"), Path(TOOLKIT, "include")]
    command = ["g++", "-std=c++20", "-shared", "-fPIC", str(SOURCES / "backend.cpp")]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(not uses_old_strings(torch))}"]
    command += [f"-I{folder}" for folder in headers if folder != Path("/usr/include")]
    command += [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
    command += [RUNTIME, "-o", str(unfinished)]
    plain = {name: value for name, value in os.environ.items() if name != "SONDE_BUILD"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=plain)
    except FileNotFoundError:
        raise ImportError("--device cpu needs g++ to prepare PyTorch. Install it.") from None
    if done.returncode != 0:
        raise ImportError(
            f"{done.stderr[-2000:]}\nSonde's CPU device can't be built for the PyTorch in {torch}. "
            "Use a recent one, or leave --device cpu out."
        )
    unfinished.replace(library)


def library_for(torch: Path) -> Path:
    built = (torch / "lib/libtorch_cpu.so").stat()
    key = hashlib.sha256(repr((torch, built.st_size, built.st_mtime_ns, RUNTIME)).encode())
    for source in sorted(SOURCES.iterdir()):
        key.update(source.read_bytes())
    library = cache_folder() / "torch-1" / key.hexdigest()[:16] / "libsonde_torch.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    with open(library.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            compile_to(library, torch)
    return library


def start(torch_folder: str) -> bool:
    """Returns whether the CPU device now stands in."""
    torch = Path(torch_folder)
    if any((torch / f"lib/libtorch_{gpu}.so").exists() for gpu in ("cuda", "hip")):
        say(
            "this PyTorch was built for GPUs, so the CPU device can't stand in for cuda. "
            "Use a CPU-only PyTorch."
        )
        return False
    # First, so that the C++ library is the one that PyTorch brings.
    ctypes.CDLL(str(torch / "lib/libtorch_cpu.so"))
    loaded.append(ctypes.CDLL(str(library_for(torch))))
    loaded[0].sonde_torch_start(is_checking())
    # Once, and not again in each worker.
    if not os.environ.get("SONDE_TORCH_ANNOUNCED"):
        os.environ["SONDE_TORCH_ANNOUNCED"] = "1"
        say('the CPU device stands in for PyTorch\'s "cuda". No GPU is used.')
    return True
