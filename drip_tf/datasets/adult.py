"""Adult: 32,561 people of the 1994 US census, embedded in the package.

`adult.data.bz2` is the original training file, compressed and otherwise unchanged. Becker, B. and
Kohavi, R. (1996), UCI Machine Learning Repository, doi:10.24432/C5XW20, licensed CC BY 4.0.
"""

from importlib import resources

import pandas as pd

CREDIT = "Adult, by Becker and Kohavi (1996), UCI Machine Learning Repository, CC BY 4.0"

_COLUMNS = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education_num",
    "marital_status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital_gain",
    "capital_loss",
    "hours_per_week",
    "native_country",
    "income",
]
_TRAINING_ROWS = 20_000


def load_adult() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first 20,000 people, to fit on, and the other 12,561. An unknown value is "?"."""
    with resources.files(__package__).joinpath("adult.data.bz2").open("rb") as file:
        people = pd.read_csv(file, names=_COLUMNS, skipinitialspace=True, compression="bz2")
    return people[:_TRAINING_ROWS], people[_TRAINING_ROWS:].reset_index(drop=True)
