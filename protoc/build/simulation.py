"""A program's answers for rows of data, computed on the host."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from protoc.build.checks import check_predictions
from protoc.data.events import EventScore
from protoc.data.text import guarded
from protoc.program.answers import Answers
from protoc.program.decision import UNKNOWN
from protoc.support.files import write_atomically


@dataclass(frozen=True, eq=False)
class Classification:
    """For each row, what `model_classify` gives. Unknown has the label "" and the index −1."""

    labels: np.ndarray
    indices: np.ndarray
    # The likeliest class, even where the answer is unknown.
    best_indices: np.ndarray
    confidences: np.ndarray
    distances: np.ndarray
    doubts: np.ndarray

    @classmethod
    def of(cls, found: Answers, labels: np.ndarray) -> "Classification":
        measures = found.confidences, found.distances, found.doubts
        return cls(labels, found.classes, found.guesses, *measures)


@dataclass(frozen=True, eq=False)
class Simulation:
    """`truth` holds each row's own class, or −1 for a label that the model lacks.

    Such a row counts as wrong, even if it is answered unknown. `labels` include those taught.
    """

    labels: tuple[str, ...]
    classes: np.ndarray
    truth: np.ndarray | None
    held_out: bool
    warnings: tuple[str, ...]
    # How many classes were first learned from taught.json.
    learned_classes: int = 0
    # For windows and events: the row of the log, counted from 1, with which each ends.
    last_rows: np.ndarray | None = None
    # The file that each row came from, if the data was gathered from files.
    sources: np.ndarray | None = None
    # What each row is: a row, a window, a take or an event.
    noun: str = "row"
    # For events in labelled takes. Their accuracy is the share of those takes that are found.
    events: EventScore | None = None

    @property
    def right(self) -> np.ndarray:
        assert self.truth is not None
        return (self.classes == self.truth) & (self.truth >= 0)

    @property
    def accuracy(self) -> float | None:
        if self.events:
            return self.events.accuracy
        return None if self.truth is None or not len(self.truth) else float(self.right.mean())

    @property
    def balanced_accuracy(self) -> float | None:
        """The mean over the classes present of the share of their rows that are right."""
        if self.truth is None or self.events or not len(self.truth):
            return None
        _, groups = np.unique(self.truth, return_inverse=True)
        return float(np.mean(np.bincount(groups, self.right) / np.bincount(groups)))

    @property
    def rejected(self) -> float:
        """The share of rows that were answered MODEL_UNKNOWN."""
        return float(np.sum(self.classes == UNKNOWN) / max(len(self.classes), 1))

    @property
    def by_kind(self) -> dict[str, float | None]:
        """Shares among the rows whose label the model has, and among the strangers."""

        def share(hits: np.ndarray, among: np.ndarray) -> float | None:
            return float(hits[among].mean()) if among.any() else None

        truth = np.full(len(self.classes), np.nan) if self.truth is None else self.truth
        return {
            "known_accuracy": share(self.classes == truth, truth >= 0),
            "known_rejected": share(self.classes == UNKNOWN, truth >= 0),
            "strangers_rejected": share(self.classes == UNKNOWN, truth < 0),
        }

    def fields(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "rows": len(self.classes),
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "rejected": self.rejected,
            **self.by_kind,
            "held_out": self.held_out,
            "learned_classes": self.learned_classes,
            "warnings": self.warnings,
            **({"events": self.events.fields()} if self.events else {}),
        }

    def check(
        self, *, expect: str | Path | None = None, min_accuracy: str | float | None = None
    ) -> dict[str, Any]:
        """Raise if a label differs from the saved file `expect`, or the accuracy is too low."""
        return check_predictions(self, expect, min_accuracy)

    def save(self, path: str | Path) -> None:
        """Write predictions.csv."""
        text = io.StringIO()
        # In some countries a spreadsheet splits at these, and could find a formula behind one.
        sources = [] if self.sources is None else self.sources.tolist()
        may_split = any(mark in one for one in {*self.labels, *sources} for mark in ";\t")
        writer = csv.writer(
            text, quoting=csv.QUOTE_ALL if may_split else csv.QUOTE_MINIMAL, lineterminator="\n"
        )
        labels, classes = (*map(guarded, self.labels), ""), self.classes.tolist()  # UNKNOWN is −1
        columns = {"label": [labels[index] for index in classes], "index": classes}
        if self.last_rows is not None:
            columns["last_row"] = self.last_rows.tolist()
        if self.sources is not None:
            columns["source"] = list(map(guarded, sources))
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
        write_atomically(Path(path), text.getvalue().encode(errors="replace"))
