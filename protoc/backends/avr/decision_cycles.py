"""What "unknown" and learning add to a prediction on the AVR, with every slot in use."""

from dataclasses import replace

import numpy as np

from protoc.model.calibration import RIVAL_ROWS
from protoc.program.ops import BYTE_TOP, Falloff, Tally
from protoc.program.program import Program

# Finding the rival's class, the ratios and the tests.
JUDGING = 800
# Reading and measuring the learned means: once, for each, and for each of their coordinates.
CHALLENGE, MEAN, COORDINATE = 600, 210, 44


def judging_cycles(program: Program) -> int:
    decision = program.decision
    means = CHALLENGE + decision.slots * (MEAN + COORDINATE * program.width)
    return JUDGING * decision.overrules + means * bool(decision.learning)


def as_searched(program: Program, vote: Tally) -> Tally:
    """A vote whose search costs what the program's does. Doubt needs more rows, however far."""
    if not program.decision.overrules:
        return vote
    listed = max(vote.neighbors, min(RIVAL_ROWS, program.search.rows))
    endless = Falloff(np.full(2, BYTE_TOP), shift=8 * program.search.distance_bytes)
    return replace(vote, falloff=endless, neighbors=listed)
