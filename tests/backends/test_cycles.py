"""The cycle model and the size bounds against simavr and the linked ELF."""

import numpy as np
import pytest
from device.direct import compile_firmware
from random_programs import ordinary_rows, random_program

from backends.driver import table_bytes
from protoc.backends import backend_for
from protoc.backends.avr import cycles
from protoc.backends.avr.kernels import has_kernel
from protoc.boards import load_board
from protoc.device.avr.elf import read_sizes
from protoc.device.avr.profile import profile
from protoc.model.patches import Patches
from protoc.program import Program
from protoc.program.ops import Blend, Conv, Encode, Falloff, Linear, Matrix, Search, Tally


def measure(program, folder, board="uno", rows=None):
    board = load_board(board)
    if rows is None:
        rows = ordinary_rows(program.encode, 12, np.random.default_rng(0))
    elf = compile_firmware(program, board, folder)
    return rows, profile(elf, board, program, "model", rows), read_sizes(elf)


@pytest.mark.parametrize("seed", range(28))
def test_predictions_and_bounds_hold_for_random_programs(seed, tmp_path):
    program = random_program(seed, n_features=(16, 100)[seed % 2], rows=(30, 120)[seed // 2 % 2])
    board = load_board("mega" if seed % 5 == 0 else "uno")
    rows, measured, sizes = measure(program, tmp_path, board.name)
    stages = [program.encode, program.search, *([] if program.is_network else program.layers)]
    stages += [program.vote] * isinstance(program.vote, Blend)
    is_assembly = all(has_kernel(stage) for stage in stages)

    costs = backend_for(board).costs(program, rows)
    predicted = cycles.predict_cycles(program, rows, board.has_far_flash)
    assert predicted == pytest.approx(measured.predict, rel=0.06 if is_assembly else 0.4)
    if is_assembly:
        assert (measured.predict + measured.encode).max() <= costs.deadline_cycles
    assert measured.library_stack <= costs.predict_ram_bytes
    assert sizes.library_flash <= costs.flash_bytes


def scrambled(*shape, top):
    """Fixed numbers that look random, and that no library's release can change."""
    index = np.arange(1, np.prod(shape) + 1).reshape(shape)
    return (index * index * 2654435761 >> 11) % top


def reference_program(bits=8, layout="dense", prototype_bits=8, vote="nearest"):
    values = scrambled(20, 256, top=2**bits) - 2 ** (bits - 1)
    values *= scrambled(20, 256, top=7) < (2 if layout.startswith("sparse") else 7)
    spread = int(np.sqrt((values**2).sum(axis=1).mean()) * 400)
    shift = max(spread.bit_length() - 10, 0)
    bias = spread // 2 - 100 * values.sum(axis=1)
    multipliers = np.full(20, (127 << 16 + shift) // spread)
    layer = Linear(Matrix(values, bits, layout), bias, multipliers, shift, 0, 127)
    spacing = 1 << max(7 - prototype_bits, 0)
    points = (32 + scrambled(120, 20, top=64)) // spacing * spacing
    falloff = Falloff(255 - 8 * np.arange(30), shift=5)
    votes = {
        "nearest": Tally(Falloff(np.array([255]), 0), 12 * np.arange(1, 11), 1),
        "poll": Tally(falloff, 12 * np.arange(1, 11), 4),
        "blend": Blend(falloff, Matrix(scrambled(10, 120, top=256) - 128, 8)),
    }
    zeros = np.zeros(256, np.int64)
    encode = Encode(zeros + scrambled(256, top=3), zeros, zeros.astype(bool))
    search = Search(points, prototype_bits, guesses=12 if vote == "poll" else 0)
    return Program(encode, (layer,), search, votes[vote], tuple("0123456789"))


def reference_network(channels=(6, 24, 48), width=24):
    """Three convolutions on 28 x 28 pixels, whose outputs are zero about half the time."""
    layers, shape = [], (28, 28, 1)

    def filters(rows, columns, high):
        values = scrambled(rows, columns, top=121) - 60
        multipliers = np.full(rows, int(2**18 / np.sqrt(columns)))
        return Linear(Matrix(values, 8), -20 * values.sum(axis=1), multipliers, 8, 0, high)

    for count, size, stride in zip(channels, (5, 3, 3), (2, 2, 1), strict=True):
        patches = Patches(shape, (size, size), (stride, stride))
        layers.append(Conv(patches, filters(count, patches.values, 255)))
        shape = (*patches.grid, count)
    layers.append(filters(width, layers[-1].outputs, 127))
    zeros = np.zeros(784, np.int64)
    vote = Tally(Falloff(np.array([255]), 0), np.arange(1, 11), 1)
    search = Search(scrambled(10, width, top=64), 8)
    return Program(
        Encode(zeros, zeros, zeros > 0), tuple(layers), search, vote, tuple("0123456789")
    )


# Mean cycles to predict, to encode floats and to encode integers, then code bytes and stack.
REFERENCES = [
    ({}, (64328, 24246, 14080, 1862, 114)),
    (
        {"bits": 4, "layout": "runs", "prototype_bits": 4, "vote": "poll"},
        (63826, 24246, 14080, 1816, 132),
    ),
    ({"bits": 4, "layout": "sparse_rows"}, (46389, 24246, 14080, 1232, 114)),
    ({"bits": 2}, (62648, 24246, 14080, 1902, 114)),
    ({"layout": "sparse_columns", "vote": "blend"}, (64238, 24246, 14080, 1968, 413)),
    (None, (990860, 65970, 10192, 2106, 744)),
]


@pytest.mark.parametrize(("shape", "recorded"), REFERENCES)
def test_reference_programs_grow_by_no_more_than_two_percent(shape, recorded, tmp_path):
    program = reference_network() if shape is None else reference_program(**shape)
    rows = (scrambled(8, program.n_features, top=100) - 20).clip(0).astype(np.float32)
    _, measured, sizes = measure(program, tmp_path, rows=rows)
    counts = (measured.predict, measured.encode, measured.encode_int)
    figures = (*(round(c.mean()) for c in counts), sizes.library_code, measured.library_stack)
    assert sizes.library_tables == table_bytes(program)
    assert all(now <= 1.02 * then for now, then in zip(figures, recorded, strict=True)), figures
