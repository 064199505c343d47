"""A torch Sequential, as a classifier or as an embedding with class means for prototypes."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from protoc.data import Dataset
from protoc.importers import logits
from protoc.importers.ranges import fit_scaling, narrow_constants, reading_of_level
from protoc.importers.torch_layers import Translation
from protoc.model.layers import Layer, Linear
from protoc.model.model import Model
from protoc.model.parts import Vote
from protoc.model.sample import Sample
from protoc.model.scaling import TOP_LEVEL, Scaling
from protoc.program.validate import MAX_WIDTH
from protoc.support.batches import in_batches
from protoc.support.errors import InputError, warn


def import_network(
    network: nn.Module, data: Dataset, row_shape: tuple[int, ...], classifier: bool | None
) -> tuple[Model, np.ndarray]:
    """The model, and for each row of its sample the class that it should give.

    That is the largest of torch's outputs or, for an embedding, the class mean nearest to them.
    """
    if type(network) is not nn.Sequential:
        raise InputError(
            f"{type(network).__name__} cannot be converted. Put its layers in an nn.Sequential."
        )
    if classifier is not False and (scoring := _without_probabilities(network)) is not None:
        network, classifier = scoring, True
    if data.y is None and not classifier:
        raise InputError(
            "Give y, the label of each row of x. Or, if the network's largest output is the "
            "class, pass classifier=True."
        )
    if len(row_shape) > 3:
        raise InputError(f"Rows of shape {row_shape} cannot be converted. Use signals or images.")
    network = copy.deepcopy(network).cpu().float().eval()
    channels, height, width = (*row_shape, 1, 1)[:3]
    shape = height, width, channels
    x = _rows_channels_last(data.x, row_shape)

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
    scaling = fit_scaling(x) if is_flat else _scale_channels(x, channels)

    def translated(scaling: Scaling) -> tuple[Layer, ...]:
        step, origin = reading_of_level(scaling)
        translation = Translation(shape, is_flat, step[:channels], origin[:channels])
        translation.add(network)
        return translation.finished()

    if is_flat and isinstance(first := translated(scaling)[0], Linear):
        scaling = narrow_constants(scaling, x, first)
    layers = translated(scaling)
    if points.shape[1] > MAX_WIDTH:
        raise InputError(
            f"The network gives {points.shape[1]:,} values, and an embedding can have {MAX_WIDTH}. "
            "End it with a narrower Linear."
        )

    if data.y is None:
        labels = tuple(map(str, range(max(points.shape[1], 2))))
        classes = logits.as_scores(points, len(labels)).argmax(axis=1)
    else:
        labels = data.labels()
        classes = data.classes(labels)
    sample = Sample.draw(x, classes, held_out=False)
    sampled = in_batches(embed, sample.x)
    owners = logits.classes_of_outputs(points, classes, labels, classifier)
    notes = {"method": "ncm", "imported_from": "torch", "classifier": owners is not None}
    if owners is None:
        prototypes, owners = logits.class_means(points, classes), np.arange(len(labels))
        expected = prototypes(sampled).argmin(axis=1)
        if points.shape[1] == len(labels):  # Its user may well take it for a classifier.
            matched = logits.match_outputs(points.argmax(axis=1), classes, labels)
            same = matched[sampled.argmax(axis=1)] == expected
            notes["largest_output_agreement"] = same.mean().item()
    else:
        scores = logits.as_scores(points, len(labels))
        layers, prototypes = logits.as_nearest_prototype(layers, scores)
        expected = owners[logits.as_scores(sampled, len(labels)).argmax(axis=1)]
    stages = scaling, layers, prototypes, Vote(owners, 0.0, 1)
    return Model(*stages, labels, data.feature_names, sample, notes=notes), expected


def _without_probabilities(network: nn.Sequential) -> nn.Sequential | None:
    """Without the last module, if that only turns scores into probabilities."""
    *rest, last = list(network) or [nn.Identity()]
    if type(last) is nn.Sequential:
        inner = _without_probabilities(last)
        return None if inner is None else nn.Sequential(*rest, inner)
    is_softmax = type(last) in (nn.Softmax, nn.LogSoftmax) and getattr(last, "dim", 0) != 0
    return nn.Sequential(*rest) if is_softmax or type(last) is nn.Sigmoid else None


def _rows_channels_last(x: np.ndarray, row_shape: tuple[int, ...]) -> np.ndarray:
    if len(row_shape) == 1 or row_shape[0] == 1:
        return x
    warning = (
        "The converted model takes each sample's or pixel's channels together, as sensors give "
        "them. Pass it rows as numpy.moveaxis(x, 1, -1).reshape(len(x), -1)."
    )
    warn([warning])
    return np.moveaxis(x.reshape(-1, *row_shape), 1, -1).reshape(x.shape)


def _scale_channels(x: np.ndarray, channels: int) -> Scaling:
    """One scale for each channel, with zero at the same level in all, so that it can pad them."""
    readings = x.reshape(-1, channels)
    extent, is_signed = np.abs(readings).max(axis=0), bool(readings.min() < 0)
    each = Scaling.covering(-extent * is_signed, extent)
    each = replace(each, offsets=np.full(channels, -(TOP_LEVEL + 1) // 2 * is_signed))
    return each.repeated(x.shape[1])
