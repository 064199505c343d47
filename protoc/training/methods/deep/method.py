"""What all the methods that train a network share: its checks, its search and its fit."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from protoc.support.errors import InputError
from protoc.training.methods.deep.batches import Batches, batch_size
from protoc.training.methods.deep.guess import MIN_STEPS, Guessing
from protoc.training.methods.deep.network import Network
from protoc.training.methods.deep.sizing import R
from protoc.training.methods.method import steps_within, usual_allowance
from protoc.training.parts.fit import Fit, Progress
from protoc.training.parts.rows import Rows
from protoc.training.search.changes import Move, Space, Span, plus, times, to
from protoc.training.settings import WEIGHT_BITS

# Gradient descent brings chance of its own. Warps cost a short trial more than the final fit.
MARGIN, LESS_WARP_MARGIN = 1.2, 3.0
TRIALS, TIMING_STEPS = 8, 150
# Each embedding's allowance, in usual allowances. Convolutions are slow even on a few rows.
EFFORTS, LEAST_CONV_WORK = {"linear": 1, "mlp": 1.5, "conv": 2}, 120
# The final fit has up to this many times a trial's steps. More would overfit, except on images.
LONGER, LONGER_WITH_WARPS = 2, 6


class Embedded(Guessing[R]):
    sizes: ClassVar[tuple[str, ...]] = ("width", "layers", "stride", "bits_w")

    @abstractmethod
    def fit(self, network: Network, batches: Batches, recipe: R, on_progress: Progress) -> Fit:
        """Train the network on the method's loss, and add the prototypes."""

    def check(self) -> None:
        settings, shape = self.settings, self.rows.shape
        needing = {"--embedding conv": self.embedding == "conv", "--warp": settings.warp}
        for flag, is_given in needing.items():
            if is_given and not shape:
                raise InputError(
                    f"{flag} needs the layout of a row. Give --shape, such as 28x28 for an image "
                    "or 100 for a signal of 100 samples."
                )
        if settings.quarter_turns and not (shape and shape[0] == shape[1] > 1):
            raise InputError("--quarter-turns is for square images. Give --shape, or leave it out.")
        if settings.hidden and self.embedding == "linear":
            raise InputError("--hidden needs hidden layers. Add --embedding mlp or conv.")
        if settings.relevance and self.embedding == "conv":
            raise InputError("A convolution treats all places alike. Leave out --relevance.")

    def work(self, rows: Rows, recipe: R) -> float:
        stages = self.stages(recipe)
        # In nanoseconds: one row's way there and back, Muon's steps, and a whole step.
        row = rows.n_features * (4.0 + 25 * (recipe.warp > 0))
        row += sum(stage.places * (0.5 * stage.weights + 20 * stage.outputs) for stage in stages)
        matrices = sum(600_000 + 0.6 * s.weights * min(s.inputs, s.outputs) for s in stages)
        step = 500_000 + matrices + batch_size(len(rows)) * (row + self.loss_work(rows, recipe))
        return 0.1 + 1e-9 * (recipe.steps * step + len(rows) * row / 2)

    def loss_work(self, rows: Rows, recipe: R) -> float:
        """The nanoseconds that the loss takes for one row of a batch."""
        return self.table(recipe).rows * recipe.turns * (30 + recipe.width)

    def solve(self, rows: Rows, recipe: R, seed: int, on_progress: Progress) -> Fit:
        rng = np.random.default_rng(seed)
        batches = Batches(rows, recipe, rng)
        network = Network(self.stages(recipe), batches.mean, batches.gains, rng)
        return self.fit(network, batches, recipe, on_progress)

    def describe(self, recipe: R) -> str:
        sizes = " → ".join(map(str, (*recipe.layers, recipe.width)))
        shape = f"{recipe.embedding} {sizes}" if recipe.layers else f"width {sizes}"
        return f"{shape}, {recipe.bits_w}-bit weights"

    def applied(self, recipe: R) -> dict[str, Any]:
        is_conv = recipe.embedding == "conv"
        applies = dict.fromkeys(("hidden", "layers"), bool(recipe.layers))
        applies |= {"stride": is_conv, "pooled": is_conv and self.has_signals}
        applies |= {"relevance": not is_conv, "warp": bool(self.rows.shape)}
        applies |= {"quarter_turns": recipe.quarter_turns}
        return {name: value for name, value in asdict(recipe).items() if applies.get(name, True)}

    def moves(self, recipe: R) -> list[Move]:
        if recipe.is_few_shot:
            # Validation has only the training classes to go by.
            return []
        noise = (times("noise", 2, 0.02, 1.5), times("noise", 0.5, 0.02, 1.5))
        temperature = (times("temperature", 0.6, 0.005), times("temperature", 1.6, 0.005, 4))
        focus = (to(focus=0.0),) if recipe.focus else (to(focus=0.5),)
        variation = (plus("variation", 0.16, 0.5), plus("variation", -0.35, 0.5))
        warp = (times("warp", 1.7, 0, 0.15), times("warp", 0.4, 0.005))
        bits = (times("bits_w", 2, 2, 8), times("bits_w", 0.5, 2, 8))
        width = (times("width", 1.5, 2, 48), times("width", 2 / 3, 2))
        if recipe.embedding != "conv":
            first = warp if self.rows.shape else (plus("relevance", 0.5, 1),)
            return [noise, temperature, first, variation, width, bits, focus]
        if self.has_signals:
            return [(to(pooled=not recipe.pooled),), warp, focus, noise, temperature, bits]
        # Trials on images are dear, and the time is better spent on the final fit.
        return [warp, focus]

    def margin(self, new: R, old: R) -> float:
        return LESS_WARP_MARGIN if new.warp < old.warp else MARGIN

    def space(self, start: R) -> Space:
        space: Space = {"width": Span(2, 2 * start.width + 2, step=2), "bits_w": WEIGHT_BITS}
        if start.layers:
            space["hidden"] = Span(8, 256, log=True)
        space["temperature"] = Span(start.temperature / 3, start.temperature * 3, log=True)
        space |= {
            "noise": Span(0.02, 1.5, log=True),
            "variation": Span(0, max(0.5, start.variation)),
        }
        space["focus"] = Span(0, 0.75, step=0.25)
        return space | ({"warp": Span(0, 0.15)} if self.rows.shape else {})

    @property
    def allowance(self) -> float:
        work = EFFORTS[self.embedding] * usual_allowance(len(self.rows))
        return max(work, LEAST_CONV_WORK) if self.embedding == "conv" else work

    @property
    def most_folds(self) -> int:
        return 1 if self.settings.quarter_turns else 2 if self.embedding == "conv" else 3

    @property
    def tries_sizes(self) -> bool:
        # A large network needs longer than a trial to show its lead.
        return self.embedding != "conv"

    def for_trials(self, recipe: R, allowance: float, work: Callable[[R], float]) -> R:
        if self.settings.steps:
            return recipe
        trials = TRIALS if self.moves(recipe) else TRIALS / 2
        steps = min(steps_within(allowance / trials, recipe, work), recipe.steps)
        return replace(recipe, steps=max(steps, MIN_STEPS))

    def for_final_fit(self, recipe: R, allowance: float) -> R:
        if self.settings.steps:
            return recipe
        longest = recipe.steps * (LONGER_WITH_WARPS if recipe.warp else LONGER)
        allowance = max(allowance, self.allowance / 2)
        affordable = steps_within(allowance, recipe, partial(self.work, self.rows))
        return replace(recipe, steps=max(min(affordable, longest), recipe.steps))

    def for_timing(self, recipe: R) -> R:
        return replace(recipe, steps=min(recipe.steps, TIMING_STEPS))

    def shrunk(self, recipe: R, gently: bool) -> R | None:
        return self.fill(recipe) or self.resized(recipe)
