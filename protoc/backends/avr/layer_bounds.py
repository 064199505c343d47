"""The most cycles that a matrix or a network can take.

The cycle model gives the count for the busiest input, in which nothing is zero. Its figures for
short branches are averages, so what the slowest way through each can add is counted here.
"""

import numpy as np

from protoc.backends.avr import cycles
from protoc.backends.avr.kernels import has_kernel
from protoc.backends.avr.network_cycles import CALL, Busy, FilterCycles, cycles_when
from protoc.backends.portable.filters import Bank, sweeps
from protoc.backends.portable.network import metric_banks, network_of, used_sweeps
from protoc.program.ops import Blend, Linear, Pool
from protoc.program.program import Program

# Compiled C may take this many times what avr-gcc 5.4 makes of it.
C_ALLOWANCE = 1.25
# The slowest product in the portable C takes this many times the cycle model's.
SLOWEST_PRODUCT = 1.4
# A matrix kernel: its call, and each of its rows.
MATRIX_CALL, MATRIX_ROW = 30, 16
# A network: a pass of the filter kernel, an output of a pool, and one of the head.
PASS, POOLED, HEAD_ROW = 32, 12, 20
# The steps in C: each of them, and each byte that they move, fill or copy.
STEP, STEP_BYTE = 50, 3
# Unit length, for a vector that is doubled 14 times: once, and for each coordinate.
UNIT_LENGTH, UNIT_COORDINATE = 350, 20


def matrix_bound(program: Program, op: Linear | Blend, far: bool) -> float:
    matrix = op.matrix
    [busiest] = cycles.matrix_cycles(program, op, np.ones((1, matrix.columns), np.int64), far)
    if not has_kernel(op):
        fixed = 200 + 60 * matrix.rows + 60 * matrix.columns * (matrix.layout != "sparse_rows")
        return C_ALLOWANCE * (SLOWEST_PRODUCT * float(busiest) + fixed)
    if matrix.layout == "sparse_columns":  # Every product may overflow the low 16 bits of its sum.
        busiest += cycles.overflow_cycles(matrix, far) @ np.count_nonzero(matrix.values, axis=1)
    return float(busiest + MATRIX_CALL + MATRIX_ROW * matrix.rows)


def network_bound(program: Program, far: bool) -> float:
    network, activity = network_of(program.layers), dict[int, Busy]()
    plan = network.schedule
    extra = (STEP + 30 * far) * (len(plan.steps) + 2) + HEAD_ROW * program.width
    extra += STEP_BYTE * sum(step.count for step in plan.steps if step.action != "run")
    extra += (UNIT_LENGTH + UNIT_COORDINATE * program.width) * bool(network.unit_length)
    for index, stage in enumerate(plan.stages):
        rows = sum(plan.runs(index))
        if stage.kind == "pad":
            extra += rows * (STEP + STEP_BYTE * (stage.row_bytes + stage.pitch))
        elif isinstance(network.layers[stage.layer], Pool):
            extra += POOLED * rows * stage.row_bytes
        else:
            banks, patches = network.banks[stage.layer], plan.patches(stage)
            inputs = sum(map(_inputs_read, banks))
            activity[stage.layer] = patches * inputs, patches * banks[0].op.outputs
            extra += patches * sum(map(_passes_extra, banks))
    return float(cycles_when(program, activity, far)) + extra


def metrics_bound(program: Program, far: bool) -> float:
    """Mapping the point into the space of each class."""
    assert program.search.metrics
    kernel = FilterCycles(used_sweeps(program), far)

    def mapping(bank: Bank) -> float:
        busy = kernel.busy(bank, (_inputs_read(bank), bank.op.outputs))
        return CALL + kernel.idle(bank) + float(busy) + _passes_extra(bank)

    # The classes of a planned model share one map, which is then counted only once.
    banks = metric_banks(program.search.metrics)
    each = {op: mapping(bank) for op, bank in {bank.op: bank for bank in banks}.items()}
    return sum(each[bank.op] for bank in banks)


def _inputs_read(bank: Bank) -> int:
    return int(bank.spread.values.any(axis=0).sum())


def _passes_extra(bank: Bank) -> int:
    return PASS * len(sweeps(bank.op.matrix))
