"""Teaching loses no class, whoever else is teaching and whatever cannot be written."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from models import digits, digits_model

from protoc import Build, compile
from protoc.support.errors import InputError
from protoc.teaching.lessons import Lessons

ROWS = digits()[0][:5]


@pytest.fixture
def build(tmp_path):
    return compile(digits_model(), "generic", tmp_path / "build", learn=6)


def slots(build):
    with Build.open(build.folder).teacher(offline=True) as teacher:
        assert not teacher.warnings
        return {one.label: (one.index, one.examples) for one in teacher.classes}


def test_teachers_that_started_together_keep_each_others_classes(build):
    with build.teacher(offline=True) as first, build.teacher(offline=True) as second:
        first.teach(ROWS, ["a"] * 5)
        second.teach(ROWS, ["b", "b", "b", "a", "c"])
        first.forget("c")
    assert slots(build) == {"a": (10, 6), "b": (11, 3)}


def test_no_result_is_saved_over_the_lessons(build):
    build.teach(ROWS, ["a"] * 5, offline=True)
    for result in (build.simulate(ROWS), build.report(ROWS)):
        with pytest.raises(InputError, match="would overwrite"):
            result.save(build.folder / "taught.json")
    assert slots(build) == {"a": (10, 5)}


def test_teachers_take_turns(build):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda label: build.teach(ROWS, [label] * 5, offline=True), "abcdef"))
    assert sorted(slots(build).values()) == [(index, 5) for index in range(10, 16)]


@pytest.mark.parametrize(
    "change",
    [
        lambda teacher: teacher.teach(ROWS, ["b"] * 5),
        lambda teacher: teacher.forget("a"),
        lambda teacher: teacher.forget_all(),
        lambda teacher: teacher.restore("empty.json"),
    ],
    ids=["teach", "forget", "forget_all", "restore"],
)
def test_no_class_changes_unless_the_rows_can_be_saved(build, change, tmp_path, monkeypatch):
    def save(lessons, path, records=(), save=Lessons.save):
        save(lessons, Path("/dev/full") if path.name == "taught.json" else path, records)

    monkeypatch.chdir(tmp_path)
    with build.teacher(offline=True) as teacher:
        teacher.backup("empty.json")
        teacher.teach(ROWS, ["a"] * 5)
        before = teacher.classes
        monkeypatch.setattr(Lessons, "save", save)
        with pytest.raises(InputError, match="No space left"):
            change(teacher)
        assert teacher.classes == before and teacher.free_slots == 5
