"""Follows the search kernel for many queries at once, and counts its cycles."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from protoc.backends.avr.kernels import (
    DIRECT_EXITS,
    SEARCH_HEAD,
    distances_groups,
    distances_head,
    distances_rounds,
    fetch_cycles,
    has_kernel,
)
from protoc.program import simulator
from protoc.program.ops import COORDINATE_TOP, Search, Tally

PORTABLE_TERM, PORTABLE_ROW = 80, 70
# Entering the search, and offering a row to the list: once, for each slot, less for each kept.
SEARCH, OFFER, SLOT, KEPT = 150, 54, 29, 10
# What an offer takes more in a kernel that has a slope.
SLOPED = 14
BLOCK_ROWS = 64


def distances_cycles(op: Search, far: bool, low: int = -COORDINATE_TOP) -> float:
    """Measuring every row in full. Knowing that no coordinate is below `low` saves a few checks."""
    if not has_kernel(op):
        return op.rows * (PORTABLE_ROW + (PORTABLE_TERM + 15 * far) * op.width)
    head, rounds = distances_head(op), distances_rounds(op)
    terms = fetch_cycles(op).sum() + 5 * op.width - 1 + 2 * (op.width - head)
    # A group takes 3 cycles, and one more if the sum saturates.
    groups = 4 * (len(distances_groups(op, low)) - 1) + 7 * rounds + 2 * bool(rounds)
    # Some rows end at the same low byte of an address as the table does.
    near_misses = 4 * (op.rows * math.gcd(op.row_bytes, 256) // 256)
    return float(92 + 2 * head + near_misses + op.rows * (terms + groups + 12))


class SearchRun:
    """The state of each query's search, which a route drives.

    Methods take `who`, the indices of some queries. A row is "offered" to the list of the nearest
    if it is within the query's `bound`, and abandoned as soon as its sum passes that. A row may be
    farther than the nearest by the vote's reach, or by `slope` 256ths of the nearest's distance.
    """

    def __init__(
        self, op: Search, vote: Tally, queries: np.ndarray, far: bool, slope: int | None = None
    ) -> None:
        self.op, self.vote, self.far, self.slope = op, vote, far, slope or 0
        self.everyone = np.arange(len(queries))
        # Even 252 wide terms fit 32 unsigned bits, and a square is the same if it has wrapped.
        self.queries = np.ascontiguousarray(queries.T, np.uint32)
        self.points = np.ascontiguousarray(op.points.T, np.uint32)
        self.distances = simulator.distances(op, queries)
        self.cycles = np.full(len(queries), float(SEARCH))
        self.listed = np.full((len(queries), vote.neighbors), op.farthest)
        self.bound = np.full(len(queries), op.farthest - 1)
        self.bound_is_new = np.ones(len(queries), bool)
        self.offer_cycles = OFFER + SLOPED * (slope is not None)
        self.row_cycles = row_cycles(op, far)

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

    def probe(self, row: int, who: np.ndarray, bound: np.ndarray) -> np.ndarray:
        """Whether the row is within the bound."""
        self._measure(slice(row, row + 1), who, bound[:, None])
        return self.distances[who, row] <= bound

    def widened(self, nearest: np.ndarray) -> np.ndarray:
        """The greatest distance that matters, given the least."""
        margin = np.maximum(self.vote.falloff.reach, nearest * self.slope >> 8)
        return np.minimum(nearest + margin, self.op.farthest - 1)

    def _measure(self, rows: slice, who: np.ndarray, bounds: np.ndarray) -> None:
        sums = self.queries[:, who, None] - self.points[:, None, rows]
        sums *= sums
        for before, term in pairwise(sums):  # Several times faster than cumsum on this axis.
            term += before
        within = (sums <= bounds.astype(np.uint32)).sum(axis=0, dtype=np.uint8)
        self.cycles[who] += self.row_cycles[within].sum(axis=1)

    def _offer(self, who: np.ndarray, distance: np.ndarray, is_new: np.ndarray) -> None:
        listed = self._sink(who, distance, is_new)
        self.bound_is_new[who] = True
        self.bound[who] = np.minimum(listed[:, -1], self.widened(listed[:, 0]))

    def _sink(self, who: np.ndarray, distance: np.ndarray, is_new: np.ndarray) -> np.ndarray:
        """Puts a row into each list, and returns the lists."""
        listed = self.listed[who]
        slots = np.minimum((listed < self.op.farthest).sum(axis=1) + 1, self.vote.neighbors)
        kept = (listed <= distance[:, None]).sum(axis=1)
        self.cycles[who] += self.offer_cycles + SLOT * slots - KEPT * kept
        listed[is_new, -1] = np.minimum(listed[:, -1], distance)[is_new]
        listed.sort(axis=1)
        self.listed[who] = listed
        return listed


@dataclass(frozen=True)
class SlowestSearch:
    """The most cycles that each part of the search kernel can take, with `count` rows listed."""

    op: Search
    count: int
    far: bool
    has_slope: bool = False

    @property
    def frame(self) -> int:
        """The call, the prologue and the epilogue."""
        # A slope is used once before any offer, by a guess or by a class's metric.
        sloping = (2 + 3 + SLOPED) * self.has_slope
        return 120 + 2 * min(self.op.width, SEARCH_HEAD) + 2 * self.far + sloping

    @property
    def scan(self) -> int:
        """Calling the scan and returning from it."""
        return 12 + 2 * self.far

    @property
    def row(self) -> int:
        """Reading a row to its end."""
        return int(row_cycles(self.op, self.far)[-1])

    def listing(self, rows: int) -> int:
        """Reading that many rows, each of which goes to the head of the list."""
        # While the list fills, an offer stops at the second empty slot.
        filling = range(2, min(self.count, rows + 2))
        slots = rows * self.count - sum(self.count - reached for reached in filling)
        offer = 46 + 2 * self.far + SLOPED * self.has_slope
        return rows * (self.row + offer) + SLOT * slots + 4 * (rows // 256)


def row_cycles(op: Search, far: bool) -> np.ndarray:
    """What a row costs, by the number of its terms that stay within the bound."""
    index = np.arange(op.width)
    if not has_kernel(op):
        read = np.full(op.width + 1, op.width) if op.sparse else np.append(index + 1, op.width)
        return PORTABLE_ROW + (PORTABLE_TERM + 15 * far) * read
    in_tail, is_indirect = index >= SEARCH_HEAD, index >= DIRECT_EXITS
    per_byte = 8 // op.bits
    terms = fetch_cycles(op) + 6 + (is_indirect & ~in_tail) + 2 * in_tail
    terms += 5 * (index == SEARCH_HEAD) + 3 * ((index > SEARCH_HEAD) & (index % per_byte == 0))
    leaving = np.where(in_tail, 3, 1)
    return 6 + 2 * far + np.append(terms.cumsum() + leaving, terms.sum() + 4)
