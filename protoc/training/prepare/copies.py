"""Makes varied copies of a take, as the same person might have made it another time."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

_AXIS = re.compile(r"(?i)(?<![a-z])[xyz](?![a-z])|[xyz](?= *(?:$|[(\[_]))")


@dataclass(frozen=True)
class Variation:
    """How far a copy may differ from its take. All but `degrees` are shares.

    Each end is trimmed by up to `trim`, or lengthened by up to `rest` with the sensor at rest.
    """

    trim: float = 0
    rest: float = 0
    stretch: float = 0
    scale: float = 0
    degrees: float = 0


# The boldest comes first. Where strength or speed is what tells the classes apart, it would harm.
VARIATIONS = (
    Variation(trim=0.1, rest=0.1, stretch=0.2, scale=0.25, degrees=20),
    Variation(trim=0.1, rest=0.1, stretch=0.2, scale=0.25, degrees=6),
    Variation(trim=0.1, rest=0.1, stretch=0.2),
    Variation(trim=0.15),
)


@dataclass(frozen=True)
class Axes:
    """The channels of a three-axis sensor, and the reading that stands for zero."""

    channels: tuple[int, ...]
    zero: float


def three_axis_sensors(names: tuple[str, ...] | None, samples: np.ndarray) -> list[Axes]:
    """Channels that are named for x, y and z or, with no names, that come in threes."""
    width, sensors = samples.shape[1], dict[object, dict[str, int]]()
    for at in range(width):
        if not names and width in (3, 6, 9):
            sensors.setdefault(at // 3, {})["xyz"[at % 3]] = at
        elif names and (axis := _AXIS.search(names[at])):
            rest = names[at][: axis.start()], names[at][axis.end() :]
            sensors.setdefault(rest, {})[axis[0].lower()] = at
    triples = [tuple(axes[axis] for axis in "xyz") for axes in sensors.values() if len(axes) == 3]
    # An analog sensor has no negative readings. At rest, most of its axes are near its zero.
    return [
        Axes(triple, float(np.median(own)) if (own := samples[:, triple]).min() >= 0 else 0.0)
        for triple in triples
    ]


def varied(
    take: np.ndarray, how: Variation, sensors: list[Axes], rng: np.random.Generator
) -> np.ndarray:
    last = len(take) - 1
    before, after = rng.uniform(-how.trim, how.rest, 2) * last
    before, after = round(before), round(after)
    count = max(round((len(take) + before + after) * _factor(how.stretch, rng)), 1)
    # The pace also changes within the take.
    even = np.linspace(0, 1, count)
    bends = rng.uniform(-how.stretch, how.stretch, 2) / (np.pi, 2 * np.pi)
    progress = even + bends @ np.sin(np.outer((np.pi, 2 * np.pi), even))
    times = (progress * (last + before + after) - before).clip(0, last)
    below = np.floor(times + 1e-6).astype(int)
    share = (times - below)[:, None]
    copy = take[below] * (1 - share) + take[np.minimum(below + 1, last)] * share

    gains = _factor(how.scale, rng) * _factor(how.scale / 2, rng, take.shape[1])
    copy = scaled(copy, gains)
    if how.degrees and sensors:
        turn = Rotation.from_rotvec(rng.normal(0, how.degrees, 3), degrees=True).as_matrix()
        for axes in sensors:
            copy[:, axes.channels] = (copy[:, axes.channels] - axes.zero) @ turn + axes.zero
    return copy.astype(take.dtype)


def scaled(take: np.ndarray, gains: np.ndarray | float) -> np.ndarray:
    """Stronger or weaker, about the same mean."""
    mean = take.mean(axis=0, dtype=np.float64)
    return mean + (take - mean) * gains


def _factor(share: float, rng: np.random.Generator, count: int = 1) -> np.ndarray:
    """As likely to be above 1 as below."""
    return (1 + share) ** rng.uniform(-1, 1, count if count > 1 else ())
