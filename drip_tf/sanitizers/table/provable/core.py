"""A provable sanitizer in NumPy: the row picks a code, and a new row is drawn for that code."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from drip_tf.sanitizers.codes.coder import Coder
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.chain.density import draw, softmax
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.chain.walk import Walk
from drip_tf.sanitizers.table.levels.schema import Levels, Schema


class Kept(NamedTuple):
    """The kept columns, in the order of the chain. Each combination of levels is a stratum."""

    columns: np.ndarray  # their places among the inputs
    strides: np.ndarray  # what a level of each adds to the stratum's number
    strata: int

    @classmethod
    def of(cls, schema: Schema, order: np.ndarray) -> "Kept":
        columns = order[[schema.inputs[column].role == "kept" for column in order]]
        products = np.cumprod([1, *np.diff(schema.starts)[columns]])
        return cls(columns, products[:-1], int(products[-1]))

    def stratum(self, kept_levels: np.ndarray) -> np.ndarray:
        return kept_levels @ self.strides


@dataclass(frozen=True)
class CodeChooser:
    """The only part that sees the row."""

    coder: Coder[Reader]
    mixing: np.ndarray  # (strata, score bins, cells, codes): logits, summed over the secrets
    kept: Kept

    def chances(self, rows: Levels) -> np.ndarray:
        """(codes, rows): the probability of each code."""
        stratum = self.kept.stratum(rows.level[:, self.kept.columns])
        score_bin, cells = self.coder(rows.level, rows.secret)
        logits = self.mixing[stratum, score_bin, cells].sum(axis=0)
        return softmax(np.ascontiguousarray(logits.T))


@dataclass(frozen=True)
class RowSampler:
    """Draws rows from the chain's q. It is given the code and the kept cells, and never the row."""

    chain: Chain  # for its density and its order
    score_bins: np.ndarray  # (strata, codes, score bins): the shares of those that make up a code
    kept: Kept

    def draw(self, code: np.ndarray, kept_levels: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """(rows, inputs) levels, from (1 + inputs, rows) noise."""
        chain = self.chain
        score_bin = draw(self.score_bins[self.kept.stratum(kept_levels), code].T, uniform[0])
        walk = Walk(chain.route, chain.condition(score_bin))
        level = np.empty((len(chain.order), len(code)), dtype=int)
        level[self.kept.columns] = kept_levels.T
        for turn, column in enumerate(chain.order):
            shares = walk.shares(turn)
            if not chain.kept[column]:
                level[column] = draw(shares, uniform[1 + column])
            walk.take(turn, level[column])
        return level.T


@dataclass(frozen=True)
class Provable:
    name: ClassVar[str] = "provable"

    encoder: CodeChooser
    sampler: RowSampler
    fitted_on: bytes = b""  # the fingerprint of the table that `fit` was given

    @classmethod
    def of(cls, schema: Schema, chain: Chain, mixing: np.ndarray, score_bins: np.ndarray) -> Self:
        kept = Kept.of(schema, chain.order)
        return cls(CodeChooser(chain.coder, mixing, kept), RowSampler(chain, score_bins, kept))

    @property
    def codes(self) -> int:
        return int(self.encoder.mixing.shape[-1])

    @property
    def noise_width(self) -> int:
        """For the code, then for the score's bin, then for each cell's level."""
        return 2 + len(self.sampler.chain.order)

    def choose(self, rows: Levels, uniform: np.ndarray) -> np.ndarray:
        uniform = np.ascontiguousarray(uniform.T)
        code = draw(self.encoder.chances(rows), uniform[0])
        kept_levels = rows.level[:, self.encoder.kept.columns]
        return self.sampler.draw(code, kept_levels, uniform[1:])

    def guess(self, rows: Levels) -> np.ndarray:
        return self.encoder.coder.guess(rows.level)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            **self.sampler.chain.arrays(),
            "provable/mixing": self.encoder.mixing,
            "provable/score_bins": self.sampler.score_bins,
            "provable/fitted_on": np.frombuffer(self.fitted_on, dtype="uint8"),
        }

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: dict[str, np.ndarray]) -> Self:
        """Raise a ValueError if the arrays do not belong to the schema, as in a damaged file."""
        chain = Chain.from_arrays(schema, arrays)
        mixing = arrays["provable/mixing"]
        score_bins = arrays["provable/score_bins"]
        core = cls.of(schema, chain, mixing, score_bins)
        bins, cells, _ = chain.mixing.shape
        strata = core.encoder.kept.strata
        fitting = (
            mixing.shape == (strata, bins, cells, core.codes)
            and score_bins.shape == (strata, core.codes, bins)
            and np.isfinite(mixing).all()
            and np.isfinite(score_bins).all()
        )
        if not fitting:
            raise ValueError("the codes do not fit the weights")
        return cls(core.encoder, core.sampler, arrays["provable/fitted_on"].tobytes())
