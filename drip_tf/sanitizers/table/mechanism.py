"""A trained sanitizer in NumPy alone: for each cell, keep it or draw another value for it."""

import itertools
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.errors import DripError
from drip_tf.names import fold, listing, match_column
from drip_tf.sanitizers.table.schema import Schema, stacked

LATENT = 8  # noise that all of a row's cells share, so that they can change together
SLOPE = 0.1
_NOISE_VALUES = 2**22  # drawn at a time


@dataclass
class Tally:
    """What a release could not take as it came. Tallies of chunks add up."""

    invalid: Counter[str] = field(default_factory=Counter)
    unknown: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        names = (
            tuple(dict.fromkeys(getattr(self, key) + getattr(other, key)))
            for key in ("unknown", "identifiers")
        )
        return Tally(self.invalid + other.invalid, *names)

    def notices(self) -> list[str]:
        counts = listing(f"{count:,} in {name}" for name, count in self.invalid.items())
        again = "To release one as it is, fit again with --keep."
        texts = [
            (
                self.invalid,
                f"replaced unseen, rare or out-of-range values with valid ones: {counts}.",
            ),
            (
                self.unknown,
                f"left out columns that the model has never seen: {listing(self.unknown)}. {again}",
            ),
            (
                self.identifiers,
                f"left out identifiers and free text: {listing(self.identifiers)}. {again}",
            ),
        ]
        return [text for due, text in texts if due]


@dataclass(frozen=True)
class Mechanism:
    """`weights` are a dense network's kernels and biases. Its outputs are logits: of keeping, then of levels."""

    schema: Schema
    weights: tuple[np.ndarray, ...]

    def check(self) -> None:
        """Raise a ValueError if the weights do not belong to the schema, as in a damaged file."""
        widths = [self.schema.width + LATENT, *(len(bias) for bias in self.weights[1::2])]
        fitting = [kernel.shape for kernel in self.weights[::2]] == list(itertools.pairwise(widths))
        if not (
            fitting
            and widths[-1] == self.schema.width
            and all(np.isfinite(w).all() for w in self.weights)
        ):
            raise ValueError("the weights do not fit the columns")

    def choose(self, rows: np.ndarray, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """f(x, noise): whether each cell is kept, and the level that it takes if not. Each is (rows, inputs).

        `uniform` is (rows, LATENT + 2 × inputs): shared noise, noise for keeping, and noise for levels.
        """
        count = len(self.schema.inputs)
        # With rows along the last axis, the steps over a column's few levels run on long vectors.
        uniform = np.ascontiguousarray(uniform.T)
        x = np.vstack([rows.T, 2 * uniform[:LATENT] - 1])
        for layer in range(0, len(self.weights), 2):
            x = np.maximum(x, SLOPE * x) if layer else x
            x = self.weights[layer].T @ x
            x += self.weights[layer + 1][:, None]
        for_keep, for_level = uniform[LATENT : LATENT + count], uniform[LATENT + count :]
        level = np.empty((count, len(rows)), dtype="int32")
        for levels, columns, part in self.schema.groups:
            logits = x[count:][part].reshape(-1, levels, len(rows))
            total = np.exp(logits - logits.max(axis=1, keepdims=True))
            for index in range(1, levels):
                total[:, index] += total[:, index - 1]
            level[columns] = (total[:, :-1] < for_level[columns, None] * total[:, -1:]).sum(axis=1)
        return (np.log(for_keep / (1 - for_keep)) < x[:count]).T, level.T

    def release(
        self, frame: pd.DataFrame, *, seed: int | None, offset: int = 0
    ) -> tuple[pd.DataFrame, Tally]:
        """Sanitize rows that stand at `offset` in their table. Columns are matched by name."""
        schema, seed = self.schema, noise.fresh_seed() if seed is None else seed
        found = self._match(frame)
        known = frame[list(found.values())].set_axis(list(found), axis=1).reset_index(drop=True)
        step = max(_NOISE_VALUES // self._noise_width, self._block_rows)
        parts = [
            self._sanitize(known.iloc[i : i + step], seed, offset + i)
            for i in range(0, len(frame) or 1, step)
        ]
        release = pd.concat([part for part, _ in parts], ignore_index=True)
        for name in schema.named("kept"):
            release[name] = known[name]

        source = {theirs: ours for ours, theirs in found.items()}
        order = [source[name] for name in frame.columns if name in source]
        for position, column in enumerate(schema.columns):
            if column.role == "filled" and column.name not in found:
                earlier = [c.name for c in schema.columns[:position] if c.name in order]
                order.insert(order.index(earlier[-1]) + 1 if earlier else 0, column.name)
        order = [name for name in order if name in release.columns]
        release = (
            release[order]
            .set_axis([found.get(name, name) for name in order], axis=1)
            .set_axis(frame.index)
        )
        unknown = tuple(str(name) for name in frame.columns if name not in source)
        identifiers = tuple(
            str(found[name]) for name in schema.named("identifier") if name in found
        )
        return release, sum((tally for _, tally in parts), Tally(Counter(), unknown, identifiers))

    @property
    def _noise_width(self) -> int:
        return LATENT + 4 * len(self.schema.inputs) + 2 * len(self.schema.named("filled"))

    @property
    def _block_rows(self) -> int:
        """Rows that go through the network at once: enough to spread NumPy's overhead, and few enough for the cache.

        Matrix products round differently by shape. Blocks of one size, aligned to the row's position in the whole
        table, make a row's result independent of chunks to the last bit.
        """
        return 1024 if self.schema.width <= 512 else 512

    def _match(self, frame: pd.DataFrame) -> dict[Hashable, Hashable]:
        """The frame's own name for each of the model's columns that it has."""
        if frame.columns.has_duplicates:
            raise DripError(
                f"two columns are named {listing(frame.columns[frame.columns.duplicated()])}. Rename one."
            )
        ours = {column.name for column in self.schema.columns}
        spare: dict[str, list[Hashable]] = {}
        for name in frame.columns:
            if name not in ours:
                spare.setdefault(fold(name), []).append(name)
        found = {}
        for name in (column.name for column in self.schema.columns):
            theirs = (
                name if name in frame.columns else match_column(name, spare.pop(fold(name), []))
            )
            if theirs is not None:
                found[name] = theirs
        if absent := [name for name in self.schema.named("sanitized", "kept") if name not in found]:
            raise DripError(
                f"the data lacks columns that the model was fitted on: {listing(absent)}. It has "
                f"{listing(frame.columns)}. Add them, or fit again with --drop."
            )
        return found

    def _sanitize(self, frame: pd.DataFrame, seed: int, offset: int) -> tuple[pd.DataFrame, Tally]:
        schema, count = self.schema, len(self.schema.inputs)
        uniform = noise.uniform(len(frame), self._noise_width, seed=seed, offset=offset)
        for_network, for_invalid, for_value, for_fill = np.split(
            uniform, LATENT + count * np.arange(2, 5), axis=1
        )
        cells = schema.encode(frame, for_invalid)
        keep, level = self._choose_in_blocks(*stacked(cells), for_network, offset)
        release, tally = {}, Tally()
        for i, (column, own) in enumerate(zip(schema.inputs, cells, strict=True)):
            if column.role == "sanitized":
                kept = (
                    None
                    if own.number is None or column.blurred
                    else np.where(keep[:, i] & own.valid, own.number, np.nan)
                )
                chosen = np.where(keep[:, i], own.level, level[:, i])
                release[column.name] = column.decode(
                    chosen, for_value[:, i], frame[column.name].dtype, kept
                )
                tally.invalid += Counter({str(column.name): int((~own.valid).sum())})
        for i, column in enumerate(column for column in schema.columns if column.role == "filled"):
            dtype = frame[column.name].dtype if column.name in frame.columns else None
            release[column.name] = column.decode(
                column.draw_level(for_fill[:, 2 * i]), for_fill[:, 2 * i + 1], dtype
            )
        return pd.DataFrame(release), tally

    def _choose_in_blocks(
        self, level: np.ndarray, rank: np.ndarray, uniform: np.ndarray, offset: int
    ) -> tuple[np.ndarray, np.ndarray]:
        keep, chosen = np.empty(level.shape, dtype=bool, order="F"), np.empty_like(level)
        size = self._block_rows
        for start in range(-(offset % size), len(level), size) if len(level) else ():
            wanted = np.arange(start, start + size)
            rows = wanted.clip(0, len(level) - 1)
            real, place = rows == wanted, slice(max(start, 0), start + size)
            block = self.choose(self.schema.vectors(level[rows], rank[rows]), uniform[rows])
            keep[place], chosen[place] = block[0][real], block[1][real]
        return keep, chosen
