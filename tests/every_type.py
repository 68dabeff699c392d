"""Generated rows with every type of column, and every kind of rule between columns."""

import datetime

import numpy as np
import pandas as pd


def every_type(rows, seed):
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    age = rng.integers(18, 80, rows)
    net = (rng.lognormal(7, 0.6, rows) * (1 + 0.3 * male)).round(2)
    tax = rng.uniform(20, 400, rows).round(2)
    rate = rng.uniform(10, 60, rows).round(2)
    hours = rng.integers(5, 60, rows) + 8 * male
    job = rng.choice(["nurse", "driver", "clerk"], rows)
    shift = rng.integers(3, size=rows)
    days = pd.to_timedelta(rng.integers(0, 900, rows), unit="D")
    start = pd.Timestamp("2020-01-01") + days
    seen = start + pd.to_timedelta(rng.integers(0, 86_400, rows), unit="s")
    renewed = (start + pd.to_timedelta(rng.integers(0, 400, rows), unit="D")).strftime("%Y%m%d")
    minutes = rng.integers(6 * 60, 20 * 60, rows)
    return pd.DataFrame(
        {
            "person": [f"p{seed}-{row}" for row in range(rows)],
            "age": age,
            "band": np.select([age < 30, age < 60], ["young", "middle"], "old"),
            "job": job,
            "grade": pd.Categorical(np.where(job == "clerk", "desk", "field")),
            "height": np.where(
                rng.random(rows) < 0.1, np.nan, (165 + 13 * male + rng.normal(0, 6, rows)).round(1)
            ).astype("float32"),
            "owner": rng.random(rows) < 0.4,
            "net": net,
            "tax": tax,
            "total": (net + tax).round(2),
            "rate": rate,
            "hours": hours,
            "pay": (rate * hours).round(2),
            "since_call": np.where(rng.random(rows) < 0.2, -999, rng.integers(0, 400, rows)),
            "shift_early": (shift == 0).astype(int),
            "shift_late": (shift == 1).astype(int),
            "shift_night": (shift == 2).astype(int),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(0, 200, rows), unit="D"),
            "seen": seen.tz_localize("UTC").tz_convert("Europe/Berlin"),
            "renewed": np.where(rng.random(rows) < 0.15, 99991231, renewed.astype(int)),
            "wait": pd.to_timedelta(rng.integers(1, 600, rows), unit="m"),
            "arrival": [datetime.time(minute // 60, minute % 60) for minute in minutes],
            "tag": [[b"ab", b"\xff\x00"][index] for index in rng.integers(2, size=rows)],
            "serial": rng.integers(2**60, 2**61, rows) // 3 * rng.integers(1, 7, rows),
            "region": rng.choice(["north", "south"], rows),
            "sex": np.where(male, "male", "female"),
            "approved": net + rng.normal(0, 400, rows) > 1300,
        }
    )
