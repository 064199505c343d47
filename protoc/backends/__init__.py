"""Each back end emits a Program as source files, and says what that costs."""

from importlib import import_module

from protoc.backends.backend import Backend
from protoc.backends.costs import Costs
from protoc.backends.outline import Inputs, LayerOutline, Outline, TreesOutline
from protoc.boards import Board, load_board, usual_board

__all__ = ["Backend", "Costs", "Inputs", "LayerOutline", "Outline", "TreesOutline", "backend_for"]


def backend_for(board: Board | str | None) -> Backend:
    """The back end in the folder that a board names. With no board, that of the usual one."""
    if not isinstance(board, Board):
        board = load_board(board) if board else usual_board()
    if board.backend == "portable":
        return Backend(board)
    return import_module(f"{__name__}.{board.backend}.backend").BACKEND(board)
