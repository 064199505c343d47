"""What "unknown" and learning add to a prediction on the AVR, with no class learned yet."""

from dataclasses import replace

import numpy as np

from protoc.model.calibration import RIVAL_ROWS
from protoc.program.ops import BYTE_TOP, Falloff, Tally
from protoc.program.program import Program

# Finding the rival's class, the ratios and the tests.
JUDGING = 2600


def judging_cycles(program: Program) -> int:
    return JUDGING * program.decision.overrules


def as_searched(program: Program, vote: Tally) -> Tally:
    """A vote whose search costs what the program's does. Doubt needs more rows, however far."""
    if not program.decision.overrules:
        return vote
    listed = max(vote.neighbors, min(RIVAL_ROWS, program.search.rows))
    endless = Falloff(np.full(2, BYTE_TOP), shift=8 * program.search.distance_bytes)
    return replace(vote, falloff=endless, neighbors=listed)
