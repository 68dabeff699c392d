import numpy as np
import pandas as pd
import polars as pl
import pytest

from drip_tf import DripError, audit
from drip_tf.auditing.dispatch import _kind_of

LABELS = np.arange(30) % 2


@pytest.mark.parametrize(
    ("raw", "private", "kind"),
    [
        (pd.DataFrame(np.zeros((30, 4))), LABELS, "table"),
        (np.zeros((30, 4)), 2, "table"),
        (np.zeros((30, 4)), [0, 3], "table"),
        (np.full((30, 4), "a"), LABELS, "table"),
        (np.zeros((30, 4)), LABELS, "vector"),
        (np.zeros((30, 4)).tolist(), LABELS.tolist(), "vector"),
        (np.zeros((30, 4)), {"gender": LABELS}, "vector"),
        (np.zeros((30, 8, 8, 3), np.uint8), LABELS, "image"),
    ],
)
def test_the_kind_is_told_from_the_data_and_the_labels(raw, private, kind):
    assert _kind_of(raw, private) == kind


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "expected"), [(None, "vector"), ("table", "table")])
def test_kind_settles_what_an_array_of_floats_is(kind, expected):
    generator = np.random.default_rng(0)
    secret = generator.integers(2, size=60)
    raw = generator.normal(size=(60, 3)) + 4 * secret[:, None]
    report = audit(raw, raw, private=secret, kind=kind, max_leak=0.5)
    assert (report.kind, report.max_leak, report.verdict()) == (expected, 0.5, "fail")


@pytest.mark.parametrize(
    ("raw", "message"), [("people.csv", "not the path"), (LABELS, r"shape \(30,\)")]
)
def test_what_is_not_data_is_refused(raw, message):
    with pytest.raises(DripError, match=message):
        audit(raw, raw, private=LABELS)


@pytest.mark.slow
def test_polars_and_arrow_tables_are_audited_and_a_function_is_handed_its_own_kind():
    sex = np.arange(120) % 2
    raw = pl.DataFrame({"height": 160 + 20 * sex + np.linspace(0, 9, 120), "sex": sex})

    def release(rows):
        return rows.select(pl.col("height").round())

    report = audit(raw, release(raw).to_arrow(), private=raw["sex"], sanitizer=release)
    assert (report.kind, report.threat_model) == ("table", "informed")
    assert report.leak > 0.9
