"""Runs protoc's commands in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

from protoc.cli import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def assert_failed(self, status, *words):
        assert (self.status, self.out) == (status, ""), self
        assert self.err.startswith("Error: ") and self.err.count("\n") == 1, self.err
        for word in words:
            assert word in self.err


def protoc(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def succeed(*arguments):
    """The command's JSON."""
    outcome = protoc(*arguments, "--json")
    assert outcome.status == 0, outcome
    return outcome.json


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
