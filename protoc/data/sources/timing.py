"""Gives many files one clock, and refuses files that were sampled at different rates."""

from collections.abc import Sequence

import numpy as np

from protoc.data.clock import Clock
from protoc.data.dataset import Origin
from protoc.data.sources.piece import Piece
from protoc.data.text import folded_warnings
from protoc.support.errors import InputError

# Rates that differ by less are only warned of, as a sketch with no timer drifts that much.
OTHER_RATE = 1.2
# Fewer steps than this say too little about a rate.
_FEWEST_STEPS = 4


def clock_of(pieces: Sequence[Piece]) -> Clock | None:
    """The unit is guessed once for all the files whose time columns have one name."""
    times = [piece.times for piece in pieces if piece.times]
    if len(times) < len(pieces):
        return None
    kinds: dict[tuple[str, bool], int] = {}
    numbers = [kinds.setdefault((one.name, one.are_numbers), len(kinds)) for one in times]
    kind = np.repeat(numbers, [len(one.values) for one in times])
    seconds = np.concatenate([one.values for one in times])
    clocks = []
    for (name, are_numbers), number in kinds.items():
        clocks.append(Clock.of(name, seconds[kind == number], are_numbers))
        seconds[kind == number] = clocks[-1].seconds
    return Clock(clocks[0].name, seconds, clocks[0].guessed_unit)


def untimed_warnings(pieces: Sequence[Piece]) -> list[str]:
    untimed = [
        f"{piece.name} has no times that can be read, unlike other files, so no rate is measured "
        "or checked. Give it a column of plain times, or give --rate."
        for piece in pieces
        if not piece.times
    ]
    return folded_warnings(untimed) * (len(untimed) < len(pieces))


def check_rates(clock: Clock, starts: np.ndarray, origin: Origin) -> None:
    """`starts` holds the first sample of each recording."""
    steps = clock.steps(np.column_stack([starts, [*starts[1:], len(clock.seconds)]]))
    is_telling = steps.counts >= _FEWEST_STEPS
    files = origin.file_of(starts[is_telling])
    counts, rates = steps.counts[is_telling], steps.rates[is_telling]
    timed, which = np.unique(files, return_inverse=True)
    if len(timed) < 2:
        return
    rates = np.bincount(which, counts) / np.bincount(which, counts / rates)
    usual = np.argsort(rates, kind="stable")[len(rates) // 2]
    odd = np.flatnonzero(np.abs(np.log(rates / rates[usual])) > np.log(OTHER_RATE))
    if len(odd):
        more = f" {len(odd) - 1:,} more files differ too." * (len(odd) > 2)
        raise InputError(
            f"{origin.files[timed[odd[0]]]} is sampled at {rates[odd[0]]:.3g} Hz, and "
            f"{origin.files[timed[usual]]} at {rates[usual]:.3g} Hz.{more} A model counts samples, "
            "not seconds, so record at one rate, or move the odd files away. To use them as they "
            f'are, give --ignore "{clock.name}".'
        )
