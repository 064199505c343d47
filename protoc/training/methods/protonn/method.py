"""ProtoNN, as training sees it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from protoc.program.validate import MAX_WIDTH
from protoc.training.methods.method import steps_within
from protoc.training.methods.protonn import guess, solvers
from protoc.training.methods.protonn.moves import moves
from protoc.training.methods.protonn.recipe import Recipe, check, first_solver
from protoc.training.methods.protonn.shapes import MAX_CHOSEN_PROTOTYPES, Shapes
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.rows import Rows
from protoc.training.search.changes import Move, Space, Span
from protoc.training.search.validation import HOLD_OUT_FROM
from protoc.training.settings import PROTOTYPE_BITS, WEIGHT_BITS

MIN_STEPS, MAX_STEPS = 300, 3000
TIMING_STEPS = 600
# The final fit has up to this many times a trial's steps. More would overfit, except on images.
LONGER, LONGER_WITH_WARPS = 1.5, 6
# Window features vary so much in training that they do not overfit either, and are slow to learn.
WINDOW_STEPS = 2500
# Gradient descent brings chance of its own.
MARGINS = {"joint": 1.2, "ridge": 0.5}
# Variation helps most on styles that no fold has seen, so it wins a tie.
VARIATION_MARGIN = -0.3
IDLE_SETTINGS = {
    "joint": ("penalty",),
    "ridge": ("neighbors", "noise", "variation", "warp", "steps"),
    "alternating": ("features", "bits_w", "bits_b", "neighbors", "penalty"),
}


class ProtoNN(Shapes):
    name, title, recipe_type = "protonn", "ProtoNN", Recipe
    sizes = ("width", "prototypes", "features", "bits_w", "bits_b", "density_w")

    def check(self) -> None:
        check(self.settings, self.rows)

    def first_guess(self) -> Recipe | None:
        return guess.first_guess(self, first_solver(self.settings))

    def rival_guess(self) -> Recipe | None:
        return guess.rival_guess(self)

    def smallest(self) -> Recipe:
        return self.smallest_for(first_solver(self.settings))

    def resized(self, recipe: Recipe) -> Recipe | None:
        return self.with_sizes_of(guess.first_guess(self, recipe.solver), recipe)

    def work(self, rows: Rows, recipe: Recipe) -> float:
        return solvers.work(rows, recipe)

    def solve(self, rows: Rows, recipe: Recipe, seed: int, on_progress: Progress) -> Fit:
        return solvers.solve(rows, recipe, seed, on_progress)

    def describe(self, recipe: Recipe) -> str:
        weights = f"{recipe.bits_w}-bit weights"
        if recipe.density_w < 1:
            weights += f" ({recipe.density_w:.0%} kept)"
        elif recipe.features < self.rows.n_features:
            weights += f" on up to {recipe.features:,} features"
        points = f"{recipe.prototypes:,} prototypes of {recipe.bits_b} bits"
        return f"{recipe.solver} solver, width {recipe.width}, {weights}, {points}"

    def applied(self, recipe: Recipe) -> dict[str, Any]:
        idle = IDLE_SETTINGS[recipe.solver]
        return {name: value for name, value in asdict(recipe).items() if name not in idle}

    def moves(self, recipe: Recipe) -> list[Move]:
        return moves(self, recipe.solver)

    def margin(self, new: Recipe, old: Recipe) -> float:
        return VARIATION_MARGIN if new.variation > old.variation else MARGINS[new.solver]

    def space(self, start: Recipe) -> Space:
        rows = self.rows
        most = max(min(len(rows), MAX_CHOSEN_PROTOTYPES, 3 * start.prototypes), rows.n_classes)
        space: Space = {"width": Span(2, min(2 * start.width + 2, MAX_WIDTH), step=2)}
        if start.solver != "alternating":
            features = Span(max(start.features // 3, 1), rows.n_features)
            space |= {"bits_w": WEIGHT_BITS, "features": features, "bits_b": PROTOTYPE_BITS}
        space["prototypes"] = Span(rows.n_classes, most, log=True)
        space["relevance"] = Span(0.0, 1.0, step=0.25)
        space["init"] = ("default", "lmnn")
        if start.solver == "ridge":
            space |= {"gamma": Span(0.4, 5, log=True), "penalty": Span(0.01, 40, log=True)}
        if start.solver == "joint":
            space |= {
                "noise": Span(0.02, 1.5, log=True),
                "variation": Span(0, max(0.5, start.variation)),
            }
        if start.solver == "joint" and rows.side:
            space["warp"] = Span(0, 0.15)
        return space

    def for_trials(
        self, recipe: Recipe, allowance: float, work: Callable[[Recipe], float]
    ) -> Recipe:
        if self.settings.steps:
            return recipe
        trials = 9 if len(self.rows) >= HOLD_OUT_FROM else 7
        # The published solver has nothing to search, and converges slowly.
        trials, most = (2, 10_000) if recipe.solver == "alternating" else (trials, MAX_STEPS)
        steps = steps_within(allowance / trials, recipe, work)
        return replace(recipe, steps=min(max(steps, MIN_STEPS), most))

    def for_final_fit(self, recipe: Recipe, allowance: float) -> Recipe:
        if self.settings.steps or recipe.solver == "ridge":
            return recipe
        if self.rows.are_selected and recipe.variation:
            return replace(recipe, steps=max(recipe.steps, WINDOW_STEPS))
        affordable = steps_within(allowance, recipe, partial(self.work, self.rows))
        longest = int(recipe.steps * (LONGER_WITH_WARPS if recipe.warp else LONGER))
        return replace(recipe, steps=max(min(affordable, longest), recipe.steps))

    def for_timing(self, recipe: Recipe) -> Recipe:
        return replace(recipe, steps=TIMING_STEPS)
