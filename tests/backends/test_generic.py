"""The library for a chip that protoc knows nothing about."""

import re

import pytest
from quantizer.test_quantizer import crowded_model
from random_programs import random_program
from sensors.support import stream_program

import protoc
from backends import driver
from backends.test_parity import inputs
from backends.test_stream import WINDOWS
from backends.test_take_stream import TAKES
from protoc.backends import backend_for
from protoc.backends.avr import cycles

GENERIC = backend_for("generic")


def unread_tables(files):
    held = re.findall(r"const uint8_t (model_\w+)\[", files.pop("model_tables.c"))
    assert "model_prototypes" in held
    return set(held) - set(re.findall(r"ADDRESS_OF\((\w+)\)", "".join(files.values())))


def test_every_table_is_read():
    programs = [
        *map(random_program, range(40)),
        *map(stream_program, [*WINDOWS.values(), *TAKES.values()]),
    ]
    assert any(program.search.tree for program in programs)
    assert any(getattr(program.vote, "inverse", False) for program in programs)
    for program in programs:
        assert not unread_tables(GENERIC.emit(program, "model"))


@pytest.mark.parametrize(
    "has", [lambda one: one.search.tree, lambda one: getattr(one.vote, "inverse", False)]
)
def test_it_answers_rightly_without_the_tables_that_it_leaves_out(has, tmp_path):
    program = next(filter(has, map(random_program, range(99))))
    rows = inputs(program, 0)
    assert driver.on_host(program, *rows, tmp_path, "generic") == driver.expected(program, *rows)


def test_it_is_laid_out_for_size_and_no_cycles_are_counted(tmp_path, monkeypatch):
    model = crowded_model()
    fast = protoc.compile(model, "uno", tmp_path / "uno", build=False)
    monkeypatch.delattr(cycles, "stage_cycles")
    small = protoc.compile(model, "generic", tmp_path / "generic")
    assert fast.program.search.tree
    assert not (small.program.search.tree or small.program.search.guesses)
    assert small.manifest["model_bytes"] < fast.manifest["model_bytes"]
