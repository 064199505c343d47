"""What all the methods that train a network share: its first guess, its search and its fit."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from protoc.errors import InputError
from protoc.training.changes import Move, Space, Span, plus, times, to
from protoc.training.deep.architecture import first_stride, is_signal
from protoc.training.deep.batches import Batches, batch_size
from protoc.training.deep.network import Network
from protoc.training.deep.sizing import WIDTHS, R, Sizing
from protoc.training.fit import Fit, Progress
from protoc.training.method import steps_within, usual_allowance
from protoc.training.rows import Rows
from protoc.training.settings import WEIGHT_BITS

# Half the bits must buy a network with this many times the weights.
COARSER_GAIN = 1.25
# With fewer first channels than this, it is better to look at fewer places.
FEW_CHANNELS = 4
# Gradient descent brings chance of its own. Warps cost a short trial more than the final fit.
MARGIN, LESS_WARP_MARGIN = 1.2, 3.0
TRIALS = 8
TRIAL_EPOCHS, MIN_STEPS, MAX_STEPS, TIMING_STEPS = 30, 300, 2000, 150
# The final fit has up to this many times a trial's steps. More would overfit, except on images.
LONGER, LONGER_WITH_WARPS = 2, 6


class Embedded(Sizing[R]):
    sizes = ("width", "layers", "stride", "bits_w")

    @abstractmethod
    def fit(self, network: Network, batches: Batches, recipe: R, on_progress: Progress) -> Fit:
        """Train the network on the method's loss, and add the prototypes."""

    def start(self, recipe: R) -> R:
        """`recipe` with the method's own defaults, given its embedding, width and bits."""
        return recipe

    @property
    def embedding(self) -> str:
        return self.settings.embedding or "linear"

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

    def first_guess(self) -> R | None:
        fine, coarse = self._guess(8), self._guess(4)
        if fine and coarse and self._weights(coarse) > COARSER_GAIN * self._weights(fine):
            return coarse
        return fine or coarse or self._guess(2)

    def smallest(self) -> R:
        least = self.narrowest(self._plain(WIDTHS[-1], 2, self._strides()[-1]))
        return self.fewest_prototypes(least)

    def fewest_prototypes(self, recipe: R) -> R:
        return recipe

    def fill(self, recipe: R) -> R | None:
        scaled = self.scaled(self.settings.impose(recipe))
        return scaled and self.widened(scaled)

    def work(self, rows: Rows, recipe: R) -> float:
        stages = self.stages(recipe)
        row = rows.n_features * (4 + 25 * (recipe.warp > 0))
        row += sum(stage.places * (0.5 * stage.weights + 20 * stage.outputs) for stage in stages)
        matrices = sum(600_000 + 0.6 * s.weights * min(s.inputs, s.outputs) for s in stages)
        step = 500_000 + matrices + batch_size(len(rows)) * (row + self.loss_work(rows, recipe))
        return 0.1 + 1e-9 * (recipe.steps * step + len(rows) * row / 2)

    def loss_work(self, rows: Rows, recipe: R) -> float:
        """The nanoseconds that the loss takes for one row of a batch."""
        return self.table(recipe).rows * (1 + 3 * recipe.quarter_turns) * (30 + recipe.width)

    def solve(self, rows: Rows, recipe: R, seed: int, on_progress: Progress) -> Fit:
        rng = np.random.default_rng(seed)
        batches = Batches(rows, recipe, rng)
        network = Network(self.stages(recipe), batches.mean, batches.gains, rng)
        return self.fit(network, batches, recipe, on_progress)

    def describe(self, recipe: R) -> str:
        sizes = " → ".join(map(str, (*recipe.layers, recipe.width)))
        shape = f"{recipe.embedding} {sizes}" if recipe.layers else f"width {sizes}"
        return f"{shape}, {recipe.bits_w}-bit weights"

    def moves(self, recipe: R) -> list[Move]:
        noise = (times("noise", 2, 0.02, 1.5), times("noise", 0.5, 0.02, 1.5))
        temperature = (times("temperature", 0.6, 0.005), times("temperature", 1.6, 0.005, 4))
        focus = (to(focus=0.0),) if recipe.focus else (to(focus=0.5),)
        variation = (plus("variation", 0.16, 0.5), plus("variation", -0.35, 0.5))
        warp = (times("warp", 1.7, 0, 0.15), times("warp", 0.4, 0.005))
        bits = tuple(to(bits_w=bits) for bits in (recipe.bits_w * 2, recipe.bits_w // 2))
        bits = bits[recipe.bits_w == 8 : 1 + (recipe.bits_w > 2)]
        if recipe.embedding != "conv":
            first = warp if self.rows.shape else (plus("relevance", 0.5, 1),)
            return [noise, temperature, first, variation, bits, focus]
        if self._is_signal:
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
        factor = {"linear": 1, "mlp": 1.5, "conv": 2}[self.embedding]
        return max(factor * usual_allowance(len(self.rows)), 120 * (self.embedding == "conv"))

    @property
    def most_folds(self) -> int:
        return 2 if self.embedding == "conv" else 3

    @property
    def tries_sizes(self) -> bool:
        # A large network needs longer than a trial to show its lead.
        return self.embedding != "conv"

    def for_trials(self, recipe: R, allowance: float, work: Callable[[R], float]) -> R:
        if self.settings.steps:
            return recipe
        steps = min(steps_within(allowance / TRIALS, recipe, work), recipe.steps)
        return replace(recipe, steps=max(steps, MIN_STEPS))

    def for_final_fit(self, recipe: R, allowance: float) -> R:
        if self.settings.steps:
            return recipe
        longest = recipe.steps * (LONGER_WITH_WARPS if recipe.warp else LONGER)
        affordable = steps_within(
            max(allowance, self.allowance / 2), recipe, partial(self.work, self.rows)
        )
        return replace(recipe, steps=max(min(affordable, longest), recipe.steps))

    def for_timing(self, recipe: R) -> R:
        return replace(recipe, steps=min(recipe.steps, TIMING_STEPS))

    def shrunk(self, recipe: R, gently: bool) -> R | None:
        return self.fill(recipe) or self.resized(recipe)

    @property
    def _is_signal(self) -> bool:
        return bool(self.rows.shape and is_signal(self.rows.shape))

    def _guess(self, bits: int) -> R | None:
        """The finest stride and the greatest width that leave the hidden layers in proportion."""
        found = None
        for stride in self._strides():
            for width in self._widths():
                found = self.sketch(self._plain(width, bits, stride)) or found
                if found and self.is_balanced(found):
                    break
            if found and (self.embedding != "conv" or found.layers[0] >= FEW_CHANNELS):
                break
        return found and self.fill(found)

    def sketch(self, recipe: R) -> R | None:
        """A quicker `fill`, which leaves some room unused."""
        return self.scaled(recipe)

    def is_balanced(self, recipe: R) -> bool:
        return not recipe.layers or max(recipe.layers) >= min(2 * recipe.width, recipe.hidden - 1)

    def _strides(self) -> list[int]:
        if self.embedding != "conv" or not self.rows.shape:
            return [1]
        finest = first_stride(self.rows.shape)
        return [finest, finest + 1, 2 * finest + 1]

    def _widths(self) -> list[int]:
        if self.embedding != "linear":
            return list(WIDTHS)
        # A projection gains nothing from more dimensions than the features and the bias span.
        return sorted({min(width, self.rows.n_features + 1) for width in WIDTHS}, reverse=True)

    def _plain(self, width: int, bits: int, stride: int) -> R:
        rows, embedding = self.rows, self.embedding
        epoch = len(rows) * (4 if self.settings.quarter_turns else 1) / batch_size(len(rows))
        recipe = self.recipe_type(
            embedding,
            width,
            hidden=128 if len(rows) > 1000 else 64,
            stride=stride,
            pooled=embedding == "conv" and self._is_signal,
            bits_w=bits,
            noise=0.0 if embedding == "conv" and not self._is_signal else 0.1,
            variation=rows.first_variation,
            warp=0.05 if rows.shape else 0.0,
            focus=0.0 if embedding == "linear" else 0.5,
            steps=min(max(int(TRIAL_EPOCHS * epoch), MIN_STEPS), MAX_STEPS),
        )
        return self.settings.impose(self.start(self.settings.impose(recipe)))

    def _weights(self, recipe: R) -> int:
        return sum(stage.weights for stage in self.stages(recipe))
