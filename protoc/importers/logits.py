"""Recognises a network that classifies by its largest output, and keeps that decision."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import helmert
from scipy.optimize import linear_sum_assignment

from protoc.model.layers import Layer, Linear
from protoc.model.parts import Prototypes

# A classifier's answers beat chance by at least this share of what its class means would.
LEAST_SHARE_OF_GAIN = 0.75
# Some order of an embedding's axes often fits the labels by luck, so that must fit this closely.
REORDERED_TOLERANCE = 0.02


def as_scores(outputs: np.ndarray, n_classes: int) -> np.ndarray:
    """A column for each class. A lone output is the second class's score, against zero."""
    return np.pad(outputs, ((0, 0), (1, 0))) if (outputs.shape[1], n_classes) == (1, 2) else outputs


def classes_of_outputs(
    winners: np.ndarray, classes: np.ndarray, labels: Sequence[str]
) -> np.ndarray:
    """Labels from 0 up are the outputs' indices. Others are matched, preferring sorted order."""
    indices = np.arange(len(labels))
    if list(labels) == list(map(str, indices)):
        return indices
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (winners, classes), 1)
    preference = np.diag(np.sqrt(counts.sum(axis=0)) / 2)
    return linear_sum_assignment(counts + preference, maximize=True)[1]


def predicts_labels(
    owners: np.ndarray, winners: np.ndarray, nearest_means: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether the largest outputs tell the classes about as well as the nearest means do."""
    own, means = owners[winners] == classes, nearest_means == classes
    own_gain, means_gain = (
        (np.bincount(classes, right) / np.bincount(classes)).mean() - 1 / len(owners)
        for right in (own, means)
    )
    if own_gain <= 1e-9:
        return False
    if (owners != np.arange(len(owners))).any():
        return bool(own.mean() >= means.mean() - REORDERED_TOLERANCE)
    return bool(own.mean() >= means.mean() or own_gain >= LEAST_SHARE_OF_GAIN * means_gain)


def as_nearest_prototype(
    layers: tuple[Layer, ...], scores: np.ndarray
) -> tuple[tuple[Layer, ...], Prototypes]:
    """Layers and a prototype for each score, such that the largest score's is the nearest.

    The squared distance from the scores z to r times the unit vector of class c is
    |z|² + r² − 2r·z[c], whatever r is. What all the scores share decides nothing and would use up
    the chip's range, so it is projected away. And r puts the prototypes among their rows, where
    rounding does least harm and a distance still says how odd a row is.
    """
    *hidden, head = layers
    assert isinstance(head, Linear)
    count = scores.shape[1]
    axes = helmert(count)
    taken = axes[:, -head.outputs :]
    if head.relu:
        hidden.append(head)
        head = Linear(np.eye(head.outputs), np.zeros(head.outputs))
    radius = float(np.mean(scores.max(axis=1) - scores.mean(axis=1))) * count / (count - 1) or 1.0
    # Of equal scores the first wins, as in torch.
    radii = radius * (1 + 1e-6 * np.arange(count))
    projected = Linear(taken @ head.weights, taken @ head.bias)
    return (*hidden, projected), Prototypes(radii[:, None] * axes.T)
