"""Shows the programs of Triton's interpreter to Sonde, and checks their loads and stores."""

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType, TracebackType
from typing import Any

import numpy
from sonde_torch import is_checking

from . import simulators
from .simulators import FINISHED, MOST_THREADS, Dim3

# The builder's functions that touch memory: what each does, and where its pointers and mask are.
ACCESSES = {
    "create_masked_load": ("read", 0, 1),
    "create_masked_store": ("write", 0, 2),
    "create_atomic_rmw": ("atomic update", 1, 3),
    "create_atomic_cas": ("atomic update", 0, None),
}


class Program(simulators.KernelThread):
    """It runs on the launching thread, unless the debugger wants it before its turn."""

    def __init__(self, slot: int, index: Dim3, builder: Any, body: Callable[[], object]) -> None:
        super().__init__(slot, index, Dim3())
        self.builder, self.body = builder, body
        self.failure: Exception | None = None

    def start(self) -> None:
        def run_ahead() -> None:
            try:
                self.body()
            except Exception as error:
                self.failure = error

        threading.Thread(target=self.run, args=[run_ahead], daemon=True).start()

    def take_turn(self) -> None:
        with self.impersonated():
            super().take_turn()

    @contextlib.contextmanager
    def impersonated(self) -> Iterator[None]:
        before, self.builder.grid_idx = self.builder.grid_idx, tuple(self.block)
        try:
            yield
        finally:
            self.builder.grid_idx = before


class Grid:
    """Stands for the kernel's function in the interpreter's loop over the grid."""

    def __init__(self, function: Any, builder: Any) -> None:
        self.function, self.builder = function, builder
        self.ahead: dict[Dim3, Program] = {}
        self.body: Callable[[], object] = function

    def __call__(self, **arguments: Any) -> None:
        self.body = functools.partial(self.function, **arguments)
        index = Dim3(*self.builder.grid_idx)
        with simulators.showing(1 + len(self.ahead), self.find):
            if (program := self.ahead.get(index)) is None:
                Program(0, index, self.builder, self.body).run(self.body)
                return
            while program.state != FINISHED:
                program.take_turn()
            if program.failure is not None:
                raise program.failure

    def find(self, index: Dim3, _: Dim3) -> Program | None:
        if index not in self.ahead and len(self.ahead) + 1 < MOST_THREADS:
            program = Program(len(self.ahead) + 1, index, self.builder, self.body)
            if index < tuple(self.builder.grid_idx):
                program.become(FINISHED)
                return program
            self.ahead[index] = program
            simulators.simulation.thread_count += 1
        return self.ahead.get(index)


@dataclass(frozen=True)
class Origin:
    """The tensor that a pointer was derived from."""

    name: str
    start: int
    end: int
    element_size: int
    dtype: str
    shape: tuple[int, ...]


def origin_of(name: str, tensor: Any) -> Origin:
    tensor = getattr(tensor, "base", tensor)  # of triton.reinterpret
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start, size = tensor.data_ptr(), tensor.element_size()
    end = start + (last + 1) * size if tensor.numel() else start
    return Origin(
        name, start, end, size, str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape)
    )


def check_access(access: str, pointers: Any, mask: Any) -> Any:
    """Returns the mask, less the lanes that were reported, in case the program goes on."""
    origin = getattr(pointers, "origin", None)
    if origin is None:
        return mask
    width = max(pointers.get_element_ty().primitive_bitwidth // 8, 1)
    offsets = pointers.data.astype(numpy.int64) - origin.start
    outside = (offsets < 0) | (offsets + width > origin.end - origin.start)
    offsets, outside = numpy.broadcast_arrays(
        offsets, outside if mask is None else outside & mask.data.astype(bool)
    )
    if not outside.any():
        return mask
    index = int(offsets[outside][0]) // origin.element_size
    simulators.report_out_of_bounds(access, index, origin.name, origin.dtype, origin.shape)
    if mask is None:
        raise IndexError(f"element {index} is outside `{origin.name}`")
    narrowed = copy.copy(mask)
    narrowed.data = mask.data.astype(bool) & ~outside
    return narrowed


def tracking(name: str, operation: Any) -> Any:
    """A pointer that is made from pointers into one tensor belongs to that tensor too."""

    @functools.wraps(operation)
    def tracked(builder: Any, *given: Any, **named: Any) -> Any:
        arguments = list(given)
        if name in ACCESSES:
            access, pointers, mask = ACCESSES[name]
            if mask is None:
                check_access(access, arguments[pointers], None)
            else:
                arguments[mask] = check_access(access, arguments[pointers], arguments[mask])
        result = operation(builder, *arguments, **named)
        if "load" not in name and is_pointer(result):
            origins = {getattr(each, "origin", None) for each in arguments if is_pointer(each)}
            result.origin = origins.pop() if len(origins) == 1 else None
        return result

    return tracked


def is_pointer(handle: Any) -> bool:
    return hasattr(handle, "attr") and handle.dtype.scalar.is_ptr()


def materialising(materialise: Any) -> Any:
    def with_origin(block: Any, *arguments: Any) -> Any:
        pointers, mask = materialise(block, *arguments)
        pointers.origin = getattr(block.base, "origin", None)
        return pointers, mask

    return with_origin


def check_bounds(module: Any, names: dict[int, str]) -> None:
    convert = module._implicit_cvt

    def convert_with_origin(argument: Any) -> Any:
        converted = convert(argument)
        if hasattr(argument, "data_ptr"):
            converted.handle.origin = origin_of(
                names.get(argument.data_ptr(), "a tensor"), argument
            )
        return converted

    module._implicit_cvt = convert_with_origin
    for name, operation in list(vars(module.InterpreterBuilder).items()):
        if name.startswith("create_"):
            setattr(module.InterpreterBuilder, name, tracking(name, operation))
    for name in ("BlockPointerHandle", "TensorDescHandle"):
        if kind := getattr(module, name, None):
            kind.materialize_pointers = materialising(kind.materialize_pointers)


def through_causes(error: BaseException, wrapper: type[BaseException]) -> TracebackType | None:
    """The interpreter wraps each error. This traceback goes on to the kernel's line that failed."""
    entries: list[TracebackType] = []
    each: BaseException | None = error
    while each is not None:
        entry = each.__traceback__
        # The frame that wrapped an error is the first of its cause's.
        if each is not error:
            entries.pop()
        while entry is not None:
            entries.append(entry)
            entry = entry.tb_next
        each = each.__cause__ if isinstance(each, wrapper) else None
    joined = None
    for entry in reversed(entries):
        joined = TracebackType(joined, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return joined


def in_file(code: CodeType, path: str) -> CodeType:
    parts = [in_file(each, path) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.replace(co_filename=path, co_consts=tuple(parts))


def hide_second_definition(rewriter_type: Any) -> None:
    """The interpreter runs a kernel's `def` again, which would end a step from the first launch."""
    define = rewriter_type._compile_and_exec

    def define_unseen(rewriter: Any, tree: Any) -> Any:
        path, rewriter.filename = rewriter.filename, "<sonde>"
        try:
            function = define(rewriter, tree)
        finally:
            rewriter.filename = path
        function.__code__ = in_file(function.__code__, path)
        return function

    rewriter_type._compile_and_exec = define_unseen


def keep_tensors(module: Any) -> None:
    """The debugger shows a parameter that points at a tensor as that tensor."""
    convert = module._implicit_cvt

    def convert_and_keep(argument: Any) -> Any:
        converted = convert(argument)
        if hasattr(argument, "data_ptr"):
            converted.handle.tensor = argument
        return converted

    module._implicit_cvt = convert_and_keep


def allow_scalar_bounds(module: Any) -> None:
    """Triton 3.6 fails at `range(n)` with a NumPy whose int() refuses an array of one element."""
    patch = module._patch_lang_tensor

    def patch_with_index(tensor: Any, *rest: Any) -> None:
        patch(tensor, *rest)
        tensor.__index__ = lambda scalar: int(scalar.handle.data.item())

    module._patch_lang_tensor = patch_with_index


def install(module: Any) -> None:
    hide_second_definition(module.FunctionRewriter)
    keep_tensors(module)
    allow_scalar_bounds(module)
    builder, executor_type = module.interpreter_builder, module.GridExecutor
    call, set_grid, to_host = (
        executor_type.__call__,
        builder.set_grid_dim,
        executor_type._init_args_hst,
    )
    running: list[Any] = []
    names: dict[int, str] = {}  # of the parameters, by their tensors' addresses

    def launch(executor: Any, *arguments: Any, **named: Any) -> Any:
        function = executor.fn
        running.append(executor)
        try:
            return call(executor, *arguments, **named)
        except module.InterpreterError as error:
            error.__traceback__ = through_causes(error, module.InterpreterError)
            raise
        finally:
            running.pop().fn = function

    def to_host_with_names(executor: Any, *given: Any) -> Any:
        arguments, named = to_host(executor, *given)
        pairs = [*zip(executor.arg_names, arguments, strict=False), *named.items()]
        names.clear()
        names.update(
            {each.data_ptr(): name for name, each in pairs[::-1] if hasattr(each, "data_ptr")}
        )
        return arguments, named

    def begin_grid(*size: int) -> None:
        """By now the interpreter has finished inspecting the function, and will only call it."""
        set_grid(*size)
        if running:
            simulators.begin_launch(running[-1].fn.__name__, Dim3(*map(int, size)), Dim3(1, 1, 1))
            running[-1].fn = Grid(running[-1].fn, builder)

    executor_type.__call__, builder.set_grid_dim = launch, begin_grid
    if is_checking():
        executor_type._init_args_hst = to_host_with_names
        check_bounds(module, names)
