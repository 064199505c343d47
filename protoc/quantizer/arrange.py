"""Has the back end lay a lowered program out, with fewer voters if it is over its budget."""

from dataclasses import replace

import numpy as np

from protoc.backends import backend_for
from protoc.backends.portable.size import PLANNED_VOTERS
from protoc.program import Program
from protoc.program.ops import Tally
from protoc.support.limits import Limits

TIMED_ROWS = 200


def arrange(program: Program, raw: np.ndarray, limits: Limits) -> Program:
    """`program` comes in its smallest layouts."""
    backend, vote = backend_for(limits.board), program.vote
    # Where weights fall off, the farthest voters can be spared. In a fixed vote they all count.
    is_over = backend.model_bytes(program) > limits.budget
    if is_over and isinstance(vote, Tally) and np.ptp(vote.falloff.weights):
        fewer = replace(vote, neighbors=min(program.n_voters, PLANNED_VOTERS))
        program = replace(program, vote=fewer)
    program = backend.arrange(program, raw[:TIMED_ROWS], limits)
    backend.validate(program)
    return program
