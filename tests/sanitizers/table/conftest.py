import warnings

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripWarning, TableSanitizer
from drip_tf.sanitizers.table.game.resampler import LATENT, Resampler
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.release.mechanism import Mechanism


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


def _untrained(frame, roles=None, keep_logit=0.0, seed=0):
    """A mechanism with random weights: what is valid must not depend on training."""
    schema = Schema.fit(frame, roles or {})
    rng = np.random.default_rng(seed)
    bias = np.where(np.arange(schema.width) < len(schema.inputs), keep_logit, 0)
    shapes = [(schema.width + LATENT, 8), (8,), (8, schema.width)]
    weights = [np.float32(rng.normal(0, 0.3, shape)) for shape in shapes]
    return Mechanism(schema, Resampler(schema, (*weights, np.float32(bias))))


def _untrained_sanitizer(frame, roles=None, keep_logit=0.0):
    sanitizer = TableSanitizer()
    sanitizer._adopt(_untrained(frame, roles, keep_logit), [])
    return sanitizer


@pytest.fixture(scope="session")
def untrained():
    return _untrained


@pytest.fixture(scope="session")
def untrained_sanitizer():
    """It keeps about half of the cells, or with `keep_logit` 99 all and with -99 none."""
    return _untrained_sanitizer


@pytest.fixture(scope="session")
def people():
    return _people


@pytest.fixture(scope="session")
def barely_fitted(hasty_attackers):
    """Three steps of training: enough for everything that is not about privacy or utility."""

    def fit(frame, **options):
        options = {"private": "sex", "lambda1": 1, "steps": 1, "random_state": 0, **options}
        with warnings.catch_warnings(), hasty_attackers():
            warnings.simplefilter("ignore", DripWarning)
            return TableSanitizer(**options).fit(frame)

    return fit


@pytest.fixture(scope="session")
def model(barely_fitted):
    return barely_fitted(_people(300), public="approved", method="chain", lambda1=50, steps=100)
