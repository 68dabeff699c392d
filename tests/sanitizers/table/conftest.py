import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripWarning, TableSanitizer
from drip_tf.data.rules import Rules
from drip_tf.sanitizers.table.game.resampler import LATENT, Resampler
from drip_tf.sanitizers.table.levels.describing import Description
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.task import UNNAMED, read_task

_SETTINGS = {"private": "private", "kept": "keep", "filled": "fill"}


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


def _untrained_sanitizer(frame, roles=None, keep_logit=0.0, seed=0):
    """A game with random weights: what is valid must not depend on training."""
    rng = np.random.default_rng(seed)
    settings = {
        setting: [name for name, own in (roles or {}).items() if own == role]
        for role, setting in _SETTINGS.items()
    }
    sanitizer = TableSanitizer(**settings)
    task = read_task(frame, rng.permutation(len(frame)) % 2, sanitizer.get_params())
    schema = Description.of(task, np.arange(len(frame))).schema(8, None)
    columns = (column for column in schema.columns if column.name != UNNAMED)
    named = tuple(replace(column, derived_by=None) for column in columns)
    schema = replace(schema, columns=named, private=tuple(settings["private"]))
    bias = np.where(np.arange(schema.width) < len(schema.inputs), keep_logit, 0)
    shapes = [(schema.width + LATENT, 8), (8,), (8, schema.width)]
    weights = [np.float32(rng.normal(0, 0.3, shape)) for shape in shapes]
    core = Resampler(schema, (*weights, np.float32(bias)), np.zeros((schema.levels, 0)))
    sanitizer._hold(Mechanism(schema, core, Rules()), [])
    sanitizer._finish_fit(None)
    return sanitizer


@pytest.fixture(scope="session")
def untrained_sanitizer():
    """About half of the cells keep their level, or with `keep_logit` 99 all and -99 none."""
    return _untrained_sanitizer


@pytest.fixture(scope="session")
def people():
    return _people


@pytest.fixture(scope="session")
def barely_fitted(hasty_attackers):
    """A step of training: enough for everything that is not about privacy or utility."""

    def fit(frame, **options):
        options = {"private": "sex", "lambda1": 1, "steps": 1, "random_state": 0, **options}
        with warnings.catch_warnings(), hasty_attackers():
            warnings.simplefilter("ignore", DripWarning)
            return TableSanitizer(**options).fit(frame)

    return fit


@pytest.fixture(scope="session")
def trained():
    """A function from settings and rows to one from λ1 to a release. It makes no audit."""

    def train(frame, **options):
        options = {"private": "sex", "random_state": 0, **options}
        fitting = TableSanitizer(**options)._begin_fit(frame)
        return lambda lambda1: fitting.releasing(fitting.fit(lambda1).mechanism, seed=0)

    return train


@pytest.fixture(scope="session")
def model(barely_fitted):
    return barely_fitted(_people(300), public="approved", method="chain", lambda1=50, steps=100)
