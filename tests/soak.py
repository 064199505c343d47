"""How many cases a property test takes: a few, or as many as tools/soak asks for."""

import math
import os

import pytest


def cases(usual, share=1.0):
    """In a soak, the test takes that `share` of the number asked for."""
    asked = os.environ.get("PROTOC_SOAK")
    return math.ceil(int(asked) * share) if asked else usual


def programs(usual, *, first=0, every=1, share=1.0):
    """Gives a test the `seed` of each random program."""
    seeds = pytest.mark.parametrize("seed", range(first, cases(usual, share), every))
    return lambda test: pytest.mark.programs(seeds(test))
