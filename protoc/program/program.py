"""A whole classifier in integers."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoc.program.decision import PLAIN, Decision
from protoc.program.ops import Blend, Direct, Encode, Layer, Linear, Search, Tally
from protoc.support import records
from protoc.windows import Takes, Window


@dataclass(frozen=True, eq=False)
class Program:
    """Encode the readings, embed them, search the prototypes, vote."""

    encode: Encode
    layers: tuple[Layer, ...]
    search: Search
    vote: Tally | Blend
    labels: tuple[str, ...]
    feature_names: tuple[str, ...] | None = None
    # What makes the readings, if the input is a stream of samples.
    window: Window | Takes | None = None
    decision: Decision = PLAIN

    @property
    def n_features(self) -> int:
        return len(self.encode.exponents)

    @property
    def width(self) -> int:
        """How many coordinates the embedding has."""
        return self.layers[-1].outputs

    @property
    def noun(self) -> str:
        """What one answer is about."""
        return self.window.noun if self.window else "row"

    @property
    def background(self) -> int | None:
        """The class that `model_push` never announces, unless enrolling has dropped it."""
        label = self.window and self.window.background
        return self.labels.index(label) if label in self.labels else None

    @property
    def is_network(self) -> bool:
        """Whether there is more than one matrix before the search. A lone one has more formats."""
        return len(self.layers) > 1 or self.search.metrics is not None

    @property
    def direct(self) -> Direct | None:
        """The one layer of a program that embeds with no matrix."""
        return first if isinstance(first := self.layers[0], Direct) else None

    @property
    def is_projection(self) -> bool:
        return not (self.is_network or self.direct)

    @property
    def projection(self) -> Linear:
        """The one layer of a program that `is_projection`."""
        [layer] = self.layers
        assert isinstance(layer, Linear)
        return layer

    @property
    def features_read(self) -> np.ndarray:
        """The features that can change a result. A convolution or a pool is taken to read all."""
        if self.direct:
            return np.unique(self.direct.features_read)
        if isinstance(first := self.layers[0], Linear):
            return np.flatnonzero(first.matrix.values.any(axis=0))
        return np.arange(self.n_features)

    @property
    def n_voters(self) -> int:
        """How many neighbours the search reports. A blend hears every row, and reports one."""
        return self.vote.neighbors if isinstance(self.vote, Tally) else 1

    @cached_property
    def hash(self) -> int:
        """32 bits that tell this program from another, in firmware too."""
        description, arrays = records.flatten(self)
        crc = zlib.crc32(json.dumps(description, sort_keys=True).encode())
        for name in sorted(arrays):
            crc = zlib.crc32(arrays[name].astype("<i8").tobytes(), crc)
        return crc
