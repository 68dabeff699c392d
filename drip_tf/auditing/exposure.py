"""Who is exposed. The leak is a mean over people, and a few can be certain without moving it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom, norm

from drip_tf.auditing.attempts import Attempt
from drip_tf.auditing.guesses import Guess
from drip_tf.auditing.leak import counted
from drip_tf.auditing.report.sections import Exposure, Subgroup, Surest
from drip_tf.auditing.statistics import placements
from drip_tf.data.columns.cells import as_numbers, as_spellings, kind_of
from drip_tf.data.estimate import Estimate

_REPORTED_SHARES = (0.01, 0.05)
_WATCHED_SHARES = (0.002, 0.005, 0.01, 0.02, 0.05)  # for a warning
_FEWEST_SUREST = 8  # people
_FALSE_WARNING = 0.01
_NEARLY_CERTAIN = 0.75  # of the way from the base rate to certainty
_RARE_LIFT = 5  # times its base rate, by which a rare class is singled out if it is then likely
_MOST_GUESSES = 12  # that are searched for a few sure cases
_FEWEST_IN_SUBGROUP = 30  # people
_MOST_TRAITS = 200
_MOST_LEVELS = 50
_QUANTILES = 5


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
        if pick.surest.subject == _smaller_side(worst) and pick.surest.share in _REPORTED_SHARES
    ]
    alarming = [pick.surest for pick in picks if _is_alarming(pick, len(picks))]
    return Exposure(
        secret=name,
        worst_class=_smaller_side(worst),
        surest=tuple(reported),
        singled_out=max(alarming, key=lambda surest: surest.share, default=None),
        subgroup=_most_exposed(worst, traits),
        two_classes=worst.rest is not None,
    )


def _smaller_side(guess: Guess) -> str:
    """Two classes leak alike, and a hit says more about a member of the smaller one."""
    inside, outside = guess.sides
    return str(guess.rest if guess.rest is not None and outside < inside else guess.subject)


def _picks(guess: Guess) -> Iterator[_Pick]:
    # The folds' models have scales of their own, so scores are compared by their rank in the fold.
    rank = pd.Series(guess.score).groupby(guess.rows.fold).rank(pct=True).to_numpy()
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


def _most_exposed(guess: Guess, traits: pd.DataFrame) -> Subgroup | None:
    """The subgroup whose members are most surely told from people of the other class."""
    exposure = np.zeros(len(guess.truth))
    for part in guess.rows.parts:
        if 0 < guess.truth[part].mean() < 1:
            exposure[part] = 2 * placements(guess.truth[part], guess.score[part]) - 1
    # Both classes weigh alike, as in the leak. Else a group of the common class that gets low
    # scores whatever its secret would look exposed.
    weight = np.where(guess.truth, 1 / guess.truth.mean(), 1 / (1 - guess.truth.mean()))
    rows = pd.DataFrame({"weight": weight, "sum": weight * exposure})
    tables = []
    for name, column in traits.iloc[:, :_MOST_TRAITS].items():
        codes, levels = _levels(column)
        level = codes[guess.rows.record]
        table = _by_level(rows[level >= 0], level[level >= 0], guess.rows.person[level >= 0])
        tables.append(table.assign(column=str(name), level=[levels[code] for code in table.index]))
    if not tables or (table := pd.concat(tables, ignore_index=True)).empty:
        return None
    reach = norm.isf(0.025 / len(table)) * table["error"]
    best = int((table["leak"] - reach).argmax())
    found = table.iloc[best]
    ends = [found["leak"], found["leak"] - reach[best], found["leak"] + reach[best]]
    leak = Estimate(*np.clip(ends, 0, 1).tolist())
    return Subgroup(found["column"], found["level"], int(found["people"]), leak)


def _by_level(rows: pd.DataFrame, level: np.ndarray, person: np.ndarray) -> pd.DataFrame:
    """The weighted mean and its error, for each level that has people enough."""
    people = rows.groupby([level, person]).sum()
    totals = people.groupby(level=0).sum()
    leak = totals["sum"] / totals["weight"]
    misses = people["sum"] - people["weight"].mul(leak, level=0)
    error = np.sqrt((misses**2).groupby(level=0).sum()) / totals["weight"]
    table = pd.DataFrame({"leak": leak, "error": error, "people": people.groupby(level=0).size()})
    return table[table["people"] >= _FEWEST_IN_SUBGROUP]


def _levels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each record's subgroup by this column, or −1, and the subgroups' names."""
    codes, spellings = as_spellings(column)
    kind = kind_of(column)
    if len(spellings) <= (_MOST_LEVELS if kind == "text" else 2 * _QUANTILES):
        return codes, [str(spelling).strip() for spelling in spellings]
    if kind == "text":
        return np.full(len(column), -1), []
    rank = pd.Series(as_numbers(column, kind)).rank(pct=True)
    codes = np.ceil(rank * _QUANTILES).fillna(0).to_numpy(int) - 1
    fifths = ["lowest", "second", "middle", "fourth", "highest"]
    return codes, [f"in its {fifth} fifth" for fifth in fifths]
