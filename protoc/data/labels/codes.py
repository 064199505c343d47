"""Leaves out a column that only repeats the labels as numbers, since it would give them away."""

from dataclasses import replace

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.options import Wanted
from protoc.data.tables.columns import is_label_name, may_hold_labels, multi_label
from protoc.data.text import folded, words

_CODE_WORDS = ("label", "class", "target", "category", "code", "encoded")


def label_codes(data: Dataset, name: str, wanted: Wanted) -> list[str]:
    """The features, such as `target` beside `target_name`, with one number for each label."""
    assert data.y is not None
    label = (data.label_column and data.label_column.name) or ""
    kept = {folded(one) for item in wanted.options.keep for one in (item, *item.split(","))}
    suspects = {
        feature: values
        for feature, values in zip(data.feature_names or (), data.x.T, strict=False)
        if _may_be_code(feature, label) and folded(feature) not in kept and not (values % 1).any()
    }
    codes = [feature for feature, values in suspects.items() if _go_together(values, data.y)]
    is_guess = not wanted.label and folded(label) != "label" and is_label_name(label)
    others = [one for one in suspects if is_label_name(one) and one not in codes]
    if is_guess and others:
        raise multi_label([*others, label], name)
    return codes if len(codes) < data.x.shape[1] else []


def without(data: Dataset, codes: list[str]) -> Dataset:
    if not (codes and data.feature_names and (column := data.label_column)):
        return data
    kept = [at for at, feature in enumerate(data.feature_names) if feature not in codes]
    position = sum(at < column.position for at in kept)
    answered = set(map(may_hold_labels, codes))
    label = f'"{column.name}"' if column.name else "the class"
    notes = [
        f'"{code}" is only a number for {label}, and is left out. To use it, give --keep "{code}".'
        for code in codes
    ]
    return replace(
        data,
        x=np.ascontiguousarray(data.x[:, kept]),
        feature_names=tuple(data.feature_names[at] for at in kept),
        label_column=replace(column, position=position, ignored=(*column.ignored, *codes)),
        warnings=(*(one for one in data.warnings if one not in answered), *notes),
    )


def _may_be_code(feature: str, label: str) -> bool:
    """Whether its name suggests so, as target does, or gesture_num beside gesture."""
    parts = set(words(feature))
    return is_label_name(feature) or bool(parts & {*_CODE_WORDS, *words(label)[:1]})


def _go_together(values: np.ndarray, y: np.ndarray) -> bool:
    _, firsts, which = np.unique(values, return_index=True, return_inverse=True)
    labels = y[firsts]
    return len(set(labels)) == len(labels) and bool((labels[which] == y).all())
