"""The options for reading reach every command, and what is read stays text wherever it goes."""

import csv
import io
from dataclasses import fields, replace

import numpy as np
import openpyxl
import pytest
import typer
from commands import protoc, succeed
from models import digits, digits_model

from protoc import Build, compile
from protoc.cli import app
from protoc.data import read_for_training, read_predictions
from protoc.data.log.appending import LogFile
from protoc.data.options import Options
from protoc.simulation.result import Simulation

LABELS = (
    *("-1", "+x", "=1+1", "@SUM(A1)", "-2+cmd|' /c x'!A0", "'=x"),
    *("\x1b]0;title\x07\x1b[2J", '*/ ??/ "\\', "[bold]{{ 1 }}${a.b}", "中文"),
)
NAMES = ("*/ oops", "\x1b[31mred", 'a"b\\', *(f"f{n}" for n in range(3, 64)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a build, and rows for it with semicolons below a title."""
    folder, model = tmp_path_factory.mktemp("où est ça"), digits_model(8, 2)
    model = replace(model, labels=LABELS, feature_names=NAMES, sample=model.sample.head(60))
    compile(model, "uno", folder / "build", learn=2, build=False)
    x, y = digits()[2][:100], digits()[3][:100]
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        file.write('"Digits" again\n')
        rows = [[*row, LABELS[index]] for row, index in zip(x, y, strict=True)]
        csv.writer(file, delimiter=";").writerows([[*NAMES, "label"], *rows])
    return folder


def test_every_command_that_reads_data_has_every_option():
    commands = typer.main.get_command(app).commands
    options = {name: {one.name for one in command.params} for name, command in commands.items()}
    readers = {name for name in commands if "data" in options[name]}
    assert readers >= {"train", "tune", "simulate", "verify", "report", "enroll", "teach", "import"}
    for name in readers:
        assert options[name] >= {field.name for field in fields(Options)}


def test_predictions_hold_no_formula_and_are_read_back(folder):
    simulating = "simulate", folder / "build", folder / "rows.csv"
    protoc(*simulating).assert_failed(2, "--skip-lines")
    saved = folder / "predictions.csv"
    assert succeed(*simulating, "--skip-lines", 1, "-o", saved)["accuracy"] > 0.8
    with saved.open(encoding="utf-8", newline="") as file:
        written = {int(row["index"]): row["label"] for row in csv.DictReader(file)}
    assert written == {at: "'" * (1 <= at <= 5) + label for at, label in enumerate(LABELS)}
    rows = list(csv.reader(saved.read_text("utf-8").splitlines()))
    with saved.open("w", encoding="utf-16", newline="") as file:  # As a spreadsheet saves it again.
        csv.writer(file, delimiter="\t").writerows(rows)
    result = Build.open(folder / "build").simulate(folder / "rows.csv", skip_lines=1)
    assert result.check(expect=saved)["passed"]


def test_predictions_are_read_back_whatever_the_labels_hold(tmp_path):
    labels, path = ("1;2;3;4", "a;=1+1", "-1.5e3", "-", "-A1"), tmp_path / "predictions.csv"
    Simulation(labels, np.array([0, 0, 1, 2, 3, 4, -1]), None, True, ()).save(path)
    expected, text = [labels[0], *labels, ""], path.read_text()
    assert read_predictions(path) == expected
    assert all(part in text for part in ('"a;=1+1"', '"-1.5e3"', '"-"', "'-A1"))
    book = openpyxl.Workbook()
    for row in [["Predictions"], *csv.reader(io.StringIO(text))]:
        book.active.append(row)
    book.save(path)
    assert read_predictions(path) == expected


def test_a_recorded_log_holds_no_formula_and_is_read_back(tmp_path):
    path = tmp_path / "log.csv"
    for label in LABELS[:6]:
        LogFile(path).add(label, ["a"], [(0.0, ["1"])])
    written = [row["label"] for row in csv.DictReader(io.StringIO(path.read_text()))]
    assert written == ["-1", *(f"'{label}" for label in LABELS[1:6])]
    assert read_for_training(path)[0].y.tolist() == list(LABELS[:6])


def test_the_terminal_gets_no_control_characters(folder):
    (folder / "other.csv").write_text("a,b\n1,2\n")
    new = folder / "new.csv"
    new.write_text(f"{'1,' * 64}{LABELS[6]}\n")
    for outcome in (
        protoc("inspect", folder / "build"),
        protoc("simulate", folder / "build", folder / "other.csv"),
        protoc("simulate", folder / "\x1b[2J", new),
        protoc("teach", folder / "build", new, "--offline"),
    ):
        shown = outcome.out + outcome.err
        assert r"\x1b" in shown and not {"\x1b", "\x07"} & set(shown), outcome
    succeed("teach", folder / "build", "--forget-all", "--offline")


def test_sources_sketches_and_settings_hold_none_of_it(folder):
    texts = [path for path in Build.open(folder / "build").files if path.suffix != ".npz"]
    assert {".c", ".h", ".ini", ".ino", ".properties"} <= {path.suffix for path in texts}
    for path in texts:
        text = path.read_text("utf-8")
        assert "\x1b" not in text, path
        if path.name != "manifest.json":
            assert not any(part in text for part in ("*/ oops", "??/", '"\\', "où est")), path
