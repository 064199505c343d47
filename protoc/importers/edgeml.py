"""ProtoNN models exported by Microsoft's EdgeML, from its Python and its C++ trainers."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protoc.data import Dataset
from protoc.importers.ranges import fit_scaling, on_levels
from protoc.model.layers import Linear
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.sample import Sample
from protoc.support.batches import in_batches
from protoc.support.errors import InputError, warn
from protoc.support.files import read_bytes


@dataclass(frozen=True)
class Imported:
    """The model, what was assumed to make it, and how often it answers as its source does."""

    model: Model
    normalisation: str
    accuracy: float
    agreement: float
    warnings: list[str]


@dataclass(frozen=True)
class _Export:
    """Scores are `exp(−gamma² ‖(x − centre) / scale · w − b‖²) · z`."""

    w: np.ndarray  # features × width
    b: np.ndarray  # prototypes × width
    z: np.ndarray  # prototypes × classes
    gamma: float
    centre: np.ndarray
    scale: np.ndarray
    normalisation: str

    def classes(self, x: np.ndarray) -> np.ndarray:
        distances = Prototypes(self.b)((x - self.centre) / self.scale @ self.w)
        return Vote(self.z, self.gamma)(distances, self.z.shape[1]).argmax(axis=1)


def import_edgeml(folder: Path, data: Dataset) -> Imported:
    """`data` is what the model was trained on. It gives the labels and each feature's range."""
    export = _read(folder, data.x)
    labels = data.labels()
    if len(labels) != export.z.shape[1]:
        raise InputError(
            f"The model in {folder} has {export.z.shape[1]} classes, and the data has "
            f"{len(labels)} labels. Give --data the rows that it was trained on."
        )

    scaling, weights = fit_scaling(data.x), export.w.T / export.scale
    layer = on_levels(Linear(weights, -weights @ export.centre), scaling)
    classes = data.classes(labels)
    model = Model(
        scaling,
        (layer,),
        Prototypes(export.b),
        Vote(export.z, export.gamma),
        labels,
        data.feature_names,
        Sample.draw(data.x, classes, held_out=False),
        notes={"method": "protonn", "imported_from": "EdgeML"},
        label_column=data.label_column,
    )
    answers = model.scores(data.x).argmax(axis=1)
    agreement = float(np.mean(answers == in_batches(export.classes, data.x)))
    accuracy, messages = float(np.mean(answers == classes)), list(data.warnings)
    if accuracy < 2 / (len(labels) + 1):
        messages.append(
            f"An accuracy of {accuracy:.1%} is little better than chance. Check that the data is "
            "what the model was trained on, with the same scaling and its labels in the same order."
        )
    warn(messages)
    return Imported(model, export.normalisation, accuracy, agreement, messages)


def _read(folder: Path, x: np.ndarray) -> _Export:
    is_python = (folder / "W.npy").is_file()
    if not is_python and not (folder / "W").is_file():
        raise InputError(
            f"{folder} is not an EdgeML export. Name the folder that holds W, B, Z and gamma, "
            "as .npy files or as text."
        )
    w, b, z, gamma = (_array(folder / (n + ".npy" * is_python)) for n in ("W", "B", "Z", "gamma"))
    w = w if is_python else w.T
    if w.shape[1] != len(b) or b.shape[1] != z.shape[1] or gamma.size != 1 or gamma.item() == 0:
        raise InputError(
            f"The files in {folder} are not one model: W is {w.shape}, B {b.shape}, Z {z.shape} "
            f"and gamma {gamma.ravel()[:3]}. Export them again."
        )
    if len(w) != x.shape[1]:
        raise InputError(
            f"The model in {folder} takes {len(w)} features, and the data has {x.shape[1]}. "
            "Give --data the rows that it was trained on."
        )
    centre, scale, how = _standardisation(folder, x) if is_python else _min_max(folder, len(w))
    if centre.shape != (len(w),) or scale.shape != (len(w),):
        raise InputError(f"The scaling in {folder} is not for {len(w)} features. Export it again.")
    # Both trainers leave a constant feature unscaled.
    scale = np.where(np.abs(scale) < 1e-6, 1, scale)
    return _Export(w, b.T, z.T, abs(gamma.item()), centre, scale, how)


def _standardisation(folder: Path, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
    mean, deviation = folder / "mean.npy", folder / "std.npy"
    if mean.is_file() and deviation.is_file():
        return _array(mean).ravel(), _array(deviation).ravel(), "from mean.npy and std.npy"
    how = "recomputed from the data, as there is no mean.npy and std.npy"
    return x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64), how


def _min_max(folder: Path, n_features: int) -> tuple[np.ndarray, np.ndarray, str]:
    if not (folder / "minMaxParams").is_file():
        how = "none, as there is no minMaxParams (L2 normalisation cannot be imported)"
        return np.zeros(n_features), np.ones(n_features), how
    limits = _array(folder / "minMaxParams")
    return limits[0], limits[-1] - limits[0], "from minMaxParams"


def _array(path: Path) -> np.ndarray:
    """A matrix of finite numbers, from either format."""
    content = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings(action="ignore"):
            array = np.load(content) if path.suffix else np.loadtxt(content, ndmin=2)
        array = np.atleast_2d(array).astype(np.float64, casting="same_kind")
        if array.ndim == 2 and np.abs(array).max() <= np.finfo(np.float32).max:
            return array
    except Exception:  # A foreign file can fail in any way at all.
        pass
    raise InputError(f"{path} is not a table of finite numbers. Export the model again.")
