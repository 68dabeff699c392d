"""How often the audit's 95% interval holds the true leak, in simulations where that is known.

python benchmarks/interval_coverage.py  # three quick attackers, 100 runs a row
python benchmarks/interval_coverage.py --whole --runs 20  # the whole audit, with its own attackers

The true leak is that of the best possible attacker, so a weak attacker counts as a miss.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from report import print_heading, print_row
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from drip_tf import DripWarning, audit
from drip_tf.auditing.attempts import AttackSuite, as_attacks
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.report.data import RETRAINED
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label

COLUMNS = 3  # of which the first may carry the secret


class Sample(NamedTuple):
    features: np.ndarray
    secret: np.ndarray
    people: np.ndarray


def classes(
    generator: np.random.Generator, leak: float, *, people: int, count: int = 2, rows_each: int = 1
) -> Sample:
    """One class is shifted by just so much that the mean of a person's rows has this leak."""
    person = np.repeat(np.arange(people), rows_each)
    secret = generator.integers(count, size=people)[person]
    features = generator.normal(size=(len(person), COLUMNS))
    features[:, 0] += (secret == 0) * norm.ppf((1 + leak) / 2) * np.sqrt(2 / rows_each)
    return Sample(features, np.char.add("class ", secret.astype(str)), person)


def number(generator: np.random.Generator, leak: float, *, people: int) -> Sample:
    """The feature is shifted for the middle third, which no rank correlation sees."""
    secret = generator.permutation(people).astype(float)
    middle = np.abs((secret + 0.5) / people - 0.5) < 1 / 6
    features = generator.normal(size=(people, COLUMNS))
    features[:, 0] += middle * norm.ppf((1 + leak) / 2) * np.sqrt(2)
    return Sample(features, secret, np.arange(people))


Simulation = Callable[[np.random.Generator, float], Sample]
CASES: list[tuple[str, Simulation, tuple[float, ...]]] = [
    ("2 classes, 400 rows", partial(classes, people=400), (0.0, 0.2, 0.5)),
    ("2 classes, 2,000 rows", partial(classes, people=2000), (0.0, 0.1, 0.3)),
    ("20 classes, 400 rows", partial(classes, people=400, count=20), (0.0,)),
    ("5 classes, 1,000 rows", partial(classes, people=1000, count=5), (0.0, 0.3)),
    ("A number, 600 rows", partial(number, people=600), (0.0, 0.4)),
    ("300 people, 4 rows each", partial(classes, people=300, rows_each=4), (0.0, 0.3)),
]


def by_quick_attackers(sample: Sample, seed: int) -> Estimate:
    """The audit's folds, bands, pooling and interval, with attackers that take no time."""
    secret = Label.of(sample.secret)
    attackers: dict[str, Any] = {
        "linear": LinearDiscriminantAnalysis(),
        "bayes": GaussianNB(),
        "tree": DecisionTreeClassifier(max_depth=3, min_samples_leaf=20),
    }
    for_bands = {}
    if secret.classes is None:
        for_bands = attackers
        attackers = {"linear": LinearRegression(), "tree": DecisionTreeRegressor(max_depth=3)}
    rows = Rows(sample.features, np.arange(len(secret)))
    split = Cohort(sample.people, np.ones(len(secret), dtype=bool), seed).split(secret)
    attempts = AttackSuite(attackers, rows, {RETRAINED: rows}, for_bands).attempts(split)
    return strongest(attack.leak for attack in as_attacks(attempts))


def by_whole_audit(sample: Sample, seed: int) -> Estimate:
    table = pd.DataFrame(sample.features)
    report = audit(table, table, private=sample.secret, groups=sample.people, random_state=seed)
    return report.secrets[0].leak


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--whole", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DripWarning)
    estimate = by_whole_audit if args.whole else by_quick_attackers
    print_heading("Label", "True leak", "Mean estimate", "Covered", "Too high", "Too low")
    for index, (name, simulate, leaks) in enumerate(CASES):
        for leak in leaks:
            generator = np.random.default_rng([index, int(100 * leak)])
            found = [estimate(simulate(generator, leak), seed) for seed in range(args.runs)]
            too_high = np.mean([each.low > leak for each in found])
            too_low = np.mean([each.high < leak for each in found])
            mean = np.mean([each.value for each in found])
            shares = [f"{share:.1%}" for share in (1 - too_high - too_low, too_high, too_low)]
            print_row(name, f"{leak:g}", f"{mean:.3f}", *shares)


if __name__ == "__main__":
    main()
