"""A ball tree: nested spheres of prototypes, of which those too far from the query are skipped.

A ball never mixes classes, so the rows stay grouped by class.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from protoc.backends.avr.routes.route import Route
from protoc.backends.avr.search_run import SearchRun, SlowestSearch
from protoc.backends.portable.layouts import pack_records
from protoc.backends.portable.tables import Table
from protoc.program import simulator
from protoc.program.ops import Search, Tally, Tree

FEWEST_ROWS = 48
BRANCHES = 4
SMALLEST_PARENT = 24
# Testing a ball costs about as much as scanning this many distant rows.
TEST_COST_IN_ROWS = 8
# The cycles to read a ball's entry in the table.
READ_BALL = 46


@dataclass
class _Ball:
    rows: np.ndarray  # all within it, the centre first
    radius: int
    children: list["_Ball"] = field(default_factory=list)


class BallTree(Route):
    code_bytes = 260

    def is_taken_by(self, search: Search) -> bool:
        return search.tree is not None

    def candidates(self, search: Search, vote: Tally, queries: np.ndarray) -> Iterator[Search]:
        """Forests of a few different shapes. Only the cycle model can say whether one pays."""
        if search.rows < FEWEST_ROWS:
            return
        grower = _Grower(search, vote, queries)
        classes = [rows for rows in np.split(np.arange(search.rows), vote.class_ends) if len(rows)]
        shapes = {tuple(-(-len(rows) * n // search.rows) for rows in classes) for n in (3, 9, 24)}
        for counts in sorted(shapes):
            groups = [
                group
                for rows, count in zip(classes, counts, strict=True)
                for group in _cluster(search.points, rows, count)
            ]
            if tree := _flatten(search, [grower.root(group) for group in groups]):
                yield tree

    def tables(self, search: Search) -> list[Table]:
        tree = search.tree
        assert tree
        balls = pack_records((tree.first_rows, 2), (tree.sizes, 1), (tree.radii, 1))
        return [Table("balls", tree, [*balls, search.rows.to_bytes(2, "little")])]

    def follow(self, run: SearchRun) -> None:
        """The roots' centres come first, then the tree of the nearest, then the other trees."""
        tree = run.op.tree
        assert tree
        roots = np.array(tree.roots)
        run.offer_cycles += 13
        for row in tree.first_rows[roots]:
            run.scan(row, row + 1, run.everyone)
        run.cycles += (READ_BALL + 7 * run.far + 17) * (len(roots) + 1) + 40
        best = roots[run.distances[:, tree.first_rows[roots]].argmin(axis=1)]
        for takes_turn in (np.equal, np.not_equal):
            for root in roots:
                _walk(run, tree, root, run.everyone[takes_turn(best, root)], is_root=True)

    def most_cycles(self, slowest: SlowestSearch) -> int:
        """Every test needs a new square root, and none rules its ball out."""
        tree, far = slowest.op.tree, slowest.far
        assert tree
        is_tested = tree.radii != Tree.UNTESTED
        tested, untested = int(is_tested.sum()), int((~is_tested).sum())
        # The centre of a tested root is offered a second time.
        offers = slowest.op.rows + int(is_tested[tree.roots].sum())
        roots = 94 + 14 * far + len(tree.roots) * (65 + 10 * far)
        balls = tested * (195 + 13 * far + slowest.row) + untested * (68 + 11 * far)
        return slowest.frame + roots + balls + slowest.listing(offers) + 14 * offers


def _walk(run: SearchRun, tree: Tree, ball: int, who: np.ndarray, is_root: bool = False) -> None:
    if len(who) == 0:
        return
    first, end = np.append(tree.first_rows, run.op.rows)[ball : ball + 2]
    run.cycles[who] += READ_BALL + 7 * run.far + 20
    if tree.radii[ball] == Tree.UNTESTED:
        run.scan(first + 1, end, who)
    else:
        who = _test(run, first, tree.radii[ball], who)
        run.scan(first, end, who, repeats=is_root)
    child = ball + 1
    while child < ball + tree.sizes[ball]:
        _walk(run, tree, child, who)
        child += tree.sizes[child]


def _test(run: SearchRun, centre: int, radius: int, who: np.ndarray) -> np.ndarray:
    """Those for whom the ball may hold a row in bound. A new bound needs a new square root."""
    run.cycles[who] += 9 + 80 * run.bound_is_new[who]
    run.bound_is_new[who] = False
    limit = radius + np.sqrt(run.bound[who]).astype(np.int64) + 1
    tested = limit <= 255
    run.cycles[who[tested]] += 36
    beyond = ~run.probe(centre, who[tested], limit[tested] ** 2)
    return np.setdiff1d(who, who[tested][beyond], assume_unique=True)


class _Grower:
    """Splits a ball only where the sample queries would rule the parts out often enough."""

    def __init__(self, search: Search, vote: Tally, queries: np.ndarray) -> None:
        self.points = search.points
        distance = simulator.distances(search, queries)
        _, near = simulator.nearest(distance, vote.neighbors)
        self.lengths = np.sqrt(distance)
        self.bounds = np.sqrt(np.minimum(near[:, -1], near[:, 0] + vote.falloff.reach))
        # Leaves of this size keep the forest within its number of balls.
        self.smallest_parent = max(SMALLEST_PARENT, search.rows // 32)

    def root(self, rows: np.ndarray) -> _Ball:
        ball = self._ball(rows)
        visits = self._visits(ball)
        if (1 - visits.mean()) * len(rows) < TEST_COST_IN_ROWS or ball.radius >= Tree.UNTESTED:
            ball.radius, visits = Tree.UNTESTED, np.ones_like(visits)
        self._split(ball, visits)
        return ball

    def _split(self, ball: _Ball, visits: np.ndarray) -> float:
        """Returns the rows that a visit is then expected to cost."""
        whole = float(len(ball.rows) * visits.mean())
        if len(ball.rows) < self.smallest_parent:
            return whole
        children = [self._ball(rows) for rows in _cluster(self.points, ball.rows[1:], BRANCHES)]
        if len(children) < 2 or max(child.radius for child in children) >= Tree.UNTESTED:
            return whole
        tests = len(children) * TEST_COST_IN_ROWS * visits.mean()
        split = tests + sum(self._split(child, visits & self._visits(child)) for child in children)
        if split < whole or len(ball.rows) > Tree.MAX_OWN_ROWS:
            ball.children = children
        return min(split, whole)

    def _ball(self, rows: np.ndarray) -> _Ball:
        points = self.points[rows]
        centre = ((points - points.mean(axis=0)) ** 2).sum(axis=1).argmin()
        radius = np.sqrt(((points - points[centre]) ** 2).sum(axis=1).max())
        return _Ball(np.roll(rows, -centre), int(np.ceil(radius)))

    def _visits(self, ball: _Ball) -> np.ndarray:
        return self.lengths[:, ball.rows[0]] <= ball.radius + self.bounds + 1


def _cluster(points: np.ndarray, rows: np.ndarray, count: int) -> list[np.ndarray]:
    """Up to `count` groups by k-means, started from rows far apart so that no seed is needed."""
    members = points[rows].astype(np.float64)

    def squared_distances(centres: list[np.ndarray]) -> np.ndarray:
        return np.array([((members - centre) ** 2).sum(axis=1) for centre in centres])

    centres = [members.mean(axis=0)]
    for _ in range(count):
        centres.append(members[squared_distances(centres).min(axis=0).argmax()])
    groups = squared_distances(centres[1:]).argmin(axis=0)
    for _ in range(5):
        centres = [members[groups == group].mean(axis=0) for group in np.unique(groups)]
        groups = squared_distances(centres).argmin(axis=0)
    return [rows[groups == group] for group in np.unique(groups)]


def _flatten(search: Search, roots: list[_Ball]) -> Search | None:
    """The search with its rows in the forest's order, if the ball table can describe that."""
    order: list[int] = []
    balls: list[list[int]] = []

    def visit(ball: _Ball) -> None:
        entry, before = [len(order), ball.radius], len(balls)
        balls.append(entry)
        order.extend(ball.rows[:1] if ball.children else ball.rows)
        for child in ball.children:
            visit(child)
        entry.append(len(balls) - before)

    for root in roots:
        visit(root)
    tree = Tree(*np.array(balls, np.int64).T)
    own_rows = np.diff(tree.first_rows, append=search.rows)
    if len(balls) > Tree.MAX_BALLS or own_rows.max() > Tree.MAX_OWN_ROWS:
        return None
    numbers = None if search.row_numbers is None else search.row_numbers[order]
    return replace(search, points=search.points[order], tree=tree, row_numbers=numbers)
