import json

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.rules import Rules


def payroll(rows=800):
    generator = np.random.default_rng(0)
    rate = generator.uniform(9, 60, rows).round(2)
    hours = generator.integers(0, 120, rows) / 2
    return pd.DataFrame({"pay": (rate * hours).round(2), "rate": rate, "hours": hours})


def products(frame):
    return [text for text in Rules.learn(frame).describe() if "×" in text or "/" in text]


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        (lambda a, b: a * b, "c is a × b."),
        (lambda a, b: (a / b).round(3), "c is a / b."),
        (lambda a, b: (a * b / 60).round(2), "c is 0.0166667 × a × b."),
        (lambda a, b: (a / (b / 100) ** 2).round(1), "c is 10000 × a / b²."),
    ],
)
def test_products_and_quotients_are_found(formula, sentence):
    a, b = np.random.default_rng(0).integers(50, 200, (2, 600))
    assert products(pd.DataFrame({"a": a, "b": b, "c": formula(a, b)})) == [sentence]


def test_a_product_that_one_row_breaks_is_no_rule():
    frame = payroll()
    assert products(frame) == ["pay is rate × hours."]
    frame.loc[400, "pay"] += 60
    assert products(frame) == []


def test_mended_rows_keep_the_product_and_their_ranges(scrambled):
    frame = payroll()
    rules = Rules.from_manifest(json.loads(json.dumps(Rules.learn(frame).to_manifest())))
    broken = scrambled(frame)
    mended = rules.mend(broken)
    assert mended["pay"].tolist() == pytest.approx(mended["rate"] * mended["hours"], abs=0.00501)
    assert (mended.min() >= frame.min()).all()
    assert (mended.max() <= frame.max()).all()
    assert (mended["rate"] == broken["rate"]).mean() > 0.95
    for index in range(40):
        assert rules.mend_record(broken.iloc[index].to_dict()) == mended.iloc[index].to_dict()


def test_a_factor_gives_way_to_a_fixed_result():
    rules = Rules.learn(payroll())
    row = pd.DataFrame({"pay": [600.0], "rate": [12.5], "hours": [30.0]})
    assert rules.mend(row, fixed=["pay", "hours"])["rate"].item() == 20
