"""The classifiers, as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from protoc.data import Dataset
from protoc.limits import parse_size
from protoc.training.job import MAX_SEED
from protoc.training.settings import Settings
from protoc.training.target import RESERVED_FLASH, RESERVED_RAM, Target
from protoc.training.train import train
from protoc.training.validation import probabilities


@dataclass(kw_only=True, repr=False, eq=False)
class ProtoNN(ClassifierMixin, TransformerMixin, BaseEstimator):
    """The most accurate ProtoNN within the limits. The parameters are those of `protoc train`.

    After `fit`, `model_` is the `Model` to save or compile, `settings_` holds what was chosen, and
    `validation_` the accuracy on held-out rows. Predictions are the float model's.
    """

    budget: str | int | None = None
    board: str | None = None
    max_ms: float | None = None
    reserve_flash: str | int = RESERVED_FLASH
    reserve_ram: str | int = RESERVED_RAM
    solver: str | None = None
    width: int | None = None
    prototypes: int | None = None
    features: int | None = None
    bits_w: int | None = None
    bits_b: int | None = None
    density_w: float | None = None
    density_b: float | None = None
    density_z: float | None = None
    gamma: float | None = None
    neighbors: int | None = None
    noise: float | None = None
    variation: float | None = None
    warp: float | None = None
    relevance: float | None = None
    penalty: float | None = None
    steps: int | None = None
    class_weight: str | Mapping[Any, float] | None = None
    random_state: int | np.random.RandomState | None = 0
    device: str = "cpu"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        data = Dataset.from_arrays(x, np.asarray(y))
        if hasattr(self, "feature_names_in_"):
            data = replace(data, feature_names=tuple(self.feature_names_in_))
        # The model names its classes by text, and sorts them in its own way.
        names = np.asarray(data.y)[np.unique(y, return_index=True)[1]].tolist()
        weight = self.class_weight
        if isinstance(weight, Mapping):
            name_of = dict(zip(self.classes_.tolist(), names, strict=True))
            weight = {name_of.get(label, str(label)): value for label, value in weight.items()}

        settings = Settings(
            **{field.name: getattr(self, field.name, None) for field in fields(Settings)}
        )
        trained = train(
            data,
            self._target(),
            settings,
            class_weight=weight,
            seed=self._seed(),
            device=self.device,
        )
        self.model_, self.validation_ = trained.model, trained.validation
        self.settings_ = vars(trained.recipe).copy()
        self._columns = [trained.model.labels.index(name) for name in names]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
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

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float32, reset=False)

    def _target(self) -> Target:
        budget = None if self.budget is None else parse_size(self.budget)
        reserves = parse_size(self.reserve_flash), parse_size(self.reserve_ram)
        return Target(budget, self.board, self.max_ms, *reserves)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(MAX_SEED))
