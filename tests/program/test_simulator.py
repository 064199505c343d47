"""Worked examples of the rules that every back end is then held to."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from random_programs import random_program

from protoc.program import simulator
from protoc.program.ops import Encode, Falloff, Linear, Matrix, Search, Tally, Tree
from protoc.program.validate import InvalidProgram, validate


def levels(readings, exponent=0, offset=0, logarithmic=False):
    op = Encode(np.array([exponent]), np.array([offset]), np.array([logarithmic]))
    return simulator.encode(op, np.array(readings)[:, None]).ravel().tolist()


def test_halves_round_up_and_readings_saturate():
    assert levels([-2.5, -1.5, -0.51, 0.49, 0.5, 1.5], offset=-10) == [8, 9, 9, 10, 11, 12]
    assert levels([1, 2, 5, 6, 1020, 2000], exponent=-2) == [0, 1, 1, 2, 255, 255]
    assert levels([np.nan, -np.inf, np.inf, 1e-45], offset=-10) == [0, 0, 255, 10]


def test_a_logarithmic_feature_gains_sixteen_levels_an_octave():
    readings = [-1, 31, 32, 33, 34, 64, 128, 65535, 1e9]
    assert levels(readings, logarithmic=True) == [0, 31, 32, 32, 33, 48, 64, 207, 207]


def test_a_layer_rescales_and_clips():
    op = Linear(Matrix(np.array([[3, -2]]), 8), np.array([10]), np.array([2**15]), 1, -4, 124)
    inputs = np.array([[10, 5], [0, 255], [255, 0]])
    assert simulator.embed((op,), inputs).ravel().tolist() == [-4 + 30 // 4, -4, 124]


def test_distances_saturate_and_ties_go_to_the_lowest_row():
    search = Search(np.array([[127] * 5, [2] + [0] * 4, [0] * 4 + [2]]), 8)
    distance = simulator.distances(search, np.zeros((1, 5), int))
    assert distance.tolist() == [[65535, 4, 4]]
    assert simulator.nearest(distance, 2)[0].tolist() == [[1, 2]]


def test_two_near_voters_outweigh_the_nearest_and_far_ones_have_no_say():
    vote = Tally(Falloff(np.array([255, 200, 100]), shift=2), np.array([1, 3, 4]), neighbors=4)
    distance = np.array([[50, 52, 59, 60]])
    rows, near = simulator.voters(vote, Search(np.zeros((4, 1)), 8), distance)
    assert rows.tolist() == [[0, 1, 2, simulator.NO_VOTER]]
    assert simulator.tally(vote, rows, near).tolist() == [[255, 300, 0]]


@pytest.mark.parametrize(
    ("weight", "bits", "columns", "size"),
    [(-128, 8, 257, 3), (-128, 8, 258, 4), (-8, 4, 257, 3), (-8, 4, 258, 4), (1, 2, 514, 3)],
)
def test_the_accumulator_is_the_narrowest_that_holds_every_sum(weight, bits, columns, size):
    assert Matrix(np.full((1, columns), weight), bits).sum_bytes() == size


def test_a_ball_that_misses_one_of_its_rows_is_refused():
    def tested_balls(tree):
        return (tree.radii > 0) & (tree.radii < Tree.UNTESTED)

    programs = (p for p in map(random_program, range(99)) if p.search.tree)
    program = next(p for p in programs if tested_balls(p.search.tree).any())
    tree, tested = program.search.tree, tested_balls(program.search.tree)
    search = replace(program.search, tree=replace(tree, radii=tree.radii - tested))
    with pytest.raises(InvalidProgram, match="radius"):
        validate(replace(program, search=search))


def test_the_simulator_loads_no_back_end_and_no_reader():
    script = "import sys, protoc.program.answers, protoc.program.validate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "protoc.program.simulator" in loaded
    assert not {"protoc.backends", "protoc.boards", "protoc.data"} & set(loaded)
