"""Whatever a library holds, it leaves nothing unused. Clang is the strictest about that."""

from dataclasses import replace

import pytest
from random_programs import random_program
from sensors.support import make_window, stream_program

from backends import driver
from protoc.program.decision import UNIT_SCALE, Decision, Learning, Thresholds

UNKNOWN, LEARNING = Thresholds(900, 200), Learning(2, UNIT_SCALE, 128, 1024)
DECISIONS = (Decision(), Decision(unknown=UNKNOWN), Decision(unknown=UNKNOWN, learning=LEARNING))
WINDOWS = (make_window(16, 8), make_window(16, 1), make_window(8, 4, is_raw=True))


def assert_silent(program, folder):
    sources = driver.write_library(program, folder)
    c_files = [path for path in sources if path.suffix == ".c"]
    driver.run(["clang", "-std=c99", *driver.STRICT, "-fsyntax-only", *c_files])
    driver.run(
        ["clang++", "-std=c++11", *driver.STRICT, "-fsyntax-only", "-xc++", folder / "model.h"]
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(seed, tmp_path):
    program = random_program(seed, 16, rows=12, is_network=seed % 2 == 0)
    assert_silent(replace(program, decision=DECISIONS[seed % 3]), tmp_path)


@pytest.mark.parametrize(("window", "decision"), [*zip(WINDOWS, DECISIONS, strict=True)])
def test_streams(window, decision, tmp_path):
    assert_silent(replace(stream_program(window), decision=decision), tmp_path)
