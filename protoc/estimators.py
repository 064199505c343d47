"""The classifiers, as scikit-learn estimators.

Their parameters are the options of `protoc train`. A setting left at None is chosen on validation
rows.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from protoc.data import Dataset
from protoc.data.arrays import as_takes, joined, label_type
from protoc.data.dataset import Origin
from protoc.data.labels import lookalikes
from protoc.data.labels.checks import conflict_warnings
from protoc.data.memory import log_of
from protoc.data.tables.bookkeeping import bookkeeping_warnings
from protoc.model.model import load
from protoc.outputs.classification import Validation, probabilities
from protoc.support import records
from protoc.support.errors import warn
from protoc.support.limits import RESERVED_FLASH, RESERVED_RAM, Limits, parse_size
from protoc.support.precision import narrowed
from protoc.training.limits import limits_of
from protoc.training.prepare import Cutting, training_rows
from protoc.training.prepare.task import MAX_SEED, RowsFor
from protoc.training.settings import Settings
from protoc.training.train import train

# A pickle from 0.1.0 names the module of each class in a fitted estimator. These have moved since.
_MOVED_MODULES = {
    "protoc.limits": "protoc.support.limits",
    "protoc.training.validation": "protoc.outputs.classification",
}
sys.modules.update({old: sys.modules[new] for old, new in _MOVED_MODULES.items()})


@dataclass(kw_only=True, repr=False, eq=False)
class _Classifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """The limits, and the settings that every method has."""

    _method: ClassVar[str]

    budget: str | int | None = None
    board: str | None = None
    max_ms: float | None = None
    max_cycles: int | None = None
    unknown: str | float | None = None
    learn: int | None = None
    reserve_flash: str | int = RESERVED_FLASH
    reserve_ram: str | int = RESERVED_RAM
    shape: str | tuple[int, ...] | None = None
    class_weight: str | Mapping[Any, float] | None = None
    random_state: int | np.random.RandomState | None = 0
    device: str = "cpu"
    width: int | None = None
    bits_w: int | None = None
    noise: float | None = None
    relevance: float | None = None
    steps: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows that share one of the `groups` never fall on both sides of validation.

        Afterwards `model_` is the `Model` to save or compile, `settings_` holds what was chosen,
        `validation_` the accuracy on held-out rows, and `warnings_` each warning that was issued.
        """
        data, classes, names = self._labelled(X, y, groups)
        conflicts = conflict_warnings(data, data.classes(data.labels()), "X")
        return self._train(data.warned(*conflicts), classes, names)

    def fit_stream(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        window: int,
        hop: int | None = None,
        groups: ArrayLike | None = None,
        recordings: ArrayLike | None = None,
        rate: float | None = None,
        window_features: str | None = None,
    ) -> Self:
        """Fit windows of a log, which has a row for each sample and a column for each channel.

        The other methods then take the rows that `model_.windows(samples)` makes.
        """
        log, classes, names = self._labelled(X, y, groups, recordings)
        data, rows_for = self._cut(log, Cutting(window, hop, rate, window_features), "the log")
        has_window = np.isin(names, data.labels())
        return self._train(
            data, classes[has_window], np.array(names)[has_window].tolist(), rows_for
        )

    def fit_takes(
        self,
        takes: Sequence[ArrayLike],
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        events: bool = False,
        background: Any = None,
        rate: float | None = None,
        window_features: str | None = None,
    ) -> Self:
        """Fit takes of any length. Each has a row for each sample and a column for each channel.

        With `events`, the chip finds the takes by itself, and never announces the class
        `background`. The other methods then take a list of takes.
        """
        first = None if hasattr(takes, "columns") else next(iter(takes), None)
        columns = tuple(getattr(first, "columns", ()))
        channels = columns if columns and all(isinstance(one, str) for one in columns) else None
        pieces, y = as_takes(takes, channels, "takes"), column_or_1d(y)
        check_classification_targets(y)
        check_consistent_length(pieces, y, groups)
        log = log_of(pieces, y)
        assert log.y is not None
        starts = joined(pieces)[1][:, 0]
        classes, firsts = np.unique(y, return_index=True)
        names = log.y[starts[firsts]].tolist()
        if groups is not None:
            log = replace(log, groups=np.unique(groups, return_inverse=True)[1][log.recordings])
        files = tuple(f"takes[{at}]" for at in range(len(pieces)))
        log = replace(log, feature_names=channels, origin=Origin(files, starts, hold_takes=True))
        if background is not None:
            background = dict(zip(classes.tolist(), names, strict=True)).get(background, background)
        cutting = Cutting(None, None, rate, window_features, events, background)
        data, rows_for = self._cut(log, cutting, "the takes")
        return self._train(data, classes, names, rows_for)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The float model's answers. A compiled `Build` gives the chip's."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the vote, in the order of `classes_`."""
        x = self._checked(X)
        return probabilities(self.model_.scores(x))[:, self._columns]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The embedding in which the prototypes lie."""
        x = self._checked(X)
        return self.model_.transform(x)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds plain values and model.pt, and so names no class but the estimator's."""
        state = dict(super().__getstate__())
        if "model_" in state:
            with TemporaryDirectory() as folder:
                self.model_.save(path := Path(folder, "model.pt"))
                state["model_"] = path.read_bytes()
            state["validation_"] = records.flatten(self.validation_)[0]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state.get("model_"), bytes):
            with TemporaryDirectory() as folder:
                (path := Path(folder, "model.pt")).write_bytes(state["model_"])
                self.model_ = load(path)
            self.validation_ = records.rebuild(Validation, state["validation_"], {})

    def _labelled(
        self, X: ArrayLike, y: ArrayLike, groups: Any, recordings: Any = None
    ) -> tuple[Dataset, np.ndarray, list[str]]:
        """The rows, their classes, and what a model calls those."""
        x, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        x = narrowed(x)
        check_classification_targets(y)
        check_consistent_length(x, groups, recordings)
        groups, recordings = (
            None if column is None else np.unique(column_or_1d(column), return_inverse=True)[1]
            for column in (groups, recordings)
        )
        data = replace(Dataset.from_arrays(x, np.asarray(y)), groups=groups, recordings=recordings)
        if hasattr(self, "feature_names_in_"):
            data = replace(data, feature_names=tuple(self.feature_names_in_))
        doubts = bookkeeping_warnings(x, data.feature_names) + lookalikes(data, (), "y")
        classes, firsts = np.unique(y, return_index=True)
        return data.warned(*doubts), classes, np.asarray(data.y)[firsts].tolist()

    def _cut(self, log: Dataset, cutting: Cutting, name: str) -> tuple[Dataset, RowsFor]:
        is_raw = self._plain("embedding") == "conv"
        rows_for = partial(training_rows, log, cutting, is_raw=is_raw, name=name)
        data = rows_for(self._limits())
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = data.x.shape[1]
        return data, rows_for

    def _train(
        self, data: Dataset, classes: np.ndarray, names: list[str], rows_for: RowsFor | None = None
    ) -> Self:
        """The model calls the `classes` by these `names`, and sorts them in its own way."""
        weight, shape = self.class_weight, self.shape
        if isinstance(weight, Mapping):
            name_of = dict(zip(classes.tolist(), names, strict=True))
            weight = {name_of.get(label, str(label)): value for label, value in weight.items()}
        trained = train(
            data,
            self._limits(),
            Settings(**{one.name: self._plain(one.name) for one in fields(Settings)}),
            method=self._method,
            shape="x".join(map(str, np.atleast_1d(shape))) if shape else None,
            class_weight=weight,
            seed=self._seed(),
            device=self.device,
            rows_for=rows_for,
        )
        assert isinstance(trained.validation, Validation)
        self.classes_, self.validation_ = classes, trained.validation
        self.model_ = replace(trained.model, label_type=label_type(classes))
        self.settings_, self.warnings_ = trained.method.applied(trained.recipe), trained.warnings
        self._columns = [trained.model.labels.index(name) for name in names]
        self._n_features_out = trained.model.prototypes.points.shape[1]
        warn(trained.warnings)
        return self

    def _plain(self, name: str) -> Any:
        """A grid search may pass NumPy's numbers."""
        value = getattr(self, name, None)
        return value.item() if isinstance(value, np.generic) else value

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "model_")
        if self.model_.schema.holds_takes(X):
            return self.model_.schema.rows(X, "X")
        x = narrowed(validate_data(self, X, dtype=[np.float64, np.float32], reset=False))
        warn(self.model_.schema.doubts(x, "X"))
        return x

    def _limits(self) -> Limits:
        budget = None if self.budget is None else parse_size(self.budget)
        reserves = {name: parse_size(vars(self)[name]) for name in ("reserve_flash", "reserve_ram")}
        others = map(self._plain, ("max_ms", "max_cycles", "unknown", "learn"))
        return limits_of(budget, self.board, *others, **reserves)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(MAX_SEED))


@dataclass(kw_only=True, repr=False, eq=False)
class _Stored(_Classifier):
    """The settings of a method that stores many points."""

    prototypes: int | None = None
    bits_b: int | None = None
    neighbors: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class _Embedded(_Classifier):
    """The settings of a method that can train a network."""

    embedding: str | None = None
    hidden: int | None = None
    temperature: float | None = None
    variation: float | None = None
    warp: float | None = None
    focus: float | None = None
    quarter_turns: bool | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class ProtoNN(_Stored, _Embedded):
    """A projection or a network, and prototypes that are learned with it."""

    _method = "protonn"

    solver: str | None = None
    init: str | None = None
    features: int | None = None
    density_w: float | None = None
    density_b: float | None = None
    density_z: float | None = None
    gamma: float | None = None
    penalty: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class KNN(_Stored):
    """A vote of the nearest standardised rows, which are condensed if they do not fit."""

    _method = "knn"

    features: int | None = None
    vote: str | None = None
    condense: str | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class LMNN(KNN):
    """kNN in a metric that is learned to keep other classes a margin away."""

    _method = "lmnn"

    metric: str | None = None
    targets: int | None = None
    push: float | None = None
    passes: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class NCA(_Stored, _Embedded):
    """A weighted vote in an embedding that is learned against a memory bank of the rows."""

    _method = "nca"

    momentum: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class NCM(_Embedded):
    """The nearest class mean, in an embedding that is learned for it."""

    _method = "ncm"

    means: str | None = None
    momentum: float | None = None
    distance: str | None = None
