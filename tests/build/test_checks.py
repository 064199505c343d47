"""The checks that users put in their own CI."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from commands import protoc, snapshot, succeed
from models import digits, digits_model, write_csv

from protoc import Build, ProtocError, compile, load


@pytest.fixture(scope="module")
def committed(tmp_path_factory):
    """A user's repository: a model, its library, test rows and their predictions."""
    folder, model = tmp_path_factory.mktemp("project"), digits_model(8, 2)
    replace(model, sample=model.sample.head(60)).save(folder / "model.pt")
    succeed(*compiling(folder), "--no-build", "--zip")
    write_csv(folder / "test.csv", digits()[2][:200], digits()[3][:200])
    succeed(*simulating(folder), "-o", folder / "expected.csv")
    return folder


@pytest.fixture
def project(committed, tmp_path):
    return shutil.copytree(committed, tmp_path / "project")


def compiling(folder):
    return "compile", folder / "model.pt", "--board", "uno", "--library", folder / "lib"


def simulating(folder):
    return "simulate", folder / "lib", folder / "test.csv"


def test_check_passes_on_a_checkout_without_what_is_built_and_with_other_line_ends(project):
    for name in ("model.zip", "program.npz", "manifest.json"):
        (project / "lib" / name).unlink()
    header = project / "lib/src/model.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    before = snapshot(project)
    assert succeed(*compiling(project), "--check")["passed"]
    assert snapshot(project) == before


def test_check_passes_where_another_processor_rounds_the_last_bits_otherwise(project):
    model = load(project / "model.pt")
    [layer] = model.layers
    nudged = replace(model, layers=(replace(layer, weights=layer.weights * np.float64(1 + 1e-13)),))
    assert compile(nudged, "uno", library=project / "lib", check=True).name == "model"


def test_check_names_edited_and_missing_sources(project):
    (project / "lib/src/model.c").write_text("edited")
    (project / "lib/src/model_avr.S").unlink()
    before = snapshot(project)
    outcome = protoc(*compiling(project), "--check", "--json")
    assert outcome.status == 1
    assert outcome.json["changed_files"] == ["src/model.c", "src/model_avr.S"]
    assert snapshot(project) == before


def test_check_fails_after_retraining_and_makes_no_folder(project):
    model = digits_model(5, 2)
    replace(model, sample=model.sample.head(60)).save(project / "model.pt")
    protoc(*compiling(project), "--check").assert_failed(1, "model_tables.c", "program.npz")
    shutil.rmtree(project / "lib")
    protoc(*compiling(project), "--check").assert_failed(1, "does not exist")
    assert not (project / "lib").exists()


def test_expect_names_the_rows_whose_labels_changed(project):
    expected = project / "expected.csv"
    assert succeed(*simulating(project), "--expect", expected)["changed_rows"] == []
    lines = expected.read_text().splitlines()
    label = lines[3].partition(",")[0]
    lines[3], lines[200] = ("cat," + lines[row].partition(",")[2] for row in (3, 200))
    expected.write_text("\ufeff" + "\r\n".join(lines))
    checking = (*simulating(project), "--expect", expected)
    protoc(*checking).assert_failed(1, "2 of 200", f'row 3 was "cat", now "{label}"', "row 200")
    assert protoc(*checking, "--json").json["changed_rows"] == [3, 200]


def test_min_accuracy_holds_at_the_figure_and_names_the_wrong_rows_above_it(project):
    build = Build.open(project / "lib")
    wrong = np.flatnonzero(build.predict(digits()[2][:200]).astype(int) != digits()[3][:200]) + 1
    percent = 100 - len(wrong) / 2
    for least in (f"{percent}%", (200 - len(wrong)) / 200):
        assert succeed(*simulating(project), "--min-accuracy", least)["passed"]
    failing = (*simulating(project), "--min-accuracy", f"{percent + 0.1}%")
    protoc(*failing).assert_failed(1, f"{percent:.2f}%", f"Wrong rows: {wrong[0]}, {wrong[1]}")
    with pytest.raises(ProtocError) as failure:
        build.simulate(project / "test.csv").check(min_accuracy=1)
    assert failure.value.details["wrong_rows"] == wrong.tolist()


def test_a_check_that_cannot_be_made_never_passes(project):
    expected, rows = project / "expected.csv", write_csv(project / "rows.csv", digits()[2][:5])
    (project / "other.csv").write_text("answer\n1\n")
    for arguments, words in [
        ((*simulating(project), "--min-accuracy", "high"), "95%"),
        ((*simulating(project), "--min-accuracy", "nan"), "95%"),
        ((*simulating(project), "--expect", project / "absent.csv"), "does not exist"),
        ((*simulating(project), "--expect", project / "other.csv"), '"label" column'),
        ((*simulating(project), "--expect", expected, "-o", expected), "overwrite"),
        (("simulate", project / "lib", rows, "--expect", expected), "200 predictions"),
        (("simulate", project / "lib", rows, "--min-accuracy", "0"), "labels"),
    ]:
        protoc(*arguments).assert_failed(2, words)
