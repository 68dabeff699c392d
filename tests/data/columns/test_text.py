"""Columns that come as text are read as the file's reader would, and keep their spelling."""

import itertools

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.columns import type_from_manifest, type_of
from drip_tf.data.columns.spelling import parse_text


def learned(cells):
    """Through a model file's manifest."""
    column = type_of(parse_text(pd.Series(cells, name="x"))[0])
    return type_from_manifest(column.to_manifest())


def through(column, cells):
    texts = pd.Series(cells, dtype="str")
    return column.write(column.read(texts), texts.dtype, np.zeros(len(cells))).tolist()


def test_only_sets_of_boxes_that_training_saw_come_out():
    column = learned(["2,10", "10,2", "1", "3,4,5"] * 10 + ["1,2,7"])
    assert through(column, ["2,10", "10, 2", "3,4", "1"]) == ["2,10", "2,10", "3,4,5", "1"]
    assert "1,2,7" not in column.categories


def test_boxes_may_have_names_and_most_of_their_sets_may_be_rare():
    names = ["Bus", "Car", "Train", "Bike", "Tram", "Taxi", "On foot"]
    rare = ["; ".join(boxes) for boxes in itertools.combinations(names, 3)]
    column = learned([*rare * 2, *["Bus", "Car; Bike", "bike;car", "Taxi"] * 5])
    assert through(column, ["Bike; Car", "Car; Bike; Tram", "bus"]) == [*["Car; Bike"] * 2, "Bus"]


def test_a_comma_in_a_name_does_not_part_boxes():
    places = ["Boston, MA", "Salem, MA", "Salem, OR", "New York, NY", "Albany, NY", "Albany, OR"]
    assert learned(places * 5).name == "category"


def test_a_ranking_keeps_its_order():
    rankings = list(map(", ".join, itertools.permutations(["Bus", "Car", "Tram", "Taxi"], 2)))
    assert through(learned(rankings * 5), rankings) == rankings


@pytest.mark.parametrize(
    ("spell", "code", "amount"),
    [("${},000", "$150,000+", 41_000), ("{}%", ">95%", 0.41), ("{},5 €", "< 10 €", 41.5)],
)
def test_a_number_beside_a_code_keeps_its_unit(spell, code, amount):
    column = learned([*map(spell.format, range(18, 90)), *[code] * 6])
    assert column.read(pd.Series([spell.format(41)])).item() == amount
    assert through(column, [spell.format(41), code]) == [spell.format(41), code]


@pytest.mark.parametrize(
    ("spell", "seconds"), [("{}:{:02}", 25 * 60 + 7), ("{:02}:{:02}:00", 25 * 3600 + 7 * 60)]
)
def test_a_time_that_no_clock_shows_is_an_amount_too(spell, seconds):
    times = [spell.format(first, second) for first in range(40) for second in range(0, 60, 7)]
    column = learned([*times, None])
    assert column.read(pd.Series([spell.format(25, 7)])).item() == seconds
    assert through(column, times) == times
    assert column.write_cell(np.nan, None, 0.5) is None


@pytest.mark.parametrize("code", ["> 89", "90+", "<18"])
def test_a_top_or_bottom_code_stays_one(code):
    column = learned([*map(str, range(18, 90)), *[code] * 6])
    assert through(column, ["41", code]) == ["41", code]
    assert column.read(pd.Series(["41"])).item() == 41


@pytest.mark.parametrize("spell", ["{:02}:{:02}", "{}:{:02}:00", "{}h{:02}", "{}:{:02}:00Z"])
def test_a_time_of_day_is_an_amount(spell):
    times = [spell.format(hour, minute) for hour in range(6, 22) for minute in range(0, 60, 7)]
    column = learned(times)
    assert column.read(pd.Series(["9:30", "21:00:30"])).tolist() == [34_200, 75_630]
    assert through(column, times[-3:]) == times[-3:]
