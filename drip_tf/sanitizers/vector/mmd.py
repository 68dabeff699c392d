"""Method "mmd": f(x) = x + Dθ(x), where θ climbs towards a class drawn at random (eq. 16–19)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances

from drip_tf.data.dataset import Dataset
from drip_tf.errors import notice
from drip_tf.sanitizers.arrays import Draws
from drip_tf.sanitizers.vector.task import classes_of, split_in_two

MOST_ATOMS = 5000  # each step takes time in proportion
PAPER_ITERATIONS = 10_000
ITERATIONS = 30  # of the braked ascent, which so reaches three spreads
# How far into its new class a vector goes. A typical member lies at 1.
DEPTHS = (0.5, 0.7, 1.0, 1.4, 2.0)
# The share of held-out vectors whose drawn class a classifier of raw vectors must name.
PERSUADED = 0.97
_PROBES = 512


@dataclass(frozen=True)
class Ascent:
    """D is the training vectors less their mean, as the paper's are after PCA.

    Lengths are in units of `spread`. With a `step_size`, this is the paper's plain gradient ascent
    on eq. 17. With 0, it climbs the logarithm of the ratio of eq. 19's two terms, which cannot
    underflow, and stops at `margin`. With more than two classes, the second term is that of the
    strongest other class.
    """

    atoms: np.ndarray  # (m, d) float32
    atom_classes: np.ndarray
    mean: np.ndarray
    spread: float
    sigma: float
    margin: float
    step_size: float
    iterations: int

    rank = None

    def fits(self, width: int) -> bool:
        """Whether the weights have the shapes for vectors of this width."""
        return (
            self.atoms.shape == (len(self.atom_classes), width)
            and self.mean.shape == (width,)
            and min(self.spread, self.sigma, self.iterations) > 0
        )

    def scaled(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors in the units of the atoms."""
        return (vectors - self.mean) / self.spread

    def targets(self, draws: np.ndarray) -> np.ndarray:
        """s′ for uniform draws in (0, 1)."""
        return (draws * (self.atom_classes.max() + 1)).astype(np.int32)

    def guess(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, 1): how far each lies towards the first class."""
        return self.scaled(vectors) @ self.atoms[self.atom_classes == 0].mean(axis=0)[:, None]

    def release(self, vectors: np.ndarray, draws: Draws) -> np.ndarray:
        return self.apply(vectors.astype(np.float64), draws.uniform(1)[:, 0].astype(np.float64))

    def apply(self, vectors: np.ndarray, draws: np.ndarray) -> np.ndarray:
        from drip_tf.sanitizers.vector.mmd_ascent import climb

        labels = np.unique(self.atom_classes)
        moves = climb(
            self.scaled(vectors),
            self.targets(draws),
            [self.atoms[self.atom_classes == label] for label in labels],
            sigma=self.sigma,
            margin=self.margin,
            step_size=self.step_size,
            iterations=self.iterations,
        )
        return vectors + self.spread * moves


def fit_ascent(
    data: Dataset,
    *,
    sigma: float | None,
    step_size: float | None,
    iterations: int | None,
    seed: int,
) -> Ascent:
    """σ defaults to the spread: the vectors' root-mean-square distance from their mean."""
    generator = np.random.default_rng(seed)
    if iterations is None:
        iterations = ITERATIONS if step_size is None else PAPER_ITERATIONS
    ascent = _ascent(data, sigma, iterations, generator)
    if step_size is None:
        depth = _depth(data, sigma, iterations, generator)
        return replace(ascent, margin=ascent.margin * depth)
    logs = _log_densities(ascent.atoms, ascent.atom_classes, ascent.sigma)
    if np.median(logs.max(axis=1)) < np.log(np.finfo(np.float32).tiny):
        notice(
            f"With σ = {sigma:g} the kernel underflows on these vectors, and the paper's ascent "
            f"will release them unchanged. Leave out sigma, for σ = {ascent.spread:.3g}, or "
            "step_size, for an ascent in logarithms."
        )
    return replace(ascent, step_size=step_size)


def _depth(
    data: Dataset, sigma: float | None, iterations: int, generator: np.random.Generator
) -> float:
    """The least depth that persuades a linear model and a forest. More would cost verification."""
    parts = split_in_two(data, 0.25, generator)
    if parts is None:
        return 1.0
    seen, held = parts
    trial = _ascent(seen, sigma, iterations, generator)
    judges = LogisticRegression(C=10, max_iter=1000), RandomForestClassifier(50, random_state=0)
    for judge in judges:
        judge.fit(trial.atoms, trial.atom_classes)
    rows = np.resize(generator.permutation(len(held)), _PROBES)  # repeated if they are too few
    probes = held.records[rows]
    draws = generator.random(_PROBES)
    for depth in DEPTHS[:-1]:
        moved = replace(trial, margin=trial.margin * depth).apply(probes, draws)
        persuaded = [judge.score(trial.scaled(moved), trial.targets(draws)) for judge in judges]
        if min(persuaded) >= PERSUADED:
            return depth
    return DEPTHS[-1]


def _ascent(
    data: Dataset, sigma: float | None, iterations: int, generator: np.random.Generator
) -> Ascent:
    """The braked ascent, to the depth of a typical member of a class."""
    data = _dictionary(data, generator)
    mean = data.records.mean(axis=0)
    spread = float(np.sqrt(data.records.var(axis=0).sum())) or 1.0
    atoms = ((data.records - mean) / spread).astype(np.float32)
    width = 1.0 if sigma is None else sigma / spread
    logs = np.sort(_log_densities(atoms, classes_of(data), width), axis=1)
    lead_of_likeliest = logs[:, -1] - logs[:, -2]
    return Ascent(
        atoms=atoms,
        atom_classes=classes_of(data),
        mean=mean,
        spread=spread,
        sigma=width,
        margin=float(np.median(lead_of_likeliest)),
        step_size=0.0,
        iterations=iterations,
    )


def _dictionary(data: Dataset, generator: np.random.Generator) -> Dataset:
    """At most MOST_ATOMS rows, shuffled so that no person's are stored side by side."""
    order = generator.permutation(len(data))
    count = len(data.private[0].counts())
    most = len(data) if len(data) <= MOST_ATOMS else MOST_ATOMS // count
    by_class = [order[classes_of(data)[order] == label] for label in range(count)]
    return data.take(np.concatenate([rows[:most] for rows in by_class]))


def _log_densities(atoms: np.ndarray, classes: np.ndarray, sigma: float) -> np.ndarray:
    """(m, classes): the logarithm of each term of eq. 19 at each atom, without its own share."""
    logs = euclidean_distances(atoms, squared=True) / np.float32(-2 * sigma**2)
    np.fill_diagonal(logs, -np.inf)
    columns = []
    for label in range(classes.max() + 1):
        members = classes == label
        others = members.sum() - members  # one fewer for an atom of this class
        columns.append(logsumexp(logs[:, members], axis=1) - np.log(others))
    return np.column_stack(columns)
