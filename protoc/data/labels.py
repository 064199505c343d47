"""Tells classes from what only looks like them."""

import re
from collections.abc import Sequence

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.text import folded, is_number
from protoc.errors import InputError

# Fractions are classes, as 0.5 kg and 1.5 kg may be, while they are few and each is repeated.
FEW_FRACTIONS, MOST_FRACTIONS, LONE_SHARE = 10, 100, 0.1


def check_classes(data: Dataset, name: str) -> list[str]:
    """Refuses labels that no classifier can learn, and returns warnings about the others."""
    assert data.y is not None
    distinct, counts = _counted(data.y)
    column = data.label_column and data.label_column.name
    place = f'The label column "{column}" of {name}' if column else f"The label column of {name}"
    if _is_continuous(distinct, counts):
        raise InputError(
            f"{place} looks continuous, like a measurement or an id and not a class: {len(data):,} "
            f"rows have {len(distinct):,} different labels. protoc does no regression. Name the "
            "right column with --label, or sort the values into a few classes."
        )
    known = set(distinct)
    for label in distinct:
        parts = {part.strip(" '\"") for part in re.split("[,;|]", label.strip("[]{}"))}
        is_list = parts <= known or re.fullmatch(r"\[(['\"]).*\1\]", label)
        if len(parts) > 1 and is_list and not is_number(label.replace(",", ".")):
            raise InputError(
                f'{place} is multi-label, as in "{label}", and a model gives one class. Keep one '
                'label for each row, or make a class of each combination, as in "a+b".'
            )
    return _lookalikes(distinct, (), name)


def lookalikes(data: Dataset, known: Sequence[str], name: str) -> list[str]:
    """Warnings for labels that are nearly each other, or nearly one of a model's."""
    return [] if data.y is None else _lookalikes(_counted(data.y)[0], known, name)


def _lookalikes(labels: list[str], known: Sequence[str], name: str) -> list[str]:
    alike: dict[str, list[str]] = {}
    for label in dict.fromkeys([*known, *labels]):
        key = re.sub(r"(?<=\w)\.0*$", "", folded(label))
        alike.setdefault(key, []).append(label)
    found = [group for group in alike.values() if len(group) > 1 and group[-1] not in known]
    if not found:
        return []
    named = "; ".join(" and ".join(f'"{label}"' for label in group[:4]) for group in found[:3])
    more = f"; and {len(found) - 3:,} more" if found[3:] else ""
    return [
        f"Some labels differ only by case, spaces or a final point, and count as different "
        f"classes: {named}{more}. If they are the same, correct {name}."
    ]


def _counted(y: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Sorts only the first of each run, as a log has millions of rows and few changes."""
    starts = np.append(0, np.flatnonzero(y[1:] != y[:-1]) + 1)
    distinct, which = np.unique(y[starts], return_inverse=True)
    return distinct.tolist(), np.bincount(which, np.diff(starts, append=len(y)))


def _is_continuous(labels: list[str], counts: np.ndarray) -> bool:
    if counts.sum() > 30 and len(labels) > 0.9 * counts.sum():
        return True
    values = [label.replace(",", ".") for label in labels]
    if not all(map(is_number, values)) or all(float(value).is_integer() for value in values):
        return False
    are_lone = np.mean(counts == 1) > LONE_SHARE
    return bool(len(labels) > (FEW_FRACTIONS if are_lone else MOST_FRACTIONS))
