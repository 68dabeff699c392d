"""Who is exposed. The leak is a mean over people, and a few can be certain without moving it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from drip_tf.auditing.attempts import Attempt
from drip_tf.auditing.guesses import Guess
from drip_tf.auditing.leak import counted
from drip_tf.auditing.report.data import Exposure, Surest
from drip_tf.auditing.subgroups import most_exposed

_REPORTED_SHARES = (0.01, 0.05)
_WATCHED_SHARES = (0.002, 0.005, 0.01, 0.02, 0.05)  # for a warning
_FEWEST_SUREST = 8  # people
_FALSE_WARNING = 0.01
_NEARLY_CERTAIN = 0.75  # of the way from the base rate to certainty
_RARE_LIFT = 5  # times its base rate, by which a rare class is singled out if it is then likely
_MOST_GUESSES = 12  # that are searched for a few sure cases


@dataclass(frozen=True)
class _Pick:
    """The people of whom an attacker is surest, and the chance of doing as well by luck."""

    surest: Surest
    luck: float


def exposure_of(name: str, attempts: Sequence[Attempt], traits: pd.DataFrame) -> Exposure | None:
    """From the guesses about classes or bands. None if there are none to score."""
    teams = counted([attempt.guesses for attempt in attempts])
    guesses = [guess for team in teams for guess in team if guess.subject and min(guess.sides)]
    if not guesses:
        return None
    guesses = sorted(guesses, key=lambda guess: -guess.value)[:_MOST_GUESSES]
    picks = [pick for guess in guesses for pick in _picks(guess)]
    worst = guesses[0]
    # Those of one guess and one class. The best of several would be luck.
    reported = [
        pick.surest
        for pick in _picks(worst)
        if pick.surest.subject == _smaller_side(worst)
        and pick.surest.share in _REPORTED_SHARES
        and pick.surest.people >= _FEWEST_SUREST
    ]
    alarming = [pick.surest for pick in picks if _is_alarming(pick, len(picks))]
    subgroup, groups_tried = most_exposed(worst, traits)
    return Exposure(
        secret=name,
        worst_class=_smaller_side(worst),
        surest=tuple(reported),
        singled_out=max(alarming, key=lambda surest: surest.share, default=None),
        subgroup=subgroup,
        two_classes=worst.rest is not None,
        groups_tried=groups_tried,
    )


def _smaller_side(guess: Guess) -> str:
    """Two classes leak alike, and a hit says more about a member of the smaller one."""
    inside, outside = guess.sides
    return str(guess.rest if guess.rest is not None and outside < inside else guess.subject)


def _picks(guess: Guess) -> Iterator[_Pick]:
    rank = guess.ranks()
    sides = [(str(guess.subject), guess.truth, rank)]
    if guess.rest is not None:
        sides.append((guess.rest, ~guess.truth, -rank))
    for subject, truth, sureness in sides:
        # Among equal scores the attacker can only pick at random.
        hits = pd.Series(truth).groupby(sureness).transform("mean").to_numpy()
        hits = hits[np.argsort(-sureness, kind="stable")]
        base_rate = float(truth.mean())
        for share in _WATCHED_SHARES:
            precision = float(hits[: max(round(share * len(hits)), 1)].mean())
            people = max(share * sum(guess.sides), 1)
            luck = binom.logsf(np.floor(precision * people) - 1, np.ceil(people), base_rate)
            yield _Pick(Surest(subject, share, precision, base_rate, round(people)), float(luck))


def _is_alarming(pick: _Pick, tried: int) -> bool:
    precision = pick.surest.precision
    base_rate = pick.surest.base_rate
    certain = precision - base_rate >= _NEARLY_CERTAIN * (1 - base_rate)
    lifted = precision >= max(0.5, _RARE_LIFT * base_rate)
    clear = pick.surest.people >= _FEWEST_SUREST and pick.luck < np.log(_FALSE_WARNING / tried)
    return clear and (certain or lifted)
