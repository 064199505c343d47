"""Training's estimates of costs, in the shape in which a back end will give them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from protoc.backends.avr import cycles, footprint, planning
from protoc.backends.portable.layouts import Passes, pack_matrix, possible_layouts
from protoc.backends.portable.size import model_bytes, planned_bytes
from protoc.backends.portable.streams import stream_of
from protoc.backends.portable.tables import encode_tables
from protoc.boards import Board
from protoc.model.layers import Conv, Linear, Pool, UnitLength
from protoc.model.patches import Patches
from protoc.model.scaling import Scaling
from protoc.program.ops import Encode, Matrix


@dataclass(frozen=True)
class Costs:
    model_bytes: int
    predict_ram_bytes: int
    encode_cycles: float
    cycles_mean: float
    cycles_max: float
    search_cycles_max: float
    cycles_bound: float = 0

    @property
    def needed_ram_bytes(self) -> int:
        return self.predict_ram_bytes


@dataclass(frozen=True, eq=False)
class Inputs:
    scaling: Scaling
    window: Any = None
    nonzero_share: float = 1.0


@dataclass(frozen=True)
class LayerOutline:
    inputs: int
    outputs: int
    bits: int = 8
    patches: Patches | None = None
    pooled: bool = False
    features: int | None = None
    density: float = 1.0


@dataclass(frozen=True)
class Outline:
    inputs: Inputs
    layers: tuple[LayerOutline, ...]
    prototypes: int
    classes: int
    prototype_bits: int = 7
    vote: str = "gaussian"
    neighbors: int | None = None
    score_density: float = 1.0
    unit_length: bool = False
    class_metrics: bool = False
    row_numbers: bool = False
    is_stored: bool = False


@dataclass(frozen=True)
class Backend:
    board: Board

    def plan(self, outline: Outline) -> Costs:
        return _plan(outline)

    def planned_weight_bytes(self, layer: LayerOutline) -> int:
        return _weight_bytes(layer)

    def weight_bytes(self, mask: np.ndarray, bits: int) -> int:
        values = mask.astype(np.int64)
        layouts = possible_layouts(Matrix(values, bits), 3)
        return min(sum(map(len, pack_matrix(Matrix(values, bits, one), 3))) for one in layouts)

    def flash_for_model(self, labels: tuple[str, ...], window: Any) -> float:
        names = sum(len(label.encode(errors="replace")) + 1 for label in labels)
        code = footprint.CODE_BYTES + 2 * footprint.PORTABLE_STAGE_BYTES
        code += stream_of(window).code_bytes if window else 0
        return self.board.spare_flash_bytes - code - names

    def costs(self, program: Any, rows: np.ndarray) -> Costs:
        stages = cycles.stage_cycles(program, rows, self.board.has_far_flash)
        ram = footprint.stack_bound(program) + footprint.input_bytes(program)
        mean = float(sum(stage.mean() for stage in stages.values()))
        search = float(np.max(stages["search"] + stages["vote"]))
        bound = cycles.slowest_ms(program, self.board, rows) * self.board.clock_hz / 1000
        return Costs(model_bytes(program), ram, 0, mean, bound, search, bound)


backend_for = Backend


def scaling_bytes(scaling: Scaling) -> int:
    op = Encode(scaling.exponents, scaling.offsets, scaling.logarithmic, ramps=scaling.ramps)
    return sum(len(piece) for table in encode_tables(op).values() for piece in table)


def _weight_bytes(layer: LayerOutline) -> int:
    width, bits, n_features = layer.outputs, layer.bits, layer.inputs
    column = -(-width * bits // 8)
    if (features := layer.features) is None:
        return n_features * column
    passes = len(Passes.of(Matrix(np.empty((width, n_features)), bits), 3).all_lanes)
    runs = min(features, n_features - features + 1, math.isqrt(2 * n_features))
    dense = min(n_features * column, features * column + 2 * passes * (runs + 1))
    entries = max(math.floor(layer.density * width * n_features + 1e-9), 1)
    entry, reach = (2, 256) if bits == 8 else (1, 16)
    entries_and_fillers = entries / (1 - (1 - layer.density) ** reach) * 1.05
    return min(dense, math.ceil(entry * entries_and_fillers) + 4 * width)


@lru_cache(maxsize=16)
def _inputs(inputs: Inputs) -> tuple[int, int, float]:
    """The bytes, the RAM and the cycles of encoding."""
    size, count = scaling_bytes(inputs.scaling), len(inputs.scaling.exponents)
    n_ramps = len(inputs.scaling.ramps or ())
    ramping = n_ramps and cycles.RAMPED_FEATURE_CYCLES * count
    ramping += (cycles.RAMP_CYCLES + cycles.SLOWEST_LEVEL) * n_ramps
    if inputs.window:
        stream = stream_of(inputs.window)
        ram = count + stream.state_bytes + stream.stack_bytes
        return size + stream.model_bytes, ram, ramping + stream.slowest_cycles
    return size, count, ramping + count * ((70 if size else 50) + 60 * inputs.nonzero_share)


@lru_cache(maxsize=4096)
def _plan(outline: Outline) -> Costs:
    fixed, ram, encoding = _inputs(outline.inputs)
    layer, count, classes = outline.layers[-1], outline.prototypes, outline.classes
    width, bits, busy = layer.outputs, outline.prototype_bits, outline.inputs.nonzero_share
    slowest, usual = (
        count * (9 + 9.5 * min(width, max(width * read, 3)))
        for read in (0.6, 0.2 if bits == 7 else 0.3)
    )
    if len(outline.layers) > 1 or outline.unit_length:
        planned = planning.plan(
            _blank_layers(outline),
            prototypes=count,
            classes=classes,
            prototype_bits=bits,
            neighbors=min(outline.neighbors or 4, count),
            busy_inputs=min(2 * busy, 1),
        )
        embedding = max(planned.cycles - usual, 1)
        figures = embedding + usual, embedding + slowest, slowest
        return Costs(planned.model_bytes + fixed, ram + planned.ram_bytes, encoding, *figures)

    size = planned_bytes(
        weight_bytes=_weight_bytes(layer),
        width=width,
        prototypes=count,
        prototype_bits=bits,
        classes=classes,
        scaling_bytes=fixed,
    )
    ram += footprint.FRAME_BYTES + 4 * width
    if outline.vote in ("blend", "interpolated"):
        voting = 2 * count + 7 * classes
        size += math.ceil(count * classes * min(2 * outline.score_density, 1)) + voting + 96
        slowest = usual = count * (
            (60 if outline.vote == "blend" else 82) + 9.5 * width + 9 * classes
        )
    else:
        size += 4 * max((outline.neighbors or 0) - 4, 0) + 2 * count * outline.row_numbers
        voting = 4 * (outline.neighbors or 8)
    if outline.is_stored:
        is_sharp = outline.vote == "gaussian" and not outline.row_numbers
        voters = min(outline.neighbors or 1, 3 if is_sharp else 255)
        slowest, usual = (one * voters**0.15 + 250 * (voters - 1) for one in (slowest, usual))
    if outline.class_metrics:
        passes = math.ceil((width + 1) / 7)
        size += classes * (width**2 + 5 * width + 6 * passes + 14) + 4 * width
        ram += 4 * width
        slowest = usual = slowest + classes * (9.3 * width**2 + 65 * width + 150 * passes + 450)
    weights = width * (layer.features or layer.inputs) * min(busy + 0.3, 1)
    embedding = 300 + 70 * width + min(8.5 * weights, 19 * layer.density * width * layer.inputs)
    return Costs(size, ram + voting, encoding, embedding + usual, embedding + slowest, slowest)


def _blank_layers(outline: Outline) -> list[Any]:
    layers: list[Any] = []
    for layer in outline.layers:
        blank = np.zeros((layer.outputs, layer.inputs))
        linear = Linear(blank, blank[:, 0], layer.bits, relu=layer is not outline.layers[-1])
        layers.append(Conv(layer.patches, linear) if layer.patches else linear)
        if layer.patches and layer.pooled:
            grid = layer.patches.grid
            layers.append(Pool(Patches((*grid, layer.outputs), grid), mean=True))
    return layers + [UnitLength()] * outline.unit_length
