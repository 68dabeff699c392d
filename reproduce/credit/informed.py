"""The audit's informed attacker, set on a fold of German credit."""

from functools import cache
from itertools import count

import pandas as pd

from credit.folds import FRAME, Case, Fold, Release, fold_of
from drip_tf.auditing.tables.audit import TableJudge
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label

_SEEDS_PER_FOLD = 10**6  # more than any attacker asks for releases


class InformedAttacker:
    """It releases the training rows anew until more releases stop helping it.

    It is scored on the test rows, which neither it nor the sanitizer trained on. With `rounds`,
    it stops after that many rounds of releases.
    """

    def __init__(self, fold: Fold, *, rounds: int | None = None) -> None:
        self.fold = fold
        table = FRAME.assign(applicant=FRAME.index)
        data = Dataset.of(table, [Label.of(table[fold.case.private])])
        known, unseen = data.take(fold.train), data.take(fold.test)
        self.judge = TableJudge(known, unseen, seed=fold.seed, rounds=rounds)

    def leak(self, release: Release) -> float:
        seeds = count(_SEEDS_PER_FOLD * (self.fold.seed + 1))

        def fresh(rows: pd.DataFrame) -> pd.DataFrame:
            released = pd.DataFrame(release(rows["applicant"].to_numpy(), next(seeds)))
            return released.set_axis(rows.index).rename(columns=str)

        return self.judge(fresh).value


@cache
def attacker_of(case: Case, index: int, *, rounds: int | None = None) -> InformedAttacker:
    """A fold's methods share one, so that what it learns from the raw rows is learned once."""
    return InformedAttacker(fold_of(case, index), rounds=rounds)
