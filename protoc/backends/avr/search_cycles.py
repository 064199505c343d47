"""Follows the search kernel for many queries at once, and counts its cycles."""

from itertools import pairwise

import numpy as np

from protoc.backends.avr.kernels import (
    DIRECT_EXITS,
    DISTANCES_HEAD,
    SEARCH_HEAD,
    distances_tail,
    fetch_cycles,
)
from protoc.backends.avr.network_cycles import CALL, FilterCycles, busy_counts
from protoc.backends.portable.network import metric_banks, used_sweeps
from protoc.program import simulator
from protoc.program.ops import Metrics, Search, Tally, Tree
from protoc.program.program import Program
from protoc.support.batches import in_batches

PORTABLE_TERM, PORTABLE_ROW = 80, 70
READ_BALL, SEARCH_ROWS = 46, 220
BLOCK_ROWS = 64


def search_cycles(program: Program, vote: Tally, queries: np.ndarray, far: bool) -> np.ndarray:
    op = program.search

    def follow(batch: np.ndarray) -> np.ndarray:
        run = _Run(op, vote, batch, far)
        if op.metrics:
            run.scan_each_class(op.metrics, batch, FilterCycles(used_sweeps(program), far))
        elif op.tree:
            run.search_tree(op.tree)
        elif op.guesses and op.has_kernel:
            run.scan_from_guess()
        else:
            run.scan(0, op.rows, np.arange(len(batch)))
        return run.cycles

    return in_batches(follow, queries)


def distances_cycles(op: Search, far: bool) -> float:
    """Measuring every row in full."""
    if not op.has_kernel:
        return op.rows * (PORTABLE_ROW + (PORTABLE_TERM + 15 * far) * op.width)
    head = min(op.width, DISTANCES_HEAD)
    terms = fetch_cycles(op).sum() + 5 * op.width - 1 + max(op.width - 4, 0)
    tail = 2 * (op.width - head) + 2 * (op.width > head) + 3 * distances_tail(op)[0]
    return float(92 + 2 * head + op.rows * (terms + tail + 18))


class _Run:
    """The state of each query's search. Methods take `who`, the indices of some queries."""

    def __init__(self, op: Search, vote: Tally, queries: np.ndarray, far: bool) -> None:
        self.op, self.vote = op, vote
        # Even 252 wide terms fit 32 unsigned bits, and a square is the same if it has wrapped.
        self.queries = np.ascontiguousarray(queries.T, np.uint32)
        self.points = np.ascontiguousarray(op.points.T, np.uint32)
        self.distances = simulator.distances(op, queries)
        self.cycles = np.full(len(queries), 150.0)
        self.listed = np.full((len(queries), vote.neighbors), op.farthest)
        self.bound = np.full(len(queries), op.farthest - 1)
        self.root_is_stale = np.ones(len(queries), bool)
        self.ball_cycles = READ_BALL + 7 * far
        self.row_cycles = _row_cycles(op, far)

    def scan(self, first: int, end: int, who: np.ndarray, repeats: bool = False) -> None:
        """With `repeats`, the first row has been offered before."""
        for start in range(first, end, BLOCK_ROWS):
            rows = slice(start, min(start + BLOCK_ROWS, end))
            distance = self.distances[who, rows]
            # Offers are rare, so go from one to the next, noting the bound that each row meets.
            bounds = np.repeat(self.bound[who, None], distance.shape[1], axis=1)
            places, pending = np.arange(distance.shape[1]), distance <= bounds
            while len(offering := np.flatnonzero(pending.any(axis=1))):
                at = pending[offering].argmax(axis=1)
                is_new = ~(repeats & (start + at == first))
                self._offer(who[offering], distance[offering, at], is_new)
                later, bound = places > at[:, None], self.bound[who[offering], None]
                bounds[offering] = np.where(later, bound, bounds[offering])
                pending[offering] = later & (distance[offering] <= bound)
            self._measure(rows, who, bounds)

    def scan_each_class(self, metrics: Metrics, points: np.ndarray, kernel: FilterCycles) -> None:
        everyone = np.arange(len(points))
        self.cycles += 25 * len(metrics.ends) - 50
        for bank, (_, rows) in zip(metric_banks(metrics), metrics.spans, strict=True):
            mapping = CALL + kernel.idle(bank) + kernel.busy(bank, busy_counts(bank.op, points))
            self.cycles += mapping + SEARCH_ROWS
            self.queries = np.ascontiguousarray(simulator.embed((bank.op,), points).T, np.uint32)
            self.scan(rows.start, rows.stop, everyone)

    def scan_from_guess(self) -> None:
        op, everyone = self.op, np.arange(len(self.cycles))
        starts = np.zeros_like(everyone)
        for start in range(0, op.guesses * op.guess_spacing, op.guess_spacing):
            guess = start + op.guess_offset
            inside = self._probe(guess, everyone, self.bound)
            self.bound[inside], starts[inside] = self.distances[inside, guess], start
            self.cycles[inside] += 5
        self.bound = np.minimum(self.bound + self.vote.falloff.reach, op.farthest - 1)
        self.cycles += 130
        for takes_turn in (np.less_equal, np.greater):
            for start in range(0, op.rows, op.guess_spacing):
                end = min(start + op.guess_spacing, op.rows)
                self.scan(start, end, everyone[takes_turn(starts, start)])

    def search_tree(self, tree: Tree) -> None:
        everyone, roots = np.arange(len(self.cycles)), np.array(tree.roots)
        for row in tree.first_rows[roots]:
            self.scan(row, row + 1, everyone)
        self.cycles += (self.ball_cycles + 17) * (len(roots) + 1) + 40
        best = roots[self.distances[:, tree.first_rows[roots]].argmin(axis=1)]
        for takes_turn in (np.equal, np.not_equal):
            for root in roots:
                self._walk(tree, root, everyone[takes_turn(best, root)], is_root=True)

    def _walk(self, tree: Tree, ball: int, who: np.ndarray, is_root: bool = False) -> None:
        if len(who) == 0:
            return
        first, end = np.append(tree.first_rows, self.op.rows)[ball : ball + 2]
        self.cycles[who] += self.ball_cycles + 20
        if tree.radii[ball] == Tree.UNTESTED:
            self.scan(first + 1, end, who)
        else:
            who = self._test(first, tree.radii[ball], who)
            self.scan(first, end, who, repeats=is_root)
        child = ball + 1
        while child < ball + tree.sizes[ball]:
            self._walk(tree, child, who)
            child += tree.sizes[child]

    def _test(self, centre: int, radius: int, who: np.ndarray) -> np.ndarray:
        """Those for whom the ball may hold a row in bound."""
        self.cycles[who] += 9 + 80 * self.root_is_stale[who]
        self.root_is_stale[who] = False
        limit = radius + np.sqrt(self.bound[who]).astype(np.int64) + 1
        tested = limit <= 255
        self.cycles[who[tested]] += 36
        beyond = ~self._probe(centre, who[tested], limit[tested] ** 2)
        return np.setdiff1d(who, who[tested][beyond], assume_unique=True)

    def _probe(self, row: int, who: np.ndarray, bound: np.ndarray) -> np.ndarray:
        """Whether the row is within the bound."""
        self._measure(slice(row, row + 1), who, bound[:, None])
        return self.distances[who, row] <= bound

    def _measure(self, rows: slice, who: np.ndarray, bounds: np.ndarray) -> None:
        sums = self.queries[:, who, None] - self.points[:, None, rows]
        sums *= sums
        for before, term in pairwise(sums):  # Several times faster than cumsum on this axis.
            term += before
        within = (sums <= bounds.astype(np.uint32)).sum(axis=0, dtype=np.uint8)
        self.cycles[who] += self.row_cycles[within].sum(axis=1)

    def _offer(self, who: np.ndarray, distance: np.ndarray, is_new: np.ndarray) -> None:
        listed = self.listed[who]
        slots = np.minimum((listed < self.op.farthest).sum(axis=1) + 1, self.vote.neighbors)
        kept = (listed <= distance[:, None]).sum(axis=1)
        self.cycles[who] += 54 + 13 * bool(self.op.tree) + 29 * slots - 10 * kept
        self.root_is_stale[who] = True
        listed[is_new, -1] = np.minimum(listed[:, -1], distance)[is_new]
        listed.sort(axis=1)
        self.listed[who] = listed
        reached = np.minimum(listed[:, 0] + self.vote.falloff.reach, self.op.farthest - 1)
        self.bound[who] = np.minimum(listed[:, -1], reached)


def _row_cycles(op: Search, far: bool) -> np.ndarray:
    """What a row costs, by the number of its terms that stay within the bound."""
    index = np.arange(op.width)
    if not op.has_kernel:
        read = np.full(op.width + 1, op.width) if op.sparse else np.append(index + 1, op.width)
        return PORTABLE_ROW + (PORTABLE_TERM + 15 * far) * read
    in_tail, is_indirect = index >= SEARCH_HEAD, index >= DIRECT_EXITS
    per_byte = 8 // op.bits
    terms = fetch_cycles(op) + 6 + (is_indirect & ~in_tail) + 2 * in_tail
    terms += 5 * (index == SEARCH_HEAD) + 3 * ((index > SEARCH_HEAD) & (index % per_byte == 0))
    leaving = np.where(in_tail, 3, 1)
    return 6 + (2 + bool(op.guesses)) * far + np.append(terms.cumsum() + leaving, terms.sum() + 4)
