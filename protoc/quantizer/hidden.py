"""Lowers the layers before the last Linear. Each gives bytes, with one scale for all channels."""

from dataclasses import dataclass, replace

import numpy as np

from protoc.model import layers
from protoc.program import simulator
from protoc.program.ops import BYTE_TOP, Conv, Layer, Pool
from protoc.quantizer.frame import Frame
from protoc.quantizer.linear import finest_unit, lower_filters
from protoc.support.batches import in_batches

# Large layers are calibrated on fewer rows, each of which has that many more values.
CALIBRATION_VALUES = 2**22


@dataclass(frozen=True)
class Signal:
    """The sample rows between two layers, in floats and in integers: `value / unit + origin`."""

    floats: np.ndarray
    integers: np.ndarray
    unit: float = 1.0
    origin: int = 0

    @property
    def means(self) -> tuple[np.ndarray, np.ndarray]:
        return self.floats.mean(axis=0, dtype=np.float64) / self.unit, self.integers.mean(axis=0)

    def feeding(self, layer: layers.Linear) -> layers.Linear:
        """The layer, with weights for inputs that are counted in this signal's units."""
        steps = None if layer.steps is None else layer.steps * self.unit
        return replace(layer, weights=layer.weights * self.unit, steps=steps)


def lower_hidden(hidden: tuple[layers.Layer, ...], signal: Signal) -> tuple[list[Layer], Signal]:
    """The ops, and the signal that leaves the last."""
    ops: list[Layer] = []
    widest = max((getattr(layer, "outputs", 1) for layer in hidden), default=1)
    rows = slice(max(CALIBRATION_VALUES // widest, 100))
    signal = replace(signal, floats=signal.floats[rows], integers=signal.integers[rows])
    for number, layer in enumerate(hidden):
        floats, unit, origin = in_batches(layer, signal.floats), signal.unit, signal.origin
        if isinstance(layer, layers.Pool):
            ops.append(Pool(layer.patches, layer.mean))
        elif isinstance(layer, layers.Linear | layers.Conv):
            weighted = signal.feeding(weights_of(layer))
            frame = _frame(weighted, floats, _next_fill(hidden[number + 1 :]))
            ops.append(_lower_weighted(layer, weighted, frame, signal))
            unit, origin = frame.unit, int(frame.origin[0])
        signal = Signal(floats, simulator.embed((ops[-1],), signal.integers), unit, origin)
    return ops, signal


def weights_of(layer: layers.Layer) -> layers.Linear:
    weights = layer.filters if isinstance(layer, layers.Conv) else layer
    assert isinstance(weights, layers.Linear)
    return weights


def _lower_weighted(
    layer: layers.Linear | layers.Conv, weighted: layers.Linear, frame: Frame, signal: Signal
) -> Layer:
    if isinstance(layer, layers.Linear):
        return lower_filters(weighted, frame, signal.means)
    fill = int(np.clip(round(layer.fill / signal.unit) + signal.origin, 0, BYTE_TOP))
    floats, integers = (
        layer.patches.of(mean[None], rim)[0].mean(axis=0)
        for mean, rim in zip(signal.means, (layer.fill / signal.unit, fill), strict=True)
    )
    return Conv(layer.patches, lower_filters(weighted, frame, (floats, integers)), fill)


def _frame(layer: layers.Linear, outputs: np.ndarray, fill: float) -> Frame:
    """Covers what the sample gives, and the padding that is to go around it."""
    low = 0.0 if layer.relu else min(float(outputs.min()), fill)
    high = layer.ceiling or max(float(outputs.max()), fill)
    unit = max((high - low) / BYTE_TOP, 2 * finest_unit(layer)) or 1.0
    top = max(round(layer.ceiling / unit), 1) if layer.ceiling else BYTE_TOP
    return Frame(unit, np.full(layer.outputs, round(-low / unit)), 8, high=top)


def _next_fill(following: tuple[layers.Layer, ...]) -> float:
    reader = next((layer for layer in following if not isinstance(layer, layers.Pool)), None)
    return reader.fill if isinstance(reader, layers.Conv) and any(reader.patches.padding) else 0.0
