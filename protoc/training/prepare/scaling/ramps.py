"""Bends a feature's scaling, so that its levels go to where its readings are."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from protoc.model.scaling import MAX_EXPONENT, TOP_LEVEL, Ramps, Scaling, finest_exponents
from protoc.training.prepare.scaling.islands import islands

MOST_PIECES = 12
# An island is bent if its ranks stray this far from a straight line, as a long tail's do. Then it
# is cut into pieces until none strays by more than this share of all the rows.
CROOKED, STRAIGHT = 0.33, 0.03
# The voids together get this share of the levels, so that the islands stay well apart.
VOID_SHARE = 0.2
# The levels that are left at each end for readings beyond those of training.
SPARE_LEVELS = 10
LEAST_SHARE = 0.005


class Piece(NamedTuple):
    """`reading · 2^exponent − offset`, from 0 to `height`."""

    exponent: int
    offset: int
    height: int


def bent(scaling: Scaling, x: np.ndarray, features: list[int]) -> Scaling:
    """A scaling with no ramps, but with those features fitted afresh."""
    exponents, offsets = scaling.exponents.copy(), scaling.offsets.copy()
    logarithmic, ramps = scaling.logarithmic.copy(), []
    for feature in sorted(features):
        # A feature's own entry stops only at the top level, so it is the last piece.
        *lower, (exponents[feature], offsets[feature], _) = _pieces(x[:, feature])
        logarithmic[feature] = False
        ramps += [(feature, *piece) for piece in lower if piece.height]
    found = Ramps(*np.array(ramps, np.int64).T.copy()) if ramps else None
    return Scaling(exponents, offsets, logarithmic, found)


def _pieces(column: np.ndarray) -> list[Piece]:
    knots, shares = _curve(column.astype(np.float64))
    widths = np.diff(knots)
    finest = finest_exponents(np.maximum(np.abs(knots[:-1]), np.abs(knots[1:])))
    levels = TOP_LEVEL - 2 * SPARE_LEVELS - len(widths) / 2
    wanted = np.log2(levels * shares / shares.sum() / widths)
    exponents = np.clip(np.floor(wanted), -MAX_EXPONENT, finest).astype(np.int64)
    # Slopes are powers of two. Those rounded down the most are doubled while there is room.
    for at in np.argsort(exponents - wanted):
        heights = np.ldexp(widths, exponents)
        exponents[at] += exponents[at] < finest[at] and heights.sum() + heights[at] <= levels
    starts, ends = (np.ldexp(edges, exponents).round() for edges in (knots[:-1], knots[1:]))
    starts[0] -= SPARE_LEVELS
    return [Piece(*map(int, one)) for one in zip(exponents, starts, ends - starts, strict=True)]


def _curve(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The readings at which the slope changes, and the share of the levels between each two."""
    values, counts = np.unique(column, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / len(column)
    found = sorted(islands(column), key=lambda one: -one.share)[: MOST_PIECES // 2]
    spans = sorted(tuple(values.searchsorted([one.low, one.high])) for one in found)
    knots = {at for span in spans for at in span}

    def stray(first: int, last: int) -> tuple[float, int]:
        own = slice(first, last + 1)
        line = np.interp(values[own], values[[first, last]], ranks[[first, last]])
        gaps = np.abs(ranks[own] - line)
        return gaps.max(), first + int(gaps.argmax())

    crooked = [(a, b) for a, b in spans if stray(a, b)[0] > CROOKED * (ranks[b] - ranks[a])]
    while crooked and len(knots) <= MOST_PIECES:
        first, last = max(crooked, key=lambda span: stray(*span))
        gap, worst = stray(first, last)
        if gap <= STRAIGHT:
            break
        crooked.remove((first, last))
        crooked += [(first, worst), (worst, last)]
        knots.add(worst)

    ordered = sorted(knots)
    voids = [(before[1], after[0]) for before, after in pairwise(spans)]
    is_void = np.array([span in voids for span in pairwise(ordered)])
    shares = np.diff(ranks[ordered]).clip(LEAST_SHARE)
    shares[is_void] = VOID_SHARE * (shares[~is_void].sum() or 1) / max(is_void.sum(), 1)
    return values[ordered], shares
