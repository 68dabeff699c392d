import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def staff():
    """Makes invented rows that keep one rule of each kind, among columns that keep none."""

    def make(rows=1500, seed=0):
        generator = np.random.default_rng(seed)
        age = generator.integers(18, 80, rows)
        job = generator.choice(["clerk", "cook", "driver", "nurse"], rows)
        site = generator.choice(["north", "south", "west"], rows)
        shift = generator.choice(["day", "late", "night"], rows)
        joined = pd.Timestamp("2015-01-01") + pd.to_timedelta(
            generator.integers(0, 3000, rows), "D"
        )
        left = joined + pd.to_timedelta(generator.integers(0, 900, rows), "D")
        pay = generator.integers(100_000, 400_000, rows)
        bonus = generator.integers(0, 90_000, rows)
        has_car = generator.random(rows) < 0.7
        columns = {
            "age": age,
            "band": pd.cut(age, [0, 29, 49, 200], labels=["young", "middle", "old"]).astype(str),
            "job": job,
            "job_code": pd.Series(job).map({"clerk": 41, "cook": 51, "driver": 83, "nurse": 22}),
            "shift": np.where((job == "clerk") & (shift == "night"), "day", shift),
            "joined": joined.strftime("%Y%m%d").astype(int),
            "left": left.as_unit("us").where(generator.random(rows) < 0.8, "9999-12-31"),
            **{f"site_{name}": (site == name).astype(int) for name in ("north", "south", "west")},
            "pay": pay / 100,
            "bonus": bonus / 100,
            "total": (pay + bonus) / 100,
            "car": np.where(has_car, generator.choice(["van", "saloon"], rows), None),
            "mileage": np.where(has_car, generator.normal(9000, 2000, rows), np.nan),
            "height": generator.normal(170, 9, rows),
        }
        return pd.DataFrame(columns)

    return make


@pytest.fixture(scope="session")
def scrambled():
    """Shuffles each column on its own, which keeps its values and breaks its rules."""

    def scramble(frame):
        generator = np.random.default_rng(1)
        columns = {
            name: cells.sample(frac=1, random_state=generator).set_axis(frame.index)
            for name, cells in frame.items()
        }
        return pd.DataFrame(columns)

    return scramble
