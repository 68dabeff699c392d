"""Kernel maximal correlation with its gradient: against eq. 17 solved literally, and at large batches."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from drip_tf.backend import tf
from drip_tf.objectives import KernelMaxCorrelation

RANK = 128


def batch(rows: int, *, discrete: bool) -> tuple[np.ndarray, np.ndarray]:
    """19 columns, like German credit, and a secret that depends on two of them."""
    generator = np.random.default_rng(0)
    x = generator.uniform(size=(rows, 19)).astype("float32")
    s = x[:, :1] + x[:, 1:2] + generator.normal(0, 0.3, (rows, 1))
    return x, (s > 1 if discrete else s).astype("float32")


def literal(x: np.ndarray, s: np.ndarray, eta: float = 0.01) -> float:
    """The largest eigenvalue of the 2M × 2M problem, with σ = 1. It has no gradient, which is in its favour."""
    rows = len(x)
    h, zero = np.eye(rows) - 1 / rows, np.zeros((rows, rows))
    k_x, k_s = (h @ np.exp(-cdist(v, v, "sqeuclidean") / 2) @ h for v in (x, s))
    right = linalg.block_diag(
        *(np.linalg.matrix_power(k + eta * np.eye(rows), 2) for k in (k_x, k_s))
    )
    product, top = k_x @ k_s, [2 * rows - 1] * 2
    return float(
        linalg.eigh(np.block([[zero, product], [product.T, zero]]), right, subset_by_index=top)[0][
            0
        ]
    )


def with_gradient(layer: KernelMaxCorrelation) -> Callable[[np.ndarray, np.ndarray], float]:
    @tf.function
    def step(x: Any, s: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            rho = layer({"sanitized": x, "private": s})
        return rho, tape.gradient(rho, x)

    return lambda x, s: float(step(x, s)[0])


def timed(
    function: Callable[..., float], data: tuple[np.ndarray, np.ndarray], repeats: int
) -> tuple[float, float]:
    """The result, and the median milliseconds after one run to warm up."""
    result, times = function(*data), []
    for _ in range(repeats):
        began = time.perf_counter()
        function(*data)
        times.append(1000 * (time.perf_counter() - began))
    return result, statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=15, metavar="N", help="timed runs of each side (15)"
    )
    repeats = parser.parse_args().repeats
    print(
        "| Benchmark | DRIP | Baseline | Ratio | Difference in ρ | Target |\n|---|---|---|---|---|---|"
    )

    data, printed = (
        batch(512, discrete=True),
        with_gradient(KernelMaxCorrelation(eta_per_row=False, sigma=1.0)),
    )
    (rho, ours), (expected, theirs) = timed(printed, data, repeats), timed(literal, data, repeats)
    met = "met" if theirs / ours >= 10 and abs(rho - expected) <= 1e-4 else "missed"
    figures = (
        f"{ours:.1f} ms | {theirs:.1f} ms | {theirs / ours:.1f}× faster | {abs(rho - expected):.0e}"
    )
    print(f"| M = 512, two classes, against literal eq. 17 | {figures} | ≥ 10×, 1e-4: {met} |")

    low_rank = with_gradient(KernelMaxCorrelation(rank=RANK))
    for name, discrete in (("two classes", True), ("a number", False)):
        small, large = (
            timed(low_rank, batch(rows, discrete=discrete), repeats)[1] for rows in (1024, 8192)
        )
        x, s = batch(2048, discrete=discrete)
        error = abs(low_rank(x, s) - float(KernelMaxCorrelation()({"sanitized": x, "private": s})))
        met = "met" if large / small <= 12 and error <= 0.02 else "missed"
        figures = f"{large:.1f} ms | {small:.1f} ms | {large / small:.1f}× the time | {error:.4f} at M = 2,048"
        print(
            f"| M = 8,192, {name}, rank {RANK}, against M = 1,024 | {figures} | ≤ 12×, 0.02: {met} |"
        )


if __name__ == "__main__":
    main()
