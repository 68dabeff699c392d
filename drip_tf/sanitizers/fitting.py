"""The way of any records through `fit`: split the people, search or train, audit, and explain.

`Sanitizer._fit` takes these steps, and each kind of data fills them in with a `Fitting` of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from drip_tf.auditing.leak import chance_error
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.report.wording import reason
from drip_tf.auditing.trial import with_order
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import labels_beside, paired
from drip_tf.data.people import read_people
from drip_tf.errors import DripError
from drip_tf.names import option

FEWEST_FOR_AUDIT = 100  # people

# Shares of the people. A bound narrows with their number, and so needs many.
_AUDITED = 0.3
_AUDITED_OF_FEW = 0.2
_PROVING = 1 / 3
_SEARCHED = 0.1
_FEWEST_TO_SEARCH = 1000  # people
_FEWEST_AUDITED = 25
# Records
_FEWEST_RECORDS_TO_SEARCH = 5000
_MOST_AUDITED = 20_000
_MOST_PROVING = 60_000
_MOST_TRAINING = 200_000
MOST_ATTACKED = 60_000  # whose releases an attacker trains on

# The room under the limit, in standard errors of the audit: for its interval, and for its luck.
_ROOM = 2.5
_SHARE_FOUND = 0.9  # the search's attacker is cut short, and finds about this share of the leak

Result = TypeVar("Result")


class Fitting(ABC, Generic[Result]):
    """One sanitizer's training on one split of the people. A `Result` is what training yields.

    `audited`, `searched` and `training` are positions in `data`, and share no person.
    """

    noun: ClassVar[str]  # for a record, in sentences
    fewest_for_audit: ClassVar[int] = FEWEST_FOR_AUDIT

    def __init__(
        self, data: Dataset, *, seed: int, provable: bool = False, verbose: bool = False
    ) -> None:
        self.data = data
        self.provable = provable
        self.verbose = verbose
        self.generator = np.random.default_rng(seed)
        # For a bound, by lot alone. People from a stratified split would not be independent draws.
        parts = data.split(self._shares(), self.generator, stratified=not provable)
        self.audited, self.searched, training = parts
        self.training = data.first_people(training, _MOST_TRAINING)

    @abstractmethod
    def train(self) -> Result:
        """With the dial where the settings put it."""

    @abstractmethod
    def search(self, limit: float) -> Result:
        """The most useful result that leaks under the limit. It never sees the audited people."""

    def audit(self, result: Result, max_leak: float | None) -> AuditReport | None:
        """On people whom neither training nor the search saw.

        The attacker trains on the search's records too. Training evens out the very records that it
        sees, so those alone would teach an attacker too little.
        """
        if not len(self.audited):
            return None
        data = self.data
        seen = data.first_people(np.concatenate([self.searched, self.training]), MOST_ATTACKED)
        report = self._attack(result, data.take(seen), data.take(self.audited), max_leak)
        # The audited records came in random order. `apply` looks at the order of each real release.
        report = with_order(report, data.private, groups=data.people, counts=False)
        return replace(report, records_given=len(data))

    def aim(self, limit: float) -> float:
        """Leave room under the limit for the audit to pass, unless its records never could."""
        if not len(self.audited):
            return limit
        error = self.audit_error
        if 2 * error > limit:
            return limit
        return _SHARE_FOUND * max(limit - _ROOM * error, limit / 3)

    @property
    def audit_error(self) -> float:
        """The standard error of a leak that is measured on the audited records."""
        people = self.data.people[self.audited]
        return max(chance_error(secret[self.audited], people) for secret in self.data.private)

    def little_left(self, result: Result, report: AuditReport | None) -> str | None:
        """A warning, which comes first, if the release is of little use."""
        return None

    def observations(self, result: Result, report: AuditReport | None) -> Iterable[str]:
        """What else the user should hear of."""
        return () if report is None else report.warnings

    def why_not_shown(self, result: Result, report: AuditReport | None) -> Iterator[str]:
        """Nothing if the held-out audit passed. Else what it found, and then the culprits."""
        if report is None:
            yield (
                f"too few {self.noun}s: with the secret known for under {self.fewest_for_audit} "
                "people, none were held out for an audit."
            )
        elif report.verdict() != "pass":
            yield f"the audit on held-out {self.noun}s did not pass. {reason(report)}"
            yield from self._culprits(result, report)

    def seed(self) -> int:
        return int(self.generator.integers(2**31 - 1))

    @abstractmethod
    def _attack(
        self, result: Result, known: Dataset, unseen: Dataset, max_leak: float | None
    ) -> AuditReport:
        """The kind's `audit_held_out`."""

    def _culprits(self, result: Result, report: AuditReport) -> Iterable[str]:
        """What keeps the leak high, as sentences."""
        return ()

    def _shares(self) -> list[float]:
        """Of the people: those to audit on, and those who steer the search."""
        people = self.data.labelled_people
        if self.provable:
            if people < FEWEST_FOR_AUDIT:
                raise DripError(
                    f"a bound needs the secret of {FEWEST_FOR_AUDIT} people at the least, and a "
                    f"useful one of many thousands. Give more {self.noun}s, or do without "
                    f"{option('provable')}."
                )
            return [min(_PROVING, _MOST_PROVING / len(self.data)), 0.0]
        if people < self.fewest_for_audit:
            return [0.0, 0.0]
        if len(self.data) < _FEWEST_RECORDS_TO_SEARCH or people < _FEWEST_TO_SEARCH:
            return [min(max(_AUDITED_OF_FEW, _FEWEST_AUDITED / people), 0.5), 0.0]
        audited = min(_AUDITED, _MOST_AUDITED / people)
        return [audited, audited * _SEARCHED / _AUDITED]


def labelled_array(
    records: np.ndarray, given: Any, *, private: Any, public: Any, groups: Any, noun: str
) -> Dataset:
    """Vectors or images, which were read from `given`, with the labels that came beside them."""
    if private is None:
        raise DripError(f"fit needs the secret of each {noun}: fit({noun}s, private=labels).")
    index = given.index if hasattr(given, "columns") else None
    count = len(records)
    secrets = labels_beside(paired(private, index, "private"), count, "private", noun=noun)
    tasks = []
    if public is not None:
        tasks = labels_beside(paired(public, index, "public"), count, "public", noun=noun)
    if len(tasks) > 1:
        raise DripError(
            "public takes one label. "
            "To keep several, join them into one class for each combination."
        )
    return Dataset.of(records, secrets, tasks, read_people(paired(groups, index, "groups"), count))
