"""torch.compile would write Triton kernels for cuda tensors, and those need a GPU."""

import functools
from types import ModuleType
from typing import Any

import torch

from . import say


def uses_cuda(graph: Any) -> bool:
    values = [node.meta.get("example_value", node.meta.get("val")) for node in graph.graph.nodes]
    return any(getattr(leaf, "is_cuda", False) for leaf in torch.utils._pytree.tree_leaves(values))


@functools.cache
def announce() -> None:
    say("on the CPU device, torch.compile traces as usual but generates no kernels.")


def install(module: ModuleType) -> None:
    inductor = module.compile_fx

    @functools.wraps(inductor)
    def compile_fx(graph: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
        if not uses_cuda(graph):
            return inductor(graph, inputs, *arguments, **options)
        announce()
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    vars(module)["compile_fx"] = compile_fx
