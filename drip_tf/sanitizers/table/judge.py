"""What one sanitizer of a search leaks and keeps, on rows that it was not trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from drip_tf.auditing import Estimate, held_out_leak, strongest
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
        known = self._releases(mechanism, self.known.frame, self.known_draws)
        unseen = self._releases(mechanism, self.unseen.frame, self.draws)
        leak = self._leak(known, unseen)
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

    def _leak(self, known: list[pd.DataFrame], unseen: list[pd.DataFrame]) -> Estimate:
        features = Features(known[0])
        train = np.vstack([features.transform(release) for release in known])
        test = features.transform(pd.concat(unseen, ignore_index=True))
        known_people = np.tile(np.arange(len(known[0])), len(known))
        unseen_people = np.tile(np.arange(len(unseen[0])), len(unseen))
        return strongest(
            held_out_leak(
                train,
                taught[known_people],
                test,
                hidden[unseen_people],
                known_people=known_people,
                unseen_people=unseen_people,
                seed=self.population.seed(),
            )
            for taught, hidden in zip(self.known.secrets, self.unseen.secrets, strict=True)
        )


def share_changed(raw: pd.DataFrame, release: pd.DataFrame) -> float:
    """Of the cells. A gap that stays a gap is unchanged."""
    before = raw.astype(object).where(raw.notna(), None).to_numpy()
    after = release.astype(object).where(release.notna(), None).to_numpy()
    return float((before != after).mean())
