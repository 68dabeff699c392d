from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.data.people import person_names


def name_of(cell):
    return person_names(pd.Series([cell]))[0]


@pytest.mark.parametrize(
    "cell",
    [12345678901.0, "12345678901.000", Decimal("12345678901.00"), " 12345678901", "12,345,678,901"],
)
def test_one_id_is_one_person_in_every_type_and_spelling(cell):
    assert name_of(cell) == name_of(12345678901)


@pytest.mark.parametrize("pair", [("12.345", "12345"), (2**53 + 1, 2**53), ("a1", "a01")])
def test_different_ids_are_different_people(pair):
    assert len(set(map(name_of, pair))) == 2


def test_an_id_as_r_writes_it_is_the_same_person():
    assert name_of("1e+05") == name_of(100_000) != name_of("1e5")


def test_a_secret_that_is_known_on_one_of_a_persons_rows_holds_for_all():
    secret = Label.of([None, "f", None, "m", None, None])
    data = Dataset.of(np.zeros(6), [secret], people=np.array([0, 0, 0, 1, 1, 2]))
    np.testing.assert_array_equal(data.private[0].values, [0, 0, 0, 1, 1, np.nan])
