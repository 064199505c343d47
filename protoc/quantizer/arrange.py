"""Chooses each table's layout and the search tree, which trade bytes against cycles."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from protoc.backends.avr import cycles
from protoc.backends.avr.footprint import (
    CODE_BYTES,
    SKETCH_FLASH,
    code_bound,
    input_bytes,
    stack_bound,
)
from protoc.backends.portable.layouts import possible_layouts
from protoc.backends.portable.size import PLANNED_VOTERS, model_bytes
from protoc.boards import Board, load_board
from protoc.program import Program, simulator
from protoc.program.ops import Blend, Linear, Search, Tally
from protoc.program.validate import validate
from protoc.quantizer.tree import candidate_trees
from protoc.support.limits import Limits

TIMED_ROWS = 200
GUESSES = (12, 24, 48)
Op = TypeVar("Op", Linear, Blend)


def arrange(program: Program, raw: np.ndarray, limits: Limits) -> Program:
    """Within the limits, the least product of bytes and cycles. Beyond them, the fewest bytes."""
    raw = raw[:TIMED_ROWS]
    board = load_board(limits.board or "generic")
    # Speed is no reason to outgrow the board.
    room = min(limits.budget, _flash_for_tables(program, board) if board.is_avr else limits.budget)

    def cost(candidate: Program) -> tuple[int, float]:
        size = model_bytes(candidate)
        time = cycles.predict_cycles(candidate, raw, board.has_far_flash).mean()
        # Under a deadline, whatever the budget has left goes to speed.
        return max(size, room), time if limits.max_ms else size * time

    program = smallest(program)
    vote = program.vote
    # Where weights fall off, the farthest voters can be spared. In a fixed vote they all count.
    if (
        isinstance(vote, Tally)
        and np.ptp(vote.falloff.weights)
        and model_bytes(program) > limits.budget
    ):
        program = replace(
            program, vote=replace(vote, neighbors=min(vote.neighbors, PLANNED_VOTERS))
        )
    for choices in (_search_layouts, _weight_layouts, _ballot_layouts):
        options = list(choices(program))
        program = min(options, key=cost) if len(options) > 1 else options[0]
    if isinstance(program.vote, Tally) and program.search.has_kernel and not program.search.metrics:
        points = simulator.embed(program.layers, simulator.encode(program.encode, raw))
        search = program.search
        guessing = [replace(search, guesses=n) for n in GUESSES if 4 * n <= search.rows]
        searches = [search, *guessing, *candidate_trees(search, program.vote, points)]
        program = min((replace(program, search=option) for option in searches), key=cost)
    validate(program)
    return program


def smallest(program: Program) -> Program:
    """Every table in its most compact layout."""
    for choices in (_search_layouts, _weight_layouts, _ballot_layouts):
        program = min(choices(program), key=model_bytes)
    return program


def overrun(program: Program, raw: np.ndarray, limits: Limits) -> float:
    """The greatest share of a limit that the program takes."""
    shares = [model_bytes(program) / limits.budget]
    board = load_board(limits.board or "generic")
    if board.is_avr:
        shares.append(model_bytes(program) / _flash_for_tables(program, board))
        shares.append((stack_bound(program) + input_bytes(program)) / board.ram_bytes)
    if board.is_avr and limits.max_ms:
        shares.append(cycles.slowest_ms(program, board, raw) / limits.max_ms)
    return max(shares)


def _flash_for_tables(program: Program, board: Board) -> int:
    return (
        board.spare_flash_bytes
        - SKETCH_FLASH
        - (code_bound(program) if program.is_network else CODE_BYTES)
    )


def _search_layouts(program: Program) -> Iterator[Program]:
    search = program.search
    yield replace(program, search=replace(search, sparse=False))
    if search.bits == 8 and not search.metrics and np.mean(search.points == Search.ORIGIN) > 1 / 8:
        yield replace(program, search=replace(search, sparse=True))


def _weight_layouts(program: Program) -> Iterator[Program]:
    if program.is_network:
        yield program
    else:
        yield from (replace(program, layers=(option,)) for option in _layouts(program.projection))


def _ballot_layouts(program: Program) -> Iterator[Program]:
    if isinstance(program.vote, Blend):
        yield from (replace(program, vote=option) for option in _layouts(program.vote))
    else:
        yield program


def _layouts(op: Op) -> list[Op]:
    layouts = possible_layouts(op.matrix, op.sum_bytes)
    return [replace(op, matrix=replace(op.matrix, layout=layout)) for layout in layouts]
