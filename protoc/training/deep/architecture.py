"""The shape of a network: its stages, and where its convolutions look."""

from dataclasses import dataclass

import numpy as np

from protoc.model.layers import Conv, Layer, Linear, Pool
from protoc.model.patches import Patches, Shape

MLP_LAYERS = 2
# The first convolution leaves about this many places along an image, or a signal.
IMAGE_PLACES, SIGNAL_PLACES = 14, 48
MAX_CONVOLUTIONS = 4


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
    rows, columns, _ = shape
    places = IMAGE_PLACES if min(rows, columns) > 1 else SIGNAL_PLACES
    return max(round(max(rows, columns) / places), 1)


def windows(shape: Shape, stride: int) -> list[Patches]:
    """Convolutions, the first with this stride, that narrow the input down to a few places.

    Strides do the work of pools for nothing, and with no padding no cycle is spent on a rim.
    """
    is_signal, grid = min(shape[:2]) == 1, shape[:2]
    result: list[Patches] = []
    while not result or (max(grid) > (12 if is_signal else 4) and len(result) < MAX_CONVOLUTIONS):
        if result:
            stride = 2 if max(grid) > 6 else 1
        (rows, down), (columns, across) = (_reach(side, stride, is_signal) for side in grid)
        result.append(Patches((*grid, 1), (rows, columns), (down, across)))
        grid = result[-1].grid
    return result


def _reach(side: int, stride: int, is_signal: bool) -> tuple[int, int]:
    """The size and stride of patches that overlap, and that end where the side does."""
    stride = max(min(stride, side // 3), 1)
    size = max(5 if is_signal else 3, stride + 1)
    return min(size + (side - size) % stride, side), stride
