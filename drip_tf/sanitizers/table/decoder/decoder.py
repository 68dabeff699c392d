"""A trained decoder in NumPy.

A network reads the released levels. For each amount it weighs the `PARTS` of that amount's bin, and
for each of its links the ways to lie beside the link's partner: equal to it, or a step away. The
value is then drawn like the training values of the option that was picked.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from drip_tf.sanitizers.table.chain.density import draw
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema, Values

PARTS = 6  # of a bin, with as many training rows each
OFFSETS = 13  # classes of the difference from a partner. The first is no difference.
SLOTS = 12  # of a part or a class. A slot is a run of values: its first, its step, and how many.

_LARGEST_LOGIT = 40.0
_ARRAYS = ("places", "scales", "slots", "bounds", "links", "offsets")


@dataclass(frozen=True)
class Decoder:
    """Amounts are counted in *ticks*, the finest step of their column."""

    schema: Schema
    places: np.ndarray  # (amounts,): among the schema's inputs, in the order of decoding
    scales: np.ndarray  # (2, amounts): a value is ticks times the first, over the second
    slots: np.ndarray  # (amounts, levels, PARTS × SLOTS, 3)
    bounds: np.ndarray  # (amounts, levels, 2): each bin's lowest and highest tick
    links: np.ndarray  # (links, 2): an amount, and its partner's place among the inputs
    offsets: np.ndarray  # (links, OFFSETS × SLOTS, 3)
    reader: Reader  # the logits of each amount's parts, and then of each link's offsets

    @property
    def noise_width(self) -> int:
        """For each amount's part, its place in that part, and its choice of a link."""
        return 3 * len(self.places)

    def __call__(self, level: np.ndarray, kept: Values, uniform: np.ndarray) -> Values:
        """Each amount's values, for (rows, inputs) released levels and the kept columns."""
        count = len(self.places)
        for_part, for_place, for_link = uniform.T.reshape(3, count, -1).astype("float64")
        logits = self.reader.logits(level).T
        weights = np.exp(np.minimum(np.maximum(logits, -_LARGEST_LOGIT), _LARGEST_LOGIT))
        of_parts = weights[: count * PARTS].reshape(count, PARTS, -1)
        part = draw(of_parts.swapaxes(0, 1), for_part)

        own_level = level.T[self.places]
        slot, within = np.divmod(for_place * SLOTS, 1)
        slot = slot.astype(int)
        runs = self.slots[self._amounts, own_level, part * SLOTS + slot]
        ticks = _from_runs(runs, within)
        values = ticks * self.scales[0, :, None] / self.scales[1, :, None]
        decoded = dict(zip(self._names, values, strict=True))

        of_links = weights[count * PARTS :].reshape(len(self.links), OFFSETS, len(level))
        known = kept | decoded
        for amount, links in self._links_by_amount.items():
            partners = np.array([known[self._partner_names[link]] for link in links])
            times, over = self.scales[:, amount]
            linked = self._beside_partners(
                links,
                [
                    self._overlaps[link][level[:, self.links[link, 1]], own_level[amount]]
                    for link in links
                ],
                partners * over / times,
                self.bounds[amount, own_level[amount]].T,
                np.vstack([of_parts[amount].sum(axis=0), *of_links[links]]),
                (for_link[amount], slot[amount], within[amount]),
            )
            # Adding 0 turns −0 into 0.
            values[amount] = np.where(np.isnan(linked), ticks[amount], linked) * times / over + 0.0
        return decoded

    def _beside_partners(
        self,
        links: np.ndarray,
        overlaps: list[np.ndarray],
        partners: np.ndarray,
        bounds: np.ndarray,
        weights: np.ndarray,
        noise: tuple[np.ndarray, np.ndarray, np.ndarray],
    ) -> np.ndarray:
        """The ticks of the rows that take a link, and NaN for the others.

        `partners` is (links, rows) ticks. `weights` has the bin's parts together, then the offsets.
        """
        for_option, slot, within = noise
        low, high = bounds
        reach = self._offset_ranges[links]
        weights[1:] *= can_reach(reach, partners, low, high, np.array(overlaps)).reshape(
            -1, len(low)
        )
        option = draw(weights, for_option) - 1
        ticks = np.full(len(low), np.nan)
        rows = np.flatnonzero(option >= 0)
        if not len(rows):
            return ticks
        link, offset = np.divmod(option[rows], OFFSETS)
        partner = partners[link, rows]
        runs = self.offsets[links[link], offset * SLOTS + slot[rows]]
        wanted = partner + _from_runs(runs, within[rows])
        # One that would leave its bin is drawn from what the bin and its class have in common.
        first = np.maximum(partner + reach[link, offset, 0], low[rows])
        last = np.minimum(partner + reach[link, offset, 1], high[rows])
        inside = (offset == 0) | ((wanted >= first) & (wanted <= last))
        wanted = np.where(inside, wanted, first + within[rows] * (last - first))
        amount = self.links[links[0], 0]
        wanted = wanted.clip(*self._extremes[amount])
        ticks[rows] = np.round(wanted) if self._is_rounded[amount] else wanted
        return ticks

    @cached_property
    def _amounts(self) -> np.ndarray:
        return np.arange(len(self.places))[:, None]

    @cached_property
    def _names(self) -> list[Hashable]:
        return [self.schema.inputs[place].name for place in self.places]

    @cached_property
    def _partner_names(self) -> list[Hashable]:
        return [self.schema.inputs[partner].name for partner in self.links[:, 1]]

    @cached_property
    def _is_rounded(self) -> list[bool]:
        bins = [self.schema.inputs[place].bins for place in self.places]
        return [own is not None and own.decimals is not None for own in bins]

    @cached_property
    def _links_by_amount(self) -> dict[int, np.ndarray]:
        linked = np.unique(self.links[:, 0]).tolist()
        return {amount: np.flatnonzero(self.links[:, 0] == amount) for amount in linked}

    @cached_property
    def _overlaps(self) -> list[np.ndarray]:
        inputs = self.schema.inputs
        return [overlaps(inputs[partner], inputs[self.places[own]]) for own, partner in self.links]

    @cached_property
    def _extremes(self) -> np.ndarray:
        """(amounts, 2): the lowest and the highest tick of training."""
        return np.column_stack([self.bounds[:, 0, 0], np.nanmax(self.bounds[:, :, 1], axis=1)])

    @cached_property
    def _offset_ranges(self) -> np.ndarray:
        return ranges_of(self.offsets)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: getattr(self, name) for name in _ARRAYS}
        return {f"decoder/{name}": array for name, array in (own | vars(self.reader)).items()}

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: dict[str, np.ndarray]) -> Self | None:
        """None for a model that has no decoder. Arrays that do not fit together raise an error."""
        if "decoder/places" not in arrays:
            return None
        reader = Reader(*(arrays[f"decoder/{name}"] for name in ("starts", "inflow", "last")))
        decoder = cls(
            schema, reader=reader, **{name: arrays[f"decoder/{name}"] for name in _ARRAYS}
        )
        kept = {column.name: np.zeros(1) for column in schema.inputs}
        decoder(np.diff(schema.starts)[None] - 1, kept, np.full((1, decoder.noise_width), 0.5))
        return decoder


def ranges_of(offsets: np.ndarray) -> np.ndarray:
    """(links, OFFSETS, 2): the lowest and the highest difference of each class."""
    first, step, count = np.moveaxis(offsets.reshape(len(offsets), OFFSETS, SLOTS, 3), -1, 0)
    last = first + step * (count - 1)
    return np.stack([first.min(axis=-1), last.max(axis=-1)], axis=-1)


def overlaps(partner: Column, amount: Column) -> np.ndarray:
    """(the partner's levels, the amount's): whether two bins have values in common."""
    assert partner.bins is not None and amount.bins is not None
    theirs = partner.from_axis(partner.bins.edges)[:, None]
    own = amount.from_axis(amount.bins.edges)
    # A bin ends before the next one's lowest value, and the last one just after its highest.
    theirs[-1] = np.nextafter(theirs[-1], np.inf)
    own[-1] = np.nextafter(own[-1], np.inf)
    table = np.zeros((partner.levels, amount.levels), dtype=bool)
    table[: len(theirs) - 1, : len(own) - 1] = (theirs[:-1] < own[1:]) & (own[:-1] < theirs[1:])
    return table


def can_reach(
    ranges: np.ndarray, partners: np.ndarray, low: np.ndarray, high: np.ndarray, overlap: np.ndarray
) -> np.ndarray:
    """(links, OFFSETS, rows): whether a class of differences from the partner meets the bin.

    An amount may equal its partner wherever their bins `overlap`, even if that takes it just out
    of its own. The partner was drawn first, and did not know where the two could meet.
    """
    reaches_down = ranges[:, :, :1] <= (high - partners)[:, None]
    reaches_up = ranges[:, :, 1:] >= (low - partners)[:, None]
    reaches = reaches_down & reaches_up
    reaches[:, 0] = overlap & np.isfinite(partners)
    return reaches


def _from_runs(runs: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    return runs[..., 0] + runs[..., 1] * np.floor(uniform * runs[..., 2])
