"""The plain scan: every prototype, from the first to the last."""

from collections.abc import Iterator

import numpy as np

from protoc.backends.avr.search_run import SearchRun
from protoc.backends.portable.tables import Table
from protoc.program.ops import Search, Tally


class Scan:
    code_bytes = 0

    def is_taken_by(self, search: Search) -> bool:
        return True

    def candidates(self, search: Search, vote: Tally, queries: np.ndarray) -> Iterator[Search]:
        yield search

    def tables(self, search: Search) -> list[Table]:
        return []

    def follow(self, run: SearchRun) -> None:
        run.scan(0, run.op.rows, run.everyone)
