"""Gives the sources that cuda-python compiles the lines of the user's own files."""

import functools
from typing import Any

from . import strings


def install(nvrtc: Any) -> None:
    create = nvrtc.nvrtcCreateProgram

    @functools.wraps(create)
    def create_placed(src: Any, *arguments: Any, **named: Any) -> Any:
        if isinstance(src, bytes):
            source = src.decode(errors="surrogateescape")
            marked = strings.with_line_marks(source, strings.locate(source, "cuda"))
            src = marked.encode(errors="surrogateescape")
        return create(src, *arguments, **named)

    nvrtc.nvrtcCreateProgram = create_placed
