"""Learn the coder, and the mixing of its codes for any λ1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self

import numpy as np

from drip_tf.sanitizers.codes import mixing
from drip_tf.sanitizers.codes.coder import Coder, SomeReader
from drip_tf.sanitizers.codes.targets import SecretTargets, group_means, partition

# Regions for a secret. Finer ones leave less to tell within a region, and change more cells.
_REGIONS_PER_VALUE = 3
_MOST_REGIONS = 40


class CodedRows(NamedTuple):
    """Training rows as the coder sees them, either all with their secrets read or all without."""

    rows: np.ndarray  # their places in the population
    code: np.ndarray
    cells: np.ndarray  # (secrets, rows)
    leans: list[np.ndarray]  # for each secret, (rows, values)


@dataclass(frozen=True)
class Coding(Generic[SomeReader]):
    """A coder with the training rows that went through it."""

    coder: Coder[SomeReader]
    cell_counts: list[int]  # of each secret
    centres: np.ndarray  # (codes, outputs): each code's mean score, of unit variance in all
    samples: list[CodedRows]
    secrets: int  # how many of the coder's runs of cells the mixing reads: not the steady ones

    @classmethod
    def fit(
        cls,
        reader: SomeReader,
        inputs: np.ndarray,
        scores: np.ndarray,
        secrets: list[SecretTargets],
        *,
        codes: int,
        seed: int,
        has_steady: bool = False,
        read: np.ndarray | None = None,
        read_levels: Sequence[int] = (),
    ) -> Self:
        """The reader's outputs are the `scores`, then each secret's values.

        If it `has_steady` columns, the secrets' values follow again, as those columns tell them.
        Where a release reads the secrets, `read` has each row's levels of them, of `read_levels`.
        """
        mixed = len(secrets)
        secrets = secrets * (1 + has_steady)
        outputs = reader(inputs)
        start = scores.shape[1]
        by_score = partition(outputs, slice(0, start), 1.0, codes, seed)
        regions = []
        for secret in secrets:
            values = secret.expected.shape[1]
            count = min(_REGIONS_PER_VALUE * (values + 1), _MOST_REGIONS)
            own = slice(start, start + values)
            regions.append(partition(outputs, own, secret.scale, count, seed))
            start = own.stop
        cell_counts = [1 + len(region) for region in regions]
        for index, levels in enumerate(list(read_levels) * (1 + has_steady)):
            cell_counts[index] += levels
        coder = Coder(reader, by_score, tuple(regions), np.cumsum([0, *cell_counts[:-1]]))

        code, cells = coder(inputs, np.empty((len(inputs), 0), int))
        leans = [secret.lean(secret.expected) for secret in secrets]
        samples = [CodedRows(np.arange(len(code)), code, cells, leans)]
        if read is not None and read_levels:
            samples.append(_read_sample(coder, inputs, read, secrets))
        spread = max(float(scores.var(axis=0).sum()), 1e-12) ** 0.5
        standard = (scores - scores.mean(axis=0)) / spread
        centres = group_means(code, standard, np.zeros((len(by_score), scores.shape[1])))
        return cls(coder, cell_counts, centres, samples, mixed)

    def cell_leans(self, secret: int) -> np.ndarray:
        """(the secret's cells, values): the mean lean in each."""
        cells = np.concatenate([sample.cells[secret] for sample in self.samples])
        leans = np.vstack([sample.leans[secret] for sample in self.samples])
        nothing = np.zeros((self.cell_counts[secret], leans.shape[1]))
        return group_means(cells - self.coder.blanks[secret], leans, nothing)

    def mixing(self, lambda1: float, member: np.ndarray | None = None) -> np.ndarray:
        """(codes, cells, codes) logits of the released code, as `Chain` holds them.

        With `member`, (codes, groups), they are those of the released code's group.
        """
        codes = len(self.centres)
        released = self.centres
        if member is not None:
            weights = member.T * (np.bincount(self.samples[0].code, minlength=codes) + 1)
            released = weights @ self.centres / weights.sum(axis=1, keepdims=True)
        # A released code that is unrelated to the row's own costs about 1.
        cost = np.sum((self.centres[:, None] - released) ** 2, axis=2) / 2
        tables = [np.zeros((codes, count, len(released))) for count in self.cell_counts]
        # Rows with the secret read and rows without are each made private by themselves.
        for read, sample in enumerate(self.samples):
            leans = [self._leans_by_code(sample, secret) for secret in range(self.secrets)]
            base, tilts = self._solve(sample, leans, cost, lambda1, member)
            for secret, table in enumerate(tables[: self.secrets]):
                first_level = 1 + len(self.coder.regions[secret])
                own = slice(first_level, None) if read else slice(1, first_level)
                table[:, own] = leans[secret][:, own] @ tilts[secret]
                if secret == 0:
                    table[:, own] += base[:, None]
        return np.concatenate(tables, axis=1).astype("float32")

    def _leans_by_code(self, sample: CodedRows, secret: int) -> np.ndarray:
        """(codes, the secret's cells, values). Within a cell, the lean still varies by code."""
        codes = len(self.centres)
        cells = self.cell_counts[secret]
        pair = sample.code * cells + sample.cells[secret] - self.coder.blanks[secret]
        prior = np.tile(self.cell_leans(secret), (codes, 1))
        return group_means(pair, sample.leans[secret], prior).reshape(codes, cells, -1)

    def _solve(
        self,
        sample: CodedRows,
        leans: list[np.ndarray],
        cost: np.ndarray,
        lambda1: float,
        member: np.ndarray | None,
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        own_cells = sample.cells - self.coder.blanks[:, None]
        states = np.vstack([sample.code, own_cells[: self.secrets]])
        (code, *cells), counts = np.unique(states, axis=1, return_counts=True)
        lean = np.hstack([table[code, cell] for table, cell in zip(leans, cells, strict=True)])
        base, tilt = mixing.solve(code, lean, counts / counts.sum(), cost, lambda1, member)
        ends = np.cumsum([table.shape[2] for table in leans])
        return base, np.split(tilt, ends[:-1])


def _read_sample(
    coder: Coder[SomeReader], inputs: np.ndarray, read: np.ndarray, secrets: list[SecretTargets]
) -> CodedRows:
    """The real rows, which come first, whose secrets are all known."""
    true = [secret.true for secret in secrets]
    readable = (read[: len(true[0])] >= 0).all(axis=1)
    places = np.flatnonzero(readable & ~np.isnan(np.hstack(true)).any(axis=1))
    code, cells = coder(inputs[places], read[places])
    return CodedRows(places, code, cells, [secret.lean(secret.true[places]) for secret in secrets])
