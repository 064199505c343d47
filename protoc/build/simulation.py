"""A program's answers for rows of data, computed on the host."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from protoc.build.regression import check_predictions
from protoc.files import write_atomically
from protoc.program.decision import UNKNOWN


@dataclass(frozen=True, eq=False)
class Simulation:
    """`truth` holds each row's own class, or −1 for a label that the model lacks.

    That is UNKNOWN too, which is the right answer for such a row. `labels` include those taught.
    """

    labels: tuple[str, ...]
    classes: np.ndarray
    truth: np.ndarray | None
    held_out: bool
    warnings: tuple[str, ...]
    # For windows: the row of the log, counted from 1, with which each ends.
    last_rows: np.ndarray | None = None

    @property
    def accuracy(self) -> float | None:
        return None if self.truth is None else float(np.mean(self.classes == self.truth))

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean over the classes present of the share of their rows that are right."""
        if self.truth is None:
            return None
        _, groups = np.unique(self.truth, return_inverse=True)
        return float(np.mean(np.bincount(groups, self.classes == self.truth) / np.bincount(groups)))

    @property
    def unknown(self) -> float:
        """The share of rows that were answered MODEL_UNKNOWN."""
        return float(np.mean(self.classes == UNKNOWN))

    def fields(self) -> dict[str, Any]:
        return {
            "rows": len(self.classes),
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "unknown": self.unknown,
            "held_out": self.held_out,
            "warnings": self.warnings,
        }

    def check(
        self, *, expect: str | Path | None = None, min_accuracy: str | float | None = None
    ) -> dict[str, Any]:
        """Raise if a label differs from the saved file `expect`, or the accuracy is too low."""
        return check_predictions(self, expect, min_accuracy)

    def save(self, path: str | Path) -> None:
        """Write predictions.csv."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        labels, classes = (*self.labels, ""), self.classes.tolist()  # UNKNOWN is −1
        columns = {"label": [labels[index] for index in classes], "index": classes}
        if self.last_rows is not None:
            columns["last_row"] = self.last_rows.tolist()
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
        write_atomically(Path(path), text.getvalue().encode(errors="replace"))
