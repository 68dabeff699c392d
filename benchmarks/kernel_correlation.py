"""Kernel maximal correlation and its gradient: against a literal eq. 17, and at large batches."""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from report import print_heading, print_row, verdict
from scipy import linalg
from scipy.spatial.distance import cdist

from drip_tf.backend import tf
from drip_tf.objectives import KernelMaxCorrelation

RANK = 128
Rows = tuple[np.ndarray, np.ndarray]
Estimator = Callable[[np.ndarray, np.ndarray], float]


def batch(rows: int, *, discrete: bool) -> Rows:
    """19 columns, like German credit, and a secret that depends on two of them."""
    generator = np.random.default_rng(0)
    x = generator.uniform(size=(rows, 19)).astype("float32")
    s = x[:, :1] + x[:, 1:2] + generator.normal(0, 0.3, (rows, 1))
    if discrete:
        s = s > 1
    return x, s.astype("float32")


def centred_kernel(values: np.ndarray) -> np.ndarray:
    centring = np.eye(len(values)) - 1 / len(values)
    kernel = np.exp(-cdist(values, values, "sqeuclidean") / 2)
    return centring @ kernel @ centring


def literal(x: np.ndarray, s: np.ndarray, eta: float = 0.01) -> float:
    """The largest eigenvalue of the 2M × 2M problem, with σ = 1.

    It computes no gradient, which is in its favour.
    """
    rows = len(x)
    k_x = centred_kernel(x)
    k_s = centred_kernel(s)
    product = k_x @ k_s
    zero = np.zeros((rows, rows))
    left = np.block([[zero, product], [product.T, zero]])
    squares = [np.linalg.matrix_power(kernel + eta * np.eye(rows), 2) for kernel in (k_x, k_s)]
    right = linalg.block_diag(*squares)
    last = 2 * rows - 1
    values, _ = linalg.eigh(left, right, subset_by_index=[last, last])
    return float(values[0])


def with_gradient(layer: KernelMaxCorrelation) -> Estimator:
    @tf.function
    def step(x: tf.Tensor, s: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            rho = layer({"sanitized": x, "private": s})
        return rho, tape.gradient(rho, x)

    return lambda x, s: float(step(x, s)[0])


def milliseconds(estimator: Estimator, data: Rows, repeats: int) -> float:
    """The median, after one run to warm up."""
    estimator(*data)
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        estimator(*data)
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def against_literal(repeats: int) -> None:
    data = batch(512, discrete=True)
    printed = with_gradient(KernelMaxCorrelation(eta_per_row=False, sigma=1.0))
    ours = milliseconds(printed, data, repeats)
    theirs = milliseconds(literal, data, repeats)
    error = abs(printed(*data) - literal(*data))
    print_row(
        "M = 512, two classes, against literal eq. 17",
        f"{ours:.1f} ms",
        f"{theirs:.1f} ms",
        f"{theirs / ours:.1f}× faster",
        f"{error:.0e}",
        verdict("≥ 10×, 1e-4", theirs / ours >= 10 and error <= 1e-4),
    )


def at_large_batches(name: str, repeats: int, *, discrete: bool) -> None:
    low_rank = with_gradient(KernelMaxCorrelation(rank=RANK))
    small = milliseconds(low_rank, batch(1024, discrete=discrete), repeats)
    large = milliseconds(low_rank, batch(8192, discrete=discrete), repeats)
    x, s = batch(2048, discrete=discrete)
    exact = float(KernelMaxCorrelation()({"sanitized": x, "private": s}))
    error = abs(low_rank(x, s) - exact)
    print_row(
        f"M = 8,192, {name}, rank {RANK}, against M = 1,024",
        f"{large:.1f} ms",
        f"{small:.1f} ms",
        f"{large / small:.1f}× the time",
        f"{error:.4f} at M = 2,048",
        verdict("≤ 12×, 0.02", large / small <= 12 and error <= 0.02),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=15, metavar="N", help="timed runs of each side (15)"
    )
    repeats = parser.parse_args().repeats
    print_heading("Benchmark", "DRIP", "Baseline", "Ratio", "Difference in ρ", "Target")
    against_literal(repeats)
    at_large_batches("two classes", repeats, discrete=True)
    at_large_batches("a number", repeats, discrete=False)


if __name__ == "__main__":
    main()
