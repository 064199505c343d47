import pytest

from protoc.training.search.climb import Search


@pytest.fixture
def first_guess_only(monkeypatch):
    """These tests are not about the search, which would take most of their time."""
    monkeypatch.setattr(Search, "_climb", lambda search, best, until: best)
