"""Logs through the other commands and methods."""

import csv

import pytest
from commands import protoc, succeed
from device.direct import compile_project, connected
from device.support import UNO

import protoc as api
from protoc.backends.portable.size import input_bytes
from protoc.data import read_for_model
from protoc.device.memory import BoardMemory
from protoc.device.remote_stream import RemoteStream
from protoc.device.verify import compare
from protoc.program.decision import UNKNOWN
from protoc.windows import signals
from sensors.support import write_log

pytestmark = pytest.mark.usefixtures("first_guess_only")
WINDOWS = ["--window", 40, "--hop", 20, "--group", "subject", "--board", "uno"]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    return write_log(folder / "train.csv"), write_log(folder / "test.csv", subjects=1, seed=1)


def test_a_stream_learns_a_movement_and_knows_what_it_does_not_know(logs, tmp_path):
    known, model, folder = tmp_path / "known.csv", tmp_path / "model.pt", tmp_path / "build"
    lines = logs[0].read_text().splitlines(keepends=True)
    known.write_text("".join(line for line in lines if "shake" not in line))
    options = ["--budget", "2kB", "--prototypes", 8, "--steps", 60]
    trained = succeed("train", known, *WINDOWS, *options, "-o", model)
    assert (trained["windows"], trained["held_out_by"], trained["groups"]) == (54, "groups", 3)
    made = succeed("compile", model, "-o", folder, "--no-build", "--learn", 1, "--unknown", "5%")
    assert made["window"] == trained["window"] and made["model_bytes"] <= 2048
    assert made["max_unqueued_rate_hz"] < made["max_rate_hz"] <= 16e6 / made["push_cycles_mean"]

    succeed("simulate", folder, logs[1], "-o", tmp_path / "out.csv", "--smooth", 3)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [int(row["last_row"]) for row in rows[7:10]] == [180, 200, 240]
    assert [rows[at]["label"] for at in (8, 17)] == ["idle", "wave"]
    protoc("simulate", folder, logs[1], "--smooth", 9).assert_failed(2, "1 to 8")

    program = api.Build.open(folder).program
    test = read_for_model(logs[1], api.load(model).schema)
    shaking, rattling = test.cuts.samples[400:], signals.square_wave(program.window, 40, 2)
    with connected(compile_project(folder, UNO), UNO, program) as board:
        assert RemoteStream(board.link, program).push(rattling)[1] == UNKNOWN
        assert RemoteStream(board.link, program).push(shaking[:40])[1] != 2
        memory = BoardMemory(board, program)
        for row in test.x[-3:]:
            memory.learn(row, 2)
        assert RemoteStream(board.link, program).push(shaking[:40])[1] == 2
        result = compare(board, UNO, program, test.x, cuts=test.cuts)
    assert (result.passed, result.learned_classes, result.samples) == (True, 1, 600)


def test_a_convolution_takes_the_raw_window(logs, tmp_path):
    model, folder = tmp_path / "model.pt", tmp_path / "build"
    options = ["--method", "ncm", "--embedding", "conv", "--budget", "1500", "--steps", 40]
    trained = succeed("train", logs[0], *WINDOWS, *options, "--test", logs[1], "-o", model)
    assert (trained["n_features"], trained["test_rows"]) == (120, 27)
    assert trained["test_accuracy"] > 0.97
    build = api.compile(api.load(model), output=folder, build=False)
    assert input_bytes(build.program) == 120 + 21
    test = read_for_model(logs[1], api.load(model).schema).take(slice(4))
    with connected(compile_project(folder, UNO), UNO, build.program) as board:
        assert compare(board, UNO, build.program, test.x, cuts=test.cuts).passed


def test_a_recorded_log_trains_without_a_window(tmp_path):
    log, model = tmp_path / "colours.csv", tmp_path / "model.pt"
    lines = [
        f"{take},{at / 10},{100 * take + at % 7},{at % 5},{colour}"
        for take, colour in enumerate(("red", "green"))
        for at in range(30)
    ]
    log.write_text("\n".join(["recording,host_time,r,g,label", *lines]))
    trained = succeed("train", log, "--method", "knn", "-o", model)
    assert (trained["accuracy"], trained["held_out_by"], trained["warnings"]) == (
        1,
        "stretches",
        [],
    )
    assert api.load(model).feature_names == ("r", "g")
