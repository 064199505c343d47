"""What `verify` concludes on a perfect line."""

from dataclasses import replace

import numpy as np
import pytest

from device.direct import check_rows, compile_firmware, connected, run_rows
from device.support import PROBES, UNO, make_program, make_rows
from protoc.cli.text.device import describe_verification
from protoc.device import remote
from protoc.device.frames import Command
from protoc.device.verify import compare
from protoc.program import simulator
from protoc.support.errors import CheckFailed, ToolError


def test_every_stage_on_the_chip_equals_the_simulator(firmware, small_program):
    rows = make_rows(small_program, 30)
    chip, host = run_rows(firmware, UNO, small_program, rows), simulator.trace(small_program, rows)
    assert len(set(host.classes)) > 1
    for stage, expected in vars(host).items():
        np.testing.assert_array_equal(getattr(chip, stage), expected, err_msg=stage)


def test_the_verdict_counts_rows_and_scores_the_boards_answers(firmware, small_program):
    rows = make_rows(small_program, 8)
    classes = simulator.predict(small_program, rows)
    classes[:2] = -1
    with connected(firmware, UNO, small_program) as model:
        result = compare(model, UNO, small_program, rows, classes)
    assert result.passed
    assert (result.rows, result.matches, result.integer_rows) == (8, 8, 7)
    assert result.accuracy == 0.75
    assert "training rows" not in " ".join(describe_verification(result))
    assert "training rows" in " ".join(describe_verification(replace(result, held_out=False)))


@pytest.mark.parametrize(
    ("function", "row", "stage", "what"),
    [
        ("encode", 1, "encode", "feature 13"),
        ("encode_int", 1, "encode_int", "feature 17"),
        ("embed", 1, "embed", "coordinate 2"),
        ("find_voters", 1, "search", "voter"),
        ("scores", 1, "vote", "class 1"),
        ("predict", 3, "label", "the class"),
    ],
)
def test_a_mismatch_names_the_row_and_the_first_stage(
    function, row, stage, what, small_program, tmp_path
):
    flags = [PROBES / "sabotage.c", f"-Wl,--wrap=model_{function}"]
    elf = compile_firmware(small_program, UNO, tmp_path, flags=flags)
    result = check_rows(elf, UNO, small_program, make_rows(small_program))
    mismatch = result.first_mismatch
    assert not result.passed
    assert (mismatch.row, mismatch.stage) == (row, stage)
    assert what in mismatch.what
    assert mismatch.board != mismatch.simulator
    assert f"Row {row} first differs at the stage {stage}" in result.fields()["error"]


def test_stale_firmware_is_caught_before_any_row(firmware):
    other = make_program(seed=1)
    with pytest.raises(CheckFailed, match=r"stale.*protoc flash"):
        check_rows(firmware, UNO, other, make_rows(other))


def test_firmware_of_another_protocol_version_is_refused(firmware, small_program, monkeypatch):
    monkeypatch.setattr(remote, "PROTOCOL_VERSION", 2)
    with pytest.raises(CheckFailed, match="another version"):
        check_rows(firmware, UNO, small_program, make_rows(small_program))


def test_the_firmware_refuses_what_it_does_not_know_and_carries_on(firmware, small_program):
    rows = make_rows(small_program)
    with connected(firmware, UNO, small_program) as model:
        with pytest.raises(ToolError, match="does not know"):
            model.link.request(99)
        past_the_inputs = (19).to_bytes(2, "little") + bytes(60)
        assert len(model.link.request(Command.ENCODE_FLOATS, past_the_inputs)) == 1
        assert compare(model, UNO, small_program, rows).passed


def test_an_uno_verifies_784_features_and_200_classes(tmp_path):
    program = make_program(n_features=784, n_prototypes=400, n_classes=200, width=8)
    elf = compile_firmware(program, UNO, tmp_path)
    assert check_rows(elf, UNO, program, make_rows(program, 3)).passed


@pytest.mark.parametrize("name", ["send", "request", "verify"])
def test_no_library_name_collides_with_the_firmware(name, small_program, tmp_path):
    elf = compile_firmware(small_program, UNO, tmp_path, name)
    assert check_rows(elf, UNO, small_program, make_rows(small_program, 2)).passed
