"""What the rest of protoc may ask about a kind of answer."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from protoc.data.dataset import Dataset
from protoc.data.events import EventScore
from protoc.program import Program


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows of `data` that the folds held out, with a target, a weight and a group for each.

    Groups are the user's if the rows `are_grouped`. Otherwise only equal rows share one.
    """

    data: Dataset
    numbers: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    are_grouped: bool
    n_folds: int


class Figures(Protocol):
    """How good a model's answers were."""

    def fields(self) -> dict[str, Any]:
        """The figures by their names in `--json`."""

    def describe(self, noun: str) -> str:
        """The figures in a sentence. The `noun` is what was answered, such as "row"."""


class Validated(Figures, Protocol):
    """The figures of validation."""

    @property
    def condensing_cost(self) -> float | None:
        """The mean merit that was lost by storing prototypes in place of all the rows."""

    @property
    def events(self) -> EventScore | None:
        """With a trigger, what would have been announced."""


class Output(Protocol):
    """One task's kind of answer. Targets and answers are arrays with an entry for each row."""

    # The name of the figure that matters most, which is the mean of the `merits`.
    headline: ClassVar[str]

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each of the model's scores."""

    @property
    def weights(self) -> np.ndarray:
        """How much each of those matters in training."""

    def describe(self) -> str:
        """What is to be told apart, in a few words."""

    def targets(self, data: Dataset) -> np.ndarray:
        """What the model should answer."""

    def warnings(self, data: Dataset) -> list[str]:
        """What may go wrong in learning from these rows."""

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The float model's last op, which turns its scores into answers."""

    def answers(self, program: Program, x: np.ndarray) -> np.ndarray:
        """What the integer program's last op gives for these rows of readings."""

    def merits(self, answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How good each answer is. More is better."""

    def losses(
        self, scores: np.ndarray, answers: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Each row's loss, by which a search compares recipes."""

    def validate(
        self, held_out: HeldOut, answers: np.ndarray, rivals: np.ndarray, condensing: float | None
    ) -> tuple[Validated, list[str]]:
        """The figures for the recipe that gave these answers, and any warnings about them.

        `rivals` has the merits of each recipe that it was chosen among. `condensing` becomes the
        figures' `condensing_cost`.
        """

    def score(self, answers: np.ndarray, targets: np.ndarray) -> Figures:
        """The figures for rows that had no part in training."""
