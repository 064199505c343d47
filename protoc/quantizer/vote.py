"""Integer votes: the falloff table, and how many neighbours are worth hearing."""

import numpy as np

from protoc.model.parts import Vote
from protoc.program import simulator
from protoc.program.ops import BYTE_TOP, WIDE_TOP, Blend, Falloff, Matrix, Search, Tally
from protoc.program.size import PLANNED_FALLOFF_BYTES
from protoc.quantizer.linear import finest_steps

# (neighbours, reach in units of the decay), cheapest first. Both loosen the search's bound.
POLLS = ((1, 0.0), (3, 1.0), (4, 2.0), (8, 3.0), (16, 4.5), (40, 6.0), (255, 6.0))
# The share of probe rows that a cheaper poll may be expected to get wrong. Probes lie nearer the
# boundaries than real rows, and on held-out rows the loss is about half of this or less.
TOLERATED_REGRET = 0.002


def lower_tally(
    vote: Vote, n_classes: int, search: Search, probes: np.ndarray, decay: float, wide: bool
) -> Tally:
    """The cheapest poll whose answers the full vote finds as likely as its own."""
    class_ends = np.bincount(vote.ballots, minlength=n_classes).cumsum()
    most = min(vote.neighbors or search.rows, search.rows)
    distance = simulator.distances(search, probes)
    full = Vote(vote.ballots, decay**-0.5, vote.neighbors)(distance.astype(np.float64), n_classes)
    beliefs = full / full.sum(axis=1, keepdims=True)

    for neighbors, nats in POLLS[-1:] if wide else POLLS:
        neighbors = min(neighbors, most)
        reach = min(nats * decay, search.farthest / 2) if neighbors > 1 else 0
        falloff = _falloff(reach, decay, 256 if wide else PLANNED_FALLOFF_BYTES, BYTE_TOP)
        tally = Tally(falloff, class_ends, neighbors)
        answers = simulator.tally(tally, *simulator.voters(tally, search, distance)).argmax(axis=1)
        regret = beliefs.max(axis=1) - beliefs[np.arange(len(answers)), answers]
        if regret.mean() <= TOLERATED_REGRET:
            break
    return tally


def lower_blend(
    vote: Vote, n_classes: int, search: Search, probes: np.ndarray, decay: float, wide: bool
) -> Blend:
    top, bits = (WIDE_TOP, 16) if wide else (BYTE_TOP, 8)
    # The table ends where a weight rounds to zero, or beyond any excess that occurs.
    widest = 1.25 * np.ptp(simulator.distances(search, probes), axis=1).max()
    reach = min(np.log(2 * top) * decay, widest, 0.99 * search.farthest)
    falloff = _falloff(reach, decay, 1024 if wide else 128, top)

    ballots = vote.ballots.T.astype(np.float64)
    step = finest_steps(ballots, bits, top).max() or 1.0
    return Blend(falloff, Matrix(np.round(ballots / step).astype(np.int64), bits, input_top=top))


def _falloff(reach: float, decay: float, entries: int, top: int) -> Falloff:
    shift = max(int(np.ceil(np.log2((reach + 1) / entries))), 0)
    excess = np.arange(int(reach) + 1, step=1 << shift)
    return Falloff(np.round(top * np.exp(-excess / decay)).clip(1).astype(np.int64), shift)
