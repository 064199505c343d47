"""The memory bank, which lets a batch meet all the rows without embedding them again.

Wu, Efros and Yu, "Improving Generalization via Scalable Neighborhood Component Analysis", 2018.

Row i picks j as its neighbour with a chance `p_ij ∝ exp(v_i·bank_j / σ)`, and never itself. Its
loss is `−log p_i`, where `p_i` sums those chances over its own class. The bank gets no gradient, so
the loss's slope in `v_i` is `(Σ_j p_ij·bank_j − Σ_own p_ij·bank_j / p_i) / σ`.
"""

from itertools import cycle

import numpy as np
import torch
from torch.nn import functional

# A larger bank is dealt into parts that take turns, so a step's cost stops growing with the rows.
MAX_RIVALS = 4096
# A row that far inside another class is taken for a wrong label, and stops pulling.
HOPELESS = 1e-9
# A row's logit for itself. Were it infinite, a bank of one row would give NaN.
NEVER = -1e9


class Bank:
    """A point of unit length for each training row."""

    def __init__(self, points: torch.Tensor, classes: torch.Tensor, rng: np.random.Generator):
        self.points, self.classes = functional.normalize(points), classes
        order = torch.as_tensor(rng.permutation(len(points)), device=points.device)
        parts = order.tensor_split(-(-len(points) // MAX_RIVALS))
        self._parts = cycle([part.sort().values for part in parts])

    def losses(self, points: torch.Tensor, rows: torch.Tensor, temperature: float) -> torch.Tensor:
        """The loss of each of these rows, which now lie at these points of unit length."""
        rivals = next(self._parts)
        bank = self.points.index_select(0, rivals)
        logits = points.detach() / temperature @ bank.T
        places = torch.searchsorted(rivals, rows).clamp_(max=len(rivals) - 1)[:, None]
        itself = rivals[places] == rows[:, None]
        logits.scatter_(1, places, logits.gather(1, places).masked_fill_(itself, NEVER))
        # Smaller chances change nothing, and their products would be denormal, which is slow.
        chances = torch.threshold_(logits.softmax(1), HOPELESS**2, 0)
        everyone = chances @ bank
        own = chances.mul_(self.classes[rows, None] == self.classes[rivals])
        right = own.sum(1, keepdim=True)
        slopes = (right * everyone - own @ bank) / (temperature * (right + HOPELESS))
        # The first term is zero, and only hands autograd the slopes.
        return ((points - points.detach()) * slopes).sum(1) - (right[:, 0] + HOPELESS).log()

    def update(self, points: torch.Tensor, rows: torch.Tensor, momentum: float) -> None:
        self.points[rows] = functional.normalize(points.lerp(self.points[rows], momentum))
