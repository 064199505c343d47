"""A torch Sequential as the embedding, with the classes' means in it as the prototypes."""

import copy
import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from protoc.data import Dataset
from protoc.data.batches import in_batches
from protoc.errors import InputError
from protoc.importers.ranges import fit_scaling, reading_of_level
from protoc.importers.torch_layers import Translation
from protoc.model.model import Model
from protoc.model.parts import Prototypes, Vote
from protoc.model.patches import Shape
from protoc.model.sample import Sample
from protoc.model.scaling import TOP_LEVEL, Scaling
from protoc.program.validate import MAX_WIDTH


def import_network(
    network: nn.Module, data: Dataset, row_shape: tuple[int, ...]
) -> tuple[Model, np.ndarray]:
    """The model, and for each row of its sample the nearest class by torch's own embedding."""
    if type(network) is not nn.Sequential:
        raise InputError(
            f"{type(network).__name__} cannot be converted. Put its layers in an nn.Sequential."
        )
    if data.y is None:
        raise InputError("A network is only an embedding. Give y, the label of each row of x.")
    if len(row_shape) > 3:
        raise InputError(f"Rows of shape {row_shape} cannot be converted. Use signals or images.")
    network = copy.deepcopy(network).cpu().float().eval()
    shape = _channels_last(row_shape)
    x = _as_on_the_chip(data.x, row_shape)

    def embed(rows: np.ndarray) -> np.ndarray:
        batch = np.moveaxis(rows.reshape(-1, *shape), 3, 1).reshape(-1, *row_shape)
        with torch.no_grad():
            return network(torch.tensor(batch)).flatten(1).numpy()

    try:
        points = in_batches(embed, x)
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(
            f"The network fails on rows of shape {row_shape} ({error}). "
            "Give x in the shape that the network takes."
        ) from None

    is_flat = len(row_shape) == 1
    scaling = fit_scaling(x) if is_flat else _scale_channels(x, shape[2])
    step, origin = reading_of_level(scaling)
    translation = Translation(shape, is_flat, step[: shape[2]], origin[: shape[2]])
    translation.add(network)
    if points.shape[1] > MAX_WIDTH:
        raise InputError(
            f"The network gives {points.shape[1]:,} values, and an embedding can have {MAX_WIDTH}. "
            "End it with a narrower Linear."
        )

    labels = data.labels()
    classes = data.classes(labels)
    means = Prototypes(np.array([points[classes == c].mean(axis=0) for c in range(len(labels))]))
    sample = Sample.draw(x, classes, held_out=False)
    stages = scaling, translation.finished(), means, Vote(np.arange(len(labels)), 0.0, 1)
    notes = {"method": "ncm", "imported_from": "torch"}
    model = Model(*stages, labels, data.feature_names, sample, notes=notes)
    return model, means(in_batches(embed, sample.x)).argmin(axis=1)


def _channels_last(row_shape: tuple[int, ...]) -> Shape:
    channels, rows, columns = (*row_shape, 1, 1)[:3]
    return rows, columns, channels


def _as_on_the_chip(x: np.ndarray, row_shape: tuple[int, ...]) -> np.ndarray:
    if len(row_shape) == 1 or row_shape[0] == 1:
        return x
    warnings.warn(
        "The converted model takes each sample's or pixel's channels together, as sensors give "
        "them. Pass it rows as numpy.moveaxis(x, 1, -1).reshape(len(x), -1).",
        stacklevel=5,
    )
    return np.moveaxis(x.reshape(-1, *row_shape), 1, -1).reshape(x.shape)


def _scale_channels(x: np.ndarray, channels: int) -> Scaling:
    """One scale for each channel, with zero at the same level in all, so that it can pad them."""
    readings = x.reshape(-1, channels)
    reach, is_signed = np.abs(readings).max(axis=0), bool(readings.min() < 0)
    each = Scaling.covering(-reach * is_signed, reach)
    each = replace(each, offsets=np.full(channels, -(TOP_LEVEL + 1) // 2 * is_signed))
    return Scaling(*(np.resize(part, x.shape[1]) for part in vars(each).values()))
