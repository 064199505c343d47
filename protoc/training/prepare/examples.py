"""Takes as training sees them, and the copies that make the most of a few."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from protoc.training.prepare.copies import Axes, Variation, varied

# Copies are made until there are this many examples or samples in all, or so many of each take.
ENOUGH_EXAMPLES, ENOUGH_SAMPLES, MOST_COPIES = 1500, 1_000_000, 50


@dataclass(frozen=True, eq=False)
class Example:
    """Examples that share a `group` never fall on both sides of validation."""

    samples: np.ndarray
    label: str
    group: int


@dataclass(frozen=True, eq=False)
class Examples:
    """Each take is an example as it is."""

    takes: Sequence[Example]
    sensors: list[Axes]

    @property
    def originals(self) -> Sequence[Example]:
        """The examples that validation scores."""
        return self.takes

    def copies(self, how: Variation) -> list[Example]:
        rng = np.random.default_rng(0)
        return [self._varied(take, how, rng) for take in to_copy(self.takes, rng)]

    def _varied(self, take: Example, how: Variation, rng: np.random.Generator) -> Example:
        return replace(take, samples=varied(take.samples, how, self.sensors, rng))


def to_copy(takes: Sequence[Example], rng: np.random.Generator) -> Iterator[Example]:
    """A take for each copy that is to be made. A class with fewer takes gets more of each."""
    counts = Counter(take.label for take in takes)
    for label, count in counts.items():
        own = [take for take in takes if take.label == label]
        length = sum(len(take.samples) for take in own) / count
        wanted = min(ENOUGH_EXAMPLES, ENOUGH_SAMPLES / length) / len(counts) - count
        order = rng.permutation(count)
        yield from (own[order[at % count]] for at in range(int(min(wanted, MOST_COPIES * count))))
