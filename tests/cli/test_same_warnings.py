"""Python and the command line give the same warnings, and refuse the same things."""

import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from commands import protoc as run
from models import digits, digits_model, write_csv

import protoc
from protoc.data import read_for_training
from protoc.device import reflash
from protoc.device.toolchain import Flashed
from protoc.device.verify import Verification
from protoc.importers.edgeml import import_edgeml

X, Y = digits()[2][:40], digits()[3][:40]


@pytest.fixture
def model(tmp_path, monkeypatch):
    """In model.pt, beside odd.csv, whose readings are far too large and which has a new label."""
    monkeypatch.chdir(tmp_path)
    model = digits_model(8, 2)
    model = replace(model, sample=model.sample.head(60))
    model.save("model.pt")
    write_csv(tmp_path / "odd.csv", 100 * X, np.where(Y < 5, Y, 77))
    return model


def assert_same_warnings(call, command, words):
    """Returns the result of the call."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = call()
    assert {(one.category, one.filename) for one in caught} == {(protoc.ProtocWarning, __file__)}
    issued = [str(one.message) for one in caught]
    assert words in " ".join(issued)
    assert list(getattr(result, "warnings", issued)) == issued

    with warnings.catch_warnings(action="error"):  # Python must not print them a second time.
        outcome = run(*command.split(), "--json")
    assert outcome.json["warnings"] == issued
    assert outcome.err.splitlines() == [f"Warning: {one}" for one in issued]
    return result


def test_compile(model):
    build = assert_same_warnings(
        lambda: protoc.compile(model, "generic", unknown="5%"),
        "compile model.pt --board generic --unknown 5%",
        "set on training rows",
    )
    assert protoc.Build.open("build").warnings == build.warnings


def test_enroll(model, tmp_path):
    write_csv(tmp_path / "few.csv", X[Y < 2], Y[Y < 2])
    assert_same_warnings(
        lambda: model.enroll(X[Y < 2], Y[Y < 2], only=True),
        "enroll model.pt few.csv --only",
        "no longer has",
    )


def test_import(model, tmp_path):
    for name, shape in {"W": (64, 2), "B": (2, 3), "Z": (10, 3), "gamma": (1,)}.items():
        np.save(name, np.ones(shape))
    rows, _ = read_for_training(write_csv(tmp_path / "all.csv", *digits()[:2]).name)
    assert_same_warnings(
        lambda: import_edgeml(tmp_path, rows), "import . --data all.csv", "better than chance"
    )


@pytest.mark.parametrize("command", ["simulate", "report"])
def test_simulate_and_report(model, command):
    method = getattr(protoc.compile(model, "generic"), command)
    result = assert_same_warnings(
        lambda: method("odd.csv"), f"{command} build odd.csv", "the model lacks"
    )
    for path in ("odd.csv", "build/program.npz"):
        run(command, "build", "odd.csv", "-o", path).assert_failed(2, "overwrite")
        with pytest.raises(protoc.ProtocError, match="overwrite"):
            result.save(path)


def test_teach(model):
    with warnings.catch_warnings(action="ignore"):
        build = protoc.compile(model, "generic", learn=8)
    assert_same_warnings(
        lambda: build.teach("odd.csv", offline=True), "teach build odd.csv --offline", "odd.csv"
    )
    with build.teacher(offline=True) as teacher:
        with pytest.raises(protoc.ProtocError, match="overwrite"):
            teacher.backup("build/taught.json")
        with pytest.raises(protoc.ProtocError, match="1 or more"):
            teacher.teach(X, Y, per_class=0)


def test_flash(model, tmp_path, monkeypatch):
    class OtherNano:
        def flash(self, folder, board, name, port):
            return Flashed("a port", protoc.boards.load_board(board.lookalike))

    monkeypatch.setattr(reflash, "toolchain_for", lambda board: OtherNano())
    build = protoc.compile(model, "nano", build=False)
    (tmp_path / "build/platformio.ini").write_text("edited")
    flashed = assert_same_warnings(lambda: build.flash(), "flash build", "other Nano's bootloader")
    assert "were not used" in flashed.warnings[0]


def test_verify(model, monkeypatch):
    def verify(folder, board, *_, **__):
        figures = 1, 1, 0, None, None, None, None, 0, 0
        return Verification(board, "a port", False, *figures, warnings=("From the board.",))

    monkeypatch.setattr("protoc.build.build.verify", verify)
    build = protoc.compile(model, "generic")
    result = assert_same_warnings(
        lambda: build.verify("odd.csv"), "verify build odd.csv", "odd.csv"
    )
    assert result.warnings[-1] == "From the board."


def test_record(model, tmp_path, monkeypatch):
    def record():
        result = protoc.record("takes", "wave", port="a port", rows=5)
        (tmp_path / "takes").unlink()
        return result

    port = SimpleNamespace(in_waiting=0, read=lambda size: b"1,2\n", close=lambda: None)
    monkeypatch.setattr("protoc.device.ports.open_port", lambda *_: port)
    assert_same_warnings(record, "record --as wave --port port --rows 5 -o takes", "is a new log")
