import json

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.rules.survey import column_pairs


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def test_each_planted_rule_is_found_and_no_other(learn, staff):
    assert learn(staff()).sentences == [
        "Exactly one of site_north, site_south, site_west is set.",
        "band follows from age.",
        "job_code follows from job.",
        "total is pay + bonus.",
        "joined is never after left.",
        "pay is never above total.",
        'job is never "clerk" when shift is "night".',
        'job_code is never 41 when shift is "night".',
        "car and mileage are empty in the same rows.",
    ]


def test_new_rows_keep_the_rules(learn, staff):
    assert not learn(staff()).broken(staff(seed=1)).any()


@pytest.mark.parametrize("rows", [0, 1, 12, 45, 300])
def test_independent_columns_have_no_rules(learn, generator, rows):
    columns = {}
    for index in range(8):
        columns[f"category {index}"] = generator.choice(list("abcdef"), rows)
        columns[f"flag_{index}"] = generator.random(rows) < 0.08
        columns[f"count {index}"] = generator.poisson(index + 1, rows)
        columns[f"measure {index}"] = generator.normal(3 * index, 1, rows)
    assert learn(pd.DataFrame(columns)).sentences == []


def test_ranges_that_never_overlap_are_no_order(learn, generator):
    columns = {"age": generator.integers(18, 90, 500), "pay": generator.uniform(900, 5e3, 500)}
    assert learn(pd.DataFrame(columns)).sentences == []


def test_related_measures_that_keep_an_order_by_luck_are_no_rules(learn, generator):
    def measures(rows):
        shared = generator.normal(0, 5, (rows, 1))
        return pd.DataFrame(shared + 0.25 * np.arange(40) + generator.normal(0, 1, (rows, 40)))

    assert learn(measures(400)).broken(measures(4000)).mean() < 0.01


def test_an_order_holds_beside_gaps_and_sentinels(learn, generator):
    rooms = generator.integers(1, 60, 600).astype(float)
    bedrooms = np.floor(rooms * generator.random(600))
    rooms[:30] = -999
    bedrooms[30:60] = np.nan
    rules = learn(pd.DataFrame({"rooms": rooms, "bedrooms": bedrooms}))
    assert rules.sentences == ["bedrooms is never above rooms."]
    new = pd.DataFrame({"rooms": [3, 3, -999, np.nan], "bedrooms": [3, 4, 4, 4]})
    assert rules.broken(new).tolist() == [False, True, False, False]


def test_bands_of_a_measurement_are_cut_at_round_numbers(learn, generator):
    income = generator.uniform(0, 90_000, 900)
    bracket = np.digitize(income, [20_000, 45_000])
    rules = learn(pd.DataFrame({"bracket": bracket, "income": income}))
    assert rules.derived == {"bracket"}
    new = pd.DataFrame({"income": [19_999.9, 20_000, 45_000, 1e6], "bracket": [0, 0, 2, 1]})
    assert rules.broken(new).tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("make", "sentence"),
    [
        (lambda a, b: {"a": a, "b": b, "c": a}, "c is a copy of a."),
        (lambda a, b: {"c": a + b, "a": a, "b": b}, "c is a + b."),
        (lambda a, b: {"a": a, "b": b, "c": 2024 - a}, "a + c is always 2024."),
        (lambda a, b: {"a": a, "b": b, "c": 2000 - a - b}, "a + b + c is always 2000."),
        (lambda a, b: {"a": a, "b": b, "c": np.round(2.54 * a)}, "c is 2.54 × a."),
        (lambda a, b: {"a": a / 7, "b": b / 3, "c": a / 7 + b / 3}, "c is a + b."),
        (lambda a, b: {"a": a, "b": b, "c": np.where(a % 7, a + b, np.nan)}, "c is a + b."),
        (lambda a, b: {"a": a, "b": b, "c": np.where(a % 7, a + b, -999)}, "c is a + b."),
    ],
)
def test_sums_are_found(learn, generator, make, sentence):
    columns = make(*generator.integers(0, 1000, (2, 500)))
    assert sentence in learn(pd.DataFrame(columns)).sentences


def test_a_sum_that_one_row_breaks_is_no_rule(learn, generator):
    a, b = generator.integers(0, 1000, (2, 9000))
    total = a + b
    total[4001] += 30
    assert learn(pd.DataFrame({"a": a, "b": b, "total": total})).derived == set()


def test_a_duration_follows_from_its_dates(learn, generator):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(0, 900, 400), "D")
    nights = generator.integers(1, 15, 400)
    stays = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(nights, "D")})
    stays["nights"] = nights
    rules = learn(stays)
    assert rules.derived == {"start"}, "a short stay cannot be computed from two coarse dates"
    assert rules.repaired(stays.assign(nights=1), fixed=["start", "end"]).equals(stays)


@pytest.mark.parametrize("dtype", [int, bool, float, "boolean"])
def test_one_hot_groups_are_told_apart(learn, generator, dtype):
    categories = pd.DataFrame(
        {
            "job": generator.choice(list("abcd"), 600, p=[0.5, 0.3, 0.195, 0.005]),
            "site": generator.choice(list("wxyz"), 600),
        }
    )
    flags = pd.get_dummies(categories, dtype=dtype).drop(columns="site_w")
    assert learn(flags).sentences[:2] == [
        "Exactly one of job_a, job_b, job_c, job_d is set.",
        "At most one of site_x, site_y, site_z is set.",
    ]


def test_amounts_that_exclude_each_other_are_found_though_each_is_rare(learn, generator):
    result = generator.normal(0, 500, 600).round(2) * (generator.random(600) < 0.6)
    rules = learn(pd.DataFrame({"gain": result.clip(min=0), "loss": (-result).clip(min=0)}))
    new = pd.DataFrame({"gain": [0, 7.5, 0, 7.5], "loss": [0, 0, 3.5, 3.5]})
    assert rules.broken(new).tolist() == [False, False, False, True]


def test_rare_values_are_not_stored(learn, staff):
    rows = staff()
    rows.loc[:3, ["job", "job_code"]] = ["astronaut", 7777]
    stored = json.dumps(learn(rows).rules.to_manifest())
    assert "clerk" in stored
    assert "astronaut" not in stored
    assert "7777" not in stored
    assert not any(repr(mileage) in stored for mileage in rows["mileage"].dropna())


def test_identifiers_that_repeat_are_not_stored(learn, generator):
    person = np.repeat(np.arange(40), 8)
    visits = pd.DataFrame(
        {
            "contact": [f"person{number}@example.org" for number in person],
            "patient_id": 500_000 + 37 * person,
            "blood": np.array(list("ABO"))[person % 3],
        }
    )
    visits["alias"] = [f"p{number}" for number in person]
    assert learn(visits, people=person).sentences == []


def test_odd_columns_are_passed_over(learn, staff):
    rows = staff(400)
    odd = rows.assign(
        lists=[[index % 3] for index in range(400)],
        empty=np.nan,
        constant=1,
        huge=np.where(np.arange(400) % 50, rows["height"] ** 3 % 7, np.inf),
        wait=pd.to_timedelta(np.arange(400), "s"),
    )
    assert learn(odd).sentences == learn(rows).sentences


def test_the_pairs_compared_are_bounded_in_a_wide_table():
    assert len(list(column_pairs(130, 2000))) == 130 * 129 // 2
    wide = list(column_pairs(5000, 2000))
    assert len(wide) <= 20_000
    assert (4998, 4999) in wide


def test_repeated_rows_of_a_person_are_no_further_evidence(learn, generator):
    people = pd.DataFrame(generator.choice(list("abcde"), (60, 8))).add_prefix("answer ")
    visits = people.loc[people.index.repeat(12)]
    assert learn(visits).sentences
    assert learn(visits, people=visits.index.to_numpy()).sentences == []


def test_a_total_with_gaps_of_its_own_is_not_called_derived(learn, generator):
    a, b = generator.integers(0, 1000, (2, 500))
    rules = learn(pd.DataFrame({"a": a, "b": b, "total": np.where(a % 7, a + b, np.nan)}))
    assert "total is a + b." in rules.sentences
    assert rules.derived == set()
