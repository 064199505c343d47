"""Integer weights, biases and multipliers for a linear layer."""

import numpy as np

from protoc.model import layers
from protoc.program.ops import UINT16_TOP, Linear, Matrix
from protoc.quantizer.frame import Frame

# Sums stay below this, which leaves room for a bias of the same size.
LARGEST_SUM = 2**30 - 1
# With multipliers up to this, the sum that is multiplied is four times finer than the output.
USUAL_MULTIPLIER = 2**14


def lower_linear(
    layer: layers.Linear,
    frame: Frame,
    input_top: int,
    means: tuple[np.ndarray, np.ndarray],
    wide: bool,
) -> Linear:
    """`means` are those of the float inputs and of the integer ones."""
    weights = layer.weights.astype(np.float64) / frame.unit
    bits, steps = _choose_steps(layer, weights, frame.unit, input_top, wide)
    span = frame.high - frame.low
    shift = _choose_shift(steps, span)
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


def finest_steps(weights: np.ndarray, bits: int, input_top: int) -> np.ndarray:
    """For each row, the least step at which neither a weight nor a sum overflows."""
    magnitudes = np.abs(weights)
    rounding = weights.shape[1] * input_top / 2
    by_sum = magnitudes.sum(axis=1) * input_top / (LARGEST_SUM - rounding)
    return np.maximum(magnitudes.max(axis=1) / (2 ** (bits - 1) - 1), by_sum)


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


def _choose_shift(steps: np.ndarray, span: int) -> int:
    if not steps.any():
        return 0
    shift = int(np.clip(np.log2(USUAL_MULTIPLIER / steps.max()) - 16, 0, 23))
    # A shift by whole bytes is free. Take one if the multipliers stay precise.
    whole = (shift + 1) // 8 * 8
    is_precise = steps[steps > 0].min() * 2.0 ** (16 + whole) >= max(span + 1, 256)
    return whole if whole < 24 and is_precise else shift
