"""The decoder: each amount within its released bin, or beside another amount.

Amounts are counted in ticks, the finest step of their column. A run of ticks is its first, its
step, and how many it has. The model gives the logits of the parts of each amount's bin, and then
those of each link's classes of differences from its partner. The first class is no difference.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .reading import Entry

_LARGEST_LOGIT = 40.0


def decode(
    decoder: Entry,
    levels: dict[str, int],
    kept: dict[str, float],
    logits: np.ndarray,
    uniform: Sequence[float],
) -> dict[str, float]:
    amounts = decoder["amounts"]
    weights = iter(np.exp(logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)).tolist())
    of_parts = [_take(weights, decoder["parts"]) for _ in amounts]
    of_links = [_take(weights, decoder["classes"]) for _ in decoder["links"]]
    for_part, for_place, for_link = np.reshape(uniform, (3, -1)).tolist()
    places = [divmod(noise * decoder["slots"], 1) for noise in for_place]

    values = dict(kept)
    for index, amount in enumerate(amounts):
        slot, within = places[index]
        runs = amount["runs"][levels[amount["name"]]][_draw(of_parts[index], for_part[index])]
        values[amount["name"]] = _as_value(amount, _from_run(runs[int(slot)], within))

    for index, amount in enumerate(amounts):
        options: list[tuple[Entry, int] | None] = [None]  # to stay as it was drawn
        chances = [sum(of_parts[index])]
        for link, own_weights in zip(decoder["links"], of_links, strict=True):
            if link["amount"] == amount["name"]:
                for offset in _reachable(link, amount, levels, values):
                    options.append((link, offset))
                    chances.append(own_weights[offset])
        if option := options[_draw(chances, for_link[index])]:
            ticks = _beside(*option, amount, levels, values, places[index])
            values[amount["name"]] = _as_value(amount, ticks)
    return {amount["name"]: values[amount["name"]] for amount in amounts}


def _reachable(
    link: Entry, amount: Entry, levels: dict[str, int], values: dict[str, float]
) -> Iterator[int]:
    """The classes of differences that meet the amount's bin."""
    level = levels[amount["name"]]
    partner = _as_ticks(amount, values[link["partner"]])
    if link["overlaps"][levels[link["partner"]]][level] and math.isfinite(partner):
        yield 0
    low, high = amount["bounds"][level]
    if low is None:  # a gap or a sentinel
        return
    for offset, (least, most) in enumerate(link["ranges"]):
        if offset and least is not None and least <= high - partner and most >= low - partner:
            yield offset


def _beside(
    link: Entry,
    offset: int,
    amount: Entry,
    levels: dict[str, int],
    values: dict[str, float],
    place: tuple[float, float],
) -> float:
    slot, within = place
    partner = _as_ticks(amount, values[link["partner"]])
    ticks = partner + _from_run(link["runs"][offset][int(slot)], within)
    if offset:
        low, high = amount["bounds"][levels[amount["name"]]]
        first = max(partner + link["ranges"][offset][0], low)
        last = min(partner + link["ranges"][offset][1], high)
        if not first <= ticks <= last:
            ticks = first + within * (last - first)
    lowest, highest = amount["extremes"]
    ticks = min(max(ticks, lowest), highest)
    return round(ticks) if amount["is_rounded"] else ticks


def _as_value(amount: Entry, ticks: float) -> float:
    return ticks * amount["times"] / amount["over"]


def _as_ticks(amount: Entry, value: float) -> float:
    return value * amount["over"] / amount["times"]


def _from_run(run: list[float], uniform: float) -> float:
    first, step, count = run
    return math.nan if first is None else first + step * math.floor(uniform * count)


def _take(weights: Iterator[float], count: int) -> list[float]:
    return [next(weights) for _ in range(count)]


def _draw(weights: list[float], uniform: float) -> int:
    running = np.cumsum(weights)
    return int(np.sum(running[:-1] < uniform * running[-1]))
