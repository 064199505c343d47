"""The cycles of the search for a tally, which depend on the query and on the route."""

import numpy as np

from protoc.backends.avr.network_cycles import CALL, FilterCycles, busy_counts
from protoc.backends.avr.routes import route_of
from protoc.backends.avr.search_run import SearchRun
from protoc.backends.portable.network import metric_banks, used_sweeps
from protoc.program import simulator
from protoc.program.ops import Metrics, Tally
from protoc.program.program import Program
from protoc.support.batches import in_batches

# Under class metrics: looking a class up, and starting the scan of its rows.
NEXT_CLASS, SEARCH_ROWS = 25, 220


def search_cycles(program: Program, vote: Tally, queries: np.ndarray, far: bool) -> np.ndarray:
    op = program.search

    def follow(batch: np.ndarray) -> np.ndarray:
        run = SearchRun(op, vote, batch, far)
        if op.metrics:
            _scan_each_class(run, op.metrics, batch, FilterCycles(used_sweeps(program), far))
        else:
            route_of(op).follow(run)
        return run.cycles

    return in_batches(follow, queries)


def _scan_each_class(
    run: SearchRun, metrics: Metrics, points: np.ndarray, kernel: FilterCycles
) -> None:
    run.cycles += NEXT_CLASS * len(metrics.ends) - 50
    for bank, (_, rows) in zip(metric_banks(metrics), metrics.spans, strict=True):
        mapping = CALL + kernel.idle(bank) + kernel.busy(bank, busy_counts(bank.op, points))
        run.cycles += mapping + SEARCH_ROWS
        run.queries = np.ascontiguousarray(simulator.embed((bank.op,), points).T, np.uint32)
        run.scan(rows.start, rows.stop, run.everyone)
