"""The first stage of every model: raw readings become levels from 0 to 255."""

from dataclasses import dataclass

import numpy as np

TOP_LEVEL = 255
# A logarithmic feature is linear up to the knee, then gains the same levels with each doubling.
LOG_KNEE = 32
LOG_LEVELS_PER_OCTAVE = 16
LOG_LIMIT = 65535
# Past this a float32 has no fraction left, so a larger offset would buy no resolution.
MAX_OFFSET = 2**24
MAX_EXPONENT = 100

_OCTAVES = np.arange(12)
_LOG_KNOTS = np.append(0, LOG_KNEE << _OCTAVES)
_LOG_LEVELS = np.append(0, LOG_KNEE + LOG_LEVELS_PER_OCTAVE * _OCTAVES)


@dataclass(frozen=True, eq=False)
class Scaling:
    """`level = reading · 2^exponent − offset`, clipped, or compressed where `logarithmic`.

    Powers of two need no multiplication on the chip, and keep integer readings exact. Whatever
    factor remains is part of the first layer's weights.
    """

    exponents: np.ndarray
    offsets: np.ndarray
    logarithmic: np.ndarray

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """Unrounded float32 levels for rows of raw readings."""
        shifted = np.ldexp(raw.astype(np.float64), self.exponents) - self.offsets
        levels = np.clip(shifted, 0, TOP_LEVEL).astype(np.float32)
        levels[:, self.logarithmic] = np.interp(
            shifted[:, self.logarithmic], _LOG_KNOTS, _LOG_LEVELS
        )
        return levels

    @property
    def is_shared(self) -> bool:
        """Whether all features are scaled alike, so that the chip needs no table."""
        fields = (self.exponents, self.offsets, self.logarithmic)
        return all((field == field[0]).all() for field in fields)

    @classmethod
    def covering(cls, low: np.ndarray, high: np.ndarray) -> "Scaling":
        """The finest linear scaling that holds each feature's range, with spare levels split."""
        low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
        magnitude = np.maximum(np.abs(low), np.abs(high))
        span = np.where(high > low, high - low, np.where(magnitude > 0, magnitude, 1))
        span = np.maximum(span, magnitude * 512 / MAX_OFFSET)
        # Losing one level at the top is better than losing a bit, as for the range 0 to 1.
        exponents = np.floor(np.log2((TOP_LEVEL + 1) / span))
        exponents = exponents.clip(-MAX_EXPONENT, MAX_EXPONENT).astype(np.int64)
        spare = np.maximum(TOP_LEVEL - np.ldexp(high - low, exponents), 0)
        # A reading of zero stays level zero, which the kernels can skip.
        offsets = np.where(low == 0, 0, np.round(np.ldexp(low, exponents) - spare / 2))
        offsets = offsets.clip(-MAX_OFFSET, MAX_OFFSET).astype(np.int64)
        return cls(exponents, offsets, np.zeros(len(low), bool))
