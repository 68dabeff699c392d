"""Maximal correlation by the kernel method (section IV-B2)."""

from collections.abc import Callable
from functools import partial
from typing import Any

from drip_tf.backend import tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, row_count, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, centred, doubly_centred, gram

Operator = Callable[[tf.Tensor], tf.Tensor]

_LANDMARK_RIDGE = 1e-6  # equal landmarks would make their kernel singular
_LEAST_EIGENVALUE = 1e-10  # as a share of the largest; smaller ones are rounding errors
_RESIDUAL = 1e-6  # of conjugate gradients, as a share of the first one
_MOST_ITERATIONS = 500
_TINY = 1e-24  # a constant batch has a denominator of 0


@serializable
class KernelMaxCorrelation(Term):
    """Eq. 16 to 19: the maximal correlation ρ of the release and the secret, by kernels.

    The largest ρ of eq. 17 is the largest singular value of R_X·R_S, where R = K̄(K̄ + ηI)⁻¹. R_S has
    one dimension per distinct secret, so a discrete secret costs one Cholesky factorisation, not an
    eigenproblem of size 2M. The gradient is that of the whole ratio of eq. 16 with `a*` and `b*`
    fixed, which is exact. Eq. 19 as printed has a wrong sign and leaves out the denominator.

    The printed setting is `eta=0.01, eta_per_row=False, sigma=1`.

    Args:
        eta: The ridge η, above 0.
        eta_per_row: Whether to multiply η by M. With the paper's constant η, the estimate is near
            1 even on shuffled labels.
        sigma: The kernels' width. None takes each one's from the batch.
        rank: That of Nyström approximations to both kernels, whose cost is linear in M.
        binary: Whether the label is one column with two values. The term then has fixed shapes and
            no factorisation, so that XLA can compile it. Any other label gives NaN, which stops a
            game.
        on: The entry of the batch to judge, (M, ...).
        label: The entry with the secret, (M, k) or (M,).
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> x = np.linspace(-1, 1, 100)  # uncorrelated with its square, which it determines
        >>> float(KernelMaxCorrelation()({"sanitized": x, "private": x**2})) > 0.8
        True
    """

    def __init__(
        self,
        *,
        eta: float = 0.01,
        eta_per_row: bool = True,
        sigma: float | None = None,
        rank: int | None = None,
        binary: bool = False,
        on: str = "sanitized",
        label: str = "private",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not eta > 0:
            raise DripError(f"eta must be above 0, not {eta}: without it every batch has ρ = 1.")
        self.eta = eta
        self.eta_per_row = eta_per_row
        self.sigma = sigma
        self.rank = rank
        self.binary = binary
        self.on = on
        self.label = label
        # Otherwise the number of distinct secrets varies, and XLA wants fixed shapes.
        self.supports_jit = binary and rank is None

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        x = whole_batch(as_rows(batch[self.on], "float64"))
        s = whole_batch(as_rows(batch[self.label], "float64"))
        # A solver fails outright on NaN. Solve on zeros and return NaN, for the game to report.
        finite = tf.reduce_all(tf.math.is_finite(x)) & tf.reduce_all(tf.math.is_finite(s))
        if self.binary:
            finite &= tf.reduce_all((s == tf.reduce_min(s)) | (s == tf.reduce_max(s)))
        x = tf.where(finite, x, tf.zeros_like(x))
        s = tf.where(finite, s, tf.zeros_like(s))
        rho = tf.cast(self._correlation(x, s), self.compute_dtype)
        return tf.where(finite, rho, float("nan"))

    def _correlation(self, x: tf.Tensor, s: tf.Tensor) -> tf.Tensor:
        eta = tf.constant(self.eta, x.dtype)
        if self.eta_per_row:
            eta *= row_count(x)
        operators = self._exact if self.rank is None else self._nystrom
        times_kernel, solve = operators(x, eta)

        # Eq. 17: a* and b* follow from the first right singular vector of R_X·R_S.
        directions = self._binary_direction if self.binary else self._secret_directions
        r_s = directions(tf.stop_gradient(s), eta)
        r_x_r_s = r_s - eta * solve(r_s)
        first = _first_singular_vector(r_x_r_s)
        a = tf.stop_gradient(solve(r_x_r_s @ first))
        k_s_b = tf.stop_gradient(r_s @ first)

        # Eq. 16, where b* is scaled so that its half of the denominator is 1.
        k_x_a = times_kernel(a)
        numerator = tf.reduce_sum(k_x_a * k_s_b)
        squared_denominator = tf.reduce_sum(tf.square(k_x_a + eta * a))
        return numerator * tf.math.rsqrt(squared_denominator + _TINY)

    def _exact(self, x: tf.Tensor, eta: tf.Tensor) -> tuple[Operator, Operator]:
        """v ↦ K̄v, which carries the gradient, and v ↦ (K̄ + ηI)⁻¹v, which does not."""
        kernel = gram(x, x, bandwidth(x, self.sigma))
        ridged = _with_ridge(doubly_centred(tf.stop_gradient(kernel)), eta)

        def times_kernel(v: tf.Tensor) -> tf.Tensor:
            return centred(kernel @ centred(v))

        if self.binary:
            return times_kernel, partial(_conjugate_gradients, ridged)
        return times_kernel, partial(tf.linalg.cholesky_solve, tf.linalg.cholesky(ridged))

    def _nystrom(self, x: tf.Tensor, eta: tf.Tensor) -> tuple[Operator, Operator]:
        """The same for K ≈ C·W⁻¹·Cᵀ, with the batch's first rows as landmarks."""
        landmarks = x[: self.rank]
        variance = bandwidth(x, self.sigma)
        c = centred(gram(x, landmarks, variance))
        w = _with_ridge(gram(landmarks, landmarks, variance), _LANDMARK_RIDGE)
        fixed_c = tf.stop_gradient(c)
        inner = tf.matmul(fixed_c, fixed_c, transpose_a=True) + eta * tf.stop_gradient(w)
        factor = tf.linalg.cholesky(inner)

        def times_kernel(v: tf.Tensor) -> tf.Tensor:
            return c @ tf.linalg.solve(w, tf.matmul(c, v, transpose_a=True))

        def solve(v: tf.Tensor) -> tf.Tensor:
            """Woodbury's identity."""
            weights = tf.linalg.cholesky_solve(factor, tf.matmul(fixed_c, v, transpose_a=True))
            return (v - fixed_c @ weights) / eta

        return times_kernel, solve

    def _binary_direction(self, s: tf.Tensor, eta: tf.Tensor) -> tf.Tensor:
        """R_S's one direction. K̄_S is 2(1 − k)·uuᵀ for the centred indicator u of a class."""
        gap = tf.reduce_max(s) - tf.reduce_min(s)
        k = tf.exp(-(gap**2) / (2 * bandwidth(s, self.sigma)))
        u = tf.math.divide_no_nan(centred(s), gap)
        squared_norm = tf.reduce_sum(u**2)
        value = 2 * (1 - k) * squared_norm
        return u * tf.math.rsqrt(squared_norm + _TINY) * value / (value + eta)

    def _secret_directions(self, s: tf.Tensor, eta: tf.Tensor) -> tf.Tensor:
        """R_S without its right singular vectors: (M, r), where r is the rank of K_S."""
        features = centred(self._secret_features(s))
        values, vectors = tf.linalg.eigh(tf.matmul(features, features, transpose_a=True))
        values = tf.maximum(values, 0)
        return features @ (vectors * tf.sqrt(values) / (values + eta))

    def _secret_features(self, s: tf.Tensor) -> tf.Tensor:
        """Φ with K_S = Φ·Φᵀ, from the distinct secrets."""
        distinct = tf.raw_ops.UniqueV2(x=s, axis=[0]).y
        landmarks = distinct[: self.rank]
        variance = bandwidth(s, self.sigma)
        values, vectors = tf.linalg.eigh(gram(landmarks, landmarks, variance))
        rank = tf.reduce_sum(tf.cast(values > _LEAST_EIGENVALUE * values[-1], "int32"))
        whitening = vectors[:, -rank:] * tf.math.rsqrt(values[-rank:])
        return gram(s, landmarks, variance) @ whitening


def _first_singular_vector(matrix: tf.Tensor) -> tf.Tensor:
    """The right one, as a column."""
    if matrix.shape[1] == 1:
        return tf.ones((1, 1), matrix.dtype)
    _, vectors = tf.linalg.eigh(tf.matmul(matrix, matrix, transpose_a=True))
    return vectors[:, -1:]


def _conjugate_gradients(matrix: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
    """matrix⁻¹·column. Under XLA this is far quicker than a Cholesky factorisation."""
    operator = tf.linalg.LinearOperatorFullMatrix(
        matrix, is_self_adjoint=True, is_positive_definite=True
    )
    solved = tf.linalg.experimental.conjugate_gradient(
        operator, column[:, 0], tol=_RESIDUAL, max_iter=_MOST_ITERATIONS
    )
    return solved.x[:, None]


def _with_ridge(matrix: tf.Tensor, ridge: tf.Tensor | float) -> tf.Tensor:
    return tf.linalg.set_diag(matrix, tf.linalg.diag_part(matrix) + ridge)
