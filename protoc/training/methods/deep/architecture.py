"""The shape of a network: its stages, and where its convolutions look."""

from dataclasses import dataclass, replace

import numpy as np

from protoc.model.layers import Conv, Layer, Linear, Pool
from protoc.model.patches import Patches, Shape

MLP_LAYERS = 2
# The first convolution leaves about this many places along an image, or a signal.
IMAGE_PLACES, SIGNAL_PLACES = 14, 48
# The usual side of a patch, and the most places along a side that the last convolution leaves.
IMAGE_SIZE, SIGNAL_SIZE = 3, 5
IMAGE_LEFT, SIGNAL_LEFT = 4, 12
MAX_CONVOLUTIONS, MAX_FIRST_VALUES = 4, 64


@dataclass(frozen=True)
class Stage:
    """A matrix, applied to the whole input or to each of its `patches`.

    A `pooled` convolution ends with each channel's mean, which forgets where a pattern was.
    """

    inputs: int
    outputs: int
    bits: int
    relu: bool = True
    patches: Patches | None = None
    pooled: bool = False

    @property
    def places(self) -> int:
        return self.patches.count if self.patches else 1

    @property
    def weights(self) -> int:
        return self.inputs * self.outputs

    def layers(self, linear: Linear | None = None) -> list[Layer]:
        """The stage as a model holds it. With no `linear`, the weights are blank."""
        if linear is None:
            blank = np.zeros((self.outputs, self.inputs))
            linear = Linear(blank, blank[:, 0], self.bits, relu=self.relu)
        if not self.patches:
            return [linear]
        everywhere = Patches((*self.patches.grid, self.outputs), self.patches.grid)
        return [Conv(self.patches, linear), *[Pool(everywhere, mean=True)] * self.pooled]


def stages(
    shape: Shape, windows: list[Patches], sizes: tuple[int, ...], bits: int, pooled: bool
) -> tuple[Stage, ...]:
    """A convolution for each window and then dense layers, with outputs of these sizes."""
    result: list[Stage] = []
    for window, channels in zip(windows, sizes, strict=False):
        patches = Patches(shape, window.size, window.stride)
        pools = pooled and window is windows[-1]
        # The first convolution has few weights, and everything passes through them.
        result.append(Stage(patches.values, channels, bits if result else 8, True, patches, pools))
        shape = (1, 1, channels) if pools else (*patches.grid, channels)
    inputs = shape[0] * shape[1] * shape[2]
    for outputs in sizes[len(windows) :]:
        result.append(Stage(inputs, outputs, bits, relu=len(result) < len(sizes) - 1))
        inputs = outputs
    return tuple(result)


def first_stride(shape: Shape) -> int:
    places = SIGNAL_PLACES if is_signal(shape) else IMAGE_PLACES
    return max(round(max(shape[:2]) / places), 1)


def is_signal(shape: Shape) -> bool:
    return min(shape[:2]) == 1


def windows(shape: Shape, stride: int) -> list[Patches]:
    """Convolutions, the first with this stride, that narrow the input down to a few places.

    Strides do the work of pools for nothing, and with no padding no cycle is spent on a rim.
    """
    size, few = (SIGNAL_SIZE, SIGNAL_LEFT) if is_signal(shape) else (IMAGE_SIZE, IMAGE_LEFT)
    result = [_window(shape[:2], max(size, 2 * stride + 1), stride)]
    while max(grid := result[-1].grid) > few and len(result) < MAX_CONVOLUTIONS:
        result.append(_window(grid, size, 2 if max(grid) > 2 * size else 1))

    # Strides leave the far edges unread. A larger patch further on would hold another row of its
    # input in RAM, so the first one takes up the slack.
    first, unread = result[0], [shape[axis] - _reach(result, axis) for axis in (0, 1)]
    for extra in range(1, max(unread) + 1):
        rows, columns = (first.size[axis] + min(extra, unread[axis]) for axis in (0, 1))
        if rows * columns * shape[2] <= MAX_FIRST_VALUES:
            result[0] = replace(first, size=(rows, columns))
    for index in range(1, len(result)):
        result[index] = replace(result[index], shape=(*result[index - 1].grid, 1))
    return result


def _window(grid: tuple[int, int], size: int, stride: int) -> Patches:
    down, across = (max(min(stride, side // 3), 1) for side in grid)
    return Patches((*grid, 1), (min(size, grid[0]), min(size, grid[1])), (down, across))


def _reach(windows: list[Patches], axis: int) -> int:
    """How much of the input's side has a part in the last window's outputs."""
    reach = windows[-1].grid[axis]
    for window in reversed(windows):
        reach = (reach - 1) * window.stride[axis] + window.size[axis]
    return reach
