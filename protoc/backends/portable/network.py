"""Splits a chain of layers into the stages that a schedule orders and the kernels run."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from protoc.backends.portable.filters import Bank, Sweep, sweeps
from protoc.backends.portable.schedule import Schedule, Stage, schedule
from protoc.model.patches import Patches
from protoc.program.ops import Conv, Layer, Linear, Metrics, Pool, UnitLength
from protoc.program.program import Program

# What each pass over a part of the head's table takes besides its weights.
PASS_BYTES = 8


@dataclass(frozen=True, eq=False)
class Network:
    """Hidden layers that give bytes, then the head, a Linear, and perhaps a UnitLength."""

    layers: tuple[Layer, ...]

    @property
    def unit_length(self) -> UnitLength | None:
        return last if isinstance(last := self.layers[-1], UnitLength) else None

    @property
    def hidden(self) -> tuple[Layer, ...]:
        return self.layers[: -2 if self.unit_length else -1]

    @property
    def head(self) -> Linear:
        head = self.layers[len(self.hidden)]
        assert isinstance(head, Linear)
        return head

    @cached_property
    def schedule(self) -> Schedule:
        stages: list[Stage] = []
        for number, op in enumerate(self.hidden):
            if isinstance(op, Linear):
                stages.append(Stage("filter", number, op.matrix.columns, op.outputs))
            elif isinstance(op, Conv | Pool):
                stages += _sliding(op, number)
        head = self.head.matrix
        rows = stages[-1].rows if stages else 1
        part_bytes = PASS_BYTES * len(sweeps(head))
        stages.append(
            Stage("head", len(self.hidden), head.columns // rows, 0, rows, part_bytes=part_bytes)
        )
        return schedule(_cropped(stages, self.layers))

    @cached_property
    def banks(self) -> dict[int, list[Bank]]:
        """The banks of each layer that has weights. The head has one for each time that it runs."""
        plan = self.schedule
        banks = {
            stage.layer: [Bank(filters_of(self.layers[stage.layer]), stage)]
            for stage in plan.stages
            if stage.kind == "filter"
        }
        head = plan.stages[-1]
        edges = [rows * head.pitch for rows in accumulate(plan.runs(len(plan.stages) - 1))]
        parts = [Bank(self.head, head, slice(*span)) for span in pairwise([0, *edges])]
        return banks | {head.layer: parts}


@lru_cache(maxsize=32)
def network_of(layers: tuple[Layer, ...]) -> Network:
    """The same object each time, so that its schedule is worked out once."""
    return Network(layers)


def filters_of(op: Layer) -> Linear:
    filters = op.filters if isinstance(op, Conv) else op
    assert isinstance(filters, Linear)
    return filters


def metric_banks(metrics: Metrics) -> list[Bank]:
    return [Bank(op, Stage("filter", 0, op.matrix.columns, op.outputs)) for op, _ in metrics.spans]


def used_sweeps(program: Program) -> list[Sweep]:
    """The kinds of pass that the kernel needs a loop for."""
    ops = [filters_of(op) for op in program.layers if isinstance(op, Linear | Conv)]
    ops += [op for op, _ in program.search.metrics.spans] if program.search.metrics else []
    return sorted({sweep for op in ops for sweep in sweeps(op.matrix)})


def _sliding(op: Conv | Pool, number: int) -> list[Stage]:
    patches = op.patches
    rows, columns, channels = patches.shape
    rim, margin = patches.padding
    padded = columns + 2 * margin
    pad = Stage("pad", number, columns * channels, channels, rows + 2 * rim, padded, rim=rim)
    stage = Stage(
        "filter" if isinstance(op, Conv) else "pool",
        number,
        pitch=padded * channels,
        channels=op.outputs // patches.count,
        rows=patches.grid[0],
        across=patches.grid[1],
        step=patches.stride[1] * channels,
        reads=patches.size[0],
        stride=patches.stride[0],
    )
    return [pad, stage] if rim or margin else [stage]


def _cropped(stages: list[Stage], layers: tuple[Layer, ...]) -> tuple[Stage, ...]:
    """Leaves out the columns that no later patch reaches."""
    for index in reversed(range(1, len(stages))):
        maker, reader = stages[index - 1], stages[index]
        patches = getattr(layers[reader.layer], "patches", None)
        if not isinstance(patches, Patches) or "pad" in (maker.kind, reader.kind):
            continue
        if patches.shape == (maker.rows, maker.across, maker.channels):
            reached = (reader.across - 1) * patches.stride[1] + patches.size[1]
            stages[index - 1] = replace(maker, across=reached)
            stages[index] = replace(reader, pitch=reached * maker.channels)
    return tuple(stages)
