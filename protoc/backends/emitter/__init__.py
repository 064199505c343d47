from typing import Any

from protoc.backends import backend_for  # OLD


def emit_library(program: Any, board: Any, name: str) -> dict[str, str]:
    return backend_for(board).emit(program, name)
