"""What each column gives away by itself, and the attacker who reads only the most telling one."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from drip_tf.auditing.attempts import Attempt
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.guesses import Scored, guesses_of
from drip_tf.auditing.proxies import COPY, READINGS, best_guess, column_leaks
from drip_tf.auditing.report.data import RETRAINED, Proxy
from drip_tf.data.labels import Label
from drip_tf.data.splits import assign_folds
from drip_tf.names import pair_columns


@dataclass(frozen=True)
class SingleColumns:
    """`release`, `secret` and `cohort` have a row for each of `records`."""

    release: pd.DataFrame
    secret: Label
    cohort: Cohort
    records: np.ndarray

    @cached_property
    def after(self) -> dict[Hashable, float]:
        return self._leaks(self.release)

    def proxies(self, raw: pd.DataFrame, inputs: list[Hashable]) -> list[Proxy]:
        """The raw inputs and the released columns, those that leak most in the release first."""
        twins = pair_columns(raw.columns, self.release.columns)
        names = [name for name in raw.columns if name in inputs or name in twins]
        proxies = [
            Proxy(str(name), leak, self.after[twins[name]] if name in twins else None)
            for name, leak in self._leaks(raw[names]).items()
        ]
        new = [name for name in self.after if name not in twins.values()]
        proxies += [Proxy(str(name), None, self.after[name]) for name in new]
        return sorted(proxies, key=lambda proxy: (-(proxy.after or 0), -(proxy.before or 0)))

    def attempts(self) -> list[Attempt]:
        """Among many columns and few rows, the other attackers can overlook the one that tells."""
        if not self.after:
            return []
        name = max(self.after, key=self.after.__getitem__)
        known = self.secret.known
        secret = self.secret[known]
        people = self.cohort.people[known]
        folds = assign_folds(secret, groups=people, seed=self.cohort.seed)
        prediction = best_guess(self.release[name][known], secret, folds, people)
        audited = self.cohort.audited[known]
        rows = Scored(people, folds, np.zeros(len(folds), dtype=int), self.records[known])
        guesses = guesses_of(secret[audited], prediction[audited], rows[audited])
        if self.after[name] < COPY:
            tried = READINGS * len(self.after) * len(guesses)
            guesses = [replace(guess, long_shots=tried) for guess in guesses]
        return [Attempt("one column", RETRAINED, guesses)]

    def _leaks(self, frame: pd.DataFrame) -> dict[Hashable, float]:
        return column_leaks(frame, self.secret, groups=self.cohort.people, seed=self.cohort.seed)
