"""A scan that starts near the best of a few evenly spaced rows, with its bound already tight."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from protoc.backends.avr.kernels import has_kernel
from protoc.backends.avr.routes.route import Route
from protoc.backends.avr.search_run import SearchRun, SlowestSearch
from protoc.program.ops import Search, Tally

COUNTS = (12, 24, 48)


class Guesses(Route):
    code_bytes = 150

    def is_taken_by(self, search: Search) -> bool:
        return search.guesses > 0

    def candidates(self, search: Search, vote: Tally, queries: np.ndarray) -> Iterator[Search]:
        return (replace(search, guesses=count) for count in COUNTS if 4 * count <= search.rows)

    def follow(self, run: SearchRun) -> None:
        op, everyone = run.op, run.everyone
        if not has_kernel(op):  # The portable C makes no guesses.
            super().follow(run)
            return
        run.row_cycles += run.far
        starts = np.zeros_like(everyone)
        for start in range(0, op.guesses * op.guess_spacing, op.guess_spacing):
            guess = start + op.guess_offset
            inside = run.probe(guess, everyone, run.bound)
            run.bound[inside], starts[inside] = run.distances[inside, guess], start
            run.cycles[inside] += 5
        run.bound = run.widened(run.bound)
        run.cycles += 130
        for takes_turn in (np.less_equal, np.greater):
            for start in range(0, op.rows, op.guess_spacing):
                end = min(start + op.guess_spacing, op.rows)
                run.scan(start, end, everyone[takes_turn(starts, start)])

    def most_cycles(self, slowest: SlowestSearch) -> int:
        op, far = slowest.op, slowest.far
        guessing = 115 + 22 * far + op.guesses * (slowest.row + 8 + far)
        return super().most_cycles(slowest) + guessing + op.rows * (1 + far)
