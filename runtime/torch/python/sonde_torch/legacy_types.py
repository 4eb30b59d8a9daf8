"""torch.cuda.FloatTensor and its kin, with which older extensions allocate their outputs."""

from types import ModuleType
from typing import Any

KINDS = ("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double")


def twin_of(torch: Any, kind: str) -> type:
    on_cpu = getattr(torch, f"{kind}Tensor")

    class Type(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, torch.Tensor) and value.type() == cls.__name__

        def __call__(cls, *arguments: Any, **options: Any) -> Any:
            return torch.empty(0, dtype=on_cpu.dtype, device="cuda").new(*arguments, **options)

    members = {"dtype": on_cpu.dtype, "layout": torch.strided, "is_cuda": True, "is_sparse": False}
    # Tensor.type reads the name.
    return Type(f"torch.cuda.{kind}Tensor", (), members)


def install(torch: ModuleType) -> None:
    for kind in KINDS:
        setattr(torch.cuda, f"{kind}Tensor", twin_of(torch, kind))
