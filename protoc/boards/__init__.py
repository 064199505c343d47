"""The boards that protoc compiles for. Each is one TOML file, in `boards/` or of the user's own."""

from protoc.boards.board import Board
from protoc.boards.load import all_boards, load_board, usual_board

__all__ = ["Board", "all_boards", "load_board", "usual_board"]
