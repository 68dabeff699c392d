"""What one sanitizer of a search leaks and keeps, on rows that it was not trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from drip_tf.auditing import Estimate, FeatureJudge
from drip_tf.records.features import Features
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.search import Trial
from drip_tf.sanitizers.table.task import Labelled


@dataclass(frozen=True)
class Judge:
    """Attackers train on releases of the `known` rows, and are scored on those of the `unseen`."""

    population: Population
    known: Labelled
    unseen: Labelled
    draws: int
    known_draws: int = 1

    def __call__(self, mechanism: Mechanism, lambda1: float) -> tuple[Trial, Estimate]:
        unseen = self._releases(mechanism, self.unseen.frame, self.draws)
        leak = self._leak(mechanism)
        names = mechanism.schema.named("sanitized")
        changed = share_changed(self.unseen.frame[names], unseen[0][names])
        utility = 1 - changed
        answers = self.population.answers
        if answers is not None:
            before = np.tile(answers.of(self.unseen.frame), (self.draws, 1))
            utility = answers.share_kept(before, answers.of(pd.concat(unseen, ignore_index=True)))
        return Trial(lambda1, leak.value, utility, changed), leak

    def _releases(self, mechanism: Mechanism, rows: pd.DataFrame, draws: int) -> list[pd.DataFrame]:
        return [mechanism.release(rows, seed=self.population.seed())[0] for _ in range(draws)]

    def _leak(self, mechanism: Mechanism) -> Estimate:
        frame = pd.concat([self.known.frame, self.unseen.frame], ignore_index=True)
        pairs = zip(self.known.secrets, self.unseen.secrets, strict=True)
        secrets = [taught.followed_by(hidden) for taught, hidden in pairs]
        features = Features(frame[mechanism.schema.named("sanitized", "kept")])
        held_out = np.arange(len(frame)) >= len(self.known.frame)
        judge = FeatureJudge(features.transform(frame), secrets, held_out)
        return judge(
            lambda rows: features.transform(*self._releases(mechanism, frame.iloc[rows], 1))
        )


def share_changed(raw: pd.DataFrame, release: pd.DataFrame) -> float:
    """Of the cells. A gap that stays a gap is unchanged."""
    before = raw.astype(object).where(raw.notna(), None).to_numpy()
    after = release.astype(object).where(release.notna(), None).to_numpy()
    return float((before != after).mean())
