"""What training needs to know of a method.

A method's recipe is a frozen dataclass of plain values that settles one fit. The search, the folds
and the limits are the same for all methods, and see a recipe only through this class.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.rows import Rows
from protoc.training.room import Plan, Room
from protoc.training.search.changes import Change, Move, Space
from protoc.training.settings import Settings

R = TypeVar("R", bound=Any)


@dataclass(frozen=True, eq=False)
class Method(ABC, Generic[R]):
    """A method, for these rows, within this room, with these settings fixed.

    Work is counted in about the seconds of one slow core. Searches count it and never read the
    clock, so that a seed gives the same model on one computer whatever its load. Another processor
    may round differently, and then gives another model.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    recipe_type: ClassVar[type]
    # The fields of a recipe that follow from the size of the room.
    sizes: ClassVar[tuple[str, ...]]

    rows: Rows
    room: Room
    settings: Settings

    # What every method supplies.

    @abstractmethod
    def plan(self, recipe: R) -> Plan:
        """What the recipe's model will cost on the chip."""

    @abstractmethod
    def first_guess(self) -> R | None:
        """Where the search starts. None if nothing fits the room."""

    @abstractmethod
    def smallest(self) -> R:
        """The recipe whose costs explain a refusal."""

    @abstractmethod
    def work(self, rows: Rows, recipe: R) -> float:
        """What `solve` will cost."""

    @abstractmethod
    def solve(self, rows: Rows, recipe: R, seed: int, on_progress: Progress) -> Fit:
        """Fit all the rows or a fold's. The same arguments give the same fit."""

    @abstractmethod
    def describe(self, recipe: R) -> str:
        """The recipe in a few words."""

    # What a method may refine: first the recipes that are tried.

    def check(self) -> None:
        """Raises InputError for settings that rule each other out, or that the rows do."""
        return

    def applied(self, recipe: R) -> dict[str, Any]:
        """The fields of the recipe that have an effect, as they are shown to the user."""
        return asdict(recipe)

    def fill(self, recipe: R) -> R | None:
        """`recipe` with the fixed settings, and cut to the room. None if it cannot be."""
        recipe = self.settings.impose(recipe)
        return recipe if self.holds(recipe) else None

    def shrunk(self, recipe: R, gently: bool) -> R | None:
        """The next recipe to fit, after this one missed the target and the room was corrected."""
        return self.fill(recipe) or self.first_guess()

    def resized(self, recipe: R) -> R | None:
        """A recipe that trains as this one does, with the sizes that suit the room."""
        return self.with_sizes_of(self.first_guess(), recipe)

    def rival_guess(self) -> R | None:
        """A second start, of a kind that no moves lead to from the first."""
        return None

    def moves(self, recipe: R) -> list[Move]:
        """The changes that `train` tries on a recipe of this kind, the likeliest gains first."""
        return []

    def changed(self, recipe: R, change: Change) -> R | None:
        """The changed recipe, if it is new and fits."""
        changes = change(recipe, self)
        if not changes or changes.keys() & self.settings.fixed.keys():
            return None
        result = self.fill(replace(recipe, **changes))
        return result if result != recipe else None

    def margin(self, new: R, old: R) -> float:
        """The standard errors by which a change must win, lest the search follow chance."""
        return 1.0

    def space(self, start: R) -> Space:
        """The values that `tune` may put into this first or rival guess, sizes first."""
        return {}

    # Then the work that is spent on them.

    @property
    def allowance(self) -> float:
        """The work of the search and the final fit together. The first trial runs regardless."""
        return usual_allowance(len(self.rows))

    @property
    def most_folds(self) -> int:
        return 5

    @property
    def keeps_trial(self) -> bool:
        """Whether a fit is so dear that the best trial's first is the model, with no final fit."""
        return False

    @property
    def tries_sizes(self) -> bool:
        """Whether, given no budget, trials can tell how small a model may be."""
        return not self.keeps_trial

    def for_trials(self, recipe: R, allowance: float, work: Callable[[R], float]) -> R:
        """`recipe`, made short enough for a search within `allowance`. `work` is a trial's."""
        return recipe

    def for_final_fit(self, recipe: R, allowance: float) -> R:
        return recipe

    def for_timing(self, recipe: R) -> R | None:
        """A quick recipe of the same shape, to time under a deadline. None trusts the plan."""
        return recipe

    # What follows from the above.

    @classmethod
    def setting_names(cls) -> list[str]:
        own = {field.name for field in fields(cls.recipe_type)}
        return [setting.name for setting in fields(Settings) if setting.name in own]

    def holds(self, recipe: R) -> bool:
        return self.room.holds(self.plan(recipe))

    def within(self, budget: int) -> Self:
        return replace(self, room=replace(self.room, budget=min(self.room.budget, budget)))

    def with_sizes_of(self, shape: R | None, recipe: R) -> R | None:
        return shape and replace(recipe, **{name: getattr(shape, name) for name in self.sizes})

    def most_that_fit(self, recipe: R, name: str, least: int) -> R | None:
        """`recipe` with its field `name` lowered until it fits, but not below `least`."""
        counts = range(least, getattr(recipe, name) + 1)
        fitting = bisect_left(
            counts, True, key=lambda count: not self.holds(replace(recipe, **{name: count}))
        )
        return replace(recipe, **{name: counts[fitting - 1]}) if fitting else None


def usual_allowance(n_rows: int) -> float:
    return float(np.interp(n_rows, [2000, 4000, 16_000, 60_000, 500_000], [10, 30, 50, 130, 240]))


def steps_within(allowance: float, recipe: R, work: Callable[[R], float]) -> int:
    """The most steps, in fifties, for which the recipe's work is within the allowance."""
    steps = 50
    while steps < 10**6 and work(replace(recipe, steps=steps + 50)) <= allowance:
        steps += 50
    return steps
