"""A team of attackers on some rows: what each of them guesses, and the leak of the team."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from drip_tf.auditing.attackers import Attackers, default_attackers
from drip_tf.auditing.bands import Bands
from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.guesses import Guess, band_guesses, guesses_of
from drip_tf.auditing.leak import estimate_together
from drip_tf.auditing.report.data import Attack, View

_FEWEST_POOLED = 30  # people, to learn from the pooled rows


@dataclass(frozen=True)
class Attempt:
    """One attacker's guesses about one view of the records."""

    attacker: str
    view: View
    guesses: list[Guess]
    accuracy: float | None = None


@dataclass(frozen=True)
class AttackSuite:
    """Attackers who learn from `source`, and are scored on each of `views`.

    `band_attackers` learn the slices of a numeric secret. With `pools`, attackers who see the mean
    and spread of each person's rows join in.
    """

    attackers: Attackers
    source: Rows
    views: Mapping[View, Rows]
    band_attackers: Attackers = field(default_factory=dict)
    pools: bool = False

    def attempts(
        self, split: Split, advance: Callable[[float], None] = lambda share: None
    ) -> list[Attempt]:
        """`advance` is told of each attacker's share of the work when it is done."""
        share = 1 / (len(self.attackers) + len(self.band_attackers))
        attempts = []
        for name, attacker in self.attackers.items():
            attempts += self._direct(name, attacker, split)
            advance(share)
        if self.band_attackers:
            audited = split.is_scored(np.arange(len(split.secret))) & split.secret.known
            bands = Bands.of(split.secret, scored=len(np.unique(split.people[audited])))
            for name, attacker in self.band_attackers.items():
                attempts += self._by_bands(f"{name} on bands", attacker, split, bands)
                advance(share)
        if len(np.unique(split.people)) < len(split.people):
            attempts += self._pooled_scores(attempts) + self._pooled_rows(split)
        return attempts

    def _direct(self, name: str, attacker: object, split: Split) -> list[Attempt]:
        if split.secret.classes is None:
            # The leak is one of ranks, and a fill value would be all that a regression learned.
            split = replace(split, secret=split.secret.ranked())
        predictions = split.predict(attacker, self.source, *self.views.values())
        attempts = []
        for (view, rows), prediction in zip(self.views.items(), predictions, strict=True):
            secret, scored = split.scored(rows)
            accuracy = None
            if secret.classes is not None:
                right = prediction.argmax(axis=1) == secret.values
                accuracy = float(right[secret.known].mean())
            attempts.append(Attempt(name, view, guesses_of(secret, prediction, scored), accuracy))
        return attempts

    def _by_bands(self, name: str, attacker: object, split: Split, bands: Bands) -> list[Attempt]:
        split = replace(split, secret=bands.slices)
        predictions = split.predict(attacker, self.source, *self.views.values())
        attempts = []
        for (view, rows), prediction in zip(self.views.items(), predictions, strict=True):
            slices, scored = split.scored(rows)
            attempts.append(Attempt(name, view, band_guesses(bands, slices, prediction, scored)))
        return attempts

    def _pooled_scores(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        pooled = []
        for view in self.views:
            own = [attempt for attempt in attempts if attempt.view == view]
            guesses = [guess.pooled() for attempt in own for guess in attempt.guesses]
            pooled.append(Attempt("pooled scores", view, guesses))
        return pooled

    def _pooled_rows(self, split: Split) -> list[Attempt]:
        if not self.pools or len(np.unique(split.people[self.source.record])) < _FEWEST_POOLED:
            return []
        team = AttackSuite(
            default_attackers(split.secret.kind),
            _pooled(self.source, split),
            {view: _pooled(rows, split) for view, rows in self.views.items()},
        )
        return [
            attempt
            for name, attacker in team.attackers.items()
            for attempt in team._direct(f"pooled {name}", attacker, split)
        ]


def _pooled(rows: Rows, split: Split) -> Rows:
    """The mean, spread and number of each person's rows within one release.

    A secret that is one for each person is then scored once for each person. If it changes from
    row to row, each row keeps its own features too.
    """
    rows = rows[split.secret.known[rows.record]]
    by_person = pd.DataFrame(rows.features).groupby([split.people[rows.record], rows.draw])
    mean = by_person.transform("mean").to_numpy()
    spread = by_person.transform("std").fillna(0).to_numpy()
    count = np.log(by_person[0].transform("size").to_numpy())
    pooled = np.column_stack([mean, spread, count]).astype(np.float32)
    secrets = pd.Series(split.secret.values).groupby(split.people)
    if secrets.nunique().max() > 1:
        return Rows(np.hstack([rows.features, pooled]), rows.record)
    return Rows(pooled, rows.record)[by_person.cumcount().to_numpy() == 0]


def as_attacks(attempts: Sequence[Attempt], *, secrets: int = 1) -> list[Attack]:
    """The leak of each attempt, allowing for the worst of them being taken."""
    leaks = estimate_together([attempt.guesses for attempt in attempts], secrets=secrets)
    return [
        Attack(attempt.attacker, *attempt.view, leak, attempt.accuracy)
        for attempt, leak in zip(attempts, leaks, strict=True)
        if leak.high > 0 or not all(guess.long_shots for guess in attempt.guesses)
    ]
