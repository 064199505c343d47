"""The cycles of the search for a tally, which depend on the query and on the route."""

from dataclasses import replace

import numpy as np

from protoc.backends.avr.network_cycles import CALL, FilterCycles, busy_counts
from protoc.backends.avr.routes import route_of
from protoc.backends.avr.search_run import SearchRun
from protoc.backends.portable.network import metric_banks, used_sweeps
from protoc.model.calibration import RIVAL_ROWS
from protoc.program import simulator
from protoc.program.ops import BYTE_TOP, Falloff, Metrics, Tally
from protoc.program.program import Program
from protoc.support.batches import in_batches

# Under class metrics: looking a class up, and starting the scan of its rows.
NEXT_CLASS, SEARCH_ROWS = 25, 220


def search_cycles(program: Program, vote: Tally, queries: np.ndarray, far: bool) -> np.ndarray:
    op, vote = program.search, _as_searched(program, vote)

    def follow(batch: np.ndarray) -> np.ndarray:
        run = SearchRun(op, vote, batch, far)
        if op.metrics:
            _scan_each_class(run, op.metrics, batch, FilterCycles(used_sweeps(program), far))
        else:
            route_of(op).follow(run)
        return run.cycles

    return in_batches(follow, queries)


def _as_searched(program: Program, vote: Tally) -> Tally:
    """A vote whose search costs what the program's does. Doubt needs more rows, however far."""
    if not program.decision.overrules:
        return vote
    listed = max(vote.neighbors, min(RIVAL_ROWS, program.search.rows))
    endless = Falloff(np.full(2, BYTE_TOP), shift=8 * program.search.distance_bytes)
    return replace(vote, falloff=endless, neighbors=listed)


def _scan_each_class(
    run: SearchRun, metrics: Metrics, points: np.ndarray, kernel: FilterCycles
) -> None:
    run.cycles += NEXT_CLASS * len(metrics.ends) - 50
    for bank, (_, rows) in zip(metric_banks(metrics), metrics.spans, strict=True):
        mapping = CALL + kernel.idle(bank) + kernel.busy(bank, busy_counts(bank.op, points))
        run.cycles += mapping + SEARCH_ROWS
        run.queries = np.ascontiguousarray(simulator.embed((bank.op,), points).T, np.uint32)
        run.scan(rows.start, rows.stop, run.everyone)
