"""Where the search starts: the stride, width and bits that make the most of the room."""

from dataclasses import replace

from protoc.training.methods.deep.architecture import first_stride, is_signal
from protoc.training.methods.deep.batches import batch_size
from protoc.training.methods.deep.sizing import R, Sizing

WIDTHS, FEW_SHOT_WIDTHS = (32, 24, 16, 12, 8, 6, 4, 2), (48, 40)
# Half the bits must buy a network with this many times the weights.
COARSER_GAIN = 1.25
# With fewer first channels than this, it is better to look at fewer places.
FEW_CHANNELS = 4
EPOCHS, MIN_STEPS, MAX_STEPS = 30, 300, 2000


class Guessing(Sizing[R]):
    @property
    def embedding(self) -> str:
        return self.settings.embedding or "linear"

    @property
    def has_signals(self) -> bool:
        return bool(self.rows.shape and is_signal(self.rows.shape))

    def start(self, recipe: R) -> R:
        """`recipe` with the method's own defaults, given its embedding, width and bits."""
        return recipe

    def first_guess(self) -> R | None:
        fine, coarse = self._guess(8), self._guess(4)
        if fine and coarse and self._weights(coarse) > COARSER_GAIN * self._weights(fine):
            return coarse
        return fine or coarse or self._guess(2)

    def smallest(self) -> R:
        return self.narrowest(self._usual(WIDTHS[-1], 2, self._strides()[-1]))

    def is_balanced(self, recipe: R) -> bool:
        """Whether the width leaves the hidden layers enough room."""
        wanted = recipe.width * (2 if recipe.embedding == "conv" and not recipe.is_few_shot else 1)
        return not recipe.layers or max(recipe.layers) >= min(wanted, recipe.hidden - 1)

    def _guess(self, bits: int) -> R | None:
        """The finest stride and the greatest width that leave the hidden layers in proportion."""
        found = None
        for stride in self._strides():
            for width in self._widths():
                found = self.scaled(self._usual(width, bits, stride)) or found
                if found and self.is_balanced(found):
                    break
            if found and (self.embedding != "conv" or found.layers[0] >= FEW_CHANNELS):
                break
        return found and self.widened(found)

    def _strides(self) -> list[int]:
        if self.embedding != "conv" or not self.rows.shape:
            return [1]
        finest = first_stride(self.rows.shape)
        return [finest, finest + 1, 2 * finest + 1]

    def _widths(self) -> list[int]:
        """The last layer gains nothing from more dimensions than its inputs and its bias span."""
        inputs = self.rows.n_features if self.embedding == "linear" else self.settings.hidden
        widths = WIDTHS + FEW_SHOT_WIDTHS * bool(self.settings.quarter_turns)
        return sorted({min(width, (inputs or width) + 1) for width in widths}, reverse=True)

    def _usual(self, width: int, bits: int, stride: int) -> R:
        rows, embedding, impose = self.rows, self.embedding, self.settings.impose
        recipe = self.recipe_type(
            embedding,
            width,
            hidden=128 if len(rows) > 1000 else 64,
            stride=stride,
            pooled=embedding == "conv" and self.has_signals,
            bits_w=bits,
            noise=0.2 * self.has_signals if embedding == "conv" else 0.1,
            variation=rows.first_variation,
            warp=0.05 if rows.shape else 0.0,
            focus=0.0 if embedding == "linear" else 0.5,
        )
        if impose(recipe).is_few_shot:
            recipe = replace(recipe, warp=0.08, focus=0.0)
        steps = EPOCHS * len(rows) * impose(recipe).turns // batch_size(len(rows))
        recipe = replace(recipe, steps=min(max(steps, MIN_STEPS), MAX_STEPS))
        # The method's defaults follow from what is fixed, and then give way to it.
        return impose(self.start(impose(recipe)))

    def _weights(self, recipe: R) -> int:
        return sum(stage.weights for stage in self.stages(recipe))
