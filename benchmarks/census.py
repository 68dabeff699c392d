"""Generated rows with the 15 columns, types and numbers of categories of the Adult census table."""

import multiprocessing
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

CATEGORIES = {
    "workclass": 8,
    "education": 16,
    "marital_status": 7,
    "occupation": 14,
    "relationship": 6,
    "race": 5,
    "native_country": 41,
}
_BLOCK = 200_000  # rows in memory at a time


def generated(path: Path, rows: int) -> Path:
    """Write a CSV file in a process of its own.

    A child's peak memory starts from that of its parent. So the process that starts the timed
    commands must stay small, and it imports neither NumPy nor pandas.
    """
    process = multiprocessing.get_context("spawn").Process(target=generate, args=(path, rows))
    process.start()
    process.join()
    return path


def generate(path: Path, rows: int) -> None:
    import numpy as np

    generator = np.random.default_rng(rows)
    for start in range(0, rows, _BLOCK):
        frame = _block(generator, min(_BLOCK, rows - start))
        frame.to_csv(path, mode="a", header=start == 0, index=False)


def _block(generator: "np.random.Generator", size: int) -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    male = generator.random(size) < 0.67
    age = generator.gamma(3, 7, size).astype(int).clip(0, 73) + 17
    frame = pd.DataFrame({"age": age, "fnlwgt": generator.lognormal(12, 0.6, size).astype(int)})
    for name, count in CATEGORIES.items():
        words = np.array([f"{name[:7].title()}-{index}" for index in range(count)])
        codes = generator.geometric(2 / count, size) + male
        frame[name] = words[codes % count]
    for name in ("workclass", "occupation", "native_country"):
        frame.loc[generator.random(size) < 0.04, name] = "?"
    frame["education_num"] = generator.binomial(15, 0.6, size) + 1
    for name in ("capital_gain", "capital_loss"):
        has_any = generator.random(size) < 0.08
        frame[name] = np.where(has_any, generator.integers(1, 120, size) * 83, 0)
    frame["hours_per_week"] = generator.normal(37 + 5 * male, 12).clip(1, 99).astype(int)
    frame["sex"] = np.where(male, "Male", "Female")
    earnings = generator.normal(age + 4 * frame["education_num"], 15)
    frame["income"] = np.where(earnings > 92, ">50K", "<=50K")
    return frame
