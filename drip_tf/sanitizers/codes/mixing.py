"""Move the service's score as little as hides the secret: DRIP's objective, solved exactly.

A row has a code z, the bin of its score, and a `lean`: its expected secret, standardised. The
released code z̃ is drawn so as to minimise

    E cost(z, z̃)  +  λ1 · E ‖E[lean | z̃]‖²      while z̃ has the distribution of z.

The second term is the χ² information of z̃ about the secret. With a little entropy added, the
problem has a smooth dual, and its solution is

    P(z̃ | z, lean)  ∝  exp((offset[z̃] + lean · tilt[z̃] − cost[z, z̃]) / TEMPERATURE).
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

# The weight of the entropy, where an unrelated score costs about 1. A lower one spares no utility
# that can be measured, and makes the dual slow to solve.
TEMPERATURE = 0.002
_MOST_ITERATIONS = 2000
_LOWEST_LOGIT = -60.0  # lower ones add nothing, and their exponentials are slow


def least_lambda1(
    suffices: Callable[[float], bool], mild: float, strict: float, halvings: int
) -> float:
    """The least that `suffices`, by halving its logarithm's range. `strict` if none other does."""
    for _ in range(halvings):
        middle = float(f"{np.sqrt(mild * strict):.3g}")
        if suffices(middle):
            strict = middle
        else:
            mild = middle
    return strict


def solve(
    code: np.ndarray,
    lean: np.ndarray,
    weight: np.ndarray,
    cost: np.ndarray,
    lambda1: float,
    member: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Logits of z̃: (codes, codes) for each z, and (leans, codes) to add for each unit of lean.

    Each of `code`, `lean` and `weight` has one entry for each kind of row. The weights sum to 1.
    With `member`, (codes, groups), what is released is only the group of z̃.
    """
    if member is None:
        member = np.eye(len(cost), dtype=bool)
    codes = member.shape[1]
    if lambda1 == 0:
        return np.where(member, 0.0, -1e3), np.zeros((lean.shape[1], codes))
    shares = np.bincount(code, weight, minlength=len(cost)) @ member
    mean_lean = weight @ lean
    basis = np.column_stack([np.ones(len(lean)), lean - mean_lean])
    base = -cost / TEMPERATURE
    stiffness = TEMPERATURE / (2 * lambda1)

    def dual(flat: np.ndarray) -> tuple[float, np.ndarray]:
        prices = flat.reshape(-1, codes)
        offset, tilt = prices[0], prices[1:]
        logits = base[code] + basis @ prices
        highest = logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits - highest, _LOWEST_LOGIT))
        sums = odds.sum(axis=1)
        totals = highest[:, 0] + np.log(sums)
        value = weight @ totals - shares @ offset + stiffness * np.sum(shares * tilt**2) / 2
        flows = (weight / sums)[:, None] * odds
        slope = basis.T @ flows
        slope[0] -= shares
        slope[1:] += stiffness * shares * tilt
        return value, slope.ravel()

    options = {"maxiter": _MOST_ITERATIONS, "maxcor": 30, "ftol": 1e-13, "gtol": 1e-6}
    start = np.zeros(basis.shape[1] * codes)
    prices = minimize(dual, start, jac=True, method="L-BFGS-B", options=options).x
    prices = prices.reshape(-1, codes)
    offset, tilt = prices[0], prices[1:]
    return base + offset - mean_lean @ tilt, tilt
