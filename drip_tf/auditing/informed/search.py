"""The informed attacker alone, for a search that compares many sanitizers of the same records."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drip_tf.auditing.attackers import Attackers, linear_attacker
from drip_tf.auditing.attempts import AttackSuite, Attempt, as_attacks
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.folds import Draw, Rows
from drip_tf.auditing.informed.attacker import MOST_ROUNDS, Informed
from drip_tf.auditing.informed.series import Series
from drip_tf.auditing.informed.soft_labels import SoftLabels
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.report.data import INFORMED
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.data.people import number_people

_TAUGHT_ROWS = 30_000  # for the attackers who learn from one batch of releases
_SCORED_ROWS = 50_000
_MOST_DRAWS = 12


def repeated(records: np.ndarray, rows: int, *, is_random: bool) -> np.ndarray:
    """The records as often as fills about `rows`, if another release would differ at all."""
    draws = int(np.clip(rows // max(len(records), 1), 1, _MOST_DRAWS)) if is_random else 1
    return np.tile(records, draws)


def teaching_records(cohort: Cohort, secret: Label) -> np.ndarray:
    """Those that an informed attacker learns from, in some fold."""
    split = cohort.informed_split(secret)
    folded = len(np.unique(split.folds[cohort.audited])) > 1
    return np.flatnonzero(folded | ~cohort.audited)


def taught_rows(cohort: Cohort, secret: Label, fresh: Draw, *, is_random: bool) -> Rows:
    """A first batch of releases."""
    record = repeated(teaching_records(cohort, secret), _TAUGHT_ROWS, is_random=is_random)
    return Rows(fresh(record), record, fresh)


def scored_records(cohort: Cohort, *, is_random: bool) -> np.ndarray:
    """Each audited record several times, which takes the luck of one release out of the score."""
    return repeated(np.flatnonzero(cohort.audited), _SCORED_ROWS, is_random=is_random)


def informed_suites(
    ensemble: Informed, cohort: Cohort, secret: Label, taught: Rows, scored: Rows, others: Attackers
) -> list[AttackSuite]:
    """Those who read single records, and the one who reads a person's records together."""
    attackers = {"ensemble": ensemble, "linear": linear_attacker(secret.kind), **others}
    bands = {"ensemble": ensemble} if secret.classes is None else {}
    single = AttackSuite(attackers, taught, {INFORMED: scored}, bands)
    series = Series(number_people(cohort.people, len(secret))).suite(
        ensemble, secret, taught, scored
    )
    return [single] if series is None else [single, series]


@dataclass
class FeatureJudge:
    """Trains on releases of the records that are not `held_out`, and scores those that are.

    `raw` holds each record's raw features. With `rounds`, the attacker stops after that many.
    """

    raw: np.ndarray
    secrets: Sequence[Label]
    held_out: np.ndarray
    people: np.ndarray | None = None
    seed: int = 0
    rounds: int | None = 2
    _labels: dict[tuple[object, ...], SoftLabels] = field(default_factory=dict, init=False)

    def __call__(
        self,
        fresh: Draw,
        *,
        is_random: bool = True,
        categories: Sequence[range] = (),
        others: Sequence[Attackers] | None = None,
    ) -> Estimate:
        """`others` holds further attackers for each secret."""
        people = np.arange(len(self.raw)) if self.people is None else self.people
        cohort = Cohort(people, self.held_out, self.seed, held_out=True)
        rounds = self.rounds or MOST_ROUNDS
        ensemble = Informed(self.raw, is_random, categories, self.seed, rounds, labels=self._labels)
        taught = taught_rows(cohort, self.secrets[0], fresh, is_random=is_random)
        record = scored_records(cohort, is_random=is_random)
        scored = Rows(fresh(record), record)
        leaks = [Estimate(0.0, 0.0, 0.0)]
        for index, secret in enumerate(self.secrets):
            further = others[index] if others else {}
            split = cohort.informed_split(secret)
            suites = informed_suites(ensemble, cohort, secret, taught, scored, further)
            attempts = [attempt for suite in suites for attempt in suite.attempts(split)]
            attacks = as_attacks(list(map(_right_guesses, attempts)), secrets=len(self.secrets))
            leaks += [attack.leak for attack in attacks]
        return strongest(leaks)


def _right_guesses(attempt: Attempt) -> Attempt:
    """A search may score records that training has evened out. What holds in some of those holds
    the other way round in the rest, so there an attacker is reliably wrong without any leak."""
    return replace(attempt, guesses=[guess for guess in attempt.guesses if guess.value > 0])
