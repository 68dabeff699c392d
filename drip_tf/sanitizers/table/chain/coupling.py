"""A trained chain in NumPy: move the row's code, and then each column in turn."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from drip_tf.sanitizers.codes.coder import Coder, Partition
from drip_tf.sanitizers.table.chain.density import Density, draw, softmax
from drip_tf.sanitizers.table.chain.one_row import MOST_SHARES, RowDensity
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.chain.walk import Route, Walk
from drip_tf.sanitizers.table.levels.schema import Levels, Schema

# Added to the raw row's probabilities. A value that the model rules out is then never kept.
SURPRISE = 1e-7
# Of the wanted distribution, mixed into what it lacks: rounding can leave nothing else to draw.
TRACE = 1e-9

Conditions = tuple[np.ndarray, np.ndarray]  # of the raw rows, and of the released ones


@dataclass(frozen=True)
class Chain:
    """Each column moves from p(x_j | raw earlier columns, code, cells) to q(x̃_j | released earlier
    columns, released code).

    q is given no cells, so up to the error of `density` the released row tells no more of the
    secrets than its code does.
    """

    name: ClassVar[str] = "chain"

    coder: Coder[Reader]
    mixing: np.ndarray  # (codes, cells, codes): logits of the released code, summed over secrets
    density: Density
    order: np.ndarray  # the inputs in the order of the chain
    kept: np.ndarray  # for each input, whether it is a kept column
    slack: float  # a level may be up to 1 + slack times as likely as q says, or as unlikely
    # The share of the cells that could stay, and do. The error of `density` leaks in proportion,
    # so at 0 the release tells only its code.
    hold: float = 1.0

    @property
    def noise_width(self) -> int:
        """For the code, then for keeping each cell, then for its level."""
        return 1 + 2 * len(self.order)

    @cached_property
    def route(self) -> Route:
        return Route(self.density, [0, *(len(self.coder.codes) + self.coder.blanks)])

    def choose(self, rows: Levels, uniform: np.ndarray) -> np.ndarray:
        uniform = np.ascontiguousarray(uniform.T)
        code, cells = self.coder(rows.level, rows.secret)
        released_code = draw(self.code_shares(code, cells), uniform[0])
        conditions = (self.condition(code, cells), self.condition(released_code))
        if len(code) == 1 and self._row_density is not None:
            return self._move_row(self._row_density, rows.level[0], conditions, uniform[1:, 0])[
                None
            ]
        return self._move_columns(rows.level, conditions, uniform[1:])

    def guess(self, rows: Levels) -> np.ndarray:
        return self.coder.guess(rows.level)

    def code_shares(self, code: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """(codes, rows): the probability of each released code."""
        return softmax(np.ascontiguousarray(self.mixing[code, cells].sum(axis=0).T))

    def condition(self, code: np.ndarray, cells: np.ndarray | None = None) -> np.ndarray:
        """What a `Walk` starts from. Without `cells` it follows q."""
        if cells is None:
            cells = np.repeat(self.coder.blanks[:, None], len(code), axis=1)
        return np.concatenate([code[None], len(self.coder.codes) + cells])

    def _move_columns(
        self, level: np.ndarray, conditions: Conditions, uniform: np.ndarray
    ) -> np.ndarray:
        rows = len(level)
        for_keep, for_level = np.split(uniform, 2)
        # The raw rows and the released ones walk side by side, in one array.
        walk = Walk(self.route, np.hstack(conditions))
        level = np.ascontiguousarray(level.T)
        released = level.copy()
        for turn, column in enumerate(self.order):
            own = level[column]
            shares = walk.shares(turn)
            if not self.kept[column]:
                raw = shares[:, :rows] + SURPRISE
                wanted = loosen(shares[:, rows:], raw, self.slack)
                released[column] = couple(
                    own, raw, wanted, self.hold, for_keep[column], for_level[column]
                )
            walk.take(turn, np.concatenate([own, released[column]]))
        return released.T

    def _move_row(
        self, density: RowDensity, level: np.ndarray, conditions: Conditions, uniform: np.ndarray
    ) -> np.ndarray:
        """What `_move_columns` gives one row, by moving all its columns until none changes.

        A column depends on the earlier ones alone, so each pass settles at least one more.
        """
        raw_condition, released_condition = (condition[:, 0] for condition in conditions)
        own = level[self.order]
        for_keep, for_level = uniform.reshape(2, -1)[:, self.order]
        kept = self.kept[self.order]
        raw = density.shares(raw_condition, own) + SURPRISE
        moved = own
        for _ in own:
            guess = moved
            wanted = loosen(density.shares(released_condition, guess), raw, self.slack)
            moved = np.where(kept, own, couple(own, raw, wanted, self.hold, for_keep, for_level))
            if moved[:-1].tolist() == guess[:-1].tolist():
                break
        released = np.empty_like(level)
        released[self.order] = moved
        return released

    @cached_property
    def _row_density(self) -> RowDensity | None:
        shares = len(self.order) * np.diff(self.density.starts).max()
        return RowDensity(self.density) if shares <= MOST_SHARES else None

    def arrays(self) -> dict[str, np.ndarray]:
        coder = self.coder
        arrays = {
            "chain/mixing": self.mixing,
            "chain/order": self.order,
            "chain/slack": np.array([self.slack]),
            "chain/hold": np.array([self.hold]),
            "chain/blanks": coder.blanks,
            **_arrays_of(self.density, "chain/density"),
            **_arrays_of(coder.reader, "chain/reader"),
            **_arrays_of(coder.codes, "chain/codes"),
        }
        for index, partition in enumerate(coder.regions):
            arrays |= _arrays_of(partition, f"chain/regions/{index}")
        return arrays

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: dict[str, np.ndarray]) -> Self:
        """Raise a ValueError if the arrays do not belong to the schema, as in a damaged file."""
        blanks = arrays["chain/blanks"]
        coder = Coder(
            _from_arrays(Reader, arrays, "chain/reader"),
            _from_arrays(Partition, arrays, "chain/codes"),
            tuple(
                _from_arrays(Partition, arrays, f"chain/regions/{i}") for i in range(len(blanks))
            ),
            blanks,
        )
        chain = cls(
            coder,
            arrays["chain/mixing"],
            _from_arrays(Density, arrays, "chain/density"),
            arrays["chain/order"],
            kept=np.array([column.role == "kept" for column in schema.inputs]),
            slack=float(arrays["chain/slack"][0]),
            hold=float(arrays["chain/hold"][0]),
        )
        chain._check(schema)
        return chain

    def _check(self, schema: Schema) -> None:
        self.density.check()
        levels = np.diff(schema.starts)
        codes = len(self.coder.codes)
        fitting = (
            sorted(self.order) == list(range(len(levels)))
            and np.array_equal(np.diff(self.density.starts), levels[self.order])
            and self.mixing.shape == (codes, self.density.starts[0] - codes, codes)
            and len(self.coder.reader.inflow) == schema.levels
            and all(np.isfinite(array).all() for array in self.arrays().values())
        )
        if not fitting:
            raise ValueError("the weights do not fit the columns")
        # What else can be amiss shows on any row: take the one with the last level of everything.
        secret = np.array([[column.levels - 1 for column in schema.secrets]], dtype=int)
        row = Levels(levels[None] - 1, secret)
        self.choose(row, np.full((1, self.noise_width), 0.5))


def loosen(wanted: np.ndarray, raw: np.ndarray, slack: float) -> np.ndarray:
    """The distribution nearest to `raw` that is within a factor of 1 + slack of `wanted`."""
    near = np.minimum(raw, wanted * (1 + slack))
    np.maximum(near, wanted / (1 + slack), out=near)
    near /= np.add.reduce(near)
    return near


def couple(
    own: np.ndarray,
    raw: np.ndarray,
    wanted: np.ndarray,
    hold: float,
    for_keep: np.ndarray,
    for_level: np.ndarray,
) -> np.ndarray:
    """The maximal coupling: if `own` follows `raw`, the result follows `wanted`, and no rule that
    achieves this changes fewer cells. Both distributions are (levels, rows).

    Only the share `hold` of the cells stay that could.
    """
    places = own * len(own) + np.arange(len(own))  # a flat index is the quickest
    chance = raw.take(places)
    (moved,) = (for_keep * chance > hold * np.minimum(chance, wanted.take(places))).nonzero()
    level = own.copy()
    if len(moved):
        wanted = wanted.take(moved, axis=1)
        staying = hold * np.minimum(raw.take(moved, axis=1), wanted)
        lacking = np.maximum(wanted - staying, TRACE * wanted)
        level[moved] = draw(lacking, for_level[moved])
    return level


def _arrays_of(part: Any, prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}/{field.name}": getattr(part, field.name) for field in fields(part)}


def _from_arrays(cls: Any, arrays: dict[str, np.ndarray], prefix: str) -> Any:
    return cls(**{field.name: arrays[f"{prefix}/{field.name}"] for field in fields(cls)})
