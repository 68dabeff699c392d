"""Maximal correlation by the kernel method (section IV-B2)."""

from collections.abc import Callable
from typing import Any

from drip_tf.backend import tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, centred, doubly_centred, gram

Operator = Callable[[tf.Tensor], tf.Tensor]


@serializable
class KernelMaxCorrelation(Term):
    """Eq. 16 to 19: ρ between the batch's `on`, (M, ...), and its `label`, (M, k) or (M,).

    The largest ρ of eq. 17 is the largest singular value of R_X·R_S, where R = K̄(K̄ + ηI)⁻¹. R_S has one
    dimension per distinct secret, so a discrete secret costs one Cholesky factorisation, not an eigenproblem
    of size 2M. The gradient is that of the whole ratio of eq. 16 with a* and b* held fixed, which is exact.
    Eq. 19 as printed has a wrong sign and leaves out the denominator.

    With the paper's constant η the estimate is near 1 even on shuffled labels, so by default η is multiplied
    by M. The printed setting is `eta=0.01, eta_per_row=False, sigma=1`. `sigma=None` takes each kernel's width
    from the batch. `rank` replaces both kernels by Nyström approximations, whose cost is linear in M.
    """

    def __init__(
        self,
        *,
        eta: float = 0.01,
        eta_per_row: bool = True,
        sigma: float | None = None,
        rank: int | None = None,
        on: str = "sanitized",
        label: str = "private",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not eta > 0:
            raise DripError(f"eta must be above 0, not {eta}: without it every batch has ρ = 1.")
        self.eta, self.eta_per_row, self.sigma, self.rank = eta, eta_per_row, sigma, rank
        self.on, self.label = on, label
        self.supports_jit = (
            False  # the number of distinct secrets varies, and XLA wants fixed shapes
        )

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        x, s = (whole_batch(as_rows(batch[key], "float64")) for key in (self.on, self.label))
        # A solver fails outright on NaN. Solve on zeros instead and return NaN, so that the game names this term.
        finite = tf.reduce_all(tf.math.is_finite(x)) & tf.reduce_all(tf.math.is_finite(s))
        x, s = (tf.where(finite, rows, tf.zeros_like(rows)) for rows in (x, s))
        eta = self.eta * tf.cast(tf.shape(x)[0] if self.eta_per_row else 1, "float64")
        times_kernel, solve = (self._exact if self.rank is None else self._nystrom)(x, eta)

        r_s = self._secret_directions(tf.stop_gradient(s), eta)
        product = r_s - eta * solve(r_s)
        best = tf.linalg.eigh(tf.matmul(product, product, transpose_a=True))[1][:, -1:]
        a = tf.stop_gradient(solve(product @ best))
        k_s_b = tf.stop_gradient(
            r_s @ best
        )  # b* is scaled so that its half of the denominator is 1

        k_x_a = times_kernel(a)
        rho = tf.reduce_sum(k_x_a * k_s_b) * tf.math.rsqrt(
            tf.reduce_sum(tf.square(k_x_a + eta * a)) + 1e-24
        )
        return tf.where(finite, tf.cast(rho, self.compute_dtype), float("nan"))

    def _exact(self, x: tf.Tensor, eta: tf.Tensor) -> tuple[Operator, Operator]:
        """v ↦ K̄v, which carries the gradient, and v ↦ (K̄ + ηI)⁻¹v, which does not."""
        kernel = gram(x, x, bandwidth(x, self.sigma))
        factor = _ridge_cholesky(doubly_centred(tf.stop_gradient(kernel)), eta)
        return lambda v: centred(kernel @ centred(v)), lambda v: tf.linalg.cholesky_solve(factor, v)

    def _nystrom(self, x: tf.Tensor, eta: tf.Tensor) -> tuple[Operator, Operator]:
        """The same for K ≈ C·W⁻¹·Cᵀ, with the batch's first rows as landmarks."""
        landmarks, variance = x[: self.rank], bandwidth(x, self.sigma)
        c = centred(gram(x, landmarks, variance))
        w = _with_ridge(gram(landmarks, landmarks, variance), 1e-6)
        fixed = tf.stop_gradient(c)
        factor = tf.linalg.cholesky(
            tf.matmul(fixed, fixed, transpose_a=True) + eta * tf.stop_gradient(w)
        )
        return (
            lambda v: c @ tf.linalg.solve(w, tf.matmul(c, v, transpose_a=True)),
            lambda v: (
                (
                    v
                    - fixed
                    @ tf.linalg.cholesky_solve(factor, tf.matmul(fixed, v, transpose_a=True))
                )
                / eta
            ),
        )

    def _secret_directions(self, s: tf.Tensor, eta: tf.Tensor) -> tf.Tensor:
        """R_S without its right singular vectors: (M, r), for the r directions in which K_S is not zero."""
        landmarks = tf.raw_ops.UniqueV2(x=s, axis=[0]).y[: self.rank]
        variance = bandwidth(s, self.sigma)
        values, vectors = tf.linalg.eigh(gram(landmarks, landmarks, variance))
        count = tf.reduce_sum(tf.cast(values > 1e-10 * values[-1], "int32"))
        features = centred(
            gram(s, landmarks, variance) @ (vectors[:, -count:] * tf.math.rsqrt(values[-count:]))
        )
        values, vectors = tf.linalg.eigh(tf.matmul(features, features, transpose_a=True))
        values = tf.maximum(values, 0)
        return features @ (vectors * tf.sqrt(values) / (values + eta))


def _with_ridge(matrix: tf.Tensor, ridge: tf.Tensor | float) -> tf.Tensor:
    return tf.linalg.set_diag(matrix, tf.linalg.diag_part(matrix) + ridge)


def _ridge_cholesky(matrix: tf.Tensor, ridge: tf.Tensor) -> tf.Tensor:
    return tf.linalg.cholesky(_with_ridge(matrix, ridge))
