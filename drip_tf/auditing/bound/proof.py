"""From each record's chances of each code to the bound on what any attacker learns."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from drip_tf.auditing.bound import theorem
from drip_tf.auditing.bound.questions import Questions, needs_planning, questions_about
from drip_tf.auditing.report.data import Proof, SecretBound
from drip_tf.data.labels import Label
from drip_tf.data.people import number_people

_PLANNING_SHARE = 0.1  # of the people
_FORECASTS = 100
_UNLUCKY = 0.95  # the quantile of the forecasts with which a search should reckon


@dataclass(frozen=True)
class Codes:
    """All that the releases of some records depend on, besides noise.

    A record's code is a pair: its `kept` label, and a number that is drawn by its `chances`.
    """

    chances: np.ndarray  # (records, numbers); each row sums to 1
    kept: np.ndarray  # (records,): from 0, and equal where the kept cells are
    columns: tuple[Hashable, ...] = ()  # of a release: those that follow from the code and noise
    read: tuple[Hashable, ...] = ()  # the private columns that were read
    people: np.ndarray | None = None  # each record's person, if the sanitizer knows it
    objection: str | None = None  # why these records can give no bound
    people_unknown: bool = False  # whether a person may have several, though `people` is None

    def matrix(self) -> sparse.csr_array:
        """(records, codes) chances of the pair."""
        records, numbers = self.chances.shape
        places = self.kept[:, None] * numbers + np.arange(numbers)
        chances = self.chances / self.chances.sum(axis=1, keepdims=True, dtype="float64")
        return sparse.csr_array((chances.ravel(), places.ravel(), np.arange(records + 1) * numbers))


class _Sample(NamedTuple):
    """The people who count for one secret. Each has one part of it, and chances of each code."""

    questions: Questions
    part: np.ndarray  # (people,)
    averaging: sparse.csr_array  # (people, records): from records' chances to a person's

    def sides(self) -> list[theorem.Sides]:
        counts = np.bincount(self.part, minlength=self.questions.inside.shape[1])
        groups = (self.questions.inside @ counts).tolist()
        return [(group, len(self.part) - group) for group in groups]

    def estimates(self, ways: Sequence[Codes], weights: np.ndarray) -> np.ndarray:
        """(questions, weightings): L(P̂, Q̂) of the worst way, for (weightings, people) weights."""
        inside = self.questions.inside
        members = [np.flatnonzero(self.part == part) for part in range(inside.shape[1])]
        leaks = []
        for codes in ways:
            chances = self.averaging @ codes.matrix()
            totals = np.array([weights[:, own] @ chances[own] for own in members])
            group = _as_shares(np.tensordot(inside, totals, axes=1))
            rest = _as_shares(np.tensordot(~inside, totals, axes=1))
            leaks.append(theorem.best_leak(group, rest))
        return np.max(leaks, axis=0)


def prove(
    ways: Sequence[Codes], secrets: Sequence[Label], people: np.ndarray | None, seed: int
) -> Proof:
    """The bound for records that had no part in making the sanitizer.

    `ways` has their codes for each way in which they may be released, and the bound covers all.
    `people` names each record's person. Without it, each record is a person.
    """
    generator = np.random.default_rng(seed)
    person = number_people(people, len(secrets[0]))
    everyone = person.max() + 1
    planning = np.zeros(everyone, dtype=bool)
    if any(map(needs_planning, secrets)):
        planning[generator.permutation(everyone)[: int(_PLANNING_SHARE * everyone)]] = True
    bounds = []
    gaps: list[str] = []
    for secret in secrets:
        picked = _one_record_each(secret, person, generator)
        plans = planning[person[picked]]
        sample = _sample(questions_about(secret, picked[plans]), picked[~plans], person)
        bounds.append(_bound(secret.name, sample, ways))
        gaps += _not_covered(secret, sample)
    if everyone < len(person):
        gaps.append("what several records of one person tell together")
    codes = max(way.matrix().shape[1] for way in ways)
    return Proof(1 - theorem.MISS, codes, tuple(bounds), tuple(gaps))


class Forecast:
    """About the bound that `prove` would give on `fresh` other people, if they were unlucky.

    It guides a search and proves nothing. Resamples of these records have their luck as well as
    their own, which makes up for the sanitizer having been fitted to them.
    """

    def __init__(
        self, secrets: Sequence[Label], people: np.ndarray | None, *, fresh: int, seed: int
    ) -> None:
        generator = np.random.default_rng(seed)
        person = number_people(people, len(secrets[0]))
        everyone = person.max() + 1
        counted = 1 - _PLANNING_SHARE if any(map(needs_planning, secrets)) else 1
        self._share = counted * fresh / everyone
        self._samples = []
        self._weights = []
        for secret in secrets:
            picked = _one_record_each(secret, person, generator)
            planned = int(_PLANNING_SHARE * self._share * len(picked))
            self._samples.append(_sample(questions_about(secret, picked[:planned]), picked, person))
            weights = generator.poisson(self._share, (_FORECASTS, len(picked)))
            self._weights.append(weights.astype("float32"))

    def __call__(self, ways: Sequence[Codes]) -> float:
        bounds = []
        for sample, weights in zip(self._samples, self._weights, strict=True):
            for leaks, sides in zip(sample.estimates(ways, weights), sample.sides(), strict=True):
                group, rest = (max(int(self._share * side), 1) for side in sides)
                bounds.append(leaks + theorem.margin(float(leaks.mean()), (group, rest)))
        return min(float(np.quantile(np.max(bounds, axis=0), _UNLUCKY)), 1.0)


def _one_record_each(
    secret: Label, person: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """For each person, one at random of the records whose secret is known."""
    shuffled = generator.permutation(np.flatnonzero(secret.known))
    return shuffled[~pd.Series(person[shuffled]).duplicated().to_numpy()]


def _sample(questions: Questions, picked: np.ndarray, person: np.ndarray) -> _Sample:
    """A person's part is that of the picked record, and their chances are the mean over their
    records in that part, since any of those was as likely to be picked."""
    owner = pd.Index(person[picked]).get_indexer(pd.Index(person))
    part = questions.part[picked]
    records = np.flatnonzero(owner >= 0)
    records = records[questions.part[records] == part[owner[records]]]
    owner = owner[records]
    weight = 1 / np.bincount(owner)[owner]
    averaging = sparse.csr_array((weight, (owner, records)), shape=(len(picked), len(person)))
    return _Sample(questions, part, averaging)


def _as_shares(totals: np.ndarray) -> np.ndarray:
    return totals / np.maximum(totals.sum(axis=-1, keepdims=True), 1e-300)


def _bound(name: str, sample: _Sample, ways: Sequence[Codes]) -> SecretBound:
    people = len(sample.part)
    names = sample.questions.names
    if not names:
        return SecretBound(name, 1.0, 0.0, people, (), None)
    estimates = sample.estimates(ways, np.ones((1, people)))[:, 0].tolist()
    bounds = list(map(theorem.upper_bound, estimates, sample.sides()))
    worst = int(np.argmax(bounds))
    return SecretBound(name, bounds[worst], estimates[worst], people, tuple(names), names[worst])


def _not_covered(secret: Label, sample: _Sample) -> Iterator[str]:
    if secret.classes is None:
        yield f"narrower bands of “{secret.name}”, and its rank correlation"
    elif needs_planning(secret):
        covered = sample.questions.inside.sum(axis=0) > 0
        if rare := int(np.sum(~covered[sample.part])):
            yield f"the rare classes of “{secret.name}”, which {rare:,} of the people are in"
