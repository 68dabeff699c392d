import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from drip_tf.auditing.guesses import Guess, Scored
from drip_tf.auditing.subgroups import most_exposed

PEOPLE = 8000


def guess_of(secret, shift, generator, *, releases=1):
    """Scores that lie `shift` apart for the two classes, so the leak is 2·Φ(shift / √2) − 1."""
    person = np.tile(np.arange(len(secret)), releases)
    score = shift * secret + generator.normal(size=len(secret))
    zeros = np.zeros(len(person), dtype=int)
    return Guess("yes", secret[person], score[person], Scored(person, zeros, zeros, person))


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("as_column", "exposed", "name"),
    [
        (lambda years: years + 18, lambda years: years < 5, "22 or less"),
        (lambda years: years + 18, lambda years: years > 44, "over 62"),
        (lambda years: years * 1000 + 0.37, lambda years: years > 45, "over 4"),
        (
            lambda years: pd.Timestamp("2021-03-01") + pd.to_timedelta(years, "D"),
            lambda years: years < 5,
            "2021-03-05 or earlier",
        ),
        (lambda years: np.where(years < 5, "north", "south"), lambda years: years < 5, "north"),
        (lambda years: np.where(years < 5, np.nan, years), lambda years: years < 5, "missing"),
    ],
    ids=["low end", "high end", "amount", "date", "category", "gap"],
)
def test_an_exposed_group_is_found_and_named_in_the_columns_own_terms(
    as_column, exposed, name, generator
):
    years = np.arange(PEOPLE) % 50
    secret = generator.random(PEOPLE) < 0.4
    traits = pd.DataFrame({"noise": generator.normal(size=PEOPLE), "trait": as_column(years)})
    group, _ = most_exposed(guess_of(secret, 1.0 * exposed(years), generator), traits)
    assert group.column == "trait"
    assert group.level.startswith(name)
    assert ".37" not in group.level
    assert group.leak.low < 2 * norm.cdf(0.5**0.5) - 1 < group.leak.high


def test_a_group_of_one_class_is_not_exposed_by_being_of_that_class(generator):
    secret = generator.random(PEOPLE) < 0.6
    husband = secret & (generator.random(PEOPLE) < 0.5)
    guess = guess_of(secret, 0.5 * husband, generator)
    traits = pd.DataFrame({"relationship": np.where(husband, "husband", "other")})
    assert most_exposed(guess, traits) == (None, 1)


@pytest.mark.parametrize(("shift", "releases"), [(0.0, 1), (0.15, 1), (0.15, 4)])
def test_the_luckiest_of_many_equal_groups_is_seldom_named(shift, releases, generator):
    traits = pd.DataFrame(generator.normal(size=(1500, 6)))
    named = 0
    for _ in range(30):
        guess = guess_of(generator.random(1500) < 0.5, shift, generator, releases=releases)
        group, tried = most_exposed(guess, traits)
        named += group is not None
    assert tried > 45
    assert named <= 2
