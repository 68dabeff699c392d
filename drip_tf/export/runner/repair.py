"""A decoded record's derived columns, and rounds of repair until it keeps every rule."""

import math
from datetime import UTC, timedelta

from .noise import hash_of, mixed
from .reading import EPOCH, UNKNOWN, Entry, wall_clock_seconds, zone_of
from .rules import REPAIRS, Cells, RepairTurn, derive, is_broken
from .writing import in_utc

_CAREFUL_ROUNDS = 3  # in which every repair is the smallest
_MOST_ROUNDS = 100
_DETOUR_SHARE = 0.3  # of later repairs
_GOLDEN = 0x9E3779B97F4A7C15


def repaired(encoding: Entry, values: Cells) -> Cells:
    """`values` has the decoded columns and the kept ones."""
    columns = encoding["columns"]
    fields = encoding["fields"]
    rules = [
        rule | {"fields": [fields[name] for name in rule["fields"]]} for rule in encoding["rules"]
    ]
    before = {name: _as_measure(columns[name], values[name]) for name in fields}
    cells = dict(before)
    for name in encoding["derived"]:
        derived = derive(rules[columns[name]["derived_by"]], cells, name)
        if fields[name]["closed"]:
            cells[name] = derived
        elif abs(derived) < 1e200:  # or else a kept cell could not be read
            cells[name] = min(max(derived, fields[name]["floor"]), fields[name]["ceiling"])
    for stage in encoding["repairs"]:
        cells = _in_rounds([rules[place] for place in stage["rules"]], stage["fixed"], cells)
    changed = [name for name in fields if cells[name] != before[name]]
    return values | {name: _as_value(columns[name], cells[name]) for name in changed}


def _in_rounds(rules: list[Entry], fixed: list[str], cells: Cells) -> Cells:
    """Every choice follows from a hash of the record. Detours that lead nowhere are taken back."""
    names = dict.fromkeys(field["name"] for rule in rules for field in rule["fields"])
    identity = hash_of(cells[name] for name in names)
    trial = dict(cells)
    for round_number in range(_MOST_ROUNDS + 1):
        if not any(is_broken(rule, trial) for rule in rules):
            return trial
        if round_number == _CAREFUL_ROUNDS:
            cells = dict(trial)
        for index, rule in enumerate(rules):
            if is_broken(rule, trial):
                bits = mixed(identity + (round_number * len(rules) + index + 1) * _GOLDEN)
                stuck = round_number >= _CAREFUL_ROUNDS and _share(mixed(bits)) < _DETOUR_SHARE
                REPAIRS[rule["kind"]](rule, trial, RepairTurn(rules, fixed, _share(bits), stuck))
    return cells


def _share(bits: int) -> float:
    return (bits >> 11) / 2**53


def _as_measure(column: Entry, value: float) -> float:
    if math.isinf(value):
        return UNKNOWN
    if "measures" in column and value >= 0:
        return column["measures"][int(value)]
    return in_utc(column, value)


def _as_value(column: Entry, measure: float) -> float:
    if math.isnan(measure):
        return measure
    if "measures" in column:
        distances = [abs(own - measure) for own in column["measures"]]
        return distances.index(min(distances))
    if column.get("zone"):
        moment = EPOCH.replace(tzinfo=UTC) + timedelta(microseconds=round(measure * 1e6))
        return wall_clock_seconds(moment.astimezone(zone_of(column)))
    return measure
