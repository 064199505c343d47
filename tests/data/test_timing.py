"""The rate that a time column gives, and how its faults are told."""

import numpy as np
import pytest

from protoc.data import read_for_training
from protoc.data.log import timing_of, unbroken_runs

STEPS = np.arange(40)


def log(times, name="timestamp"):
    return f"{name},a\n" + "".join(
        f"{time},{np.sin(time + at):.3f}\n" for at, time in enumerate(times)
    )


@pytest.mark.parametrize("share", [2, 4, 10])
@pytest.mark.parametrize("skipped", [0, 1])
@pytest.mark.parametrize(
    ("start", "per_second"),
    [
        (1_700_000_000, 10**3),
        (1_700_000_000, 10**6),
        (1_700_000_000, 10**9),
        (5, 10**3),
        (5, 10**6),
    ],
)
def test_samples_that_share_a_stamp(file, start, per_second, share, skipped):
    times = start * per_second + STEPS[skipped:] // share * share * per_second // 200
    content = "timestamp,a,label\n" + "".join(f"{time},{time % 7},x\n" for time in times)
    timing = timing_of(read_for_training(file(content))[0], "data")
    assert (timing.rate_hz, timing.warnings) == (200, ())


@pytest.mark.parametrize("start", [0, 1_700_000_000])
def test_stamps_in_whole_seconds(file, start):
    content = "time,a,label\n" + "".join(f"{start + n // 50},{n % 7},x\n" for n in range(20, 420))
    assert timing_of(read_for_training(file(content))[0], "data").rate_hz == 50


@pytest.mark.parametrize(
    ("ms", "fault"),
    [
        (STEPS * 20 + 300 * (STEPS >= 25), "0.32 s, before row 26 of d/wave/2.csv."),
        (STEPS % 35 * 20, "backwards at row 36 of d/wave/2.csv."),
        (STEPS * 22, "from 45.5 Hz in d/wave/2.csv to 50 Hz in d/"),
        (np.cumsum(np.where(STEPS % 2, 10, 30)), "most often in d/wave/2.csv."),
    ],
)
def test_a_fault_names_its_file_and_speaks_of_takes_or_of_windows(save, ms, fault):
    names = [f"d/{label}/{number}.csv" for label in ("tap", "wave") for number in (1, 2)]
    save({name: log(STEPS * 20 + at, "ms") for at, name in enumerate(names)})
    save({"d/wave/2.csv": log(ms, "ms")})
    data, _ = read_for_training("d")
    timing = timing_of(data, "d")
    [of_takes], [of_windows, *_] = timing.warnings, unbroken_runs(data, timing, 5, "d")[1]
    assert fault in of_takes and "take" in of_takes.lower() and "window" not in of_takes.lower()
    assert fault in of_windows and "window" in of_windows.lower()
