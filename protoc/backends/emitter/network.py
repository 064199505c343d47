"""What the templates need to know about a network."""

from typing import Any

from protoc.backends.avr import kernels
from protoc.backends.portable.network import Network, used_sweeps
from protoc.program import Program
from protoc.program.ops import Conv, Layer, Linear, Pool


def network_context(program: Program) -> dict[str, Any]:
    if not program.is_network:
        return {"network": None}
    return {
        "network": Network(program.layers),
        "sweeps": used_sweeps(program),
        "layer_notes": [describe_layer(op) for op in program.layers],
        "pool_is_unrolled": kernels.pool_is_unrolled,
        "pool_shift": kernels.pool_shift,
    }


def describe_layer(op: Layer) -> str:
    if isinstance(op, Linear):
        return f"{op.matrix.columns} inputs to {op.outputs}, with weights of {op.matrix.bits} bits."
    if not isinstance(op, Conv | Pool):
        return "Unit length."
    patches = op.patches
    window = _times(*patches.size)
    result = _times(*patches.grid, op.outputs // patches.count)
    if isinstance(op, Pool):
        work = f"the {'mean' if op.mean else 'greatest'} of each {window}"
    else:
        work = f"{window} filters of {op.filters.matrix.bits} bits"
    return f"{_times(*patches.shape)} to {result}, by {work}."


def _times(*sizes: int) -> str:
    return " x ".join(map(str, sizes))
