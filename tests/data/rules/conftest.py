import numpy as np
import pandas as pd
import pytest

from drip_tf.data.columns import type_of
from drip_tf.data.columns.spelling import parse_text
from drip_tf.data.rules import Rules
from drip_tf.data.rules.repair import Repairer


class FrameRules:
    """The rules of a table, with DataFrames in place of their arrays."""

    def __init__(self, frame, people=None):
        found = {name: type_of(parse_text(cells)[0], people) for name, cells in frame.items()}
        self.types = {name: own for name, own in found.items() if own is not None}
        self.rules = Rules.learn(self.types, self._measures(frame), people)
        self.sentences = self.rules.describe()
        self.derived = set(self.rules.derivations(self.types))

    def broken(self, frame):
        by_rule = self.rules.broken(self._measures(frame)).values()
        return np.any([np.zeros(len(frame)), *by_rule], axis=0)

    def repaired(self, frame, fixed=()):
        changed = Repairer(self.rules.rules, fixed)(self._measures(frame))
        frame = frame.copy()
        for name, measures in changed.items():
            own, dtype = self.types[name], frame[name].dtype
            cells = own.write(own.from_measure(measures, dtype), dtype, np.zeros(len(frame)))
            frame[name] = cells.set_axis(frame.index)
        return frame

    def _measures(self, frame):
        return {
            name: own.to_measure(own.read(frame[name]), frame[name].dtype)
            for name, own in self.types.items()
        }


@pytest.fixture(scope="session")
def learn():
    return FrameRules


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
