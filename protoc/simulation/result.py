"""A program's answers for rows of data, computed on the host."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from protoc.data.events import EventScore
from protoc.data.text import BLANKS
from protoc.outputs import classification
from protoc.program.decision import UNKNOWN
from protoc.simulation.predictions import read_labels, write_columns
from protoc.support.errors import CheckFailed, InputError
from protoc.support.files import check_output
from protoc.support.limits import parse_share
from protoc.support.words import some

_ROWS_NAMED = 10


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
    # The files that were read, which saving must not overwrite.
    inputs: tuple[Path, ...] = ()

    @property
    def answers(self) -> list[str]:
        """The label given to each row, or "" for unknown."""
        return ["" if index == UNKNOWN else self.labels[index] for index in self.classes.tolist()]

    @property
    def output(self) -> classification.Classification:
        """The kind of answer, which knows how to score it."""
        return classification.Classification.of(self.labels)

    @property
    def score(self) -> classification.Score | None:
        """None without labelled rows, and for events, which are scored by the take."""
        if self.truth is None or self.events or not len(self.truth):
            return None
        return self.output.score(self.classes, self.truth)

    @property
    def accuracy(self) -> float | None:
        score = self.events or self.score
        return score.accuracy if score else None

    @property
    def balanced_accuracy(self) -> float | None:
        return score.balanced_accuracy if (score := self.score) else None

    @property
    def rejected(self) -> float:
        """The share of rows that were answered MODEL_UNKNOWN."""
        return float(np.sum(self.classes == UNKNOWN) / max(len(self.classes), 1))

    @property
    def by_kind(self) -> dict[str, float | None]:
        """Shares among the rows whose label the model has, and among the others ("strangers")."""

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
        least = None if min_accuracy is None else parse_share(min_accuracy, "--min-accuracy", 95)
        fields = self.fields() | {"min_accuracy": least, "changed_rows": None, "wrong_rows": None}
        faults = []
        if expect is not None:
            fields["changed_rows"] = list(changes := self._changes(Path(expect)))
            if changes:
                faults.append(
                    f"{len(changes):,} of {len(self.classes):,} labels differ from {expect}: "
                    f"{some(list(changes.values()), _ROWS_NAMED, '; ')}. If that is intended, "
                    "write the file again with -o."
                )
        if least is not None:
            if self.accuracy is None or self.truth is None:
                raise InputError("--min-accuracy needs labels. Name their column with --label.")
            right = self.output.merits(self.classes, self.truth)
            fields["wrong_rows"] = wrong = (np.flatnonzero(~right) + 1).tolist()
            if self.accuracy < least:
                faults.append(
                    f"The accuracy is {self.accuracy:.2%}, below {least:.2%}. "
                    f"Wrong rows: {some(wrong, _ROWS_NAMED)}."
                )
        fields["passed"] = not faults
        if faults:
            raise CheckFailed(" ".join(faults), fields)
        return fields

    def save(self, path: str | Path) -> None:
        """Write predictions.csv."""
        check_output(Path(path), self.inputs)
        columns = {"label": self.answers, "index": self.classes.tolist()}
        if self.last_rows is not None:
            columns["last_row"] = self.last_rows.tolist()
        if self.sources is not None:
            columns["source"] = self.sources.tolist()
        write_columns(Path(path), columns)

    def _changes(self, expect: Path) -> dict[int, str]:
        """Describes each row, counted from 1, whose answer is not the one that was saved."""
        pairs = zip(read_labels(expect, len(self.classes)), self.answers, strict=True)
        return {
            row: f'row {row} was "{saved}", now "{answer}"'
            for row, (saved, answer) in enumerate(pairs, 1)
            if answer.strip(BLANKS) != saved
        }
