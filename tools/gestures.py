"""Makes up takes of three gestures, as an analog accelerometer would give them at 100 Hz.

python tools/gestures.py FOLDER [TAKES] [SEED]
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

PERIOD_MS = 10
AT_REST, NOISE, STRENGTH = (340, 340, 410), 1.5, 70
# For x, y and z: the strength, the cycles and the phase of a swing.
GESTURES = {
    "circle": ((1, 1, 0), (1.5, 1.5, 0), (0, 0.25, 0)),
    "punch": ((1.5, 0, 0.4), (1, 0, 2), (0, 0, 0)),
    "wave": ((0, 1, 0.3), (0, 3, 3), (0, 0, 0.1)),
}
BACKGROUND, BACKGROUND_SAMPLES = "idle", 3000


def gesture(label: str, rng: np.random.Generator) -> np.ndarray:
    """Rest, the movement at a pace and a strength of its own, and rest again."""
    strengths, cycles, phases = np.array(GESTURES[label])
    progress = np.linspace(0, 1, rng.integers(60, 110))[:, None] ** rng.uniform(0.85, 1.2)
    swings = strengths * np.sin(2 * np.pi * (cycles * progress + phases))
    moving = (
        STRENGTH * rng.uniform(0.7, 1.3, 3) * swings * np.sqrt(np.sin(np.pi * progress).clip(0))
    )
    return _sensed(np.pad(moving, ((int(rng.integers(30, 60)), 80), (0, 0))), rng)


def background(count: int, rng: np.random.Generator) -> np.ndarray:
    """Slow turning, with some fumbling now and then."""
    turning, fumbling = (gaussian_filter1d(rng.normal(size=(count, 3)), n, axis=0) for n in (80, 5))
    is_fumbling = gaussian_filter1d(np.arange(count) % 500 // 440 * 1.0, 8)[:, None]
    return _sensed(300 * turning + 120 * is_fumbling * fumbling, rng)


def write_takes(folder: Path, n_takes: int = 10, seed: int = 0) -> Path:
    """A folder for each class, as `protoc record` leaves them."""
    rng = np.random.default_rng(seed)
    classes = {label: [gesture(label, rng) for _ in range(n_takes)] for label in GESTURES}
    for label, takes in (classes | {BACKGROUND: [background(BACKGROUND_SAMPLES, rng)]}).items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number, take in enumerate(takes, 1):
            table = np.column_stack([PERIOD_MS * np.arange(len(take)), take])
            path = folder / label / f"{number:03}.csv"
            np.savetxt(path, table, "%d", ",", header="millis,x,y,z", comments="")
    return folder


def _sensed(signal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sensor is never held quite the same way."""
    return (signal + AT_REST + rng.normal(0, 5, 3) + rng.normal(0, NOISE, signal.shape)).round()


if __name__ == "__main__":
    write_takes(Path(sys.argv[1]), *map(int, sys.argv[2:]))
