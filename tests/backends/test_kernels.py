"""The kernels at edges that random programs seldom reach."""

from dataclasses import replace

import numpy as np
import pytest
from device.direct import check_rows, compile_firmware

from backends import driver
from protoc.backends.avr.kernels import distances_groups
from protoc.backends.portable.layouts import Columns
from protoc.boards import load_board
from protoc.program import Program
from protoc.program.ops import Blend, Encode, Falloff, Linear, Matrix, Search

GENTLE = Falloff(255 - 4 * np.arange(60), 10)


def blend_of(points, bits=8, falloff=GENTLE, ballots=None):
    """A program whose readings are their own point. Without `ballots`, a score is a weight."""
    rows, width = points.shape
    zeros = np.zeros(width, np.int64)
    identity = Matrix(2 * np.eye(width, dtype=np.int64), 8, "sparse_rows")
    layer = Linear(identity, zeros, zeros + 2**15, 0, 0, 127)
    ballots = ballots or Matrix(np.eye(min(rows, 40), rows, dtype=np.int64), 8)
    labels = tuple(map(str, range(ballots.rows)))
    encode = Encode(zeros, zeros, zeros > 0)
    return Program(encode, (layer,), Search(points, bits), Blend(falloff, ballots), labels)


def assert_verifies(program, rows, folder, board="uno"):
    board = load_board(board)
    elf = compile_firmware(program, board, folder)
    verdict = check_rows(elf, board, program, np.float32(rows))
    assert verdict.passed, verdict.first_mismatch


def crowded_columns(classes, empty_columns):
    """Large ballots, so that sums overflow both ways, with the first rows the fullest."""
    rng = np.random.default_rng(classes)
    values = rng.choice([-128, -90, 100, 127], (classes, 40))
    values *= rng.random(values.shape) < np.linspace(0.9, 0.3, classes)[:, None]
    values[:, 40 - empty_columns :] = 0
    ballots = Matrix(values, 8, "sparse_columns")
    program = blend_of(
        rng.integers(0, 128, (40, 3)), falloff=replace(GENTLE, shift=8), ballots=ballots
    )
    return program, rng.integers(0, 128, (6, 3))


@pytest.mark.parametrize(("classes", "empty_columns"), [(5, 0), (31, 1), (32, 9), (85, 1)])
def test_sparse_columns_of_any_height(classes, empty_columns, tmp_path):
    program, rows = crowded_columns(classes, empty_columns)
    assert Columns.of(program.vote.matrix).masked
    assert_verifies(program, rows, tmp_path, "mega" if classes > 31 else "uno")
    inputs = np.float32(rows), np.int32(rows)
    assert driver.on_host(program, *inputs, tmp_path) == driver.expected(program, *inputs)


@pytest.mark.parametrize("depth", range(0, 256, 28))
def test_sparse_columns_wherever_a_page_of_the_stack_ends(depth, tmp_path):
    program, rows = crowded_columns(31, 0)
    board, stack = load_board("uno"), f"-Wl,--defsym=__stack={0x8FF - depth}"
    elf = compile_firmware(program, board, tmp_path, flags=[stack])
    assert check_rows(elf, board, program, np.float32(rows)).passed


@pytest.mark.parametrize(("width", "bits"), [(17, 8), (28, 8), (29, 8), (27, 4), (43, 2)])
def test_distances_saturate_in_any_group_of_terms(width, bits, tmp_path):
    rng = np.random.default_rng(width)
    program = blend_of(32 * rng.integers(1, 4, (20, width)), bits)
    assert len(distances_groups(program.search, 0)) > 1
    # These go from a prototype to the corner that is farthest from it.
    start = program.search.points[0]
    rows = start + np.linspace(0, 1, 24)[:, None] * (127 * (start < 64) - start)
    assert_verifies(program, rows.round(), tmp_path)


def test_distances_to_more_than_64_kb_of_prototypes(tmp_path):
    points = np.random.default_rng(0).integers(50, 78, (520, 128))
    assert_verifies(blend_of(points), points[[0, 7, 8, 519]], tmp_path, "mega")


@pytest.mark.parametrize("interpolated", [False, True])
@pytest.mark.parametrize("shift", [0, 1, 4, 5, 8, 9, 14])
def test_weights_for_any_step_of_the_falloff(shift, interpolated, tmp_path):
    rng, count = np.random.default_rng(shift), min(256, 2 ** (15 - shift))
    falloff = Falloff(-np.sort(-rng.integers(1, 256, count)), shift, interpolated)
    spread = min(int((falloff.reach / 4) ** 0.5), 127)
    points = rng.integers(0, spread + 1, (20 + shift, 12))
    rows = [*points[:3], *rng.integers(0, 128, (3, 12)), [127] * 12]
    assert_verifies(
        blend_of(points, falloff=falloff), rows, tmp_path, "mega" if interpolated else "uno"
    )


def test_the_first_of_equal_scores_wins(tmp_path):
    ballots = Matrix(np.array([[-9, -9], [-3, -5], [-3, -5], [-5, -3], [-5, -3]]), 8)
    program = blend_of(np.array([[10], [90]]), ballots=ballots)
    assert_verifies(program, [[10], [50], [90]], tmp_path)
