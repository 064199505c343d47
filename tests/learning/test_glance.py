"""`model_predict` looks only for rivals that matter. That changes no answer, and costs little."""

import ctypes
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import serial
from backends.driver import write_library
from backends.test_cycles import measure
from backends.test_parity import assert_verifies, board_for
from benchmarks.learning import mean_cycles
from device.direct import compile_sources
from device.support import PROBES, make_program
from models import digits, digits_model
from random_programs import _tree
from soak import programs

from learning.support import Library
from learning.test_parity import deciding_program
from protoc import compile
from protoc.backends import backend_for
from protoc.backends.avr import cycles
from protoc.boards import load_board
from protoc.device.avr.virtual import VirtualBoard
from protoc.program import answers, simulator
from protoc.program.decision import UNIT_SCALE, UNKNOWN, Decision, Learning, Thresholds
from protoc.program.ops import Falloff, Linear, Matrix, Metrics, Search, Tally
from protoc.program.validate import validate

PROBE = Path(__file__).with_name("thresholds.c")


def crowded_program(seed):
    """Classes that lie in strips, on a grid so coarse that rows tie, and some that are empty."""
    rng = np.random.default_rng(seed)
    rows, n_classes = int(rng.choice([9, 60, 300])), int(rng.choice([2, 5, 26]))
    program = make_program(4, rows, n_classes, width=int(rng.choice([2, 3, 10])), seed=seed)
    points = program.search.points // 16 * 16
    points = points[np.argsort(points[:, 0] + rng.normal(0, rng.choice([1, 30]), rows))]
    ends = np.append(np.sort(rng.integers(0, rows + 1, n_classes - 1)), rows)
    falloff = Falloff(np.arange(255, 0, -32), shift=int(rng.choice([0, 4, 7])))
    vote = Tally(falloff, ends, (1, 3, 1, 7, 2, 1, 9)[seed % 7])
    search = Search(points, int(rng.choice([4, 8])), guesses=int(rng.choice([0, 3, 9])))
    if seed % 5 == 3:
        ones = np.ones(search.width, np.int64)
        same = Linear(Matrix(np.diag(2 * ones), 8), 2 * ones, 65535 * ones, 1, 0, 127)
        search = Search(points, 8, metrics=Metrics((same,) * n_classes, ends))
    if seed % 5 == 4:
        search = replace(search, guesses=0, tree=_tree(rng, points))
    learning = Learning(2, UNIT_SCALE, 128, 1024) if seed % 2 else None
    decision = Decision(unknown=Thresholds(900, 200), learning=learning)
    validate(program := replace(program, search=search, vote=vote, decision=decision))
    return program


def cases(program, seed):
    """Rows, each with the thresholds on either side of its own doubt, and what it should give.

    Doubt counts in full where the distance is at its threshold, which strains the shortcut most.
    """
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 256, (40, program.n_features)).astype("f4")
    found = answers.classify(program, rows)
    for row, distance, doubt in zip(rows, found.distances, found.doubts, strict=True):
        anywhere = rng.integers(0, 4 * distance + 1), rng.integers(256)
        for too_far, limit in (distance, doubt), (distance, max(doubt - 1, 0)), anywhere:
            limits = Thresholds(min(int(too_far), program.search.farthest), int(limit))
            judged = replace(program, decision=replace(program.decision, unknown=limits))
            yield (
                row,
                limits,
                [int(c[0]) for c in vars(answers.classify(judged, row[None])).values()],
            )


@programs(6, share=0.1)
def test_host_c_keeps_to_any_thresholds(seed, tmp_path):
    library = Library(program := crowded_program(seed), tmp_path)
    thresholds = (ctypes.c_uint16 * 2).in_dll(library.c, "model_thresholds")
    for row, limits, expected in cases(program, seed):
        thresholds[:] = limits.distance, limits.doubt
        assert library.classify(row) == expected


@programs(15, share=0.1)
def test_avr_keeps_to_any_thresholds(seed, tmp_path):
    program, board = crowded_program(seed), load_board("uno" if seed % 3 else "mega")
    sources, flags = write_library(program, tmp_path, board.name), [f"-I{tmp_path}", f"-I{PROBES}"]
    elf = compile_sources([PROBE, *sources], board, tmp_path / "probe.elf", flags)
    with (
        VirtualBoard(board, elf, stack_limit=1) as chip,
        serial.Serial(chip.port, 115_200, timeout=20) as port,
    ):
        for row, limits, (answer, *result, _) in cases(program, seed):
            port.write(
                limits.distance.to_bytes(2, "little") + bytes([limits.doubt, *map(int, row)])
            )
            score = simulator.trace(program, row[None]).scores.max()
            assert np.frombuffer(port.read(24), "<i4").tolist() == [answer, answer, *result, score]


@programs(12, first=1, every=4, share=0.1)
def test_avr_with_every_kind_of_search(seed, tmp_path):
    program = deciding_program(seed)
    assert_verifies(program, board_for(program, seed), tmp_path, seed=seed)


@pytest.mark.parametrize("seed", range(6))
def test_the_cycle_model_follows_it(seed, tmp_path):
    program = crowded_program(seed)
    rows, measured, sizes = measure(program, tmp_path)
    costs = backend_for("uno").costs(program)
    assert cycles.predict_cycles(program, rows) == pytest.approx(measured.predict, rel=0.06)
    assert sizes.library_flash <= costs.flash_bytes


@pytest.mark.parametrize("neighbors", [1, 3])
def test_unknown_and_empty_slots_add_at_most_a_quarter(neighbors, tmp_path):
    plain = compile(digits_model(per_class=30), "uno", tmp_path, build=False).program
    falloff = Falloff(np.arange(255, 95, -32)[: 2 * neighbors - 1], shift=4 * (neighbors > 1))
    plain = replace(plain, vote=replace(plain.vote, falloff=falloff, neighbors=neighbors))
    decision = Decision(unknown=Thresholds(2000, 160), learning=Learning(4, UNIT_SCALE, 128, 1024))
    judging, rows = replace(plain, decision=decision), digits()[2][:100]
    assert 0 < np.mean(answers.predict(judging, rows) == UNKNOWN) < 0.15
    assert mean_cycles(judging, rows) <= 1.25 * mean_cycles(plain, rows)
