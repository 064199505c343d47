"""The AVR's cycles for a network. Inputs of zero are skipped, so they depend on the data."""

import numpy as np

from protoc.program import simulator
from protoc.program.filters import Bank, Sweep, sweeps
from protoc.program.layouts import column_runs
from protoc.program.network import Network
from protoc.program.ops import Conv, Linear, Pool
from protoc.program.schedule import Stage

# The filter kernel: a call, a patch, a pass, a run of inputs, and an input of zero.
CALL, PATCH, PASS, RUN, ZERO = 135, 40, 112, 15, 9
# A sum that is added to the head's, one that is rescaled, and what it costs more if it is positive.
ADDED, RESCALED, POSITIVE = 38, 35, 32
# Taking one byte of packed weights' sums apart.
SEPARATED = {1: 0, 2: 50, 4: 140}
TABLED_STEP = 75

# For each layer with weights: how many of its products had an input other than zero, for one
# filter, and how many of its outputs were above zero.
Activity = dict[int, tuple[np.ndarray | float, np.ndarray | float]]


def activity(network: Network, inputs: np.ndarray) -> Activity:
    """What the kernel meets in each row of encoded inputs."""
    plan, banks, found = network.schedule, network.banks, Activity()
    for number, op in enumerate((*network.hidden, network.head)):
        outputs = simulator.embed((op,), inputs)
        if isinstance(op, Conv):
            stage = banks[number][0].stage
            rows, shape = sum(plan.runs(plan.stages.index(stage))), (len(inputs), *op.patches.grid)
            met = op.patches.of(inputs > 0, op.fill > 0)[:, :, op.filters.matrix.values.any(axis=0)]
            found[number] = (
                met.reshape(*shape, -1)[:, :rows, : stage.across].sum(axis=(1, 2, 3)),
                (outputs > 0).reshape(*shape, -1)[:, :rows, : stage.across].sum(axis=(1, 2, 3)),
            )
        elif isinstance(op, Linear):
            found[number] = linear_activity(op, inputs, outputs)
        inputs = outputs
    return found


def linear_activity(
    op: Linear, inputs: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return (inputs[:, op.matrix.values.any(axis=0)] > 0).sum(axis=1), (outputs > 0).sum(axis=1)


def network_cycles(network: Network, met: Activity, far: bool) -> np.ndarray:
    plan, banks = network.schedule, network.banks
    total = np.float64(
        80 + _ending_cycles(network) + TABLED_STEP * len(plan.steps) * plan.is_tabled
    )
    total += sum(20 + 7 * step.count for step in plan.steps if step.action != "run")
    for index, stage in enumerate(plan.stages):
        runs, op = plan.runs(index), network.layers[stage.layer]
        if stage.kind == "pad":
            total += 60 * len(runs) + sum(runs) * (50 + 6 * stage.row_bytes + 8 * stage.pitch)
        elif isinstance(op, Pool):
            total += 80 * len(runs) + sum(runs) * _pool_row_cycles(op, stage)
        else:
            patches = 1 if stage.kind == "head" else sum(runs) * stage.across
            total += (
                CALL * len(runs) + sum(idle_cycles(b, far) for b in banks[stage.layer]) * patches
            )
            total = total + busy_cycles(banks[stage.layer][0], *met[stage.layer], far)
    return np.asarray(total)


def idle_cycles(bank: Bank, far: bool) -> int:
    """A patch of zeros that gives zeros."""
    runs = column_runs(bank.spread)
    skipping = RUN * len(runs) + (ZERO + 3 * far) * sum(length for _, length in runs)
    passes = sum(PASS + skipping + _separating(sweep) for sweep in sweeps(bank.op.matrix))
    return PATCH + passes + bank.op.outputs * (ADDED if bank.columns else RESCALED)


def busy_cycles(
    bank: Bank, inputs: np.ndarray | float, outputs: np.ndarray | float, far: bool
) -> np.ndarray | float:
    """What so many inputs and outputs other than zero add to that."""
    column = sum(sweep.column_cycles - ZERO - 3 * far for sweep in sweeps(bank.op.matrix))
    return inputs * column + (0 if bank.columns else outputs * POSITIVE)


def _separating(sweep: Sweep) -> int:
    return SEPARATED[sweep.fields] * sweep.lanes


def _pool_row_cycles(op: Pool, stage: Stage) -> int:
    rows, columns = op.patches.size
    return 20 + stage.across * (
        15 + stage.channels * (20 + 90 * op.mean + rows * (8 + 12 * columns))
    )


def _ending_cycles(network: Network) -> int:
    width = network.head.outputs
    return 60 + 100 * width + (1500 + 130 * width if network.unit_length else 0)
