"""The search for λ1: the most useful sanitizer whose leak, to fresh attackers, is under the limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from drip_tf.auditing import Estimate, held_out_leak, strongest
from drip_tf.records.features import Features
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.teachers import disagreement

FIRST_LAMBDA1 = 20.0
WARM_UP_ROUNDS = 2
_MOST_TRIALS = 5
_LARGEST_STEP = 4.0
_ALIKE = 0.02  # leaks closer than this cannot be told apart

Labelled = tuple[pd.DataFrame, Sequence[Secret]]


@dataclass(frozen=True)
class Trial:
    """One λ1 that was tried. `utility` is the share of the service's information kept, or else that of cells."""

    lambda1: float
    leak: float
    utility: float
    cells_changed: float


@dataclass(frozen=True)
class Judge:
    """Attackers train on releases of the `known` rows, and are scored on those of the `unseen` ones."""

    population: Population
    known: Labelled
    unseen: Labelled
    draws: int
    known_draws: int = 1

    def __call__(self, mechanism: Mechanism, lambda1: float) -> tuple[Trial, Estimate]:
        population, rows = self.population, self.unseen[0]
        known = [
            mechanism.release(self.known[0], seed=population.seed())[0]
            for _ in range(self.known_draws)
        ]
        source = np.tile(np.arange(len(known[0])), self.known_draws)
        draws = [mechanism.release(rows, seed=population.seed())[0] for _ in range(self.draws)]
        unseen, record = (
            pd.concat(draws, ignore_index=True),
            np.tile(np.arange(len(rows)), self.draws),
        )
        encode, leaks = Features(known[0]).transform, []
        train, test = np.vstack(list(map(encode, known))), encode(unseen)
        for taught, hidden in zip(self.known[1], self.unseen[1], strict=True):
            leaks.append(
                held_out_leak(
                    train,
                    taught[source],
                    test,
                    hidden[record],
                    known_people=source,
                    unseen_people=record,
                    seed=population.seed(),
                )
            )

        names = mechanism.schema.named("sanitized")
        before, after = (
            part[names].astype(object).where(part[names].notna(), None) for part in (rows, draws[0])
        )
        changed = float((before.to_numpy() != after.to_numpy()).mean())
        utility = 1 - changed
        if population.service is not None:
            answers = population.answer(rows)[record], population.answer(unseen)
            utility = (
                1
                - disagreement(*answers, probabilities=population.probabilities)
                / population.information
            )
        leak = strongest(leaks)
        return Trial(lambda1, leak.value, utility, changed), leak


def search(
    play: Callable[[float], Mechanism], judge: Judge, *, aim: Callable[[Estimate], float]
) -> tuple[Mechanism, float, list[Trial]]:
    """Steer λ1 round by round until the leak is just under `aim`, which may depend on how sure the judge is."""
    lambda1, tried = FIRST_LAMBDA1, []
    for _ in range(WARM_UP_ROUNDS - 1):
        play(lambda1)
    for count in range(1, _MOST_TRIALS + 1):
        mechanism = play(lambda1)
        trial, leak = judge(mechanism, lambda1)
        tried.append((trial, mechanism))
        target = aim(leak)
        untouched = trial.leak <= target and trial.cells_changed < 0.01
        if untouched or (count > 1 and 0.75 * target <= trial.leak <= target):
            break
        lambda1 = _next_lambda1([trial for trial, _ in tried], target)
    trials = [trial for trial, _ in tried]
    best = choose(trials, target)
    return tried[best][1], trials[best].lambda1, trials


def _next_lambda1(trials: Sequence[Trial], target: float) -> float:
    last, mildest = trials[-1], min(trials, key=lambda trial: trial.lambda1)
    # Where a larger λ1 bought nothing, the leak has a floor. Then see how much utility can be had at that floor.
    heavier = [trial for trial in trials if trial.lambda1 >= 2 * FIRST_LAMBDA1]
    if heavier and min(trial.leak for trial in heavier) > max(0.85 * trials[0].leak, target):
        return mildest.lambda1 / 2.5
    # The leak falls about as 1 / √λ1.
    return last.lambda1 * float(
        np.clip((last.leak / (0.9 * target)) ** 2, 1 / _LARGEST_STEP, _LARGEST_STEP)
    )


def choose(trials: Sequence[Trial], target: float) -> int:
    """The most useful trial under the target. If none is, utility is given up only where that bought privacy."""
    lowest = min(trial.leak for trial in trials)
    limit = target if lowest <= target else lowest + _ALIKE
    allowed = [index for index, trial in enumerate(trials) if trial.leak <= limit]
    return max(allowed, key=lambda index: trials[index].utility - 0.3 * trials[index].cells_changed)
