"""Method "mmd": f(x) = x + Dθ(x), with θ climbing towards a class drawn at random (eq. 16 to 19)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.metrics.pairwise import euclidean_distances

from drip_tf.errors import notice
from drip_tf.sanitizers.vector.training_set import TrainingSet

MOST_ATOMS = 5000
PAPER_ITERATIONS, ITERATIONS = 10_000, 30
DEPTH = 0.7  # how far into its new class a vector goes, as a share of how deep a typical member lies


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
    data: TrainingSet, *, sigma: float | None, step_size: float | None, iterations: int | None, seed: int
) -> Ascent:
    """σ defaults to the spread: the vectors' root-mean-square distance from their mean."""
    # Shuffled, so that the stored dictionary does not keep a person's rows side by side.
    order, count = np.random.default_rng(seed).permutation(len(data)), len(data.secret.counts())
    most = len(data) if len(data) <= MOST_ATOMS else MOST_ATOMS // count
    data = data[np.concatenate([order[data.classes[order] == label][:most] for label in range(count)])]
    mean = data.vectors.mean(axis=0)
    spread = float(np.sqrt(data.vectors.var(axis=0).sum())) or 1.0
    atoms, width = ((data.vectors - mean) / spread).astype(np.float32), 1.0 if sigma is None else sigma / spread
    logs = _log_densities(atoms, data.classes, width)
    if step_size is not None and np.median(logs.max(axis=1)) < np.log(np.finfo(np.float32).tiny):
        notice(
            f"With σ = {sigma:g} the kernel underflows on these vectors, and the paper's ascent will release them "
            f"unchanged. Leave out sigma, for σ = {spread:.3g}, or step_size, for an ascent that works in logarithms."
        )
    second, first = np.sort(logs, axis=1)[:, -2:].T
    iterations = iterations or (ITERATIONS if step_size is None else PAPER_ITERATIONS)
    margin = DEPTH * float(np.median(first - second))
    return Ascent(atoms, data.classes, mean, spread, width, margin, step_size or 0.0, iterations)


def _log_densities(atoms: np.ndarray, classes: np.ndarray, sigma: float) -> np.ndarray:
    """(m, classes): the logarithm of each term of eq. 19 at each atom, without the atom's own share."""
    logs = euclidean_distances(atoms, squared=True) / np.float32(-2 * sigma**2)
    np.fill_diagonal(logs, -np.inf)
    members = [classes == label for label in range(classes.max() + 1)]
    return np.column_stack([logsumexp(logs[:, m], axis=1) - np.log(m.sum() - m) for m in members])
