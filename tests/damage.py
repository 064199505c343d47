"""Tiny models of every kind, and every way to spoil one field of what is stored."""

import io
import json
from dataclasses import replace

import numpy as np
import torch

from protoc.data.schema import LabelColumn, Roles
from protoc.model.calibration import Calibration
from protoc.model.layers import Conv, Linear, Pool, UnitLength
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.patches import Patches
from protoc.model.sample import Sample
from protoc.model.scaling import Scaling
from protoc.support.limits import Limits
from protoc.windows import Channel, Window
from protoc.windows.frontend import moments

MISSING = object()
_VALUES = (MISSING, None, "x", True, -1, 0, 0.5, 10**9, 2**70, 1e300, np.nan, np.inf, [], [[]], {})


def tiny_models():
    """Between them they hold every kind of record, and use every field."""
    rng = np.random.default_rng(0)

    def linear(outputs, inputs, **options):
        weights = rng.integers(-7, 8, (outputs, inputs)) / 512
        return Linear(weights, np.zeros(outputs), 4, np.full(outputs, 1 / 512), **options)

    def model(n_features, *layers, **fields):
        x, y = rng.integers(0, 256, (12, n_features)).astype(np.float32), np.arange(12) % 3
        scaling = Scaling.covering(np.zeros(n_features), np.full(n_features, 255))
        parts = Prototypes(np.zeros(1)), Vote(y[:6], 0.5, 3), tuple("abc"), None
        made = Model(scaling, layers, *parts, Sample.draw(x, y, y > 0))
        return replace(made, **{"prototypes": Prototypes(made.transform(x[:6])), **fields})

    patches = Patches((4, 4, 1), (3, 3), (1, 1), (1, 1))
    conv = Conv(patches, linear(2, 9, relu=True, ceiling=6.0), fill=3.0)
    pool = Pool(Patches((4, 4, 2), (2, 2), (2, 2)), mean=True)
    points = rng.integers(-8, 8, (6, 2)) + 0.5
    doubts, distances = rng.integers(0, 256, 9), rng.random(9)
    return {
        "scores": model(
            3,
            linear(2, 3),
            prototypes=Prototypes(points, 4, 1.0),
            vote=Vote(rng.random((6, 3)), 0.3),
            feature_names=tuple("xyz"),
            limits=Limits(4096, "uno", 9.0),
            label_column=LabelColumn("label", 3, Roles("who", "take", "time"), ("id",)),
            calibration=Calibration(doubts, distances, doubts < 200, 1.5, 2, 7, 0.9, 0.5),
            notes={"method": "protonn"},
        ),
        "network": model(16, conv, pool, linear(3, 8), UnitLength()),
        "metrics": model(3, linear(2, 3), metrics=rng.normal(size=(3, 2, 2)), label_type="i"),
        "stream": model(
            2,
            linear(2, 2),
            prototypes=Prototypes(points, row_numbers=np.arange(6)),
            vote=Vote(np.arange(6) % 3, 0.0, 2, inverse=True),
            window=Window(8, 4, (Channel("x", 0, 0, 0.0, 255.0),), moments(0), 50.0),
        ),
    }


def spoiled_values(value, path=""):
    """Copies of JSON with one part spoiled, each with a name. A list's middle is left alone."""
    keys = list(value) if isinstance(value, dict) else []
    if isinstance(value, list) and value:
        keys = sorted({0, len(value) - 1}) if len(value) > 4 else range(len(value))
    for key in keys:
        place = f"{path}.{key}"
        others = [(f"{place} = {'missing' if v is MISSING else v}", v) for v in _VALUES]
        for name, other in [*others, *spoiled_values(value[key], place)]:
            copy = value.copy()
            copy[key] = other
            if other is MISSING:
                del copy[key]
            yield name, copy


def spoiled_arrays(arrays):
    for name, array in arrays.items():
        others = {
            "short": array[1:],
            "narrow": array[..., 1:],
            "empty": array[:0],
            "scalar": np.array(array.flat[0]),
            "deeper": array[..., None],
            "zero": np.zeros_like(array),
            **{kind: array.astype(kind) for kind in ("bool", "uint8", "int64", "float64", "c8")},
        }
        floats = (np.nan, np.inf, -1.0, 1e-300, 1e30, 1e300)
        for value in floats if array.dtype.kind == "f" else (np.nan, -1, 300, 2**40, -(2**63)):
            others[value] = array.astype(type(value))
            others[value].flat[0] = value
        yield f"{name} missing", {key: one for key, one in arrays.items() if key != name}
        for how, other in others.items():
            yield f"{name} {how}", arrays | {name: other}


def spoiled_records(description, arrays):
    yield from ((name, other, arrays) for name, other in spoiled_values(description))
    yield from ((name, description, others) for name, others in spoiled_arrays(arrays))


def model_bytes(description, arrays, **others):
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    content = {"format": "protoc model", "version": 1, "model": description, "tensors": tensors}
    torch.save(content | others, buffer := io.BytesIO())
    return buffer.getvalue()


def program_bytes(description, arrays, **others):
    header = json.dumps({"format": "protoc program", "version": 1, "content": description} | others)
    np.savez(buffer := io.BytesIO(), header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return buffer.getvalue()
