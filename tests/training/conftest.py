import pytest

from protoc.backends import backend_for
from protoc.training.prepare.splits import held_out_parts


@pytest.fixture
def no_search(monkeypatch):
    """Training validates its first guess and tries nothing else."""
    monkeypatch.setattr("protoc.training.search.climb.SEARCH_SHARE", 0)


@pytest.fixture
def one_fold(monkeypatch):
    name = "protoc.training.search.trials.held_out_parts"
    monkeypatch.setattr(name, lambda *arguments: held_out_parts(*arguments)[:1])


@pytest.fixture
def plain_layouts(monkeypatch):
    """The quantizer skips its hunt for the fastest layout, which changes no answer."""
    monkeypatch.setattr(type(backend_for(None)), "arrange", lambda self, program, *_: program)
