"""What twelve monthly releases of the same people leak together, by default and with fresh noise.

The people are Adult's test rows, with an id column. Each month a tenth of them grow a year older
or change their hours, and the rows come in a new order. The attacker can link a person's releases,
and has one labelled series. It sees each person's mean and spread, and is scored out of fold. The
last rows are the harder case, in which every record changes.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import adult
import numpy as np
import pandas as pd
from report import print_heading, print_row, verdict
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from drip_tf import DripError, DripWarning, TableSanitizer

MONTHS = 12
CHANGING = 0.1
FIRST_TEST_ID = 100_000
TARGET = 0.12
EVERYONE = {"age": "a year older", "hours_per_week": "working an hour more"}


def months(people: pd.DataFrame, generator: np.random.Generator) -> Iterator[pd.DataFrame]:
    rows = people.assign(id=FIRST_TEST_ID + people.index)
    for _ in range(MONTHS):
        yield rows.sample(frac=1, random_state=generator)
        changes = generator.random(len(rows)) < CHANGING
        older = generator.random(len(rows)) < 0.5
        hours = rows["hours_per_week"] + generator.choice([-10, -5, 5, 10], len(rows))
        rows = rows.assign(
            age=rows["age"].mask(changes & older, rows["age"] + 1),
            hours_per_week=rows["hours_per_week"].mask(changes & ~older, hours.clip(1, 99)),
        )


def pooled_leak(releases: list[pd.DataFrame], male: pd.Series) -> float:
    by_person = pd.get_dummies(pd.concat(releases)).astype("float32").groupby(level=0)
    features = scale(np.hstack([by_person.mean(), by_person.std(ddof=0)], dtype=float))
    attackers = [HistGradientBoostingClassifier(random_state=0), LogisticRegression(max_iter=300)]
    aucs = [cross_val_score(model, features, male, cv=3, scoring="roc_auc") for model in attackers]
    return 2 * max(map(np.mean, aucs)) - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    adult.add_data_option(parser)
    parser.add_argument("--model", type=Path, help="a model of Adult, instead of fitting one")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the fit (0)")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DripWarning)
    train, test = adult.read(args.data)
    if args.model is None:
        sanitizer = TableSanitizer(private="sex", public="income", random_state=args.seed)
        sanitizer.fit(train.assign(id=train.index))
    else:
        sanitizer = TableSanitizer.load(args.model)

    generator = np.random.default_rng(0)
    series = list(months(test, generator))
    fresh = [sanitizer.transform(rows, seed=month) for month, rows in enumerate(series)]
    keyed = [sanitizer.transform(rows) for rows in series]
    male = test["sex"] == "Male"
    print_heading("Releases", "Pooled leak", "Target")
    print_row("One month", f"{pooled_leak(keyed[:1], male):.3f}", "")
    print_row(f"{MONTHS} months, fresh noise", f"{pooled_leak(fresh, male):.3f}", "")
    leak = pooled_leak(keyed, male)
    print_row(f"{MONTHS} months, by default", f"{leak:.3f}", verdict(f"≤ {TARGET}", leak <= TARGET))
    for column, change in EVERYONE.items():
        later = series[0].assign(**{column: series[0][column] + 1})
        both = [keyed[0], sanitizer.transform(later)]
        print_row(f"Two, by default, everyone {change}", f"{pooled_leak(both, male):.3f}", "")


if __name__ == "__main__":
    try:
        main()
    except DripError as error:
        sys.exit(f"error: {error}")
