"""Turns each stage of a float model into its integer op."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from protoc.model.model import Model
from protoc.model.scaling import Scaling
from protoc.program import Program, simulator
from protoc.program.ops import WIDE_TOP, Encode
from protoc.program.validate import WIDE_BITS
from protoc.quantizer.frame import choose_frame, reorient
from protoc.quantizer.linear import lower_linear
from protoc.quantizer.vote import lower_blend, lower_tally

# What can be widened, the cheapest first.
PARTS = ("vote", "inputs", "weights", "prototypes")
PROBE_ROWS = 2000


def lower(model: Model, widened: Collection[str] = (), n_probes: int = PROBE_ROWS) -> Program:
    """A program with plain dense tables and no tree."""
    model = reorient(model)
    raw = model.sample.x
    frame = choose_frame(model, model.transform(raw), "prototypes" in widened)

    encode, gains = _lower_scaling(model.scaling, "inputs" in widened)
    [layer] = model.layers
    if "inputs" in widened and model.scaling.logarithmic.any():
        layer = replace(layer, bits=None, steps=None)  # Its columns no longer share one grid.
    steps = None if layer.steps is None else layer.steps / gains.max()
    layer = replace(layer, weights=layer.weights / gains, steps=steps)
    levels = simulator.encode(encode, raw)
    means = model.scaling(raw).mean(axis=0, dtype=np.float64) * gains, levels.mean(axis=0)
    linear = lower_linear(layer, frame, encode.top, means, "weights" in widened)

    search = frame.search(model.prototypes.points)
    probes = simulator.embed((linear,), probe_rows(levels, n_probes).round().astype(np.int64))
    lower_vote = lower_tally if model.vote.ballots.ndim == 1 else lower_blend
    # The squared distance, in the program's units, over which a vote's weight falls to 1/e.
    decay = 1 / (model.vote.gamma * frame.unit) ** 2
    vote = lower_vote(model.vote, len(model.labels), search, probes, decay, "vote" in widened)
    return Program(encode, (linear,), search, vote, model.labels, model.feature_names)


def probe_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """Rows moved part of the way to others. Unlike training rows, many lie near a boundary."""
    rng = np.random.default_rng(0)
    here, there = rows[rng.integers(len(rows), size=(2, count))]
    return here + (there - here) * rng.uniform(0, 0.5, (count, 1))


def _lower_scaling(scaling: Scaling, wide: bool) -> tuple[Encode, np.ndarray]:
    """The op, and how many of its levels make one of the float model's, for each feature."""
    logarithmic = scaling.logarithmic.astype(bool)
    extra = np.where(logarithmic, 0, WIDE_BITS * wide)
    exponents, offsets = scaling.exponents.astype(np.int64), scaling.offsets.astype(np.int64)
    encode = Encode(exponents + extra, offsets << extra, logarithmic)
    return replace(encode, top=WIDE_TOP) if wide else encode, 2.0**extra
