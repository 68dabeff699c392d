"""How often the bound is too low, in populations whose best attacker is known exactly.

Each run draws people with their classes and codes, and goes through the audit's own `prove`.
"""

import argparse
from typing import NamedTuple

import numpy as np
from report import print_heading, print_row

from drip_tf.auditing.bound.proof import Codes, prove
from drip_tf.auditing.bound.theorem import best_leak
from drip_tf.data.labels import Label


class Population(NamedTuple):
    name: str
    people: int
    classes: list[float]  # each one's share
    codes: np.ndarray  # (classes, codes): each class's distribution of the code
    records: int = 1  # copies of each person


def tilted(codes: int, *tilts: float, skew: float = 1.0) -> np.ndarray:
    """Each code is `skew` times as common as the one before. A tilt favours the later ones."""
    weights = skew ** np.arange(codes) * np.exp(np.outer(tilts, np.linspace(0, 1, codes)))
    return weights / weights.sum(axis=1, keepdims=True)


POPULATIONS = [
    Population("2 codes", 3000, [0.5, 0.5], tilted(2, 0, 0.5)),
    Population("12 codes, a small leak", 10_000, [0.67, 0.33], tilted(12, 0, 0.3)),
    Population("16 codes, a large leak", 3000, [0.5, 0.5], tilted(16, 0, 2)),
    Population("a class of 1%", 3000, [0.99, 0.01], tilted(8, 0, 3)),
    Population("skewed codes", 3000, [0.5, 0.5], tilted(10, 0, 3, skew=0.4)),
    Population("a rare code that tells all", 3000, [0.9, 0.1], np.array([[1, 0], [0.98, 0.02]])),
    Population("4 classes, one of 3%", 3000, [0.5, 0.3, 0.17, 0.03], tilted(6, 0, 0, 0.5, 3)),
    Population("5 like records a person", 600, [0.5, 0.5], tilted(4, 0, 1.5), records=5),
]


def true_leak(population: Population, classes: list[int]) -> float:
    """That of the worst of these classes against the rest."""
    joint = np.array(population.classes)[:, None] * population.codes
    rest = joint.sum(axis=0) - joint[classes]
    return float(best_leak(population.codes[classes], rest / rest.sum(axis=1)[:, None]).max())


def one_run(population: Population, seed: int) -> tuple[float, float]:
    """The bound, and the true leak of the classes that it covers."""
    generator = np.random.default_rng([seed, 1])
    classes = len(population.classes)
    secret = generator.choice(classes, population.people, p=population.classes)
    chances = generator.multinomial(1, population.codes[secret])
    person = np.repeat(np.arange(population.people), population.records)
    codes = Codes(chances[person], np.zeros(len(person), dtype=int))
    labels = Label("secret", secret[person].astype(float), tuple(map(str, range(classes))))
    (proven,) = prove([codes], [labels], person, seed).secrets
    return proven.bound, true_leak(population, list(map(int, proven.covered)))


def main(runs: int) -> None:
    print_heading("Population", "People", "True leak", "Median bound", "Runs with too low a bound")
    for population in POPULATIONS:
        bounds, leaks = np.transpose([one_run(population, seed) for seed in range(runs)])
        figures = [f"{np.median(leaks):.3f}", f"{np.median(bounds):.3f}"]
        too_low = f"{np.mean(bounds < leaks):.1%}"
        print_row(population.name, f"{population.people:,}", *figures, too_low)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="for each population (500)")
    main(parser.parse_args().runs)
