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


def products(rules):
    return [text for text in rules.sentences if "×" in text or "/" in text]


@pytest.mark.parametrize(
    ("formula", "sentence"),
    [
        (lambda a, b: a * b, "c is a × b."),
        (lambda a, b: (a / b).round(3), "c is a / b."),
        (lambda a, b: (a * b / 60).round(2), "c is 0.0166667 × a × b."),
        (lambda a, b: (a / (b / 100) ** 2).round(1), "c is 10000 × a / b²."),
    ],
)
def test_products_and_quotients_are_found(learn, formula, sentence):
    a, b = np.random.default_rng(0).integers(50, 200, (2, 600))
    assert products(learn(pd.DataFrame({"a": a, "b": b, "c": formula(a, b)}))) == [sentence]


def test_a_product_that_one_row_breaks_is_no_rule(learn):
    frame = payroll()
    assert products(learn(frame)) == ["pay is rate × hours."]
    frame.loc[400, "pay"] += 60
    assert products(learn(frame)) == []


def test_repaired_rows_keep_the_product_and_their_ranges(learn, scrambled):
    frame = payroll()
    rules = learn(frame)
    rules.rules = Rules.from_manifest(json.loads(json.dumps(rules.rules.to_manifest())))
    broken = scrambled(frame)
    repaired = rules.repaired(broken)
    assert repaired["pay"].tolist() == pytest.approx(
        repaired["rate"] * repaired["hours"], abs=0.00501
    )
    assert (repaired.min() >= frame.min()).all()
    assert (repaired.max() <= frame.max()).all()
    assert (repaired["rate"] == broken["rate"]).mean() > 0.95
    for index in range(40):
        assert rules.repaired(broken.iloc[[index]]).equals(repaired.iloc[[index]])


def test_a_factor_gives_way_to_a_fixed_result(learn):
    rules = learn(payroll())
    row = pd.DataFrame({"pay": [600.0], "rate": [12.5], "hours": [30.0]})
    assert rules.repaired(row, fixed=["pay", "hours"])["rate"].item() == 20
