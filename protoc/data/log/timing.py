"""Gives a log its sample rate, and says where its clock has gaps, runs back or is uneven."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from protoc.data.clock import HOST_TIME, UNEVEN_BY, Clock, Steps, Timing, is_near
from protoc.data.dataset import Origin

# The rate is uneven if this share of the steps are.
UNEVEN_SHARE = 0.1


class _Meaning(NamedTuple):
    """What follows from a fault."""

    for_takes: str
    for_windows: str


_GAP = _Meaning(
    "A take is read as if it had no gap, so record it again if the gap matters.",
    "No window spans a gap of over a tenth of its length.",
)
_TURN = _Meaning(
    "The take goes on there. If a new one starts, give it a file of its own.",
    "No window spans such a place.",
)
_UNEVEN = _Meaning(
    "Takes are measured in samples, not seconds, so sample from a timer and record again.",
    "Windows count samples, not seconds, so sample from a timer and record again.",
)


def measure(clock: Clock, recordings: np.ndarray, name: str, origin: Origin | None) -> Timing:
    """`recordings` holds the start and the end of each. Time may jump between them."""
    steps, rate = clock.steps(recordings), None
    faults = list(_breaks(clock, steps.lost, name, origin))
    if (timed := steps.counts > 0).any():
        steps = Steps(steps.lost, steps.rates[timed], steps.counts[timed], steps.uneven[timed])
        median = np.quantile(steps.rates, 0.5, weights=steps.counts, method="inverted_cdf")
        rate = float(f"{median:.3g}")
        faults += _unevenness(clock, steps, rate, recordings[timed, 0], name, origin)
    for_takes = tuple(f"{fault} {meaning.for_takes}" for fault, meaning in faults)
    for_windows = tuple(f"{fault} {meaning.for_windows}" for fault, meaning in faults)
    return Timing(rate, steps.lost, for_takes, for_windows)


def _breaks(
    clock: Clock, lost: np.ndarray, name: str, origin: Origin | None
) -> Iterator[tuple[str, _Meaning]]:
    def place(sample: int) -> tuple[str, int]:
        return origin.place_of(sample) if origin else (name, sample + 1)

    if len(gaps := np.flatnonzero((lost > 0) & np.isfinite(lost))):
        lengths = clock.seconds[gaps] - clock.seconds[gaps - 1]
        file, row = place(gaps[lengths.argmax()])
        count = f'{name} has {len(gaps):,} gap{"s" * (len(gaps) > 1)} in "{clock.name}"'
        where = f"row {row:,}" + f" of {file}" * (file != name)
        yield f"{count}. The longest is {lengths.max():.3g} s, before {where}.", _GAP
    if len(turns := np.flatnonzero(np.isinf(lost))):
        file, row = place(turns[0])
        more = f", and at {len(turns) - 1:,} more" * (len(turns) > 1)
        yield f'"{clock.name}" runs backwards at row {row:,} of {file}{more}.', _TURN


def _unevenness(
    clock: Clock, steps: Steps, rate: float, starts: np.ndarray, name: str, origin: Origin | None
) -> Iterator[tuple[str, _Meaning]]:
    def file(words: str, recording: np.intp) -> str:
        if not origin or len(origin.files) == 1:
            return ""
        return f"{words} {origin.place_of(starts[recording])[0]}"

    low, high = steps.rates.min(), steps.rates.max()
    if not (is_near(low, rate) and is_near(high, rate)):
        slowest = file(" Hz in", steps.rates.argmin())
        ends = f"from {low:.3g}{slowest} to {high:.3g} Hz{file(' in', steps.rates.argmax())}"
        yield f"The recordings in {name} have uneven rates, {ends}.", _UNEVEN
    share = steps.uneven.sum() / steps.counts.sum()
    if share > UNEVEN_SHARE and clock.name != HOST_TIME:
        worst = file(", most often in", np.argmax(steps.uneven / steps.counts))
        strays = f'{share:.0%} of the steps in "{clock.name}" are over {UNEVEN_BY:.0%}'
        yield f"The sample rate in {name} is uneven: {strays} from their mean{worst}.", _UNEVEN
