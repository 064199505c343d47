"""`model_contest`, which finds the nearest class and its rival by scanning a class at a time.

With "unknown" or learning it takes the place of the search, where only the nearest row votes.
"""

import numpy as np

from protoc.backends.avr.kernels import SEARCH_HEAD, has_kernel
from protoc.backends.avr.search_run import SearchRun, SlowestSearch
from protoc.program.ops import Search, Tally
from protoc.program.program import Program

MAX_CLASSES = 255
# A row that is in bound, and ranking a class that has one.
HIT, RANK = 8, 86


def has_contest(program: Program) -> bool:
    search, vote = program.search, program.vote
    is_scan = has_kernel(search) and not search.tree and not search.metrics
    is_nearest = isinstance(vote, Tally) and vote.neighbors == 1
    return program.decision.overrules and is_scan and is_nearest and vote.n_classes <= MAX_CLASSES


class ContestRun(SearchRun):
    """Follows the kernel. It lists the two nearest classes, and offers a class when it ends."""

    def follow(self) -> None:
        op, everyone, ends = self.op, self.everyone, self.vote.class_ends
        self.cycles[:] = _fixed_cycles(op, self.vote, self.far)
        self.listed = np.full((len(everyone), 2), op.farthest)
        first_class = np.zeros_like(everyone)
        for guess in np.arange(op.guesses) * op.guess_spacing + op.guess_offset:
            inside = self.probe(guess, everyone, self.bound)
            self._offer(everyone[inside], self.distances[inside, guess])
            first_class[inside] = np.searchsorted(ends, guess, side="right")
        spans = list(zip(ends - class_sizes(self.vote), ends, strict=True))
        for takes_turn in (np.less_equal, np.greater):
            for index, (first, end) in enumerate(spans):
                self._scan_class(first, end, everyone[takes_turn(first_class, index)])
        leaders = np.searchsorted(ends, self.distances.argmin(axis=1), side="right")
        for index, (first, end) in enumerate(spans):
            self._count(first, end, everyone[(leaders == index) & (self.listed[:, 1] == self.bound)])

    def _scan_class(self, first: int, end: int, who: np.ndarray) -> None:
        nearest = self.distances[who, first:end].min(axis=1, initial=self.op.farthest)
        is_hit = nearest <= self.bound[who]
        self.scan(first, end, who)
        who = who[is_hit]
        self.cycles[who] += RANK
        self.listed[who] = np.sort(np.column_stack([self.listed[who], nearest[is_hit]]))[:, :2]
        self.bound[who] = np.minimum(self.listed[who, 1], self.widened(self.listed[who, 0]))

    def _count(self, first: int, end: int, who: np.ndarray) -> None:
        """The leader's rows that come before the rival."""
        self.cycles[who] += _counting_cycles(self.vote, self.far)
        self._measure(slice(first, end), who, self.bound[who, None])

    def _offer(self, who: np.ndarray, distance: np.ndarray, is_new: object = True) -> None:
        self.cycles[who] += HIT
        self.bound[who] = distance


def most_cycles(op: Search, vote: Tally, far: bool) -> int:
    """Every row is in bound, and the largest class leads and is read again."""
    sizes = class_sizes(vote)
    rows = op.guesses + op.rows + int(sizes.max())
    reading = rows * (SlowestSearch(op, 0, far).row + HIT) + 4 * (rows // 256)
    ranking = (RANK + 2 * far) * np.count_nonzero(sizes)
    return _fixed_cycles(op, vote, far) + reading + int(ranking) + _counting_cycles(vote, far)


def class_sizes(vote: Tally) -> np.ndarray:
    return np.diff(vote.class_ends, prepend=0)


def _fixed_cycles(op: Search, vote: Tally, far: bool) -> int:
    """The frame, and going from one guess or class to the next."""
    frame = 184 + 2 * min(op.width, SEARCH_HEAD) + 7 * far + _reading_an_end(vote, far)
    guessing = 52 + 13 * far + op.guesses * (20 + 3 * far) + 5 * vote.n_classes
    each_class = 24 + 2 * far + _reading_an_end(vote, far)
    return frame + guessing * (op.guesses > 0) + vote.n_classes * each_class


def _counting_cycles(vote: Tally, far: bool) -> int:
    return 51 + 7 * far + 2 * _reading_an_end(vote, far)


def _reading_an_end(vote: Tally, far: bool) -> int:
    return 4 + 4 * vote.end_bytes + 3 * far
