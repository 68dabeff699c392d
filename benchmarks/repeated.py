"""What twelve monthly releases of the same people leak together, by default and with fresh noise.

The people are Adult's test rows, with an id column. Each month a tenth of them grow a year older
or change their hours, and the rows come in a new order. The attacker can link a person's releases,
and has one labelled series. It sees each person's mean and spread, and is scored out of fold.

The second table has no id, and so few values that most rows have twins. If twins shared their
noise, one labelled release would be the key to a substitution cipher.
"""

import argparse
import itertools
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
DEFAULT = f"{MONTHS} months, by default"
EVERYONE = {"age": "a year older", "hours_per_week": "working an hour more"}
FEW_VALUES = ["education", "marital_status", "relationship", "occupation"]

Releases = list[pd.DataFrame]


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


def pooled_leak(releases: Releases, male: pd.Series) -> float:
    by_person = pd.get_dummies(pd.concat(releases)).astype("float32").groupby(level=0)
    features = scale(np.hstack([by_person.mean(), by_person.std(ddof=0)], dtype=float))
    attackers = [HistGradientBoostingClassifier(random_state=0), LogisticRegression(max_iter=300)]
    aucs = [cross_val_score(model, features, male, cv=3, scoring="roc_auc") for model in attackers]
    return 2 * max(map(np.mean, aucs)) - 1


def monthly(sanitizer: TableSanitizer, test: pd.DataFrame) -> Iterator[tuple[str, Releases]]:
    series = list(months(test, np.random.default_rng(0)))
    keyed = [sanitizer.transform(rows) for rows in series]
    yield "One month", keyed[:1]
    yield DEFAULT, keyed
    fresh = [sanitizer.transform(rows, seed=month) for month, rows in enumerate(series)]
    yield f"{MONTHS} months, fresh noise", fresh
    nameless = [sanitizer.transform(rows.drop(columns="id")) for rows in series]
    yield f"{MONTHS} months, without the id", nameless
    for column, change in EVERYONE.items():
        later = series[0].assign(**{column: series[0][column] + 1})
        yield f"Two months, everyone {change}", [keyed[0], sanitizer.transform(later)]


def twins(sanitizer: TableSanitizer, test: pd.DataFrame) -> Iterator[tuple[str, Releases]]:
    rows = test[FEW_VALUES]
    yield "Few values, one release", [sanitizer.transform(rows)]
    named = rows.assign(content=rows.groupby(FEW_VALUES, dropna=False).ngroup())
    yield "Few values, if twins shared noise", [sanitizer.transform(named, groups="content")]
    yield "Few values, the same file again", [sanitizer.transform(rows) for _ in range(MONTHS)]
    shuffled = [rows.sample(frac=1, random_state=month) for month in range(MONTHS)]
    yield f"Few values, {MONTHS} orders", [sanitizer.transform(own) for own in shuffled]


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

    narrow = TableSanitizer(private="sex", public="income", random_state=args.seed)
    narrow.fit(train[[*FEW_VALUES, "sex", "income"]])

    male = test["sex"] == "Male"
    print_heading("Releases", "Pooled leak", "Target")
    for name, releases in itertools.chain(monthly(sanitizer, test), twins(narrow, test)):
        leak = pooled_leak(releases, male)
        target = verdict(f"≤ {TARGET}", leak <= TARGET) if name == DEFAULT else ""
        print_row(name, f"{leak:.3f}", target)


if __name__ == "__main__":
    try:
        main()
    except DripError as error:
        sys.exit(f"error: {error}")
