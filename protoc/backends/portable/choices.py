"""Chooses among the layouts that each table may have. None of them changes a result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from protoc.backends.portable.layouts import possible_layouts
from protoc.program import Program
from protoc.program.ops import Blend, Linear, Search

Op = TypeVar("Op", Linear, Blend)


def best_layouts(program: Program, cost: Callable[[Program], Any]) -> Program:
    """The program with each table in turn in the layout of the least `cost`."""
    for choices in (_search_layouts, _weight_layouts, _ballot_layouts):
        options = list(choices(program))
        program = min(options, key=cost) if len(options) > 1 else options[0]
    return program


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
