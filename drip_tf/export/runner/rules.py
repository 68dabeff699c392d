"""Each kind of rule across columns: when a record breaks it, and how the record is repaired."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from .fields import field_level, is_quantity, level_value, on_step, snap, within_range
from .reading import Entry

Cells = dict[str, float]
_BARRED = 10_000  # a cost above any count of broken rules


class RepairTurn(NamedTuple):
    rules: list[Entry]  # all that are being repaired
    fixed: Collection[str]  # columns that must not change
    uniform: float
    stuck: bool  # whether the smallest repairs led in a circle, so that another column is to move


def is_broken(rule: Entry, cells: Cells) -> bool:
    own = [cells[field["name"]] for field in rule["fields"]]
    if rule["kind"] == "pair":
        first, second = map(field_level, rule["fields"], own)
        return second in rule["forbidden"][first]
    if rule["kind"] == "one-hot":
        count = sum(cell == on for cell, on in zip(own, rule["on"], strict=True))
        return count > 1 or (rule["exactly"] and own == rule["off"])
    if not all(map(is_quantity, rule["fields"], own)):
        return False
    if rule["kind"] == "order":
        return own[0] > own[1]
    if rule["kind"] == "sum":
        return abs(_excess(rule, cells)) > rule["slack"]
    wanted = _product(rule, cells)
    return abs(wanted - own[-1]) > rule["fields"][-1]["step"] / 2 + rule["precision"] * abs(wanted)


def derive(rule: Entry, cells: Cells, name: str) -> float:
    """The cell that follows from the rule's others. Where the rule says nothing, it stays."""
    place = [field["name"] for field in rule["fields"]].index(name)
    field = rule["fields"][place]
    if rule["kind"] == "sum":
        return on_step(field, -_excess(rule, cells | {name: 0.0}) / rule["weights"][place])
    if rule["kind"] == "product":
        product = _product(rule, cells)
        return on_step(field, product) if math.isfinite(product) else cells[name]
    source = rule["fields"][0]
    target = rule["targets"][field_level(source, cells[source["name"]])]
    return cells[name] if target is None else level_value(field, target)


def _excess(rule: Entry, cells: Cells) -> float:
    *parts, total = rule["fields"]
    excess = rule["constant"] - cells[total["name"]]
    for field, weight in zip(parts, rule["weights"], strict=False):
        excess += weight * cells[field["name"]]
    return excess


def _product(rule: Entry, cells: Cells) -> float:
    product = rule["factor"]
    for field, power in zip(rule["fields"], rule["powers"], strict=False):
        product *= np.power(cells[field["name"]], float(power))
    return product


def _repair_sum(rule: Entry, cells: Cells, turn: RepairTurn) -> None:
    """The total gives way first. What would take it out of its range passes to the parts."""
    terms = zip(rule["fields"], rule["weights"], strict=True)
    free = [(field, weight) for field, weight in terms if field["name"] not in turn.fixed]
    spared = int(turn.uniform * len(free)) if turn.stuck else 0
    for stays_in_range in (True,) if turn.stuck else (True, False):
        for field, weight in free[::-1][spared:]:
            if is_broken(rule, cells):
                current = cells[field["name"]]
                wanted = current - _excess(rule, cells) / weight
                if stays_in_range:
                    wanted = within_range(field, wanted, current)
                cells[field["name"]] = on_step(field, wanted)


def _repair_product(rule: Entry, cells: Cells, turn: RepairTurn) -> None:
    """The result gives way. If it is fixed, or would leave its range, the others move first."""
    result = rule["fields"][-1]
    current = cells[result["name"]]
    is_fixed = result["name"] in turn.fixed
    for field, power in zip(rule["fields"], rule["powers"], strict=False):
        if field["name"] in turn.fixed:
            continue
        product = _product(rule, cells)
        allowed = current if is_fixed else within_range(result, product, current)
        scale = np.divide(allowed, product) ** (1 / power)
        cell = cells[field["name"]]
        wanted = within_range(field, cell * scale, cell) if math.isfinite(scale) else cell
        if wanted != cell:
            cells[field["name"]] = snap(field, wanted, 1 if wanted > cell else -1)
    if not is_fixed:
        cells[result["name"]] = derive(rule, cells, result["name"])


def _repair_order(rule: Entry, cells: Cells, turn: RepairTurn) -> None:
    """One cell passes the other by a typical margin."""
    low, high = rule["fields"]
    too_high = cells[low["name"]]
    too_low = cells[high["name"]]
    margin = 0 if turn.stuck else rule["margins"][int(turn.uniform * len(rule["margins"]))]
    raised = max(snap(high, min(too_high + margin, high["ceiling"]), -1), snap(high, too_high, 1))
    lowered = min(snap(low, max(too_low - margin, low["floor"]), 1), snap(low, too_low, -1))
    lowers = high["name"] in turn.fixed or turn.stuck or raised < too_high
    if lowers and low["name"] not in turn.fixed:
        cells[low["name"]] = lowered
    else:
        cells[high["name"]] = raised


def _repair_one_hot(rule: Entry, cells: Cells, turn: RepairTurn) -> None:
    """One of the set flags stays, or one is set, drawn by how often each is."""
    names = [field["name"] for field in rule["fields"]]
    is_set = np.equal([cells[name] for name in names], rule["on"])
    is_free = np.array([name not in turn.fixed for name in names])
    candidates = is_free if turn.stuck or not is_set.any() else is_free & is_set
    chosen = _first_past(candidates * rule["weights"], turn.uniform)
    for index in np.flatnonzero(is_free):
        if index == chosen and not (is_set & ~is_free).any():
            cells[names[index]] = rule["on"][index]
        elif is_set[index]:
            cells[names[index]] = rule["off"][index]


def _repair_pair(rule: Entry, cells: Cells, turn: RepairTurn) -> None:
    """The column moves that then breaks fewer rules, and in a tie the second."""
    free = [field for field in rule["fields"] if field["name"] not in turn.fixed]
    costs, values = zip(*(_best_move(rule, field, cells, turn) for field in free), strict=True)
    prefers_first = (costs[0] < costs[-1]) != turn.stuck
    moving = 0 if (prefers_first and costs[0] < _BARRED) or costs[-1] >= _BARRED else -1
    cells[free[moving]["name"]] = values[moving]


def _best_move(rule: Entry, field: Entry, cells: Cells, turn: RepairTurn) -> tuple[int, float]:
    """How many rules the field's best other value would break, and that value."""
    cell = cells[field["name"]]
    shares = np.array(field["shares"], dtype="float32")
    cost = np.zeros(len(shares), dtype=int)
    for other in turn.rules:
        if field in other["fields"] and not turn.stuck:
            cost += _barred(other, field, cells) if other["kind"] == "pair" else 1
    cost[_barred(rule, field, cells) | (shares == 0)] = _BARRED
    if cost.min() >= _BARRED:
        return _BARRED, cell
    candidates = cost == cost.min()
    values = [level_value(field, level) for level in np.flatnonzero(candidates).tolist()]
    amounts = [value for value in values if is_quantity(field, value)]
    if field["kind"] != "text" and amounts and is_quantity(field, cell) and not turn.stuck:
        return cost.min(), min(amounts, key=lambda value: abs(value - cell))
    return cost.min(), level_value(field, _first_past(candidates * shares, turn.uniform))


def _barred(rule: Entry, field: Entry, cells: Cells) -> np.ndarray:
    """For each of the field's levels, whether the pair's other cell rules it out."""
    first, second = rule["fields"]
    if field is second:
        barred = rule["forbidden"][field_level(first, cells[first["name"]])]
        return np.isin(range(len(second["shares"])), barred)
    level = field_level(second, cells[second["name"]])
    return np.array([level in barred for barred in rule["forbidden"]])


def _first_past(weights: np.ndarray, uniform: float) -> int:
    running = np.cumsum(weights).astype(float)
    return int(np.argmax(running > running[-1] * uniform))


# Each changes a record that breaks the rule, in place.
REPAIRS: dict[str, Callable[[Entry, Cells, RepairTurn], None]] = {
    "one-hot": _repair_one_hot,
    "order": _repair_order,
    "pair": _repair_pair,
    "product": _repair_product,
    "sum": _repair_sum,
}
