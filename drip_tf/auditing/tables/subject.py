"""The work of a table audit: attackers and task models on raw and released rows."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.attackers import Attackers, Lookup, default_attackers, extended
from drip_tf.auditing.leak import Estimate, measure, strongest
from drip_tf.auditing.proxies import COPY, best_guess, column_leaks
from drip_tf.auditing.report.data import Attack, Proxy, Utility
from drip_tf.auditing.splits import TRAINING_ONLY, Rows, Split
from drip_tf.auditing.tables.utility import against_label, metrics, own_answers
from drip_tf.records.features import Features, pair_columns
from drip_tf.records.learners import Boosting
from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy
from drip_tf.records.splits import assign_folds
from drip_tf.records.tables import Label

RELEASE, RAW, CLOSED = ("retrained", "release"), ("retrained", "raw"), ("closed", "release")
_MOST_KEYS = 20


class TableTrial:
    """Raw records, and released rows that each stand for the record that `record` names.

    With `held_out`, a mask of records, only those are scored. Without it, every record is, fold by fold.
    """

    def __init__(
        self,
        raw: pd.DataFrame,
        release: pd.DataFrame,
        record: np.ndarray,
        *,
        labels: list[Label],
        people: np.ndarray,
        held_out: np.ndarray | None,
        seed: int,
    ) -> None:
        self.raw, self.release, self.record = raw, release, record
        self.people, self.held_out, self.seed = people, held_out, seed
        self.inputs = raw.drop(columns=[label.column for label in labels], errors="ignore")
        self.first_draw = release.iloc[np.unique(record, return_index=True)[1]]
        self.release_features = Features(self.first_draw)
        self.released = Rows(self.release_features.transform(release), record)

    @cached_property
    def raw_features(self) -> Features:
        return Features(self.inputs)

    @cached_property
    def raw_views(self) -> tuple[Rows, Rows]:
        """The raw rows, and the release as a model of raw rows would read it."""
        encode = self.raw_features.transform
        return Rows(encode(self.inputs), np.arange(len(self.raw))), Rows(
            encode(self.release), self.record
        )

    def split(self, secret: Secret) -> Split:
        if self.held_out is not None:
            return Split(secret, np.where(self.held_out, 0, TRAINING_ONLY), self.people)
        grouped = len(np.unique(self.people)) < len(self.people)
        return Split(
            secret,
            assign_folds(secret, groups=self.people if grouped else None, seed=self.seed),
            self.people,
        )

    def attackers(
        self, kind: str, features: Features, frame: pd.DataFrame, extra: Any
    ) -> Attackers:
        attackers, keys = default_attackers(kind, seed=self.seed), features.keys()
        repeats = {
            name: frame[name].dropna().astype(str).duplicated().sum() / len(frame) for name in keys
        }
        shared = sorted(
            (name for name in keys if repeats[name] > 0.05), key=lambda name: -repeats[name]
        )
        if shared:
            attackers["lookup"] = Lookup(
                kind, self.seed, tuple(keys[name] for name in shared[:_MOST_KEYS])
            )
        return extended(attackers, extra, kind)

    def attack_release(self, split: Split, extra: Any) -> list[Attack]:
        rows = self.released
        attackers = self.attackers(split.secret.kind, self.release_features, self.first_draw, extra)
        return [
            split.attack(name, RELEASE, rows, *split.predict(a, rows, rows))
            for name, a in attackers.items()
        ]

    def attack_raw(self, split: Split, extra: Any) -> list[Attack]:
        (raw, release), attacks = self.raw_views, []
        for name, attacker in self.attackers(
            split.secret.kind, self.raw_features, self.inputs, extra
        ).items():
            before, closed = split.predict(attacker, raw, raw, release)
            attacks += [
                split.attack(name, RAW, raw, before),
                split.attack(name, CLOSED, release, closed),
            ]
        return attacks

    def with_public(
        self, split: Split, public: list[Label], attacks: list[Attack], extra: Any
    ) -> Estimate:
        """The strongest attacker again, with the public columns. It may also ignore them, so the leak cannot fall."""
        answers = pd.DataFrame(
            {index: _as_column(label.secret) for index, label in enumerate(public)}
        )
        rows = Rows(
            np.hstack([self.released.features, Features(answers).transform(answers)[self.record]]),
            self.record,
        )
        attackers = self.attackers(split.secret.kind, self.release_features, self.first_draw, extra)
        best = max(
            (a for a in attacks if a.attacker in attackers), key=lambda attack: attack.leak.value
        ).attacker
        again = [
            split.attack(n, RELEASE, rows, *split.predict(attackers[n], rows, rows))
            for n in {best, "boosting"}
        ]
        return strongest(attack.leak for attack in [*attacks, *again])

    def proxies(self, secret: Secret) -> list[Proxy]:
        """Every column, those that leak most in the release first."""
        before, after = (
            column_leaks(frame, secret, groups=self.people, seed=self.seed)
            for frame in (self.inputs, self.first_draw)
        )
        twins = pair_columns(before, after)
        proxies = [
            Proxy(str(name), leak, after[twins[name]] if name in twins else None)
            for name, leak in before.items()
        ]
        others = pair_columns(
            [name for name in after if name not in twins.values()], self.raw.columns
        )
        labels = column_leaks(
            self.raw[list(others.values())], secret, groups=self.people, seed=self.seed
        )
        proxies += [
            Proxy(str(name), labels[others[name]] if name in others else None, leak)
            for name, leak in after.items()
            if name not in twins.values()
        ]
        return sorted(proxies, key=lambda proxy: (-(proxy.after or 0), -(proxy.before or 0)))

    def copies(self, secret: Secret, proxies: list[Proxy]) -> dict[str, Attack]:
        """For each released column that tells the secret by itself, the attacker who reads that column alone."""
        names, known, found = (
            {p.column for p in proxies if (p.after or 0) >= COPY},
            secret.known,
            {},
        )
        folds = assign_folds(secret[known], groups=self.people[known], seed=self.seed)
        for name, column in self.first_draw.items():
            if str(name) in names:
                guess = best_guess(column[known], secret[known], folds)[1]
                leak = measure(secret[known], guess, folds=folds, groups=self.people[known])
                found[str(name)] = Attack("one column", *RELEASE, leak)
        return found

    def utility(self, label: Label, *, retrain: bool) -> list[Utility]:
        """With gradient boosting on raw rows as the legacy model."""
        split = self.split(label.secret)
        raw, release = self.raw_views
        before, after = split.predict(Boosting(label.secret.kind, self.seed), raw, raw, release)
        return self._utility(split, label.column, before, after, retrain)

    def legacy_utility(
        self, legacy: Legacy, label: Label | None, *, retrain: bool
    ) -> list[Utility]:
        present, generator = (
            pair_columns(legacy.columns, self.release.columns),
            np.random.default_rng(self.seed),
        )
        rows = self.release.reset_index(drop=True)
        for name in (name for name in legacy.columns if name not in present):
            rows[name] = self.raw[name].array.take(
                generator.integers(len(self.raw), size=len(rows))
            )
        before, after = legacy.scores(self.raw), legacy.scores(rows)
        target = own_answers(legacy, before) if label is None else label.secret
        if label is None:
            before, after = (
                part[:, 0] if target.classes is None else part for part in (before, after)
            )
        else:
            target, (before, after) = against_label(legacy, target, before, after)
        split = self.split(target)
        scored = split.folds != TRAINING_ONLY
        column = None if label is None else label.column
        return self._utility(split, column, before[scored], after[scored[self.record]], retrain)

    def _utility(
        self, split: Split, column: Hashable, before: np.ndarray, after: np.ndarray, retrain: bool
    ) -> list[Utility]:
        truth, drawn = (
            split.labels(split.scored(record)) for record in (np.arange(len(self.raw)), self.record)
        )
        if truth.known.sum() < 2:
            return []
        guess, raw, legacy, retrained = (
            metrics(truth, None),
            metrics(truth, before),
            metrics(drawn, after),
            {},
        )
        if retrain:
            rows, answer = (
                self.released,
                pair_columns([] if column is None else [column], self.release.columns),
            )
            if answer:
                features = rows.features.copy()
                features[:, self.release_features.spans[answer[column]]] = 0
                rows = Rows(features, rows.record)
            retrained = metrics(drawn, *split.predict(Boosting(truth.kind, self.seed), rows, rows))
        return [
            Utility(truth.name, m, guess[m], raw[m], legacy[m], retrained.get(m)) for m in guess
        ]


def _as_column(label: Secret) -> pd.Series:
    return pd.Series(label.values, dtype="float64" if label.classes is None else "category")
