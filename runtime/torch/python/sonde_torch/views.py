"""Tells a check which view an address came from, when Python passes a kernel the bare address."""

import ctypes
import functools
from typing import Any

from . import backend, is_checking


def install(torch: Any) -> None:
    if not is_checking():
        return
    original = torch.Tensor.data_ptr

    @functools.wraps(original)
    def data_ptr(self: Any) -> Any:
        address = original(self)
        if type(self) in (torch.Tensor, torch.nn.Parameter):
            backend.loaded[0].sonde_torch_pass_tensor(ctypes.c_void_p(self._cdata))
        return address

    torch.Tensor.data_ptr = data_ptr
