"""The result of enrolling: the new model, and what became of the old model's classes."""

from functools import cached_property
from typing import Any, Generic

import numpy as np

from protoc.data.dataset import Dataset
from protoc.model.float_model import M
from protoc.support.words import quoted

# An old class that keeps less than this share of the rows that it had right is as good as lost.
LEAST_SHARE_KEPT = 0.5


class Enrollment(Generic[M]):
    """Compares the two models on the old one's sample rows, of the classes that were left alone."""

    def __init__(self, before: M, model: M, data: Dataset) -> None:
        self.model, self._before, self._data = model, before, data
        self.dropped = [label for label in before.labels if label not in model.labels]
        sample, left_alone = before.sample, set(model.labels) - set(data.labels())
        labels = np.array(before.labels)[sample.classes]
        rows = np.isin(labels, list(left_alone)) & (sample.classes >= 0)
        self._labels = labels[rows]
        self._was_right, self._is_right = (
            np.array(one.labels)[one.scores(sample.x).argmax(axis=1)][rows] == self._labels
            for one in (before, model)
        )

    @cached_property
    def warnings(self) -> list[str]:
        """About the data, and the old classes that are gone or now lose most of their rows."""
        warnings = list(self._data.warnings)
        if self.dropped:
            warnings.append(
                f"The new model no longer has {quoted(self.dropped)}, since --only and --retrieval "
                "keep just the classes of the new rows. To keep the others, give rows of them too."
            )
        crowded = [
            label
            for label in self._before.labels
            if (own := self._was_right & (self._labels == label)).any()
            if self._is_right[own].mean() < LEAST_SHARE_KEPT
        ]
        if crowded:
            warnings.append(
                f"The new model gives another answer for most rows of {quoted(crowded)}. Check "
                "that no new class is an old one by another name, or train again on all the rows."
            )
        return warnings

    def fields(self) -> dict[str, Any]:
        """What `--json` prints."""
        before, after, given = self._before, self.model, self._data.labels()
        has_others = len(self._labels) > 0
        return {
            "rows": len(self._data),
            "labels": after.labels,
            "added": [label for label in given if label not in before.labels],
            "replaced": [label for label in given if label in before.labels],
            "dropped": self.dropped,
            "prototypes": len(after.prototypes.points),
            "has_row_numbers": after.prototypes.row_numbers is not None,
            "has_window": bool(after.window and after.window.slides),
            "budget": after.limits.budget,
            "budget_before": before.limits.budget,
            "other_classes_accuracy": float(self._is_right.mean()) if has_others else None,
            "other_classes_accuracy_before": float(self._was_right.mean()) if has_others else None,
            "warnings": self.warnings,
        }
