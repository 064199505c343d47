"""Joins the pieces that files gave into one log, with one set of channels and one clock."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from protoc.data import bounds
from protoc.data.clock import Clock
from protoc.data.dataset import Dataset, Origin
from protoc.data.options import Wanted
from protoc.data.sources.parts import Place
from protoc.data.sources.piece import Channels, Piece
from protoc.data.text import composed, folded_warnings
from protoc.support.errors import InputError

# Rates that differ by less are only warned of, as a sketch with no timer drifts that much.
OTHER_RATE = 1.2
# Fewer steps than this say too little about a rate.
_FEWEST_STEPS = 4


class Entry(NamedTuple):
    """A file's piece, with what its path says of it, and the samples at which it starts anew."""

    piece: Piece
    label: str
    group: str
    starts: np.ndarray


def common_channels(pieces: Sequence[Piece], wanted: Wanted) -> Channels:
    """The model's channels, or else those of most files, so that an error names the odd file."""
    if schema := wanted.schema:
        return Channels("the model", schema.n_features, schema.feature_names)
    kinds = Counter((piece.x.shape[1], piece.channel_names) for piece in pieces)
    count = kinds.most_common(1)[0][0][0]
    alike = [piece for piece in pieces if piece.x.shape[1] == count]
    return max(
        alike, key=lambda one: kinds[count, one.channel_names] * bool(one.channel_names)
    ).channels


def join(
    entries: Sequence[Entry], channels: Channels, are_takes: bool, name: str, wanted: Wanted
) -> Dataset:
    pieces = [entry.piece for entry in entries]
    sizes = np.array([len(piece.x) for piece in pieces])
    origin = Origin(tuple(piece.name for piece in pieces), np.cumsum(sizes) - sizes, are_takes)
    x = np.concatenate(
        [piece.x[:, channels.order_in(piece.channels, bool(wanted.schema))] for piece in pieces]
    )
    y = _column("label", [entry.label for entry in entries], pieces, name)
    groups = _numbered(_column("group", [entry.group for entry in entries], pieces, name))

    is_table = not (are_takes or wanted.is_log or any(entry.label for entry in entries))
    if is_table:
        recordings = _numbered(_column("recording", [None] * len(pieces), pieces, name))
        return Dataset(x, y, channels.names, groups=groups, recordings=recordings, origin=origin)

    is_start = np.zeros(len(x), bool)
    for entry, first in zip(entries, origin.starts.tolist(), strict=True):
        is_start[first + entry.starts] = True
        for what, texts in entry.piece.texts.items():
            if what != "label" or (are_takes and not entry.label):
                is_start[first + 1 : first + len(texts)] |= texts[1:] != texts[:-1]
    clock = _clock_of(pieces) if are_takes or wanted.is_log else None
    if clock:
        _check_rates(clock, np.flatnonzero(is_start), origin)
    recordings = np.cumsum(is_start, dtype=np.int32) - 1
    return Dataset(
        x, y, channels.names, groups=groups, recordings=recordings, clock=clock, origin=origin
    )


def copy_warnings(places: Sequence[Place], pieces: Sequence[Piece]) -> list[str]:
    """A copy under the same name is refused. Under another, it could be a sensor at rest."""
    firsts: dict[bytes, Place] = {}
    copies = []
    for place, piece in zip(places, pieces, strict=True):
        first = firsts.setdefault(blake2b(piece.x.tobytes()).digest(), place)
        if first is place or not np.ptp(piece.x, axis=0).any():
            continue
        if len({(one.folders[-1:], one.stem, one.part) for one in (first, place)}) == 1:
            raise InputError(
                f"{place.file.name} is a copy of {first.file.name}, so it could be both learned "
                "from and tested on. Give only one of them."
            )
        copies.append(f"{place.file.name} has the same readings as {first.file.name}.")
    cure = "A copy that is both learned from and tested on makes a model look too good."
    return [f"{told} {cure} Delete it." for told in folded_warnings(copies)]


def _column(
    what: str, given: Sequence[str | None], pieces: Sequence[Piece], name: str
) -> np.ndarray | None:
    """A text for each sample: the one that its file is `given`, else the file's own."""
    columns = [
        np.broadcast_to(np.array(text), len(piece.x)) if text else piece.texts.get(what)
        for text, piece in zip(given, pieces, strict=True)
    ]
    found = [column for column in columns if column is not None]
    if not found:
        return None
    if len(found) < len(pieces):
        has, lacks = (
            next(one.name for one, own in zip(pieces, columns, strict=True) if (own is None) == way)
            for way in (False, True)
        )
        raise InputError(f"{lacks} has no {what}s, and {has} has. Add them, or move the file away.")
    longest = max(column.itemsize for column in found) // np.dtype("U1").itemsize
    bounds.check_labels(sum(map(len, found)), longest, name)
    return np.concatenate(found)


def _numbered(texts: np.ndarray | None) -> np.ndarray | None:
    """A number for each text, counted from 0 in order of first appearance."""
    if texts is None:
        return None
    starts = np.append(0, np.flatnonzero(texts[1:] != texts[:-1]) + 1)
    numbers: dict[str, int] = {}
    firsts = [numbers.setdefault(composed(text), len(numbers)) for text in texts[starts].tolist()]
    return np.repeat(np.array(firsts, np.int32), np.diff(starts, append=len(texts)))


def _clock_of(pieces: Sequence[Piece]) -> Clock | None:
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


def _check_rates(clock: Clock, starts: np.ndarray, origin: Origin) -> None:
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
