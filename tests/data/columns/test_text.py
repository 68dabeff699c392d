"""Columns that come as text are read as the file's reader would, and keep their spelling."""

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
    values = column.read(pd.Series(cells, dtype="str"))
    return column.write(values, "str", np.zeros(len(cells))).tolist()


def test_only_sets_of_boxes_that_training_saw_come_out():
    column = learned(["2,10", "10,2", "1", "3,4,5"] * 10 + ["1,2,7"])
    assert through(column, ["2,10", "10, 2", "3,4", "1"]) == ["2,10", "2,10", "3,4,5", "1"]
    assert "1,2,7" not in column.categories


@pytest.mark.parametrize("code", ["> 89", "90+", "<18"])
def test_a_top_or_bottom_code_stays_one(code):
    column = learned([*map(str, range(18, 90)), *[code] * 6])
    assert through(column, ["41", code]) == ["41", code]
    assert column.read(pd.Series(["41"])).item() == 41


@pytest.mark.parametrize("spell", ["{:02}:{:02}", "{}:{:02}:00"])
def test_a_time_of_day_is_an_amount(spell):
    times = [spell.format(hour, minute) for hour in range(6, 22) for minute in range(0, 60, 7)]
    column = learned(times)
    assert column.read(pd.Series(["9:30", "21:00:30"])).tolist() == [34_200, 75_630]
    assert through(column, times[-3:]) == times[-3:]
