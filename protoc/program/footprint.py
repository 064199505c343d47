"""Bounds on the flash and RAM that a program takes on an AVR, for use before it is built."""

from protoc.program.network import Network
from protoc.program.ops import BYTE_TOP, Blend, Encode, Linear, Search
from protoc.program.program import Program
from protoc.program.size import stream_state, table_bytes, working_ram
from protoc.program.stream import Stream

# The code of an assembly build, and what each stage that falls back on C may add to it.
CODE_BYTES, PORTABLE_STAGE_BYTES = 2600, 600
STAGE_CODE_BYTES = {"filter": 40, "head": 40, "pad": 160, "pool": 240}
UNIT_LENGTH_BYTES = 500
# Return addresses and saved registers along the deepest chain of calls.
FRAME_BYTES, NETWORK_FRAME_BYTES = 100, 110
# What an Arduino sketch that uses Serial needs for itself.
SKETCH_FLASH, SKETCH_RAM = 2048, 200


def flash_bound(program: Program) -> int:
    """Tables, labels and code."""
    labels = sum(len(label.encode(errors="replace")) + 1 for label in program.labels)
    return table_bytes(program) + labels + code_bound(program) + program.decision.code_bound


def code_bound(program: Program) -> int:
    stages: list[Encode | Linear | Search | Blend] = [program.encode, program.search]
    stages += [program.vote] if isinstance(program.vote, Blend) else []
    stages += [] if program.is_network else [program.projection]
    portable = PORTABLE_STAGE_BYTES * sum(not stage.has_kernel for stage in stages)
    portable += Stream(program.window).code_bytes if program.window else 0
    return CODE_BYTES + portable + (_network_code(program) if program.is_network else 0)


def stack_bound(program: Program) -> int:
    """The stack that any call into the library needs, which is all the RAM that it uses."""
    needed = working_ram(program) + program.decision.ram_bound(program.width)
    needed += Stream(program.window).stack_bytes if program.window else 0
    if program.is_network:
        return needed + NETWORK_FRAME_BYTES
    # The portable C keeps each sum in a byte more than the assembly.
    return needed + program.width + FRAME_BYTES


def input_bytes(program: Program) -> int:
    """The caller's buffer of encoded readings, or its whole model_stream_t."""
    each = 1 if program.encode.top == BYTE_TOP else 2
    return program.n_features * each + stream_state(program)


def _network_code(program: Program) -> int:
    """What a network takes beyond a projection's kernel."""
    network = Network(program.layers)
    stages = sum(STAGE_CODE_BYTES[stage.kind] for stage in network.schedule.stages)
    return stages + UNIT_LENGTH_BYTES * bool(network.unit_length)
