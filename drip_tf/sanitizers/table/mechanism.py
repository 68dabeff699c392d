"""Release: cells to levels, a trained core's choice of new levels, and levels back to cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.data.rules import Rules
from drip_tf.sanitizers.table import drift
from drip_tf.sanitizers.table.columns import Cells, Column
from drip_tf.sanitizers.table.encoded import Core, Encoded
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.inputs import check_unique_names
from drip_tf.sanitizers.table.matching import left_out, match, released_order
from drip_tf.sanitizers.table.schema import Schema, stacked
from drip_tf.sanitizers.table.tally import Tally

_NOISE_VALUES = 2**22  # drawn at a time
# Rows that go through the core at once: enough to spread NumPy's overhead, and few enough for the
# processor's cache.
_BLOCK_ROWS = 1024
_WIDE = 512  # encoded values in a row, over which a block has half as many rows
_NO_RULES = Rules()


@dataclass(frozen=True)
class Mechanism:
    """A trained sanitizer. It needs no TensorFlow."""

    schema: Schema
    core: Core
    rules: Rules = _NO_RULES

    def release(
        self,
        frame: pd.DataFrame,
        *,
        seed: int | None = None,
        offset: int = 0,
        keyed: noise.Keyed | None = None,
    ) -> tuple[pd.DataFrame, Tally]:
        """Sanitize rows that stand at `offset` in their table. Columns are matched by name.

        With `keyed`, a row's noise is its person's, and neither `seed` nor `offset` matters. No
        number then keeps its exact value. A kept one would follow every small change between two
        releases while a drawn one stood still, and so show which cells are real.
        """
        if seed is None:
            seed = noise.fresh_seed()
        check_unique_names(frame)
        found = match(self.schema, frame.columns)
        known = frame[list(found.values())].set_axis(list(found), axis=1).reset_index(drop=True)
        tally = left_out(self.schema, frame.columns, found)
        tally.batch = drift.Batch(rows_each=drift.rows_each(self._identifiers(known)))
        parts = []
        step = max(_NOISE_VALUES // self.noise_width, self._block_rows)
        for start in range(0, max(len(frame), 1), step):
            rows = known.iloc[start : start + step]
            if keyed is None:
                place = offset + start
                uniform = noise.uniform(len(rows), self.noise_width, seed=seed, offset=place)
            else:
                place = 0
                uniform = keyed.uniform(slice(start, start + step), self.noise_width)
            parts.append(self._sanitize(rows, uniform, place, tally, exact=keyed is None))
        release = pd.concat(parts, ignore_index=True)
        kept = self.schema.named("kept")
        for name in kept:
            release[name] = known[name]
        release = self.rules.mend(release, fixed=kept)
        order = released_order(self.schema, frame.columns, found)
        their_names = [found.get(name, name) for name in order]
        return release[order].set_axis(their_names, axis=1).set_axis(frame.index), tally

    def _identifiers(self, known: pd.DataFrame) -> pd.DataFrame:
        """The columns that may tell which rows are one person's."""
        columns = [column for column in self.schema.columns if column.name in known.columns]
        unread = [column for column in columns if not column.levels]
        return known[[column.name for column in unread if column.role in ("identifier", "kept")]]

    @property
    def noise_width(self) -> int:
        """The core's, and two values for each column: for its level and for its value."""
        return self.core.noise_width + 2 * (len(self.schema.inputs) + len(self.schema.filled))

    @property
    def _block_rows(self) -> int:
        return _BLOCK_ROWS if self.schema.width <= _WIDE else _BLOCK_ROWS // 2

    def _sanitize(
        self, frame: pd.DataFrame, uniform: np.ndarray, offset: int, tally: Tally, *, exact: bool
    ) -> pd.DataFrame:
        """The sanitized and filled columns. Levels and invalid cells are counted in `tally`."""
        count = len(self.schema.inputs)
        ends = np.cumsum([self.core.noise_width, count, count])
        for_core, for_invalid, for_value, for_fill = np.split(uniform, ends, axis=1)
        cells = self.schema.encode(frame, for_invalid)
        tally.batch += drift.Batch.of(self.schema.inputs, cells)
        rows = Encoded(*stacked(cells), self.schema.secret_levels(frame))
        tally.count_unread(self.schema.secrets, rows.secret)
        keep, drawn = self._choose_in_blocks(rows, for_core, offset)
        release = {}
        for index, (column, own) in enumerate(zip(self.schema.inputs, cells, strict=True)):
            if column.role != "sanitized":
                continue
            level = np.where(keep[:, index], own.level, drawn[:, index])
            kept = _kept_numbers(column, own, keep[:, index]) if exact else None
            raw = frame[column.name]
            release[column.name] = column.decode(level, for_value[:, index], raw.dtype, kept, raw)
            if invalid := int((~own.valid).sum()):
                tally.invalid[str(column.name)] += invalid
        for index, column in enumerate(self.schema.filled):
            level = column.draw_level(for_fill[:, 2 * index])
            dtype = frame.dtypes.get(column.name)
            release[column.name] = column.decode(level, for_fill[:, 2 * index + 1], dtype)
        return pd.DataFrame(release)

    def _choose_in_blocks(
        self, encoded: Encoded, uniform: np.ndarray, offset: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Matrix products round differently by shape. Blocks of one size, aligned to the row's
        position in the whole table, make a row's result independent of chunks to the last bit."""
        level = encoded.level
        keep = np.empty(level.shape, dtype=bool, order="F")
        drawn = np.empty_like(level)
        if not len(level):
            return keep, drawn
        size = self._block_rows
        for start in range(-(offset % size), len(level), size):
            wanted = np.arange(start, start + size)
            rows = wanted.clip(0, len(level) - 1)  # the first and last rows pad a short block
            block_keep, block_drawn = self.core.choose(encoded.take(rows), uniform[rows])
            real = rows == wanted
            place = slice(max(start, 0), start + size)
            keep[place] = block_keep[real]
            drawn[place] = block_drawn[real]
        return keep, drawn

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of version 0.1.0 holds the game's weights in place of a core."""
        if "weights" in state:
            state = {"schema": state["schema"], "core": Resampler(**state)}
        self.__dict__.update(state)


def _kept_numbers(column: Column, cells: Cells, keep: np.ndarray) -> np.ndarray | None:
    """The exact numbers that are released as they are, and NaN elsewhere."""
    if cells.number is None or column.blurred:
        return None
    return np.where(keep & cells.valid, cells.number, np.nan)
