"""Bounds on the flash and RAM that a program takes on an AVR, for use before it is built."""

from protoc.program.ops import BYTE_TOP, Blend, Encode, Linear, Search
from protoc.program.program import Program
from protoc.program.size import table_bytes, working_ram

# The code of an assembly build, and what each stage that falls back on C may add to it.
CODE_BYTES, PORTABLE_STAGE_BYTES = 2600, 600
# Return addresses and saved registers along the deepest chain of calls.
FRAME_BYTES = 100
# What an Arduino sketch that uses Serial needs for itself.
SKETCH_FLASH, SKETCH_RAM = 2048, 200


def flash_bound(program: Program) -> int:
    """Tables, labels and code."""
    stages: list[Encode | Linear | Search | Blend] = [
        program.encode,
        *program.layers,
        program.search,
    ]
    stages += [program.vote] if isinstance(program.vote, Blend) else []
    portable = sum(not stage.has_kernel for stage in stages) + 2 * (len(program.layers) - 1)
    labels = sum(len(label.encode(errors="replace")) + 1 for label in program.labels)
    return table_bytes(program) + labels + CODE_BYTES + portable * PORTABLE_STAGE_BYTES


def stack_bound(program: Program) -> int:
    """The stack that any call into the library needs, which is all the RAM that it uses."""
    # The portable C keeps each sum in a byte more than the assembly.
    return working_ram(program) + sum(layer.matrix.rows for layer in program.layers) + FRAME_BYTES


def input_bytes(program: Program) -> int:
    """The caller's buffer of encoded readings."""
    return program.n_features * (1 if program.encode.top == BYTE_TOP else 2)
