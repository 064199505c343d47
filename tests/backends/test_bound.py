"""`cycles_bound` against simavr, on inputs that were searched for slowness."""

from dataclasses import replace

import pytest
from device.direct import compile_firmware
from learning.test_glance import crowded_program
from learning.test_parity import deciding_program
from models import digits_model
from random_programs import random_program
from soak import programs

from backends.slow_inputs import ordered_against, slow_rows
from backends.test_cycles import reference_program
from backends.test_parity import board_for
from backends.test_planning import outline_of
from protoc import compile
from protoc.backends import backend_for
from protoc.backends.avr.bound import cycles_bound, embedding_bound
from protoc.boards import load_board
from protoc.cli.text.build import describe_build
from protoc.device.avr.profile import profile


def slowest_over_bound(program, board, folder, seed=0):
    """The embedding is held apart too, or the rest's slack could hide a fault in its bound."""
    board, rows = load_board(board), slow_rows(program, seed)
    program = ordered_against(program, rows[0])
    timed = profile(compile_firmware(program, board, folder), board, program, "model", rows)
    bound, embedding = (
        part(program, board.has_far_flash) for part in (cycles_bound, embedding_bound)
    )
    assert timed.embed.max() <= embedding
    assert (timed.predict - timed.embed).max() <= bound - embedding
    return timed.predict.max() / bound


@programs(12, share=0.1)
def test_no_input_passes_the_bound(seed, tmp_path):
    program = random_program(seed, n_features=(2, 16, 33, 100)[seed % 4])
    slowest_over_bound(program, board_for(program, seed // 4), tmp_path, seed)


@programs(12, share=0.1)
def test_no_input_passes_the_bound_with_unknown_and_every_slot_in_use(seed, tmp_path):
    program = deciding_program(seed)
    slowest_over_bound(program, board_for(program, seed // 4), tmp_path, seed)


@programs(6, share=0.1)
def test_no_input_passes_the_bound_among_crowded_classes(seed, tmp_path):
    slowest_over_bound(crowded_program(seed), "uno" if seed % 3 else "mega", tmp_path, seed)


@pytest.mark.parametrize("board", ["uno", "mega"])
@pytest.mark.parametrize("vote", ["nearest", "poll", "blend"])
def test_the_bound_is_nearly_reached_when_each_prototype_is_nearer_than_the_last(
    vote, board, tmp_path
):
    program = reference_program(vote=vote)
    program = replace(program, search=replace(program.search, guesses=0))
    assert slowest_over_bound(program, board, tmp_path) > 0.9


def test_a_plan_and_a_build_state_their_bounds(tmp_path):
    model, uno = digits_model(), backend_for("uno")
    build = compile(model, "uno", tmp_path / "uno", build=False)
    bound = build.manifest["cycles_bound"]
    assert build.manifest["cycles_max"] < bound == uno.costs(build.program).cycles_bound
    assert uno.plan(outline_of(model)).cycles_bound == pytest.approx(bound, rel=0.3)
    assert any(f"never more than {bound:,} cycles" in str(line) for line in describe_build(build))

    del build.manifest["cycles_bound"]  # as in a folder that an earlier release wrote
    assert not any("never more" in str(line) for line in describe_build(build))
    assert compile(model, "generic", tmp_path / "any").manifest["cycles_bound"] is None
