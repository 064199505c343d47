"""Tries the budget that a refusal would suggest, before suggesting it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from protoc.data import Dataset
from protoc.support.errors import CheckFailed
from protoc.support.limits import DEFAULT_BUDGET
from protoc.training.target import Target, over_budget

T = TypeVar("T")
# Cuts a log or takes into rows again, since a stream's features are chosen for the target.
RowsFor = Callable[[Target], Dataset]


def planned(
    plan: Callable[[Dataset, Target], T], data: Dataset, target: Target, rows_for: RowsFor | None
) -> T:
    """What `plan` gives, or else a refusal with a budget that it accepts.

    A larger budget buys scales for each feature and a richer stream, so the smallest model grows
    with it. If some other limit then stands in the way, that is the refusal.
    """
    budget = trying = target.budget or DEFAULT_BUDGET
    larger = target
    while True:
        try:
            result = plan(rows_for(larger) if rows_for and trying > budget else data, larger)
            break
        except CheckFailed as refusal:
            if refusal.details.get("smallest_budget", 0) <= trying:
                raise
            trying = refusal.details["smallest_budget"]
            larger = replace(target, budget=trying)
    if trying > budget:
        raise over_budget(trying, budget)
    return result
