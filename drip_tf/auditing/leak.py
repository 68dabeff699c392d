"""The leak, on one scale for every kind of secret: 0 is guessing and 1 is fully revealed.

The worst of many classes and attackers is partly the luckiest. So they are estimated together:
the estimate gives back the luck that the winner can be expected to have had, and the lower end
of the interval holds for all of them at once. The upper end needs no correction, since it is the
highest of upper ends that include that of the truly worst.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm, t

from drip_tf.auditing.bands import step_count
from drip_tf.auditing.guesses import Guess, Scored, guesses_of
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.data.people import number_people

_MISS = 0.05  # the chance that an interval misses
_Z = float(norm.isf(_MISS / 2))
_LUCKY_LONG_SHOT = 0.001  # the chance that one counts by luck alone
_SIMULATIONS = 2000
_REFINEMENTS = 5
_WRONG_BY_FOLDS = 1.5  # times the usual luck: what one fold has more of, its teachers have less of
_CLEAR_SIGNAL = 3  # standard errors, at which half of the folds' shared luck has faded


def strongest(estimates: Iterable[Estimate]) -> Estimate:
    """The worst of several leaks. Its interval is under a limit only if every one of theirs is."""
    figures = [(estimate.value, estimate.low, estimate.high) for estimate in estimates]
    return Estimate(*np.max(figures, axis=0).tolist())


def measure(
    secret: Label,
    prediction: np.ndarray,
    *,
    folds: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Estimate:
    """The leak of one attacker's predictions for rows that it did not train on.

    For classes it is 2·AUC − 1 of the worst class against the rest, and for a number the rank
    correlation. With `folds`, each fold is scored by itself and the scores are averaged. With
    `groups`, the interval counts people and not rows.
    """
    if not secret.known.any():
        return Estimate(0.0, 0.0, 1.0)
    guesses = guesses_of(secret, prediction, scored_rows(secret, folds, groups))
    return estimate_together([guesses])[0]


def point(secret: Label, prediction: np.ndarray, *, folds: np.ndarray | None = None) -> float:
    """The leak without interval or correction. It is negative for an attacker that is wrong."""
    guesses = guesses_of(secret, prediction, scored_rows(secret, folds, None))
    return max(guess.value for guess in guesses if not guess.long_shots)


def chance_error(secret: Label, people: np.ndarray) -> float:
    """The standard error of a leak that is measured on these records, if there is none to find."""
    secret = secret[np.unique(people, return_index=True)[1]]
    count = max(int(secret.known.sum()), 1)
    if secret.classes is None:
        inside = count / step_count(count)  # its narrowest band
    else:
        inside = float(secret.counts()[secret.scored_classes()].min())
    return float(np.sqrt((1 / max(inside, 1) + 1 / max(count - inside, 1)) / 3))


def scored_rows(secret: Label, folds: np.ndarray | None, groups: np.ndarray | None) -> Scored:
    """One release of each of the secret's records."""
    zeros = np.zeros(len(secret), dtype=int)
    fold = zeros if folds is None else np.asarray(folds)
    return Scored(number_people(groups, len(secret)), fold, zeros, np.arange(len(secret)))


def estimate_together(teams: Sequence[Sequence[Guess]], *, secrets: int = 1) -> list[Estimate]:
    """The leak of each attacker, given its guesses, such that `strongest` of them is fair.

    An attacker whose guesses are all long shots that missed has the leak 0. `secrets` is the
    number of secrets whose worst will be taken in turn.
    """
    teams = counted(teams)
    guesses = [guess for team in teams for guess in team]
    estimates = iter(estimate_each(guesses, secrets=secrets))
    leaks = []
    for team in teams:
        leak = strongest([Estimate(0.0, 0.0, 0.0), *(next(estimates) for _ in team)])
        # Of a handful of people no attacker learns anything, and would be sure of that nothing.
        if team and max(min(guess.sides) for guess in team) < FEWEST_IN_CLASS:
            leak = Estimate(leak.value, leak.low, 1.0)
        leaks.append(leak)
    return leaks


def counted(teams: Sequence[Sequence[Guess]]) -> list[list[Guess]]:
    """Without the long shots, save those that find more than the rest and more than luck could."""
    usual = [guess.value for team in teams for guess in team if not guess.long_shots]
    best = max([0.0, *usual])

    def hits(guess: Guess) -> bool:
        tried = guess.long_shots * len(teams)
        luck = norm.isf(_LUCKY_LONG_SHOT / tried) * guess.widest_chance_error
        return guess.value > max(best, luck * _shared_luck(guess, 0.0))

    return [[guess for guess in team if not guess.long_shots or hits(guess)] for team in teams]


def estimate_each(guesses: Sequence[Guess], *, secrets: int = 1) -> list[Estimate]:
    """Each guess's leak, with the luck of being the best of these taken out."""
    if not guesses:
        return []
    people = max(guess.rows.person.max(initial=0) for guess in guesses) + 1
    influences = np.array([guess.influence(people) for guess in guesses])
    covariance = influences @ influences.T
    errors = np.sqrt(np.diag(covariance))
    luck = _simulated_luck(covariance / np.maximum(np.outer(errors, errors), 1e-30))
    reach = _joint_reach(luck, secrets)
    values = np.array([_size(guess, reach) for guess in guesses])
    spreads = [_Spread(guess, error) for guess, error in zip(guesses, errors, strict=True)]
    errors = np.array([spread.at(value) for spread, value in zip(spreads, values, strict=True)])
    winners = np.argmax(values + luck * errors, axis=1)
    winners_luck = max(round(float(luck[np.arange(len(luck)), winners].mean()), 9), 0.0)

    estimates = []
    for spread, value, error in zip(spreads, np.maximum(values, 0), errors, strict=True):
        tried = spread.guess.long_shots * secrets
        own_reach = max(reach, float(norm.isf(_MISS / 2 / tried))) if tried else reach
        fair = _moved(value, -winners_luck * error)
        low = min(spread.lowest(value, own_reach), fair)
        estimates.append(Estimate(fair, low, _moved(value, _Z * error)))
    return estimates


def _size(guess: Guess, reach: float) -> float:
    """An attacker that is reliably wrong leaks as much as one that is right."""
    luck = reach * guess.chance_error * _shared_luck(guess, 0.0)
    if len(guess.rows.parts) > 1:
        luck *= _WRONG_BY_FOLDS
    return -guess.value if guess.value < -luck else guess.value


@dataclass(frozen=True)
class _Spread:
    """The standard error of a guess's value, as it depends on the true leak.

    The `observed` error of a few people is smallest just when they were luckiest. So near 0 it is
    held up to the error of knowing nothing, which the scores give exactly.
    """

    guess: Guess
    observed: float

    def at(self, leak: float) -> float:
        few = float(t.isf(_MISS / 2, max(min(self.guess.sides) - 1, 1))) / _Z
        error = max(self.observed * few, self.guess.chance_error * (1 - leak**2) ** 2)
        return error * _shared_luck(self.guess, leak / max(error, 1e-12))

    def lowest(self, value: float, reach: float) -> float:
        """The least leak from which `value` is no more than `reach` of that leak's own errors."""
        low = value
        for _ in range(_REFINEMENTS):
            error = self.at(low)
            low = min(low, _moved(value, -reach * error))
        return low


def _simulated_luck(correlation: np.ndarray) -> np.ndarray:
    """(simulations, guesses) errors in standard errors, each draw with its mirror image."""
    variances, directions = np.linalg.eigh(correlation)
    root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
    luck = np.random.default_rng(0).normal(size=(_SIMULATIONS, len(root))) @ root
    return np.vstack([luck, -luck])


def _joint_reach(luck: np.ndarray, secrets: int) -> float:
    """The number of standard errors within which all the guesses lie at once."""
    alone = float(norm.isf(_MISS / 2 / secrets))
    if luck.shape[1] == 1:
        return alone
    return max(float(np.quantile(np.abs(luck).max(axis=1), 1 - _MISS / secrets)), alone)


def _shared_luck(guess: Guess, signal: float) -> float:
    """Each fold trains the others' attackers, so with little to find the variance is up to twice.

    That fades as the `signal`, in standard errors, rises above the noise.
    """
    if len(guess.rows.parts) == 1:
        return 1.0
    return float(np.sqrt(1 + 1 / (1 + (signal / _CLEAR_SIGNAL) ** 2)))


def _moved(value: float, step: float) -> float:
    """A step on Fisher's scale, on which the error is symmetric also close to 1."""
    if value >= 1 or step == 0:
        return float(min(value, 1.0))
    return max(float(np.tanh(np.arctanh(value) + step / (1 - value**2))), 0.0)
