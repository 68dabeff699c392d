import contextlib
import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from drip_tf import load
from drip_tf.cli import run


class Result(NamedTuple):
    status: int
    out: str
    err: str


def _drip(*arguments):
    out = io.StringIO()
    err = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def drip():
    """The command, in this process."""
    return _drip


@pytest.fixture(scope="session")
def people():
    """Invented rows, in which height and job tell of `sex`, and income decides `approved`."""
    generator = np.random.default_rng(0)
    rows = 240
    male = generator.random(rows) < 0.5
    income = generator.lognormal(10.5, 0.4, rows).round(2)
    return pd.DataFrame(
        {
            "name": [f"person {row}" for row in range(rows)],
            "age": pd.Series(generator.integers(20, 70, rows), dtype="Int64").mask(
                generator.random(rows) < 0.1
            ),
            "job": np.where(
                male & (generator.random(rows) < 0.6),
                "driver",
                generator.choice(["café owner", "None"], rows),
            ),
            "height": (generator.normal(165, 5, rows) + 14 * male).round(1),
            "income": income,
            "joined": pd.Timestamp(2021, 1, 1)
            + pd.to_timedelta(generator.integers(0, 900, rows), "D"),
            "zip": generator.choice(["00501", "90210"], rows),
            "rate": generator.choice(["1.50", "2.0", "3"], rows),
            "sex": np.where(male, "male", "female"),
            "approved": np.where(income > 36_000, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def data(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "people.csv"
    people.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def fitted(data, tmp_path_factory, hasty_attackers):
    """A barely trained model, under a limit that so few rows cannot prove, and what `fit` said."""
    path = tmp_path_factory.mktemp("model") / "people.drip"
    roles = ["--private", "SEX", "--public", "approved", "--keep", "rate", "--fill", "sex"]
    settings = ["--max-leak", 0.01, "--steps", 2, "--seed", 0]
    with hasty_attackers():
        return path, _drip("fit", data, *roles, *settings, "-o", path)


@pytest.fixture(scope="session")
def model(fitted):
    """The same model with its key, but with no limit, so that it releases."""
    path, result = fitted
    assert path.exists(), result.err
    sanitizer = load(path)
    sanitizer.limit_ = None
    unlimited = path.parent.with_name("unlimited") / path.name
    unlimited.parent.mkdir()
    sanitizer.save(unlimited)
    return unlimited


@pytest.fixture(scope="session")
def release(model, data, tmp_path_factory):
    """The release of `data` with the seed 1."""
    path = tmp_path_factory.mktemp("release") / "release.csv"
    assert _drip("apply", model, data, "-o", path, "--seed", 1).status == 0
    return path


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
