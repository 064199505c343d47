"""Gains, sums of trees and routers: the same integers everywhere, within a tight bound."""

import re
from dataclasses import replace

import numpy as np
import pytest
from device.direct import check_rows, compile_firmware
from learning.support import Library
from random_programs import hard_rows, ordinary_rows
from random_trees import far_from_everything, random_tree_program
from soak import programs

from backends import driver
from backends.slow_inputs import slow_rows
from backends.test_parity import assert_verifies, board_for, inputs
from protoc.backends import backend_for
from protoc.backends.avr.kernels import has_kernel
from protoc.backends.portable.size import model_ram
from protoc.boards import load_board
from protoc.device.avr.elf import read_sizes
from protoc.device.avr.profile import profile
from protoc.program import answers, simulator
from protoc.program.decision import PLAIN
from protoc.program.ops import Forest, Trees

USUAL_SEEDS = 24


def board_of(program, seed):
    is_large = backend_for("uno").costs(program).flash_bytes > 26_000
    return load_board("mega" if is_large else board_for(program, seed // 2))


def test_a_value_that_reaches_the_threshold_goes_to_the_second_child():
    trees = Trees(np.array([[0, 1, 1]]), np.array([[10, 20, 30]]))
    values = np.array([[9, 19], [9, 20], [10, 29], [10, 30]])
    assert trees.leaves(values).ravel().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("count", "top"), [(8, 120), (9, 67), (17, 127), (18, 67), (255, 119)])
def test_the_greatest_sum_is_shifted_just_enough_to_be_a_coordinate(count, top):
    nodes = np.zeros((count, 1), np.int64)
    forest = Forest(Trees(nodes, nodes), np.full((count, 2, 1), 15))
    assert forest.coordinates(np.zeros((1, 1), np.int64)).item() == top


@programs(USUAL_SEEDS, every=2, share=0.25)
def test_host_c_under_sanitizers(seed, tmp_path):
    program = replace(random_tree_program(seed), decision=PLAIN)
    program = far_from_everything(program) if seed % 8 == 4 else program
    rows = inputs(program, seed)
    assert driver.on_host(program, *rows, tmp_path) == driver.expected(program, *rows)


@programs(USUAL_SEEDS, first=2, every=3, share=0.25)
def test_host_c_classifies_as_the_simulator_does(seed, tmp_path):
    program = random_tree_program(seed)
    library, rows = Library(program, tmp_path), hard_rows(program, seed)
    expected = np.column_stack(list(vars(answers.classify(program, rows)).values()))
    assert [library.classify(row) for row in rows] == expected.tolist()


@programs(USUAL_SEEDS, share=0.25)
def test_the_assembly_is_exact_and_keeps_within_its_bounds(seed, tmp_path):
    program = random_tree_program(seed)
    board = board_of(program, seed)
    elf, costs = compile_firmware(program, board, tmp_path), backend_for(board).costs(program)
    verdict = check_rows(elf, board, program, hard_rows(program, seed)[::2])
    assert verdict.passed, verdict.first_mismatch

    usual = ordinary_rows(program.encode, 10, np.random.default_rng(0))
    timed = profile(elf, board, program, "model", np.vstack([usual, slow_rows(program, seed, 2)]))
    assert timed.predict.max() <= costs.cycles_bound
    assert timed.library_stack <= costs.ram_bytes
    assert read_sizes(elf).library_flash <= costs.flash_bytes
    is_counted = program.direct and has_kernel(program.direct) and program.search.router
    if is_counted and not program.decision.overrules:
        assert costs.cycles_bound <= 1.15 * timed.predict.max()
        mean = backend_for(board).costs(program, usual).cycles_mean
        assert mean == pytest.approx(timed.predict[: len(usual)].mean(), rel=0.1)


@programs(USUAL_SEEDS, first=1, every=6, share=0.25)
def test_distances_saturate_in_the_assembly_under_interrupts(seed, tmp_path):
    program = far_from_everything(random_tree_program(seed))
    rows = [one[:12] for one in inputs(program, seed)]
    answer = driver.on_avr(program, *rows, tmp_path, board_of(program, seed).name)
    assert answer == driver.expected(program, *rows)


@programs(USUAL_SEEDS, every=7, share=0.25)
def test_portable_c_with_16_bit_int(seed, tmp_path):
    program = random_tree_program(seed)
    board = board_of(program, seed).name
    assert_verifies(program, board, tmp_path, ["-DMODEL_PORTABLE"], seed, every=3)


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_code_that_grows_with_the_trees_is_counted_to_the_byte(board, tmp_path):
    forests = (one for one in map(random_tree_program, range(99)) if isinstance(one.direct, Forest))
    program = next(one for one in forests if one.direct.trees.depth == 7 and has_kernel(one.direct))
    counted, linked = [], []
    for levels in (0, 3, 6):
        forest = replace(program.direct, trees=replace(program.direct.trees, coded_levels=levels))
        coded = replace(program, layers=(forest,))
        counted.append(backend_for(board).model_bytes(coded))
        linked.append(
            read_sizes(compile_firmware(coded, load_board(board), tmp_path)).library_flash
        )
    # The one routine that walks the tables loses a level for each that becomes code.
    level_bytes = 20 + 14 * (board == "mega")
    assert (np.diff(counted) - np.diff(linked) == 3 * level_bytes).all()
    # The header owns up to all of the model's flash, and not only to its tables.
    header = backend_for(board).emit(coded, "model")["model.h"]
    stated = re.findall(r"([\d,]+) bytes of (?:flash|the model)", header)
    assert sum(int(one.replace(",", "")) for one in stated) == counted[-1] - model_ram(coded)


def test_a_feature_that_is_not_read_changes_no_result(tmp_path):
    for seed in range(5):
        program = replace(random_tree_program(seed + 30), decision=PLAIN)
        library, rng = Library(program, tmp_path / str(seed)), np.random.default_rng(seed)
        flags = [library.c.model_reads(feature) & 255 for feature in range(program.n_features + 1)]
        assert np.flatnonzero(flags).tolist() == program.features_read.tolist()
        rows, others = (ordinary_rows(program.encode, 50, rng) for _ in range(2))
        mixed = np.where(flags[:-1], rows, others)
        assert (
            simulator.trace(program, mixed).points == simulator.trace(program, rows).points
        ).all()
