"""Learns a trigger that gives one event for each take of a gesture, soon after it ends."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from protoc.training.prepare.copies import Example
from protoc.windows import Takes, Trigger
from protoc.windows.trigger import MAX_EVENT, MAX_HISTORY, MAX_SMOOTHING_BITS, changes

# With no rate, the usual take is supposed to last this long.
USUAL_SECONDS = 2
# What is tried. Starts are shares of the weakest class's peak, and stops are shares of the start.
LAG_SECONDS, PAUSE_SECONDS = (0.04, 0.02), (0.1, 0.15, 0.22, 0.3, 0.45, 0.7, 1)
STARTS, STOPS = (0.12, 0.17, 0.24, 0.32, 0.42, 0.55, 0.7), (0.5, 0.7, 1)
SMOOTHING_SECONDS, HISTORY_SECONDS = 0.04, 0.15
# A trigger is also judged on movements that are weaker and stronger than those recorded.
STRENGTHS = (0.65, 1, 1.5)
# A take that is cut whole scores 1. These are taken off for a second event in it, for an event that
# outlasts its recording, for an event in a take's length of background, and for a second of delay.
SPLIT_COST, OPEN_COST, BACKGROUND_COST, DELAY_COST = 0.3, 0.3, 0.1, 0.5
# A movement is over once this share of its energy is spent.
SPENT = 0.98
# An event lasts from this share of the shortest gesture to so many times the longest.
SHORTEST_SHARE, LONGEST_FACTOR = 0.3, 4
MOST_SAMPLES = 60_000


def learn_trigger(
    takes: Takes, gestures: Sequence[Example], background: Sequence[Example], history_bytes: float
) -> Trigger:
    rate = takes.rate_hz or takes.usual_length / USUAL_SECONDS
    gestures, background = _some(gestures), _some(background)
    moving, still = ([takes.levels(one.samples) for one in part] for part in (gestures, background))
    labels = np.array([one.label for one in gestures])

    def samples(seconds: float, most: float = MAX_EVENT) -> int:
        return max(round(min(seconds * rate, most)), 1)

    history = samples(HISTORY_SECONDS, min(history_bytes // (2 * len(takes.channels)), MAX_HISTORY))
    smoothing = min(round(math.log2(samples(SMOOTHING_SECONDS))), MAX_SMOOTHING_BITS)
    merits = {}
    for lag in dict.fromkeys(samples(seconds, history) for seconds in LAG_SECONDS):
        channels = _lively_channels(moving, still, lag, 2 << smoothing)
        rough = Trigger(channels, lag, smoothing, 1, 1, history, samples(max(PAUSE_SECONDS)))
        trial, noise = _Stream.of(rough, moving), _Stream.of(rough, still)
        peak = min(np.median(trial.peaks[labels == label]) for label in set(labels))
        for trigger in _candidates(rough, peak, {samples(seconds) for seconds in PAUSE_SECONDS}):
            false_events = len(trigger.movements(noise.activity)) / max(len(noise.activity), 1)
            merit = np.mean([trial.merit(trigger, strength, rate) for strength in STRENGTHS])
            merits[trigger] = merit - BACKGROUND_COST * false_events * takes.usual_length, trial
    best = max(merits, key=lambda trigger: merits[trigger][0])

    lengths = merits[best][1].lengths(best)
    least = best.history + best.pause
    shortest = least + int(SHORTEST_SHARE * max(lengths.min() - least, 0))
    longest = LONGEST_FACTOR * max(int(lengths.max()), least)
    return replace(best, shortest=min(shortest, MAX_EVENT), longest=min(longest, MAX_EVENT))


def _candidates(rough: Trigger, peak: float, pauses: set[int]) -> Iterator[Trigger]:
    least = 2 << rough.smoothing
    for start, stop, pause in product(STARTS, STOPS, sorted(pauses)):
        start, stop = (max(round(peak * share), least) for share in (start, start * stop))
        yield replace(rough, start=start, stop=stop, pause=pause)


def _lively_channels(
    moving: list[np.ndarray], still: list[np.ndarray], lag: int, width: int
) -> tuple[int, ...]:
    """The channels that change faster in a gesture. One of pure noise would drown the others."""

    def steps(takes: list[np.ndarray]) -> np.ndarray:
        joined = np.concatenate(
            [changes(levels, lag)[lag:] for levels in takes] + [takes[0][:1] * 0]
        )
        return uniform_filter1d(joined.astype(float), width, axis=0)

    contrasts = np.quantile(steps(moving), 0.95, axis=0) / (
        np.quantile(steps(moving + still), 0.1, axis=0) + 1
    )
    least = min(np.sqrt(contrasts.max()), contrasts.max())
    return tuple(np.flatnonzero(contrasts >= least).tolist())


@dataclass(frozen=True, eq=False)
class _Stream:
    """The activity of takes that follow each other with a rest between, as the chip finds it but
    for rounding. `spent` is the share of its take's energy that lies before each sample.
    """

    activity: np.ndarray
    spent: np.ndarray
    spans: np.ndarray
    # For each take: its greatest activity, and the sample at which its movement is over.
    peaks: np.ndarray
    overs: np.ndarray

    @classmethod
    def of(cls, trigger: Trigger, takes: list[np.ndarray]) -> "_Stream":
        rest = trigger.history + trigger.pause + (12 << trigger.smoothing)
        activities, shares, spans, overs, at = [np.empty(0)], [np.empty(0)], [], [], 0
        for levels in takes:
            steps = np.pad(changes(levels[:, trigger.channels], trigger.lag).sum(axis=1), rest)
            activities.append(lfilter([1], [1, 2.0**-trigger.smoothing - 1], steps))
            # What lies under the quietest tenth is noise.
            floor = np.quantile(activities[-1][rest:-rest], 0.1)
            energy = np.cumsum(np.maximum(activities[-1] - floor, 0) ** 2)
            shares.append(energy / (energy[-1] or 1))
            spans.append((at + rest, at + rest + len(levels)))
            overs.append(at + np.searchsorted(shares[-1], SPENT))
            at += len(steps)
        peaks = np.array([activity.max() for activity in activities[1:]])
        activity, spent = np.concatenate(activities), np.concatenate(shares)
        return cls(activity, spent, np.array(spans), peaks, np.array(overs))

    def merit(self, trigger: Trigger, strength: float, rate: float) -> float:
        """The share of a take's movement that its main event holds, less the costs, on average."""
        spans, owners, covered, mains = self._events(trigger, strength)
        ends, owners = spans[mains, 1], owners[mains]
        costs = (
            SPLIT_COST * (len(spans) - len(mains))
            + OPEN_COST * np.sum(ends > self.spans[owners, 1])
            + DELAY_COST * np.maximum(ends - self.overs[owners], 0).sum() / rate
        )
        return float(covered[mains].sum() - costs) / len(self.spans)

    def lengths(self, trigger: Trigger) -> np.ndarray:
        """The length of each take's main event, or of the takes themselves if none has one."""
        spans, _, _, mains = self._events(trigger, 1)
        return np.diff(spans[mains] if len(mains) else self.spans)

    def _events(self, trigger: Trigger, strength: float) -> tuple[np.ndarray, ...]:
        """Each event's span, take and share of that take's energy; and which are the main ones."""
        spans = trigger.movements(strength * self.activity)
        owners = np.searchsorted(self.spans[:, 0], spans[:, 0] + trigger.history, "right") - 1
        covered = self.spent[spans[:, 1] - trigger.pause] - self.spent[spans[:, 0]]
        order = np.argsort(-covered, kind="stable")
        return spans, owners, covered, order[np.unique(owners[order], return_index=True)[1]]


def _some(takes: Sequence[Example]) -> list[Example]:
    """Takes from all over, and at least one of each class, if all would be too slow to try."""
    step = -(-sum(len(take.samples) for take in takes) // MOST_SAMPLES) or 1
    return list(dict.fromkeys([*{take.label: take for take in takes}.values(), *takes[::step]]))
