import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError
from drip_tf.auditing.tables.alignment import UNRELATED, check_alignment


def table(rows, seed):
    generator = np.random.default_rng(seed)
    level = generator.normal(size=rows)
    numbers = {f"number {i}": (level + generator.normal(size=rows)).round(i) for i in range(4)}
    kinds = {f"kind {i}": generator.choice(list("abcdef"), rows) for i in range(4)}
    return pd.DataFrame(numbers | kinds)


def sanitized(frame, share, seed=1):
    """With about `share` of the cells taken from other records."""
    replaced = np.random.default_rng(seed).random(frame.shape) < share
    return frame.mask(replaced, table(len(frame), seed))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def reordered(frame, rows):
    return frame.iloc[rows].reset_index(drop=True)


def in_capitals(frame):
    return frame.rename(columns=str.upper).map(str.upper)


def with_shuffled(frame, names):
    return frame.assign(**shuffled(frame)[names])


def in_ranges(column):
    return pd.cut(column, 3).astype(str)


RAW = table(1000, seed=0)
NUMBERS = RAW.select_dtypes("number")
NOISY_NUMBERS = NUMBERS + np.random.default_rng(0).normal(0, 0.1, NUMBERS.shape)
HALVES = [sanitized(RAW, 0.1)[:500], shuffled(RAW[500:])]
MISALIGNED = {
    "shuffled": shuffled(RAW),
    "reversed": RAW[::-1].reset_index(drop=True),
    "two rows swapped": reordered(RAW, [1, 0, *range(2, 1000)]),
    "fewer columns, respelled": in_capitals(shuffled(RAW).filter(like="kind")),
    "sanitized and shuffled": shuffled(sanitized(RAW, 0.3)),
    "sanitized and sorted": sanitized(RAW, 0.2).sort_values("number 3", ignore_index=True),
    "sanitized and off by one": reordered(sanitized(RAW, 0.2), [999, *range(999)]),
    "sanitized, and half shuffled": pd.concat(HALVES, ignore_index=True),
    "noisy and shuffled": shuffled(RAW.assign(**NOISY_NUMBERS)),
    "scrambled, with a telling index": sanitized(RAW, 0.9).sample(frac=1, random_state=0),
}
ALIGNED = {
    "unchanged": RAW,
    "lightly sanitized": sanitized(RAW, 0.2),
    "heavily sanitized": sanitized(RAW, 0.8),
    "half the columns shuffled": with_shuffled(RAW, ["number 0", "number 1", "kind 0", "kind 1"]),
    "the finest column shuffled": with_shuffled(RAW, ["number 3"]),
    "generalised to text": RAW.assign(**NUMBERS.apply(in_ranges)),
    "projected": pd.DataFrame(NUMBERS.to_numpy() @ np.ones((4, 2))),
    "rescaled": NUMBERS * 1000 + 10**6,
}


@pytest.mark.parametrize("case", MISALIGNED)
def test_the_same_rows_in_another_order_are_refused(case):
    with pytest.raises(DripError, match="another order"):
        check_alignment(RAW, MISALIGNED[case])


@pytest.mark.parametrize("case", ALIGNED)
def test_rows_in_their_own_order_pass(case):
    assert check_alignment(RAW, ALIGNED[case]) is None


@pytest.mark.parametrize("seed", range(1, 6))
def test_other_records_get_a_warning_and_no_refusal(seed):
    assert check_alignment(RAW, table(1000, seed)) == UNRELATED


def coarse(rows, seed):
    """So few values that no one row can be traced by its closeness to another."""
    generator = np.random.default_rng(seed)
    level = generator.normal(size=(rows, 1))
    values = level + generator.normal(size=(rows, 9))
    return pd.DataFrame(values.round().astype(int)).add_prefix("column ")


def test_a_shuffled_release_whose_rows_cannot_be_traced_one_by_one_is_refused():
    raw = coarse(5000, seed=0)
    other = coarse(5000, seed=1)
    replaced = np.random.default_rng(2).random(raw.shape) < 0.2
    replaced[:, :2] = True
    release = raw.mask(replaced, other)
    assert check_alignment(raw, release) is None
    assert check_alignment(raw, other) == UNRELATED
    with pytest.raises(DripError, match="another order"):
        check_alignment(raw, shuffled(release))


def test_columns_that_were_each_shuffled_apart_get_a_warning_and_no_refusal():
    generator = np.random.default_rng(0)
    release = RAW.apply(lambda column: generator.permutation(column.to_numpy()))
    assert check_alignment(RAW, release) == UNRELATED


def test_a_shuffled_projection_gets_a_warning():
    assert check_alignment(RAW, shuffled(ALIGNED["projected"])) == UNRELATED


def test_a_fresh_index_on_the_release_of_shuffled_raw_rows_is_fine():
    raw = RAW.sample(frac=1, random_state=0)
    assert check_alignment(raw, raw.reset_index(drop=True)) is None


def test_another_row_count_is_refused_with_both_counts():
    with pytest.raises(DripError, match=r"1,000 rows and the release has 1\."):
        check_alignment(RAW, RAW[:1])


def test_a_release_that_is_drawn_towards_the_middle_has_not_moved():
    generator = np.random.default_rng(0)
    raw = pd.DataFrame(generator.integers(4, size=(200, 19)) / 3)
    raw.iloc[0] = 1 / 3  # the row that is nearest to every released one
    release = 0.3 + 0.05 * raw + generator.normal(0, 0.02, raw.shape)
    assert check_alignment(raw, release) is None
