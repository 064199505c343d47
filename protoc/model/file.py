"""model.pt: tensors and plain values only, so that loading it never runs code."""

import io
import warnings
from pathlib import Path

import numpy as np
import torch

from protoc import records
from protoc.data.schema import RECORDS
from protoc.errors import InputError
from protoc.files import check_version, read_bytes, write_atomically
from protoc.limits import Limits
from protoc.model.calibration import Calibration
from protoc.model.layers import Conv, Linear, Pool, UnitLength
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.patches import Patches
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling
from protoc.model.validate import validate

FORMAT = "protoc model"
VERSION = 1
_KINDS = (
    *(Model, Scaling, Prototypes, Vote, Sample, Limits, *RECORDS, Calibration),
    *(Linear, Conv, Pool, UnitLength, Patches),
)


def save(model: Model, path: Path) -> None:
    validate(model)  # What could not be loaded again must not replace a sound file.
    description, arrays = records.flatten(model)
    tensors = {name: torch.tensor(np.ascontiguousarray(array)) for name, array in arrays.items()}
    buffer = io.BytesIO()
    torch.save(
        {"format": FORMAT, "version": VERSION, "model": description, "tensors": tensors}, buffer
    )
    write_atomically(path, buffer.getvalue())


def load(path: str | Path) -> Model:
    """Read a model that `protoc train`, `protoc import` or `Model.save` wrote."""
    content = io.BytesIO(read_bytes(Path(path)))
    try:
        with warnings.catch_warnings(action="ignore"):
            stored = torch.load(content, map_location="cpu", weights_only=True)
    except Exception:  # A foreign file can fail in any way at all.
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(
            f"{path} is not a protoc model, or it was cut short. "
            "Make one with: protoc train DATA -o model.pt"
        )
    check_version(Path(path), stored.get("version"), VERSION)
    try:
        arrays = {name: tensor.numpy() for name, tensor in stored["tensors"].items()}
        model: Model = records.rebuild(stored["model"], arrays, _KINDS)
        validate(model)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RuntimeError) as error:
        raise InputError(f"{path} is damaged ({error}). Train the model again.") from None
    return model
