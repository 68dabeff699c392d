"""A distribution of amounts as a table to draw from, which keeps how round they are."""

import numpy as np

from drip_tf.limits import FEWEST_PEOPLE

# In ticks. 15, 30 and 60 serve minutes.
_STEPS = sorted({15, 30, 60, *(first * 10**power for first in (5, 10, 25) for power in range(7))})
_HEAPED = 1.5  # times as often as chance, from which amounts count as heaping on a step
_CLEAR = 3  # standard errors
_FINE_RUN = 2**20  # values in a slot of a column that is not rounded


def slots_of(ticks: np.ndarray, count: int, *, rounded: bool) -> np.ndarray:
    """(count, 3): for each of `count` equal shares of the sorted ticks, a run of values.

    A run is its first value, its step, and how many it has. `ticks` has each person's value once.
    One that five people have is a run by itself. Any other run lies among five values or more.
    """
    ticks = np.sort(ticks)
    middle = ((np.arange(count) + 0.5) * len(ticks) / count).astype(int)
    member = ticks[middle]
    holders = np.searchsorted(ticks, member, "right") - np.searchsorted(ticks, member)
    common = holders >= FEWEST_PEOPLE

    size = min(max(FEWEST_PEOPLE, len(ticks) // count), len(ticks))
    start = np.clip(middle - size // 2, 0, len(ticks) - size)
    inner = min(1, size - 1)
    low = np.where(common, member, (ticks[start] + ticks[start + inner]) / 2)
    high = np.where(common, member, (ticks[start + size - 1 - inner] + ticks[start + size - 1]) / 2)
    if not rounded:
        return np.column_stack([low, (high - low) / _FINE_RUN, np.full(count, _FINE_RUN)])

    step = np.ones(count)
    for heap in _heaps(ticks):
        step[member % heap == 0] = heap
    first = np.ceil(low / step) * step
    values = np.floor((high - first) / step) + 1
    return np.column_stack([np.where(values < 1, member, first), step, np.maximum(values, 1)])


def _heaps(ticks: np.ndarray) -> list[int]:
    """The steps, in rising order, whose multiples are commoner than the finer steps explain."""
    counts = {1: len(ticks)}
    for step in _STEPS:
        divisor = max(found for found in counts if step % found == 0)
        by_chance = counts[divisor] * divisor / step
        multiples = int(np.count_nonzero(ticks % step == 0))
        if multiples > max(_HEAPED * by_chance, by_chance + _CLEAR * by_chance**0.5, FEWEST_PEOPLE):
            counts[step] = multiples
    return list(counts)[1:]
