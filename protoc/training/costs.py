"""Estimates of what the stages that most models share will cost on the chip."""

from dataclasses import dataclass

from protoc.backends.avr.cycles import RAMP_CYCLES, RAMPED_FEATURE_CYCLES, SLOWEST_LEVEL
from protoc.backends.portable.streams import Stream
from protoc.backends.portable.tables import encode_tables
from protoc.model.scaling import Scaling
from protoc.program.ops import Encode

SUM_BYTES = 3
# The share of each prototype that the search reads for its slowest row.
SLOWEST_READ = 0.6


@dataclass(frozen=True)
class Costs:
    """Estimates for one table of data. `busy` is the share of its levels that are not zero.

    With a `stream`, its tables and state are among the `scaling_bytes`.
    """

    n_features: int
    n_classes: int
    scaling_bytes: int
    busy: float
    stream: Stream | None = None
    n_ramps: int = 0

    @property
    def encode_cycles(self) -> float:
        """The cycles to encode a row of floats, or to end a window, roughly."""
        ramping = self.n_ramps and RAMPED_FEATURE_CYCLES * self.n_features
        ramping += (RAMP_CYCLES + SLOWEST_LEVEL) * self.n_ramps
        if self.stream:
            return ramping + self.stream.slowest_cycles
        return ramping + self.n_features * ((70 if self.scaling_bytes else 50) + 60 * self.busy)

    def projection_cycles(self, width: int, features: int, density: float = 1) -> float:
        """The cycles of a linear layer that reads that many of the features."""
        weights = width * features * min(self.busy + 0.3, 1)
        return 300 + 70 * width + min(8.5 * weights, 19 * density * width * self.n_features)

    def projection_ram(self, width: int) -> int:
        """The inputs, and a linear layer's sums and outputs."""
        return self.n_features + (1 + SUM_BYTES) * width


def search_cycles(prototypes: int, width: int, bits: int) -> tuple[float, float]:
    """The cycles of the search and the tally, for the slowest row and for a usual one."""
    slowest, usual = (
        prototypes * (9 + 9.5 * min(width, max(width * read, 3)))
        for read in (SLOWEST_READ, 0.2 if bits == 7 else 0.3)
    )
    return slowest, usual


def scaling_bytes(scaling: Scaling) -> int:
    op = Encode(scaling.exponents, scaling.offsets, scaling.logarithmic, ramps=scaling.ramps)
    return sum(len(piece) for table in encode_tables(op).values() for piece in table)
