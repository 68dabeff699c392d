"""Learn a decoder from real rows: each amount's slots and links, and the network that picks one.

Every option of an amount gives its true value some likelihood. Training raises the likelihood of
their mixture, so an offset is picked just where it says more than a part of the bin does.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.backend import keras, keras_defaults
from drip_tf.data.columns.base import UNKNOWN
from drip_tf.data.dataset import Dataset
from drip_tf.limits import FEWEST_PEOPLE
from drip_tf.sanitizers.table.chain.descent import BATCH, Descent, Schedule
from drip_tf.sanitizers.table.chain.networks import ReaderNetwork, as_variable
from drip_tf.sanitizers.table.decoder.decoder import (
    OFFSETS,
    PARTS,
    SLOTS,
    Decoder,
    can_reach,
    overlaps,
    ranges_of,
)
from drip_tf.sanitizers.table.decoder.slots import slots_of
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema

ops = keras.ops

_MOST_ROWS = 30_000
_MOST_CELLS = 1_000_000  # rows × amounts
_FEWEST_FOR_NETWORK = 2000  # rows. On fewer it would learn them by heart, so options keep shares.
_UNITS = 32
_EPOCHS = 20
_RATE = 1e-2
_DECAY = 0.2
_MOST_LINKS = 3  # of an amount
_NEIGHBOURS = 12  # earlier columns that are tried as an amount's partner
_LEAST_EXCESS = 0.02  # of the rows, by which a partner is closer than the levels explain
_CLEAR = 4  # standard errors
_PRIOR_ROUNDS = 20
_FINEST_SHARE = 1e-6  # of its range: the width of one value in a column that is not rounded


@dataclass(frozen=True)
class _Amount:
    """One column's training values, in ticks."""

    column: Column
    place: int  # among the inputs
    values: np.ndarray  # NaN for a gap or a sentinel
    level: np.ndarray
    people: np.ndarray

    @property
    def rounded(self) -> bool:
        return self.column.bins is not None and self.column.bins.decimals is not None

    @cached_property
    def scale(self) -> tuple[float, float]:
        """A value is ticks times the first, over the second. Dividing by 10 spells 0.3 rightly."""
        assert self.column.bins is not None and self.column.type is not None
        tick = self.column.type.unit * 10.0 ** -(self.column.bins.decimals or 0)
        return (float(round(tick)), 1.0) if tick >= 1 else (1.0, float(round(1 / tick)))

    def ticks_of(self, values: np.ndarray) -> np.ndarray:
        ticks = values * self.scale[1] / self.scale[0]
        return np.round(ticks) if self.rounded else ticks

    @cached_property
    def ticks(self) -> np.ndarray:
        return self.ticks_of(self.values)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(levels, 2), and NaN for a level that is no bin."""
        assert self.column.bins is not None
        bounds = np.full((self.column.levels, 2), np.nan)
        edges = self.ticks_of(self.column.from_axis(self.column.bins.edges))
        bounds[: len(edges) - 1] = np.column_stack([edges[:-1], edges[1:]])
        bounds[: len(edges) - 2, 1] -= self.rounded
        return bounds

    @cached_property
    def slots(self) -> np.ndarray:
        """(levels, PARTS × SLOTS, 3). A gap or a sentinel is a run of one value."""
        times, over = self.scale
        slots = np.ones((self.column.levels, PARTS * SLOTS, 3))
        slots[:, :, 0] = self.column.level_values[:, None] * over / times
        for level in np.unique(self.level[~np.isnan(self.ticks)]):
            slots[level] = self.slots_for(self.ticks, self.level == level, PARTS * SLOTS)
        return slots

    def slots_for(self, ticks: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
        once = pd.DataFrame({"ticks": ticks[rows], "person": self.people[rows]}).drop_duplicates()
        return slots_of(once["ticks"].dropna().to_numpy(), count, rounded=self.rounded)

    @cached_property
    def bin_width(self) -> np.ndarray:
        """For each row."""
        low, high = self.bounds[self.level].T
        return high - low

    def likelihoods(self, ticks: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
        """(rows, groups): about the chance of each row's ticks within its group, if it has one."""
        likelihoods = np.zeros((len(ticks), groups), dtype="float32")
        rows = np.flatnonzero(~np.isnan(ticks) & (group >= 0))
        table = pd.DataFrame({"ticks": ticks[rows], "group": group[rows]})
        by_group = table.groupby("group")["ticks"]
        finest = 1 if self.rounded else _FINEST_SHARE * np.ptp(self.ticks[~np.isnan(self.ticks)])
        values = (by_group.transform("max") - by_group.transform("min")) / (finest or 1) + 1
        repeats = table.groupby(["group", "ticks"])["ticks"].transform("size") - 1
        chance = np.maximum(repeats / by_group.transform("size"), 1 / values)
        likelihoods[rows, group[rows] % groups] = chance
        return likelihoods

    def part_likelihoods(self, generator: np.random.Generator) -> np.ndarray:
        order = generator.permutation(len(self.ticks))  # breaks ties
        by_level = pd.Series(self.ticks[order], order).groupby(self.level[order])
        share = ((by_level.rank(method="first") - 0.5) / by_level.transform("size")).sort_index()
        part = (share.fillna(0).to_numpy() * PARTS).astype(int)
        return self.likelihoods(self.ticks, self.level * PARTS + part, PARTS)


@keras_defaults()
def fit_decoder(
    schema: Schema, training: Dataset, descent: Descent, generator: np.random.Generator
) -> Decoder | None:
    """None if the table has no amounts."""
    inputs = schema.inputs
    places = [place for place, column in enumerate(inputs) if _is_amount(column)]
    if not any(inputs[place].role == "sanitized" for place in places):
        return None
    # A steady amount follows only steady ones, and any amount may follow a kept one.
    names = list(schema.by_name)
    places.sort(key=lambda place: _turn(inputs[place], names))
    most = min(_MOST_ROWS, _MOST_CELLS // len(places))
    sample = training.take(training.first_people(np.arange(len(training)), most))
    values = schema.values(sample.records)
    level = schema.levels_of(sample.records, generator).level
    columns = [
        _Amount(inputs[at], at, _only_amounts(inputs[at], values), level[:, at], sample.people)
        for at in places
    ]
    amounts = [amount for amount in columns if amount.column.role == "sanitized"]

    links = []
    offsets = []
    options = [(np.ones((len(level), PARTS)), own.part_likelihoods(generator)) for own in amounts]
    for number, amount in enumerate(amounts):
        earlier = columns[: places.index(amount.place)]
        for partner in _partners(amount, earlier, generator):
            table, allowed, likelihoods = _offsets(amount, partner)
            links.append((number, partner.place))
            offsets.append(table)
            options.append((allowed, likelihoods))
    owner = np.repeat(
        [*range(len(amounts)), *(number for number, _ in links)],
        [allowed.shape[1] for allowed, _ in options],
    )
    allowed, likelihoods = (np.hstack(part, dtype="float32") for part in zip(*options, strict=True))
    network = _network(schema, amounts, owner, allowed, likelihoods, generator)
    if len(level) >= _FEWEST_FOR_NETWORK:
        steps = min(_EPOCHS * len(level) // BATCH, descent.steps)
        rows = np.hstack([level, allowed, likelihoods], dtype="float32")
        descent(network, rows, Schedule(steps, _RATE, _DECAY), "decoder", "Learning the amounts")

    most_levels = max(amount.column.levels for amount in amounts)
    return Decoder(
        schema,
        places=np.array([amount.place for amount in amounts]),
        scales=np.array([amount.scale for amount in amounts]).T,
        slots=np.array([_padded(amount.slots, most_levels) for amount in amounts]),
        bounds=np.array([_padded(amount.bounds, most_levels) for amount in amounts]),
        links=np.array(links, dtype=int).reshape(-1, 2),
        offsets=np.array(offsets).reshape(-1, OFFSETS * SLOTS, 3),
        reader=network.reader(),
    )


def _is_amount(column: Column) -> bool:
    """Between two codes lies nothing, and a bin of one value needs no decoding."""
    if column.bins is None or getattr(column.type, "codes", False):
        return False
    return column.role == "kept" or bool(np.ptp(column.bins.knots, axis=1).any())


def _turn(column: Column, names: list[Any]) -> tuple[bool, bool, int]:
    return not column.steady, column.role != "kept", names.index(column.name)


def _only_amounts(column: Column, values: dict[Any, np.ndarray]) -> np.ndarray:
    own = values[column.name]
    is_amount = np.isfinite(own) & (own > UNKNOWN) & ~np.isin(own, column.sentinels)
    return np.where(is_amount, own, np.nan)


def _partners(
    amount: _Amount, earlier: list[_Amount], generator: np.random.Generator
) -> list[_Amount]:
    """The earlier columns that the amount equals, or lies close to, more than its level says."""
    assert amount.column.type is not None
    by_level = pd.Series(amount.ticks).groupby(amount.level)
    shuffled = by_level.transform(lambda ticks: generator.permutation(ticks.to_numpy())).to_numpy()
    is_date = amount.column.type.measure in ("date", "compact date")
    excesses: dict[int, float] = {}
    for index, partner in list(enumerate(earlier))[-_NEIGHBOURS:]:
        assert partner.column.type is not None
        if is_date != (partner.column.type.measure in ("date", "compact date")):
            continue
        ticks = amount.ticks_of(partner.values)
        for reach in (0, amount.bin_width / PARTS / 4, amount.bin_width / PARTS):
            close = np.mean(np.abs(amount.ticks - ticks) <= reach)
            by_chance = np.mean(np.abs(shuffled - ticks) <= reach)
            luck = _CLEAR * np.sqrt((close + by_chance) / len(ticks))
            if close - by_chance > max(_LEAST_EXCESS, luck, excesses.get(index, 0)):
                excesses[index] = close - by_chance
    closest = sorted(excesses, key=excesses.__getitem__, reverse=True)
    return [earlier[index] for index in closest[:_MOST_LINKS]]


def _offsets(amount: _Amount, partner: _Amount) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slots of the differences, and (rows, OFFSETS) which each row may take and how likely."""
    ticks = amount.ticks_of(partner.values)
    difference = amount.ticks - ticks
    near = (np.abs(difference) <= amount.bin_width) & (difference != 0)
    table = np.tile([0.0, 1.0, 1.0], (OFFSETS * SLOTS, 1))
    group = np.where(difference == 0, 0, -1)
    if len(np.unique(amount.people[near])) >= FEWEST_PEOPLE:
        table[SLOTS:] = amount.slots_for(difference, near, (OFFSETS - 1) * SLOTS)
        ranges = ranges_of(table[None])[0, 1:]
        above = np.searchsorted(ranges[:, 1], difference[near])
        group[near] = 1 + above.clip(max=OFFSETS - 2)
    low, high = amount.bounds[amount.level].T
    overlap = overlaps(partner.column, amount.column)[partner.level, amount.level]
    allowed = can_reach(ranges_of(table[None]), ticks[None], low, high, overlap[None])[0].T
    return table, allowed, amount.likelihoods(difference, group, OFFSETS) * allowed


def _network(
    schema: Schema,
    amounts: list[_Amount],
    owner: np.ndarray,
    allowed: np.ndarray,
    likelihoods: np.ndarray,
    generator: np.random.Generator,
) -> ReaderNetwork:
    """It starts from each option's share of all rows. `owner` has each option's amount."""
    member = (owner[:, None] == np.arange(len(amounts))).astype("float32")

    def loss(targets: Any, logits: Any) -> Any:
        weights = ops.exp(ops.clip(logits, -30, 30)) * targets[:, : len(owner)]
        likely = ops.matmul(weights * targets[:, len(owner) :], member)
        # An amount that is a gap has no likelihood, and so no gradient.
        is_there = ops.cast(ops.matmul(targets[:, len(owner) :], member) > 0, "float32")
        surprise = ops.log(ops.matmul(weights, member)) - ops.log(likely + 1e-30)
        return ops.sum(is_there * surprise, axis=1)

    return ReaderNetwork(
        [as_variable(column) for column in schema.inputs],
        loss,
        prior=np.log(_shares(member, allowed, likelihoods)),
        hidden=_UNITS,
        steady_inputs=np.array([column.steady for column in schema.inputs]),
        steady_outputs=np.array([amount.column.steady for amount in amounts])[owner],
        generator=generator,
    )


def _shares(member: np.ndarray, allowed: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
    """The weight of each option that makes all rows likeliest, by expectation maximisation."""
    same_amount = member @ member.T
    weights = np.ones(len(member), dtype="float32")
    for _ in range(_PRIOR_ROUNDS):
        likely = (weights * likelihoods) @ member
        taken = (1 / np.maximum(likely, 1e-30) @ member.T * likelihoods).sum(axis=0) * weights
        offered = ((likely > 0) / ((weights * allowed) @ member) @ member.T * allowed).sum(axis=0)
        weights = (taken + 0.1) / (offered + 1)
        weights /= weights @ same_amount
    return weights


def _padded(table: np.ndarray, levels: int) -> np.ndarray:
    return np.concatenate([table, np.full((levels - len(table), *table.shape[1:]), np.nan)])
