"""Integer weights, biases and multipliers for a linear layer."""

from dataclasses import replace

import numpy as np

from protoc.model import layers
from protoc.program.ops import (
    BYTE_TOP,
    HIDDEN_SHIFTS,
    NETWORK_SUM_BYTES,
    UINT16_TOP,
    Linear,
    Matrix,
)
from protoc.quantizer.frame import Frame

# Sums stay below this, which leaves room for a bias of the same size.
LARGEST_SUM = 2**30 - 1
# With multipliers up to this, the sum that is multiplied is four times finer than the output.
USUAL_MULTIPLIER = 2**14
# The same for the filter kernel, and a step at which any output is well within that of zero.
LARGEST_FILTER_SUM, LEAST_HIDDEN_STEP = 2**22 - 1, 2**-13

# The mean of the float inputs, and that of the integer ones.
Means = tuple[np.ndarray, np.ndarray]


def lower_linear(
    layer: layers.Linear, frame: Frame, input_top: int, means: Means, wide: bool
) -> Linear:
    """A lone projection."""
    weights = layer.weights.astype(np.float64) / frame.unit
    bits, steps = _choose_steps(layer, weights, frame.unit, input_top, wide)
    shift = _choose_shift(steps, bits, frame.high - frame.low)
    return _rounded(layer, frame, means, bits, steps, shift, input_top)


def lower_filters(
    layer: layers.Linear, frame: Frame, means: Means, is_head: bool = False
) -> Linear:
    """A layer of a network, whose sums must fit the filter kernel's three bytes."""
    weights = layer.weights.astype(np.float64) / frame.unit
    options = [(8, finest_steps(weights, 8, BYTE_TOP, LARGEST_FILTER_SUM))]
    if layer.bits and layer.steps is not None:
        steps = np.where(weights.any(axis=1), layer.steps / frame.unit, 0)
        # Packed weights need spare bits in their sums. Failing that, each takes a byte.
        options[:0] = [(layer.bits, steps), (8, steps)] * bool(steps.max() < 1)
    for bits, steps in options:
        if is_head:
            shift = _choose_shift(steps, bits, frame.high - frame.low)
        else:
            steps = steps.clip(LEAST_HIDDEN_STEP)
            shift = _finest_shift(steps, USUAL_MULTIPLIER)
            shift = min(max(shift, HIDDEN_SHIFTS[0]), HIDDEN_SHIFTS[-1])
        op = _rounded(layer, frame, means, bits, steps, shift, BYTE_TOP)
        if (op.matrix.sum_bytes() if is_head else op.sum_bytes) == NETWORK_SUM_BYTES:
            return op
    # What is left to overflow is a bias that holds its output at one end for every input.
    low, high = op.matrix.sum_range
    return replace(op, bias=op.bias.clip(-(2**23) - low, 2**23 - 1 - high))


def finest_steps(
    weights: np.ndarray, bits: int, input_top: int, largest: int = LARGEST_SUM
) -> np.ndarray:
    """For each row, the least step at which neither a weight nor a sum overflows."""
    magnitudes = np.abs(weights)
    rounding = weights.shape[1] * input_top / 2
    by_sum = magnitudes.sum(axis=1) * input_top / (largest - rounding)
    return np.maximum(magnitudes.max(axis=1) / (2 ** (bits - 1) - 1), by_sum)


def finest_unit(layer: layers.Linear) -> float:
    """The least unit of output for a layer of a network: a multiplier cannot magnify."""
    steps = finest_steps(layer.weights.astype(np.float64), 8, BYTE_TOP, LARGEST_FILTER_SUM)
    if layer.bits and layer.steps is not None:
        steps = np.maximum(steps, layer.steps * layer.weights.any(axis=1))
    return 1.001 * float(steps.max())


def _rounded(
    layer: layers.Linear,
    frame: Frame,
    means: Means,
    bits: int,
    steps: np.ndarray,
    shift: int,
    input_top: int,
) -> Linear:
    weights = layer.weights.astype(np.float64) / frame.unit
    span = frame.high - frame.low
    scale = 2.0 ** (16 + shift)

    # Below the span, a multiplier could not reach every output.
    possible = steps.clip((span + 1) / scale, UINT16_TOP / scale)
    multipliers = np.ceil(possible * scale - 0.5)
    edge = 1 << bits - 1
    values = np.round(weights / possible[:, None]).clip(-edge, edge - 1).astype(np.int64)
    ratios = multipliers / scale

    # Match the float layer at the mean input, so that no rounding error of a weight is one-sided.
    float_mean, integer_mean = means
    wanted = weights @ float_mean + layer.bias / frame.unit + frame.origin - frame.low
    bias = (wanted + 0.5) / ratios - values @ integer_mean + (2**shift - 1) / 2
    return Linear(
        Matrix(values, bits, input_top=input_top),
        bias.round().clip(-LARGEST_SUM, LARGEST_SUM).astype(np.int64),
        multipliers.astype(np.int64),
        shift,
        frame.low,
        frame.high,
    )


def _choose_steps(
    layer: layers.Linear, weights: np.ndarray, unit: float, input_top: int, wide: bool
) -> tuple[int, np.ndarray]:
    """The first width whose steps are below one output unit, as the multipliers need them."""
    if not wide:
        if layer.bits and layer.steps is not None:
            steps = np.where(weights.any(axis=1), layer.steps / unit, 0)
            sums = np.abs(weights).sum(axis=1) * input_top * 2 ** (8 - layer.bits)
            if steps.max() < 1 and (sums <= LARGEST_SUM * steps).all():
                return layer.bits, steps
        if (steps := finest_steps(weights, 8, input_top)).max() < 1:
            return 8, steps
    return 16, finest_steps(weights, 16, input_top)


def _choose_shift(steps: np.ndarray, bits: int, span: int) -> int:
    if not steps.any():
        return 0
    if span > BYTE_TOP and bits <= 8:
        # Rows with small steps need large multipliers to reach across so many outputs.
        return _finest_shift(steps, UINT16_TOP)
    shift = _finest_shift(steps, USUAL_MULTIPLIER)
    # A shift by whole bytes is free. Take one if the multipliers stay precise.
    whole = (shift + 1) // 8 * 8
    is_precise = steps[steps > 0].min() * 2.0 ** (16 + whole) >= max(span + 1, 256)
    return whole if whole < 24 and is_precise else shift


def _finest_shift(steps: np.ndarray, multiplier: int) -> int:
    return int(np.clip(np.log2(multiplier / steps.max()) - 16, 0, 23))
