"""Choose the codes and their mixing: the most utility whose bound is expected under the limit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from drip_tf.auditing.bound.proof import Codes, Forecast
from drip_tf.sanitizers.codes.coding import CodedRows, Coding
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.chain.method import ChainMethod
from drip_tf.sanitizers.table.chain.reader import Reader
from drip_tf.sanitizers.table.dial import Evaluate, SearchPoint
from drip_tf.sanitizers.table.levels.schema import Levels, Schema
from drip_tf.sanitizers.table.provable.core import Kept, Provable

_CODE_COUNTS = (2, 3, 4, 6, 8, 12, 16)
_USEFUL_CODES = 4  # fewer would give up much of the service for little
# λ1 is searched between these, by halving the range of its logarithm.
_MILDEST = 0.125
_STRICTEST = 128.0
_HALVINGS = 5
_FEWEST_PRIOR = 1e-3  # rows, so that a stratum without any of a code's rows can still draw it
_PEOPLE_A_CODE = 1000  # held out, where λ1 is given and the codes are not searched
_FEWEST_CODES = 3


@dataclass(frozen=True)
class Designer:
    """Makes provable sanitizers of a trained chain. A code is a group of its score's bins."""

    schema: Schema
    chain: Chain
    coding: Coding[Reader]
    rows: Levels  # those that `coding` was fitted to

    @cached_property
    def _stratum(self) -> np.ndarray:
        kept = Kept.of(self.schema, self.chain.order)
        return kept.stratum(self.rows.level[:, kept.columns])

    @cached_property
    def _bin_counts(self) -> np.ndarray:
        """(strata, score bins) rows."""
        strata = Kept.of(self.schema, self.chain.order).strata
        counts = np.full((strata, len(self.coding.centres)), _FEWEST_PRIOR)
        np.add.at(counts, (self._stratum, self.coding.samples[0].code), 1)
        return counts

    @property
    def most_codes(self) -> int:
        return len(np.unique(self.coding.centres, axis=0))

    def core(self, codes: int, lambda1: float) -> Provable:
        """Within each stratum, the codes are mixed so as to tell little more than it does."""
        member = self._groups(min(codes, self.most_codes))
        mixing = []
        for stratum in range(len(self._bin_counts)):
            samples = [self._within(sample, stratum) for sample in self.coding.samples]
            mixing.append(replace(self.coding, samples=samples).mixing(lambda1, member))
        score_bins = self._bin_counts[:, None] * member.T
        score_bins /= score_bins.sum(axis=2, keepdims=True)
        return Provable.of(self.schema, self.chain, np.array(mixing), score_bins.astype("float32"))

    def lift(self, core: Provable) -> float:
        """The correlation of a row's score with that of the bin in which it is released."""
        centres = self.coding.centres
        code_centres = core.sampler.score_bins @ centres
        chances = core.encoder.chances(self.rows)
        released = np.einsum("kr,rko->ro", chances, code_centres[self._stratum])
        own = centres[self.coding.samples[0].code]
        return float(np.sum(own * released) / max(np.sum(own**2), 1e-12))

    def _groups(self, codes: int) -> np.ndarray:
        """(score bins, codes): whether the bin is part of the code."""
        clusters = KMeans(codes, n_init=10, random_state=0)
        weights = self._bin_counts.sum(axis=0)
        group = clusters.fit_predict(self.coding.centres.round(6), sample_weight=weights)
        return group[:, None] == np.array(list(dict.fromkeys(group.tolist())))

    def _within(self, sample: CodedRows, stratum: int) -> CodedRows:
        own = self._stratum[sample.rows] == stratum
        leans = [lean[own] for lean in sample.leans]
        return CodedRows(sample.rows[own], sample.code[own], sample.cells[:, own], leans)


class Design(NamedTuple):
    core: Provable
    lambda1: float
    bound: float  # as forecast
    lift: float


def _best_design(
    designer: Designer, forecast: Callable[[Provable], float], limit: float
) -> tuple[Design, list[Design]]:
    """The best design, and all that were tried with as many codes."""

    def attempt(codes: int, lambda1: float) -> Design:
        core = designer.core(codes, lambda1)
        return Design(core, lambda1, forecast(core), designer.lift(core))

    counts = sorted({min(codes, designer.most_codes) for codes in _CODE_COUNTS})
    if attempt(counts[0], _STRICTEST).bound > limit:
        # These rows cannot prove the limit. Prove what they allow, and keep the service.
        counts = [min(_USEFUL_CODES, designer.most_codes)]
    best: tuple[Design, list[Design]] | None = None
    for codes in counts:
        strictest = attempt(codes, _STRICTEST)
        if best is not None and strictest.bound > limit:
            break
        tried = [strictest]
        chosen = strictest
        mild = _MILDEST
        for _ in range(_HALVINGS):
            tried.append(attempt(codes, float(np.sqrt(mild * chosen.lambda1))))
            if tried[-1].bound <= max(limit, strictest.bound):
                chosen = tried[-1]
            else:
                mild = tried[-1].lambda1
        if best is None or chosen.lift > best[0].lift:
            best = (chosen, tried)
    assert best is not None
    return best


class ProvableMethod:
    """Makes provable sanitizers of a trained chain, for a bound on so many held-out `people`."""

    def __init__(self, chain: ChainMethod, people: int, fitted_on: bytes) -> None:
        self.population = chain.population
        self.designer = Designer(self.population.schema, chain.fit(0.0), chain.coding, chain.rows)
        self.people = people
        self.fitted_on = fitted_on

    def fit(self, lambda1: float) -> Provable:
        codes = max(self.people // _PEOPLE_A_CODE, _FEWEST_CODES)
        return replace(self.designer.core(codes, lambda1), fitted_on=self.fitted_on)

    def search(self, evaluate: Evaluate) -> tuple[Provable, SearchPoint]:
        """No attacker steers it, and the leak of each point is the bound that was forecast."""
        real = self.population.real.take(self.population.labelled)
        seed = self.population.seed()
        forecast = Forecast(real.private, real.people, fresh=self.people, seed=seed)
        best, tried = _best_design(
            self.designer, lambda core: forecast(self._ways(core)), evaluate.limit
        )
        points = [evaluate(design.core, design.lambda1, leak=design.bound) for design in tried]
        chosen = next(point for point in points if point.lambda1 == best.lambda1)
        return replace(best.core, fitted_on=self.fitted_on), chosen

    def _ways(self, core: Provable) -> list[Codes]:
        """Of the real training rows: as they are, and without the secret if that is read."""
        rows = self.designer.rows.take(np.arange(len(self.population.labelled)))
        kept = core.encoder.kept
        stratum = kept.stratum(rows.level[:, kept.columns])
        ways = [rows, rows._replace(secret=rows.secret[:, :0])] if rows.secret.size else [rows]
        return [Codes(core.encoder.chances(way).T, stratum) for way in ways]
