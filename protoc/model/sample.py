"""Raw rows that travel with a model, to calibrate it and to check a board."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from protoc.support.precision import narrowed

MAX_ROWS = 2000
MAX_MARKS = 4096


@dataclass(frozen=True, eq=False)
class Sample:
    """`held_out` says which rows the model never trained on.

    `marks` are the lowest checksums of the training rows. They form a fair sample of those rows, so
    they can tell whether other data is the training data.
    """

    x: np.ndarray
    classes: np.ndarray
    held_out: np.ndarray
    marks: np.ndarray | None = None

    @classmethod
    def draw(cls, x: np.ndarray, classes: np.ndarray, held_out: np.ndarray | bool) -> "Sample":
        """A fixed random choice of rows, with held-out rows first."""
        held_out = np.broadcast_to(held_out, len(x))
        shuffled = np.random.default_rng(0).permutation(len(x))
        rows = shuffled[np.argsort(~held_out[shuffled], kind="stable")][:MAX_ROWS]
        marks = np.unique(_checksums(x)[~held_out])[:MAX_MARKS]
        return cls(narrowed(x[rows]), classes[rows].astype(np.int64), held_out[rows], marks)

    def head(self, count: int) -> "Sample":
        rows = slice(count)
        return replace(
            self, x=self.x[rows], classes=self.classes[rows], held_out=self.held_out[rows]
        )

    def was_trained_on(self, x: np.ndarray) -> bool:
        """Whether most of these rows are training rows, as far as the marks can tell."""
        if self.marks is None:
            return False
        checksums = _checksums(x)
        if len(self.marks) == MAX_MARKS:
            checksums = checksums[checksums <= self.marks[-1]]
        return bool(2 * np.isin(checksums, self.marks).sum() > len(checksums))


def _checksums(x: np.ndarray) -> np.ndarray:
    return np.array([zlib.crc32(row) for row in np.ascontiguousarray(x, "<f4")], np.int64)
