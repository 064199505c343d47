"""The simulator, host C and AVR code classify and learn with the same integers."""

from dataclasses import replace

import numpy as np
from backends.test_parity import board_for
from device.direct import compile_firmware, watching
from random_programs import hard_rows, random_program
from soak import programs

from learning.support import Library, learner
from protoc.backends.avr.footprint import ram_bound
from protoc.boards import load_board
from protoc.device.avr.measure import library_ram
from protoc.device.avr.profile import profile
from protoc.device.memory import BoardMemory
from protoc.device.verify import compare
from protoc.program import answers, means, simulator
from protoc.program.decision import MAX_SCALE, UNIT_SCALE, Decision, Learning, Thresholds
from protoc.program.ops import Tally
from protoc.program.validate import validate


def deciding_program(seed):
    """Every fourth is plain. The thresholds of the others reject some of the rows."""
    rng = np.random.default_rng(seed)
    program = random_program(seed, n_features=24)
    plain = answers.classify(program, hard_rows(program, seed))
    unknown = Thresholds(int(np.quantile(plain.distances, 0.8)), int(rng.integers(100, 256)))
    scale = int(rng.choice([UNIT_SCALE >> 6, UNIT_SCALE // 2, UNIT_SCALE, MAX_SCALE]))
    offset = int(np.quantile(plain.distances, 0.2)) * (seed % 8 in (3, 6))
    decision = Decision(
        tuple(rng.integers(256, size=32).tolist()),
        unknown if seed % 4 in (1, 2) else None,
        Learning(4, scale, 32, 1024, offset) if seed % 4 in (2, 3) else None,
    )
    validate(program := replace(program, decision=decision))
    return program


def lessons(program, rows, seed):
    """New and built-in classes, more of them than fit, and rows that several classes share."""
    rng, n_classes = np.random.default_rng(seed), len(program.labels)
    indices = rng.choice([0, n_classes - 1, *range(n_classes, n_classes + 5)], 14)
    taught = rows[rng.choice([0, 1, 2, 3, -1, -2, -3], len(indices))]
    return list(zip(taught, indices.tolist(), strict=True)) * bool(program.decision.learning)


@programs(12, share=0.1)
def test_host_c(seed, tmp_path):
    program = deciding_program(seed)
    library, rows, learned = Library(program, tmp_path), hard_rows(program, seed), {}
    for row, index in lessons(program, rows, seed):
        assert library.learn(row, index) == means.learn(program, learned, row, index)
        assert library.means == learned

    expected = answers.classify(program, rows, learned)
    columns = np.column_stack(list(vars(expected).values()))
    assert [library.classify(row) for row in rows] == columns.tolist()
    scores = answers.scores(program, simulator.trace(program, rows), expected.guesses)
    kind = "u2" if isinstance(program.vote, Tally) else "i4"
    assert [library.scores(row, kind) for row in rows] == scores.tolist()
    assert (scores.argmax(axis=1) == expected.guesses).all()


@programs(12, first=2, every=4, share=0.1)
def test_avr(seed, tmp_path):
    program = deciding_program(seed)
    board, rows = load_board(board_for(program, seed)), hard_rows(program, seed)
    elf = compile_firmware(program, board, tmp_path)
    with watching(elf, board, program, ["model_learn", "model_classify"]) as (model, chip):
        if program.decision.learning:
            memory = BoardMemory(model, program)
            for row, index in lessons(program, rows, seed):
                memory.learn(row, index)
            memory.check()
        verdict, stacks = compare(model, board, program, rows[::3]), chip.read_profile()[2::2]
    assert verdict.passed, verdict.first_mismatch
    timed = profile(elf, board, program, "model", rows[:1])
    assert max(stacks) <= timed.library_stack
    assert library_ram(program, timed) <= ram_bound(program)


def test_a_running_mean_stays_within_a_twentieth_of_a_step_of_the_true_one():
    program, learned = learner(), {}
    rows = np.random.default_rng(0).integers(256, size=(255, program.n_features)).astype("f4")
    points = simulator.trace(program, rows).points
    for count, row in enumerate(rows, 1):
        means.learn(program, learned, row, 3)
        true = points[:count].mean(axis=0)
        assert np.abs(np.array(learned[3].values) / 256 - 0.5 - true).max() < 0.05


def test_one_mean_outvotes_many_prototypes_and_adapts_a_built_in_class():
    program = learner()
    row = np.random.default_rng(0).integers(256, size=(1, program.n_features)).astype("f4")
    [voted] = simulator.predict(program, row)
    for index in (3, (voted + 1) % 3):
        means.learn(program, learned := {}, row[0], index)
        assert answers.predict(program, row, learned) == [index]
