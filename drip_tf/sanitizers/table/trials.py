"""What one sanitizer of a search leaks and keeps, on rows that it was not trained on."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass

import pandas as pd

from drip_tf.auditing import Estimate, Judge
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.people import release_by_person
from drip_tf.sanitizers.table.population import Answers
from drip_tf.sanitizers.table.search import Trial


@dataclass(frozen=True)
class Trials:
    """`judge` is the informed attacker, and `unseen` the rows that it is scored on."""

    judge: Judge
    unseen: pd.DataFrame
    answers: Answers | None
    groups: Hashable | None
    seed: int

    def __call__(self, mechanism: Mechanism, lambda1: float) -> tuple[Trial, Estimate]:
        # Every trial gets the same noise, so that luck does not set two of them apart.
        release = releasing(mechanism, self.groups, self.seed)
        rows = release(self.unseen)
        leak = self.judge(release)
        names = mechanism.schema.named("sanitized")
        changed = share_changed(self.unseen[names], rows[names])
        if self.answers is None:
            return Trial(lambda1, leak.value, 1 - changed, changed), leak
        before = self.answers.of(self.unseen)
        after = self.answers.of(rows)
        utility = self.answers.share_kept(before, after)
        lift = self.answers.lift_kept(before, after)
        return Trial(lambda1, leak.value, utility, changed, lift), leak


def releasing(
    mechanism: Mechanism, groups: Hashable | None, seed: int
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """The sanitizer as an attacker holds it: a function of rows, with new noise at each call."""
    seeds = itertools.count(seed << 32)

    def release(rows: pd.DataFrame) -> pd.DataFrame:
        released, _ = release_by_person(
            mechanism, rows, groups=groups, seed=next(seeds), refuse_crowds=False
        )
        return released

    return release


def share_changed(raw: pd.DataFrame, release: pd.DataFrame) -> float:
    """Of the cells. A gap that stays a gap is unchanged."""
    before = raw.astype(object).where(raw.notna(), None).to_numpy()
    after = release.astype(object).where(release.notna(), None).to_numpy()
    return float((before != after).mean())
