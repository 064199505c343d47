"""`compile` harms nobody's files, and a failure leaves the earlier output as it was."""

import itertools
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from commands import protoc, snapshot, succeed
from models import clustered_model, digits, digits_model, write_csv

from protoc import Build
from protoc.build import folder as folders
from protoc.model.parts import Prototypes, Vote
from protoc.support.limits import Limits


@pytest.fixture
def model(tmp_path):
    digits_model().save(tmp_path / "model.pt")
    return tmp_path / "model.pt"


@pytest.fixture
def build(model, tmp_path):
    folder = tmp_path / "build"
    succeed(*compiling(model, folder))
    return folder


def compiling(model, folder, *options):
    return ("compile", model, "--board", "uno", "--no-build", "-o", folder, *options)


def test_the_same_model_gives_the_same_bytes(model, build):
    before = snapshot(build)
    succeed(*compiling(model, build))
    assert snapshot(build) == before
    manifest = Build.open(build).manifest
    assert {build / path for path in [*manifest["files"], "manifest.json"]} == set(before)
    assert (manifest["flash_from"], manifest["cycles_from"]) == ("bound", "model")


def test_other_files_stay_while_those_of_an_earlier_name_go(model, build):
    (build / "notes.txt").write_text("mine")
    (build / "src" / "extra.h").write_text("mine too")
    succeed(*compiling(model, build, "--name", "digits"))
    assert (build / "notes.txt").read_text() == "mine" and (build / "src" / "extra.h").exists()
    assert [path.name for path in (build / "lib").iterdir()] == ["digits"]


@pytest.mark.parametrize("name", ["platformio.ini", "manifest.json", "lib/model/src/model.h"])
def test_a_file_of_the_same_name_needs_force(model, tmp_path, name):
    folder = tmp_path / "project"
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("{}")
    protoc(*compiling(model, folder)).assert_failed(2, name, "--force")
    assert snapshot(folder) == {folder / name: b"{}"}
    succeed(*compiling(model, folder, "--force"))
    assert (folder / name).read_text() != "{}"


def test_an_edit_is_neither_overwritten_nor_deleted(model, build):
    with (build / "lib/model/src/model.c").open("a") as source:
        source.write("/* mine */\n")
    before = snapshot(build)
    protoc(*compiling(model, build)).assert_failed(2, "model.c", "edited")
    protoc(*compiling(model, build, "--name", "other")).assert_failed(2, "model.c")
    assert snapshot(build) == before


def test_line_ends_changed_by_git_are_no_edit(model, build):
    header = build / "lib/model/src/model.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    succeed(*compiling(model, build))
    assert b"\r" not in header.read_bytes()


def test_a_manifest_cannot_lead_out_of_its_folder(model, build):
    manifest = build / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"platformio.ini"', '"../model.pt"'))
    succeed(*compiling(model, build, "--force"))
    assert model.exists()


@pytest.mark.parametrize("interruptions", [1, 2])
def test_an_interrupted_replacement_is_completed(model, build, monkeypatch, interruptions):
    """A second interruption does what a kill would, and leaves that to the next command."""
    calls = itertools.count()

    def move(source, target):
        if 2 <= next(calls) < 2 + interruptions:
            raise KeyboardInterrupt
        source.replace(target)

    with monkeypatch.context() as patch:
        patch.setattr(folders.shutil, "move", move)
        assert protoc(*compiling(model, build, "--name", "digits")).status == 130
    assert (build / ".protoc-committed").exists() == (interruptions == 2)
    assert Build.open(build).name == "digits"
    repaired = snapshot(build)
    shutil.rmtree(build)
    succeed(*compiling(model, build, "--name", "digits"))
    assert snapshot(build) == repaired


def test_a_removal_that_was_cut_short_leaves_no_empty_folder(model, build):
    shutil.rmtree(build / "lib/model")
    (build / "lib/model").mkdir()
    succeed(*compiling(model, build, "--name", "digits"))
    assert [path.name for path in (build / "lib").iterdir()] == ["digits"]


def test_each_failure_is_one_message_and_changes_nothing(model, build, tmp_path):
    base = digits_model()
    points = np.random.default_rng(0).normal(0, 9, (2500, 16))
    large = replace(base, prototypes=Prototypes(points), vote=Vote(np.arange(2500) % 10, 0.2))
    large = replace(large, sample=base.sample.head(20))
    large.save(tmp_path / "over.pt")
    replace(large, limits=Limits(64_000)).save(tmp_path / "large.pt")
    (tmp_path / "text.pt").write_text("not a model")

    before = snapshot(build)
    for arguments, status, words in [
        (compiling(tmp_path / "over.pt", build), 1, ["budget is 32,768 B"]),
        (compiling(tmp_path / "large.pt", build), 1, ["flash", "32,256", "larger board"]),
        (compiling(tmp_path / "text.pt", build), 2, ["not a protoc model"]),
        (compiling(tmp_path / "absent.pt", build), 2, ["does not exist"]),
        (compiling(model, build, "--board", "due"), 2, ['"due"', "uno"]),
        (compiling(model, build, "--name", "my model"), 2, ["--name"]),
        (compiling(model, build, "--budget", "small"), 2, ["not a size"]),
        (compiling(model, build, "--library", build), 2, ["one of them"]),
        (compiling(model, model), 2, ["in the way"]),
        (("compile", model, "-o", build), 2, ["--board"]),
        (("simulate", tmp_path, model), 2, ["not a build folder"]),
    ]:
        protoc(*arguments).assert_failed(status, *words)
        assert snapshot(build) == before


def test_a_damaged_program_is_refused(build):
    program = build / "program.npz"
    program.write_bytes(program.read_bytes()[:-200])
    protoc("inspect", build).assert_failed(2, "damaged", "Compile the model again")


def test_a_library_for_any_chip_is_plain_c_and_simulates(model, tmp_path):
    library = tmp_path / "digits"
    manifest = succeed("compile", model, "--board", "generic", "--library", library)
    assert sorted(manifest["files"]) == [
        *("examples/SerialMonitor/SerialMonitor.ino", "library.json", "library.properties"),
        *("program.npz", "src/model.c", "src/model.h", "src/model_tables.c"),
    ]
    x_train, y_train, x, y = digits()
    result = succeed("simulate", library, write_csv(tmp_path / "test.csv", x, y))
    assert result["accuracy"] > 0.95 and result["held_out"]
    again = write_csv(tmp_path / "train.csv", x_train[:40], y_train[:40])
    assert "on training rows" in protoc("simulate", library, again).out


def test_predictions_need_no_labels(build, tmp_path):
    x = digits()[2][:5]
    output = tmp_path / "predictions.csv"
    result = succeed("simulate", build, write_csv(tmp_path / "rows.csv", x), "-o", output)
    assert result["accuracy"] is None
    labels = Build.open(build).predict(x)
    assert output.read_text().split() == ["label,index", *(f"{n},{n}" for n in labels)]


def test_predictions_overwrite_no_input(build, tmp_path):
    data = write_csv(tmp_path / "rows.csv", digits()[2][:5])
    before = snapshot(tmp_path)
    for output in (data, build / "program.npz", build / "platformio.ini"):
        protoc("simulate", build, data, "-o", output).assert_failed(2, "overwrite")
    assert snapshot(tmp_path) == before


def test_a_file_sent_to_stdout_is_all_that_goes_there(build, tmp_path):
    data, saved = write_csv(tmp_path / "rows.csv", digits()[2][:5]), tmp_path / "saved.csv"
    succeed("simulate", build, data, "-o", saved)
    rows, printed = saved.read_text(), tmp_path / "printed"
    (tmp_path / "link").symlink_to("/dev/stdout")
    script = """echo first; "$@" -o /dev/stdout; "$@" --output=link --json; echo last"""
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "protoc", "simulate", build, data]
    with printed.open("w") as file:
        said = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, cwd=tmp_path).stderr
    assert printed.read_text() == f"first\n{rows}{rows}last\n"
    assert b"/dev/stdout" in said and b'"output": "link"' in said


def test_what_follows_a_file_on_any_descriptor_comes_after_it(model, tmp_path):
    with (tmp_path / "both").open("wb", buffering=0) as file:
        digits_model().save(f"/dev/fd/{file.fileno()}")
        file.write(b"summary")
    assert (tmp_path / "both").read_bytes() == model.read_bytes() + b"summary"


def test_one_library_does_not_replace_another(model, tmp_path):
    options = ("compile", model, "--board", "generic", "--library", tmp_path / "lib")
    succeed(*options, "--name", "first")
    protoc(*options, "--name", "second").assert_failed(2, '"first"', "--force")


def test_a_newer_manifest_is_left_alone(model, build):
    manifest = build / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
    protoc(*compiling(model, build)).assert_failed(2, "Upgrade protoc")


def test_too_little_ram_fails_even_without_a_build(tmp_path):
    x = np.random.default_rng(0).uniform(0, 255, (20, 1975)).astype(np.float32)
    clustered_model(x, np.arange(20) % 2, np.ones((2, 1975)), 1, 0.01).save(tmp_path / "wide.pt")
    protoc(*compiling(tmp_path / "wide.pt", tmp_path / "build")).assert_failed(1, "RAM", "2,048")


def test_an_unwritable_cache_does_not_stop_inspecting(model, build, monkeypatch):
    monkeypatch.setenv("PROTOC_CACHE_DIR", str(model / "below a file"))
    assert succeed("inspect", build)["n_features"] == 64
