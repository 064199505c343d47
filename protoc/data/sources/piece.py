"""What one file gives, before it is joined to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from protoc.data import bounds
from protoc.data.formats.series import Series
from protoc.data.schema import LabelColumn
from protoc.data.sources.channels import Channels

_NO_PLACES = np.zeros(0, int)


class Times(NamedTuple):
    """A time column. Its `values` are in its own unit if they `are_numbers`, else in seconds."""

    name: str
    values: np.ndarray
    are_numbers: bool


@dataclass(frozen=True, eq=False, slots=True)
class Piece:
    """`texts` holds whichever of a "label", "group" and "recording" the file has for each sample.

    `starts` holds the first sample of each take, if the format or --channels marks takes.
    `blanks` are the samples that follow a blank line.
    """

    name: str
    x: np.ndarray
    channel_names: tuple[str, ...] | None = None
    texts: dict[str, np.ndarray] = field(default_factory=dict)
    times: Times | None = None
    starts: np.ndarray | None = None
    blanks: np.ndarray = field(default_factory=lambda: _NO_PLACES)
    column: LabelColumn | None = None

    @property
    def channels(self) -> Channels:
        return Channels(self.name, self.x.shape[1], self.channel_names)

    @property
    def only_label(self) -> str | None:
        labels = self.texts.get("label")
        return str(labels[0]) if labels is not None and (labels == labels[0]).all() else None


def piece_of(takes: Sequence[Series], name: str) -> Piece:
    first, *_ = channels = [
        Channels(f"take {number} of {name}", take.samples.shape[1], take.channel_names)
        for number, take in enumerate(takes, 1)
    ]
    x = np.concatenate(
        [take.samples[:, first.order_in(own)] for take, own in zip(takes, channels, strict=True)]
    )
    sizes = np.array([len(take.samples) for take in takes])
    starts = np.cumsum(sizes) - sizes
    texts, times = {}, None
    if all(labels := [take.label or "" for take in takes]):
        bounds.check_labels(len(x), max(map(len, labels)), name)
        texts["label"] = np.repeat(labels, sizes)
    if all(rates := [take.rate_hz or 0.0 for take in takes]):
        seconds = (np.arange(len(x)) - np.repeat(starts, sizes)) / np.repeat(rates, sizes)
        times = Times("time", seconds, are_numbers=False)
    return Piece(name, x, first.names, texts, times, starts)
