import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def rows():
    """Numbers that float32 holds exactly, under names with spaces."""
    values = np.random.default_rng(0).normal(size=(600, 3)).astype("float32")
    return pd.DataFrame(values.astype(float), columns=["net pay", "hours per week", "debt"])


@pytest.fixture(scope="session")
def amount(rows):
    noise = np.random.default_rng(1).normal(0, 0.5, len(rows))
    return 2 * rows["net pay"] - rows["debt"] + noise


@pytest.fixture(scope="session")
def bands(amount):
    """From names to a label that has each for an equal band of `amount`, the lowest first."""
    return lambda *names: np.array(names)[pd.qcut(amount, len(names), labels=False)]
