"""Checks the limits that a user gives, and finds the boards that they refer to."""

import math

from protoc.backends import backend_for
from protoc.boards import Board, load_board, usual_board
from protoc.support.errors import InputError
from protoc.support.limits import DEFAULT_BUDGET, Limits

# Two fits of one recipe differ in speed, so training aims at this share of a deadline.
TIME_MARGIN = 0.97


def limits_of(
    budget: int | None = None,
    board: str | None = None,
    max_ms: float | None = None,
    **reserves: int,
) -> Limits:
    """Each limit is optional. Those that make no sense are refused."""
    if budget is not None and budget <= 0:
        raise InputError(f"--budget cannot be {budget}. Give a size such as 8kB.")
    if max_ms is not None and not 0 < max_ms < math.inf:
        raise InputError(f"--max-ms cannot be {max_ms:g}. Give a time such as 5.")
    named = None if board is None else load_board(board)
    if named and max_ms and not backend_for(named).counts_cycles:
        raise InputError(
            f"The {named.name} board's speed is unknown, since it runs the plain C. Leave out "
            "--max-ms or --board."
        )
    return Limits(budget or DEFAULT_BUDGET, board, max_ms, smallest=not budget, **reserves)


def chip_of(limits: Limits) -> Board | None:
    """The board whose memory limits the model, if any does."""
    board = load_board(limits.board) if limits.board else None
    return board if board and not board.is_generic else None


def timed_on(limits: Limits) -> Board:
    """The board whose cycles are counted."""
    backend = backend_for(limits.board)
    return backend.board if backend.counts_cycles else usual_board()
