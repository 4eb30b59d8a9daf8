"""On PYTHONPATH under `--device cpu` only. Any Python can read this file, 2.7 included."""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
if sys.version_info[:2] >= (3, 10):  # noqa: UP036
    import sonde_kernels
    import sonde_torch

    sonde_torch.wait_for_torch()
    sonde_kernels.wait_for_libraries()

# The program gets the path that it has alone, and the sitecustomize that this one hides.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if "sitecustomize" not in str(_error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
