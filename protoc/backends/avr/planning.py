"""What a network will cost before it is trained, from the planner that will lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from protoc.backends.avr import footprint
from protoc.backends.avr.network_cycles import Busy, cycles_when
from protoc.backends.portable.network import Network
from protoc.backends.portable.size import PLANNED_FALLOFF_BYTES, model_bytes
from protoc.model import layers as floats
from protoc.program.ops import (
    BYTE_TOP,
    COORDINATE_TOP,
    Conv,
    Encode,
    Falloff,
    Layer,
    Linear,
    Matrix,
    Pool,
    Search,
    Tally,
    UnitLength,
)
from protoc.program.program import Program


@dataclass(frozen=True)
class Planned:
    """Flash is the tables and a bound on the code, and RAM a bound on the stack.

    Left out are the labels, a table of scales, the caller's input, and the cycles to encode.
    """

    model_bytes: int
    flash_bytes: int
    ram_bytes: int
    cycles: int


def plan(
    layers: Sequence[floats.Layer],
    *,
    prototypes: int,
    classes: int,
    prototype_bits: int = 7,
    neighbors: int = 1,
    busy_inputs: float = 1.0,
    busy: float = 0.6,
) -> Planned:
    """The costs of two layers or more, of which only the shapes and `bits` are read.

    The cycles are for a row where the share `busy_inputs` of the inputs, and `busy` of the
    rectified values, are not zero.
    """
    ops: list[Layer] = []
    for layer in layers:
        ops.append(_stand_in(layer, ops))
    network, first = Network(tuple(ops)), ops[0]
    n_features = first.matrix.columns if isinstance(first, Linear) else 1
    zeros = np.zeros(n_features, np.int64)
    points = np.zeros((prototypes, network.head.outputs), np.int64)
    falloff = Falloff(np.ones(PLANNED_FALLOFF_BYTES if neighbors > 1 else 1, np.int64), 0)
    program = Program(
        Encode(zeros, zeros, zeros > 0),
        network.layers,
        Search(points, 8 if prototype_bits == 7 else prototype_bits),
        Tally(falloff, np.full(classes, prototypes), neighbors),
        ("",) * classes,
    )
    embedding = cycles_when(program, _activity(network, layers, busy_inputs, busy), False)
    searching = 600 + prototypes * (9 + 11 * max(points.shape[1] / 3, min(points.shape[1], 4)))
    return Planned(
        model_bytes(program),
        footprint.flash_bound(program),
        footprint.stack_bound(program),
        round(float(embedding) + searching),
    )


def _stand_in(layer: floats.Layer, before: list[Layer]) -> Layer:
    if isinstance(layer, floats.UnitLength):
        return UnitLength(before[-1].outputs, 0, 0, 16, 0, COORDINATE_TOP)
    if isinstance(layer, floats.Pool):
        return Pool(layer.patches, layer.mean)
    weighted = layer.filters if isinstance(layer, floats.Conv) else layer
    matrix = Matrix(np.ones(weighted.weights.shape, np.int64), weighted.bits or 8)
    zeros = np.zeros(matrix.rows, np.int64)
    op = Linear(matrix, zeros, zeros, 8, 0, BYTE_TOP)
    return Conv(layer.patches, op) if isinstance(layer, floats.Conv) else op


def _activity(
    network: Network, layers: Sequence[floats.Layer], share: float, busy: float
) -> dict[int, Busy]:
    schedule, met = network.schedule, dict[int, Busy]()
    for stage in schedule.stages:
        layer = layers[stage.layer]
        if isinstance(layer, floats.Pool):
            share = share**0.5
        elif isinstance(layer, floats.Linear | floats.Conv) and stage.kind != "pad":
            weighted = layer.filters if isinstance(layer, floats.Conv) else layer
            patches = schedule.patches(stage)
            outputs, inputs = weighted.weights.shape
            following = busy if weighted.relu else 1.0
            met[stage.layer] = patches * inputs * share, patches * outputs * following
            share = following
    return met
