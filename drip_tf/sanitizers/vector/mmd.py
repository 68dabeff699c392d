"""Method "mmd": f(x) = x + Dθ(x), with θ climbing towards a class drawn at random (eq. 16 to 19)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances

from drip_tf.errors import notice
from drip_tf.sanitizers.vector.training_set import TrainingSet

MOST_ATOMS = 5000
PAPER_ITERATIONS, ITERATIONS = 10_000, 30
DEPTHS = (
    0.5,
    0.7,
    1.0,
    1.4,
    2.0,
)  # how far into its new class a vector goes; a typical member lies at 1
PERSUADED = (
    0.97  # the share of held-out vectors whose drawn class a classifier of raw vectors must name
)
_PROBES = 512


@dataclass(frozen=True)
class Ascent:
    """D is the training vectors less their mean, as the paper's are after PCA. Lengths are in units of `spread`.

    With a `step_size`, this is the paper's plain gradient ascent on eq. 17. With 0, it climbs the logarithm of the
    ratio of eq. 19's two terms, which cannot underflow, and stops at `margin`. With more than two classes, the
    second term is that of the strongest other class.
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
        shapes = (self.atoms.shape, self.mean.shape) == ((len(self.atom_classes), width), (width,))
        return shapes and min(self.spread, self.sigma, self.iterations) > 0

    def targets(self, draws: np.ndarray) -> np.ndarray:
        """s′ for uniform draws in (0, 1)."""
        return (draws * (self.atom_classes.max() + 1)).astype(np.int32)

    def apply(self, vectors: np.ndarray, draws: np.ndarray) -> np.ndarray:
        from drip_tf.sanitizers.vector.mmd_ascent import climb

        moves = climb(self, (vectors - self.mean) / self.spread, self.targets(draws))
        return vectors + self.spread * moves * vectors.any(axis=1, keepdims=True)


def fit_ascent(
    data: TrainingSet,
    *,
    sigma: float | None,
    step_size: float | None,
    iterations: int | None,
    seed: int,
) -> Ascent:
    """σ defaults to the spread: the vectors' root-mean-square distance from their mean."""
    generator = np.random.default_rng(seed)
    ascent = _ascent(
        data,
        sigma,
        iterations or (ITERATIONS if step_size is None else PAPER_ITERATIONS),
        generator,
    )
    if step_size is None:
        return replace(
            ascent, margin=ascent.margin * _depth(data, sigma, ascent.iterations, generator)
        )
    logs = _log_densities(ascent.atoms, ascent.atom_classes, ascent.sigma)
    if np.median(logs.max(axis=1)) < np.log(np.finfo(np.float32).tiny):
        notice(
            f"With σ = {sigma:g} the kernel underflows on these vectors, and the paper's ascent will release them "
            f"unchanged. Leave out sigma, for σ = {ascent.spread:.3g}, or step_size, for an ascent in logarithms."
        )
    return replace(ascent, step_size=step_size)


def _depth(
    data: TrainingSet, sigma: float | None, iterations: int, generator: np.random.Generator
) -> float:
    """Each step further costs verification, so go no deeper than it takes to persuade a linear model and a forest."""
    parts = data.split(0.25, generator)
    if parts is None:
        return 1.0
    trial = _ascent(parts[0], sigma, iterations, generator)
    judges = LogisticRegression(C=10, max_iter=1000), RandomForestClassifier(50, random_state=0)
    for judge in judges:
        judge.fit(trial.atoms, trial.atom_classes)
    probes = parts[1].vectors[np.resize(generator.permutation(len(parts[1])), _PROBES)]
    draws = generator.random(_PROBES)
    for depth in DEPTHS[:-1]:
        moved = (
            replace(trial, margin=trial.margin * depth).apply(probes, draws) - trial.mean
        ) / trial.spread
        if all(judge.score(moved, trial.targets(draws)) >= PERSUADED for judge in judges):
            return depth
    return DEPTHS[-1]


def _ascent(
    data: TrainingSet, sigma: float | None, iterations: int, generator: np.random.Generator
) -> Ascent:
    """The braked ascent, to the depth of a typical member of a class."""
    # Shuffled, so that the stored dictionary does not keep a person's rows side by side.
    order, count = generator.permutation(len(data)), len(data.secret.counts())
    most = len(data) if len(data) <= MOST_ATOMS else MOST_ATOMS // count
    data = data[
        np.concatenate([order[data.classes[order] == label][:most] for label in range(count)])
    ]
    mean = data.vectors.mean(axis=0)
    spread = float(np.sqrt(data.vectors.var(axis=0).sum())) or 1.0
    atoms, width = (
        ((data.vectors - mean) / spread).astype(np.float32),
        1.0 if sigma is None else sigma / spread,
    )
    second, first = np.sort(_log_densities(atoms, data.classes, width), axis=1)[:, -2:].T
    return Ascent(
        atoms, data.classes, mean, spread, width, float(np.median(first - second)), 0.0, iterations
    )


def _log_densities(atoms: np.ndarray, classes: np.ndarray, sigma: float) -> np.ndarray:
    """(m, classes): the logarithm of each term of eq. 19 at each atom, without the atom's own share."""
    logs = euclidean_distances(atoms, squared=True) / np.float32(-2 * sigma**2)
    np.fill_diagonal(logs, -np.inf)
    members = [classes == label for label in range(classes.max() + 1)]
    return np.column_stack([logsumexp(logs[:, m], axis=1) - np.log(m.sum() - m) for m in members])
