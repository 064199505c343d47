"""Checks that a program's tables and intermediate results can be laid out."""

from protoc.backends.portable.layouts import possible_layouts
from protoc.backends.portable.network import filters_of, network_of
from protoc.program import Program
from protoc.program.ops import Blend, Conv, Linear
from protoc.program.validate import InvalidProgram
from protoc.program.validate import validate as validate_integers

# The largest array that a compiler with 16-bit pointers takes.
MAX_ARRAY_BYTES = 32_767


def validate(program: Program) -> None:
    validate_integers(program)
    ops: list[Linear | Blend] = [
        filters_of(op) for op in program.layers if isinstance(op, Linear | Conv)
    ]
    ops += program.search.metrics.maps if program.search.metrics else ()
    ops += [program.vote] if isinstance(program.vote, Blend) else []
    if any(op.matrix.layout not in possible_layouts(op.matrix, op.sum_bytes) for op in ops):
        raise InvalidProgram("invalid weight layout")
    if not program.is_network:
        return
    plan = network_of(program.layers).schedule
    if max(plan.arena_bytes, *(stage.pitch for stage in plan.stages)) > MAX_ARRAY_BYTES:
        raise InvalidProgram("invalid size of a layer")
    if not plan.runs(0):
        raise InvalidProgram("invalid convolution, which reads nothing but its padding")
