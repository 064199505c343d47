"""Checks a user's labelled rows, and prepares them for training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from protoc.backends.portable.streams import stream_of
from protoc.data.dataset import Dataset
from protoc.model.model import Model, Sample
from protoc.model.scaling import Scaling
from protoc.program.validate import MAX_CLASSES, MAX_FEATURES
from protoc.support.batches import in_batches
from protoc.support.errors import InputError
from protoc.support.limits import Limits
from protoc.training.costs import Costs, scaling_bytes
from protoc.training.parts.devices import check_device
from protoc.training.parts.fit import Fit
from protoc.training.parts.images import image_side
from protoc.training.parts.rows import Rows
from protoc.training.prepare.channels import window_scaling
from protoc.training.prepare.scaling.choice import common_scaling, losses, mended
from protoc.training.prepare.scaling.fidelity import Witness
from protoc.training.prepare.scaling.plain import (
    fit_channel_scaling,
    fit_own_scaling,
    fit_shared_scaling,
)
from protoc.training.prepare.shape import Shape, parse_shape
from protoc.training.search.validation import duplicate_groups
from protoc.training.target import Target

# Past this share of the budget, a table of scales would crowd out the model itself.
SCALING_SHARE = 0.6
RARE_CLASS = 20

ClassWeight = str | Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class Task:
    data: Dataset
    labels: tuple[str, ...]
    scaling: Scaling
    rows: Rows
    limits: Limits
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls,
        data: Dataset,
        target: Target,
        class_weight: ClassWeight,
        device: str,
        shape: str | None = None,
    ) -> "Task":
        check_device(device)
        if data.x.shape[1] > MAX_FEATURES:
            raise InputError(
                f"The rows have {data.x.shape[1]:,} features, and a model can have "
                f"{MAX_FEATURES:,}. Drop some, or scale the images down."
            )
        labels = data.labels()
        _check_labels(labels, len(data))
        stream = stream_of(data.window) if data.window else None
        limits = target.limits(labels, stream.code_bytes if stream else 0)
        classes = data.classes(labels)
        counts = np.bincount(classes)
        warnings = [*data.warnings, *_class_warnings(labels, counts, class_weight)]
        warnings += _group_warnings(labels, classes, data.groups)

        layout = parse_shape(shape, data.x.shape[1]) if shape else None
        if window := data.window:
            width = len(window.channels)
            layout = (window.n_readings // width, 1, width) if window.is_raw else None
        scaling, is_common, doubts = _scaling(data, classes, layout, SCALING_SHARE * limits.budget)
        warnings += doubts
        levels = in_batches(lambda x: scaling(x).round().astype(np.uint8), data.x)
        if not np.ptp(levels, axis=0).any():
            raise InputError("Every row has the same readings, so there is nothing to learn from.")
        alike = layout[2] == 1 or scaling.is_shared if layout else is_common
        if not layout and alike and (side := image_side(levels)):
            layout = side, side, 1
        side = layout[0] if layout and layout[1:] == (layout[0], 1) and layout[0] > 1 else None
        weights = _class_weights(class_weight, labels, counts)
        are_selected = bool(data.window and data.window.features)
        are_varied = data.schema().is_for_takes
        rows = Rows(levels, classes, weights, alike, side, device, layout, are_selected, are_varied)
        return cls(data, labels, scaling, rows, limits, tuple(warnings))

    @property
    def costs(self) -> Costs:
        rows = self.rows
        busy = float(np.mean(rows.levels[rows.sample] > 0))
        stream = stream_of(self.data.window) if self.data.window else None
        fixed_bytes = scaling_bytes(self.scaling) + (stream.model_bytes if stream else 0)
        n_ramps = len(self.scaling.ramps or ())
        return Costs(rows.n_features, rows.n_classes, fixed_bytes, busy, stream, n_ramps)

    @property
    def is_grouped(self) -> bool:
        return self.data.groups is not None and bool(np.ptp(self.data.groups))

    @cached_property
    def groups(self) -> np.ndarray:
        return _groups(self.data)

    def rows_without(self, held_out: np.ndarray) -> np.ndarray:
        """The numbers of the rows that are neither held out nor copies of any that are."""
        is_out, copies = np.zeros(len(self.rows), bool), slice(self.data.n_originals, None)
        is_out[held_out] = True
        if self.data.n_copies:
            is_out[copies] = np.isin(self.groups[copies], self.groups[held_out])
        return np.flatnonzero(~is_out)

    def model(self, fit: Fit, held_out: np.ndarray | None = None) -> Model:
        """The model of a fit to all the rows, or to all but those numbered in `held_out`."""
        fitted = self.rows_without(np.empty(0, int) if held_out is None else held_out)
        is_held_out, prototypes = ~np.isin(np.arange(len(self.rows)), fitted), fit.prototypes
        if prototypes.row_numbers is not None:
            prototypes = replace(prototypes, row_numbers=fitted[prototypes.row_numbers])
        sample = Sample.draw(self.data.x, self.rows.classes, is_held_out)
        return self.model_with(replace(fit, prototypes=prototypes), sample)

    def model_with(self, fit: Fit, sample: Sample) -> Model:
        stages = self.scaling, fit.layers, fit.prototypes, fit.vote
        names = self.labels, self.data.feature_names
        model = Model(*stages, *names, sample, self.limits, metrics=fit.metrics)
        return replace(model, label_column=self.data.label_column, window=self.data.window)


def _groups(data: Dataset) -> np.ndarray:
    """A number for each row. Rows that share one never fall on both sides of validation."""
    if data.groups is not None and np.ptp(data.groups):
        return np.unique(np.asarray(data.groups), return_inverse=True)[1]
    return duplicate_groups(data.x)


def _scaling(
    data: Dataset, classes: np.ndarray, layout: Shape | None, most_bytes: float
) -> tuple[Scaling, bool, list[str]]:
    """The scaling, whether the features turned out to share a range, and warnings."""
    x, window = data.x, data.window
    witness = Witness(x, classes, _groups(data))
    common = None if window else common_scaling(x, witness)
    if window:
        scaling = window_scaling(x, window)
    else:
        scaling = common or (fit_channel_scaling(x, layout[2]) if layout else fit_own_scaling(x))
    if not (common or layout) and scaling_bytes(better := mended(scaling, witness)) <= most_bytes:
        scaling = better
    if scaling_bytes(scaling) > most_bytes:
        warning = (
            f"A scale for each feature would take {scaling_bytes(scaling):,} B of the budget, "
            "so all share one. If their ranges differ, raise --budget or drop features."
        )
        return fit_shared_scaling(x), False, [warning]
    names = data.feature_names or [f"feature {at + 1}" for at in range(x.shape[1])]
    # A stream is warned of by its channels, which are what the user can change.
    return scaling, common is not None, [] if window else losses(scaling, witness, names)


def _check_labels(labels: tuple[str, ...], n_rows: int) -> None:
    if not labels:
        raise InputError("The rows have no labels. Give one for each row.")
    if len(labels) == 1:
        raise InputError(
            f'Every row has the label "{labels[0]}", and one class is too few to learn from. '
            "Add rows of another class, or name the right column with --label."
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"The rows have {len(labels):,} different labels, and a model can have "
            f"{MAX_CLASSES:,} classes. Merge some, or name the right column with --label."
        )
    if n_rows > 30 and len(labels) > 0.9 * n_rows:
        raise InputError(
            f"{n_rows:,} rows have {len(labels):,} different labels, which looks like a "
            "measurement or an id and not a class. Name the right column with --label."
        )


def _class_warnings(labels: tuple[str, ...], counts: np.ndarray, weight: ClassWeight) -> list[str]:
    warnings = []
    if names := _names(labels, counts == 1):
        warnings.append(
            f"There is only one row of {names}. It is learned, but counts as a miss in validation."
        )
    if weight is None and counts.max() >= RARE_CLASS * counts.min():
        warnings.append(
            f'"{labels[counts.argmax()]}" has {counts.max():,} rows and '
            f'"{labels[counts.argmin()]}" has {counts.min():,}. '
            "If rare classes matter as much, pass --class-weight balanced."
        )
    return warnings


def _group_warnings(
    labels: tuple[str, ...], classes: np.ndarray, groups: np.ndarray | None
) -> list[str]:
    if groups is None:
        return []
    if not np.ptp(groups):
        return ["All rows are of one group, so validation splits it, and may flatter the model."]
    pairs = np.unique(np.column_stack([classes, groups]), axis=0)
    if names := _names(labels, np.bincount(pairs[:, 0]) == 1):
        return [
            f"Only one group has rows of {names}. They are learned, but count as misses in "
            "validation. Add them from another group."
        ]
    return []


def _names(labels: tuple[str, ...], chosen: np.ndarray) -> str:
    names = [f'"{labels[index]}"' for index in np.flatnonzero(chosen)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def _class_weights(weight: ClassWeight, labels: tuple[str, ...], counts: np.ndarray) -> np.ndarray:
    if weight == "balanced":
        return counts.mean() / counts
    if isinstance(weight, str):
        weight = _parse_weights(weight)
    weights = np.ones(len(labels))
    for label, value in (weight or {}).items():
        if label not in labels:
            known = ", ".join(labels[:10]) + (", …" if labels[10:] else "")
            raise InputError(f'There is no class "{label}" to weight. The classes are {known}.')
        if not 1e-6 <= value <= 1e6:
            raise InputError(f'The weight of "{label}" is {value:g}. Give 0.000001 to 1000000.')
        weights[labels.index(label)] = value
    return weights


def _parse_weights(text: str) -> dict[str, float]:
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        return {label.strip(): float(value) for label, value in pairs}
    except ValueError:
        raise InputError(
            f'"{text}" is not a class weight. Write balanced, or pairs such as fall=10,walk=1.'
        ) from None
