"""What a kind of data brings to an audit: its features, its attackers and its fidelity."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from drip_tf.auditing.attackers import Attackers
from drip_tf.auditing.attempts import AttackSuite, Attempt
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.report.data import CLOSED, RAW, RETRAINED, Proxy, Utility, View
from drip_tf.data.labels import Label


class Subject(ABC):
    """Raw records and their release, as features.

    `raw` has a row for each record of the cohort. `released` is the release, and `closed` is the
    same as a model of raw records would read it, or None if no such model could.
    """

    kind: ClassVar[str]
    noun: ClassVar[str]  # for its records, in sentences
    pools: ClassVar[bool] = True  # whether a person's features can be averaged
    attacks_answer: ClassVar[bool] = False  # whether to say what the service's answer tells

    cohort: Cohort
    raw: Rows
    released: Rows
    closed: Rows | None

    @abstractmethod
    def attackers(self, secret: Label, view: View) -> Attackers:
        """Those who learn this secret from raw records (`RAW`) or one release (`RETRAINED`)."""

    @abstractmethod
    def band_attackers(self) -> Attackers:
        """Those who learn the slices of a numeric secret as classes."""

    @abstractmethod
    def informed_suites(self, secret: Label, limit: float) -> list[AttackSuite]:
        """The attackers who hold the sanitizer, or none if it is not at hand.

        `limit` is that of the verdict. They try hardest where they could still overturn a pass.
        """

    @abstractmethod
    def stand_in(self, task: Label) -> Any:
        """The model that plays the service where the real one is not given."""

    @abstractmethod
    def fidelity(self) -> dict[str, float]:
        """How close the release is to the raw records."""

    def retrained_team(self, secret: Label) -> AttackSuite:
        return self._team(secret, RETRAINED, self.released, {RETRAINED: self.released})

    def raw_team(self, secret: Label) -> AttackSuite:
        views = {RAW: self.raw} if self.closed is None else {RAW: self.raw, CLOSED: self.closed}
        return self._team(secret, RAW, self.raw, views)

    def own_findings(self, secret: Label) -> tuple[list[Proxy], list[Attempt]]:
        """What each column gives away by itself, and the attempts that only this kind makes."""
        return [], []

    def own_utility(self) -> list[Utility]:
        """What records of this kind are good for besides the tasks."""
        return []

    def traits(self, tasks: Sequence[Label]) -> pd.DataFrame:
        """For each record, the columns by which to look for an exposed subgroup."""
        traits = {task.name: as_column(task) for task in tasks}
        return pd.DataFrame(traits, index=pd.RangeIndex(len(self.cohort.people)))

    def without_answer(self, task: Label) -> Rows:
        """The release, less any column that is the task's own answer."""
        return self.released

    def _team(
        self, secret: Label, view: View, source: Rows, views: dict[View, Rows]
    ) -> AttackSuite:
        bands = self.band_attackers() if secret.classes is None else {}
        return AttackSuite(self.attackers(secret, view), source, views, bands, self.pools)


def as_column(label: Label) -> pd.Series:
    """A label as a column of a table."""
    if label.classes is None:
        return pd.Series(label.values)
    codes = np.nan_to_num(label.values, nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, label.classes))
