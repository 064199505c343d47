"""scikit-learn's nearest-neighbour and nearest-centroid classifiers, after linear transformers."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid, NeighborhoodComponentsAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from protoc.data import Dataset
from protoc.data.arrays import label_type
from protoc.importers.ranges import fit_scaling, on_levels
from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.program.validate import MAX_WIDTH
from protoc.support.errors import InputError

TRANSFORMERS = (
    StandardScaler,
    MinMaxScaler,
    PCA,
    LinearDiscriminantAnalysis,
    NeighborhoodComponentsAnalysis,
)
CLASSIFIERS = (KNeighborsClassifier, NearestCentroid)
MAX_NEIGHBORS = 255


def import_estimator(source: Any, data: Dataset) -> tuple[Model, np.ndarray]:
    """The model, and the class that its source gives each row of the model's sample."""
    *transformers, classifier = _steps(getattr(source, "best_estimator_", source))
    _check_step(classifier, CLASSIFIERS)
    for step in transformers:
        _check_step(step, TRANSFORMERS)
    n_features = (*transformers, classifier)[0].n_features_in_
    if data.x.shape[1] != n_features:
        raise InputError(
            f"The estimator takes {n_features:,} features, and x has {data.x.shape[1]:,}. "
            "Give rows like those that it was fitted on."
        )

    points, vote = _stored_points(classifier)
    layer, points = _narrowed(_as_one_layer(transformers, n_features), points, vote)
    labels = tuple(_as_text(classifier.classes_))

    def answers(x: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of column names
            return np.searchsorted(classifier.classes_, source.predict(x.astype(np.float64)))

    given = answers(data.x)
    classes = given if data.y is None else data.classes(labels)
    _check_rows(data, labels, classes, given)
    sample, scaling = Sample.draw(data.x, classes, held_out=False), fit_scaling(data.x)
    stages = scaling, (on_levels(layer, scaling),), Prototypes(points), vote
    method = "ncm" if isinstance(classifier, NearestCentroid) else "knn"
    notes = {"method": method, "imported_from": "scikit-learn"}
    kind = label_type(classifier.classes_)
    model = Model(*stages, labels, data.feature_names, sample, notes=notes, label_type=kind)
    return model, answers(sample.x)


def _steps(source: Any) -> Iterator[Any]:
    if isinstance(source, Pipeline):
        for _, step in source.steps:
            yield from _steps(step)
    elif source not in (None, "passthrough"):
        yield source


def _check_step(step: Any, kinds: tuple[type, ...]) -> None:
    name = type(step).__name__
    if hasattr(step, "model_"):
        raise InputError(
            f"protoc's {name} scales the readings itself. Fit it on raw readings, with no steps "
            "before it, and give it to protoc.compile."
        )
    # A subclass may compute anything, so it is not taken for its parent.
    if type(step) not in kinds:
        known = ", ".join(kind.__name__ for kind in kinds)
        place = "The last step must be" if kinds is CLASSIFIERS else "Steps before the last can be"
        raise InputError(f"{name} cannot be converted. {place} one of {known}.")
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise InputError(f"The {name} has not been fitted. Call its fit method first.") from None
    if isinstance(step, MinMaxScaler) and step.clip:
        raise _unsupported(step, "clip", "False")


def _check_rows(
    data: Dataset, labels: tuple[str, ...], classes: np.ndarray, answers: np.ndarray
) -> None:
    if data.y is not None and classes.min() < 0:
        raise InputError(
            f'y has the label "{data.y[classes.argmin()]}", which the estimator lacks. '
            "Give the labels that it was fitted on, or none."
        )
    # Readings beyond the range of these rows are clipped, which could wipe out a whole class.
    if missing := sorted(set(range(len(labels))) - {*classes.tolist(), *answers.tolist()}):
        raise InputError(
            f'x has no row of the class "{labels[missing[0]]}", so the range of its readings is '
            "not known. Give x and y with rows of every class, such as those that were fitted."
        )


def _stored_points(classifier: Any) -> tuple[np.ndarray, Vote]:
    if isinstance(classifier, NearestCentroid):
        if classifier.metric != "euclidean":
            raise _unsupported(classifier, "metric", '"euclidean"')
        if np.ptp(classifier.class_prior_) > 1e-9:
            raise _unsupported(classifier, "priors", '"uniform"')
        return classifier.centroids_, Vote(np.arange(len(classifier.classes_)), 0.0, 1)

    if classifier.outputs_2d_:
        raise InputError("The estimator has several outputs. Fit it with one label for each row.")
    if classifier.effective_metric_ not in ("euclidean", "l2"):
        option = "p" if classifier.metric == "minkowski" and classifier.p != 2 else "metric"
        raise _unsupported(classifier, option, "2" if option == "p" else '"euclidean"')
    if classifier.weights not in (None, "uniform", "distance"):
        raise _unsupported(classifier, "weights", '"uniform" or "distance"')
    if classifier.n_neighbors > MAX_NEIGHBORS:
        raise _unsupported(classifier, "n_neighbors", f"{MAX_NEIGHBORS} or fewer")
    # scikit-learn has no public name for the rows that it stores, or for their classes.
    points = classifier._fit_X
    points = points.toarray() if hasattr(points, "toarray") else points
    inverse = classifier.weights == "distance"
    vote = Vote(classifier._y.astype(np.int64), 0.0, int(classifier.n_neighbors), inverse)
    return np.asarray(points, np.float64), vote


def _as_one_layer(transformers: list[Any], n_features: int) -> Linear:
    """All of them are affine, so what they do to zero and to each unit vector says everything."""
    probes = np.vstack([np.zeros(n_features), np.eye(n_features)])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for step in transformers:
            probes = np.asarray(step.transform(probes), np.float64)
    return Linear((probes[1:] - probes[0]).T, probes[0])


def _narrowed(layer: Linear, points: np.ndarray, vote: Vote) -> tuple[Linear, np.ndarray]:
    """Drops the directions in which the points do not differ, and the weakest beyond MAX_WIDTH.

    The first kind adds the same to every distance, which only an inverse vote would notice.
    """
    centre = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - centre, full_matrices=False)
    rank = layer.outputs if vote.inverse else max(np.sum(spreads > 1e-9 * spreads[0]), 1)
    if (width := min(rank, MAX_WIDTH)) == layer.outputs:
        return layer, points
    axes = axes[:width]
    return Linear(axes @ layer.weights, axes @ (layer.bias - centre)), (points - centre) @ axes.T


def _as_text(labels: np.ndarray) -> list[str]:
    return np.asarray(Dataset.from_arrays(np.zeros(len(labels)), labels).y).tolist()


def _unsupported(step: Any, option: str, wanted: str) -> InputError:
    return InputError(
        f"{type(step).__name__}({option}={getattr(step, option)!r}) cannot be converted. "
        f"Fit it with {option} set to {wanted}."
    )
