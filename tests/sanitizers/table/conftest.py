import warnings

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripWarning, TableSanitizer


def _people(rows, seed=0):
    """`height`, `job` and a missing `bonus` give `sex` away. `approved` follows from `income`."""
    rng = np.random.default_rng(seed)
    male, income = rng.random(rows) < 0.5, np.round(rng.lognormal(10.5, 0.4, rows), 2)
    jobs = np.where(
        rng.random(rows) < 0.6,
        np.where(male, "driver", "nurse"),
        rng.choice(["clerk", "None"], rows),
    )
    return pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "job": jobs,
            "height": np.round(165 + 13 * male + rng.normal(0, 6, rows), 1),
            "income": income,
            "sex": np.where(male, "male", "female"),
            "bonus": pd.array(
                np.where(rng.random(rows) < 0.1 + 0.4 * male, None, rng.integers(1, 9, rows) * 100),
                "Int64",
            ),
            "owner": rng.random(rows) < 0.4,
            "since": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
            "approved": np.where(np.log(income) + rng.normal(0, 0.15, rows) > 10.5, "yes", "no"),
        }
    )


def _barely_fitted(frame, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DripWarning)
        return TableSanitizer(
            **{"private": "sex", "lambda1": 1, "steps": 1, "random_state": 0, **options}
        ).fit(frame)


@pytest.fixture(scope="session")
def people():
    return _people


@pytest.fixture(scope="session")
def barely_fitted():
    """Three steps of training: enough for everything that is not about privacy or utility."""
    return _barely_fitted


@pytest.fixture(scope="session")
def model():
    return _barely_fitted(_people(300), public="approved", method="chain", lambda1=50, steps=100)
