"""The theorem of docs/proof.md, for one group of people against the rest."""

import numpy as np
from scipy.special import ndtri

MISS = 0.05  # δ, the chance that a bound is too low

# These two affect only how tight the bound is. Any values give a valid one.
_STEPS_PER_ERROR = 50  # in the search for the bound, in each standard error
_HIGHEST_FREQUENCY = 10.0  # over the standard error, at which the Fourier series is cut off

Sides = tuple[int, int]  # the people in the group, and the others


def best_leak(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """L(P, Q): 2·AUC − 1 of the best attacker, who ranks the codes by their likelihood ratio.

    Each argument has one side's distribution of the code along its last axis.
    """
    order = np.argsort(np.arctan2(inside, outside), axis=-1)
    inside = np.take_along_axis(inside, order, axis=-1)
    outside = np.take_along_axis(outside, order, axis=-1)
    below = np.cumsum(outside, axis=-1) - outside
    above = 1 - below - outside
    return np.sum(inside * (below - above), axis=-1).clip(0, 1)


def upper_bound(estimate: float, sides: Sides) -> float:
    """A leak above all θ that have θ − margin(θ) ≤ `estimate`, which is L(P̂, Q̂)."""
    if min(sides) == 0:
        return 1.0
    step = _standard_error(0.0, sides) / _STEPS_PER_ERROR
    bound = estimate
    leak = estimate
    # Every θ from `bound` up to `leak` has been ruled out.
    while leak < 1:
        # The exact 2θ − margin(θ) rises with θ, so this rules out all from `leak` up to `reach`.
        reach = 2 * leak - margin(leak, sides) - estimate
        if reach > leak + step:
            leak = reach
        else:
            leak += step
            bound = leak
    return min(bound, 1.0)


def margin(leak: float, sides: Sides) -> float:
    """m(θ) or a little more: the estimate falls further under θ with a chance of at most δ."""
    remainder = np.sqrt((1 - MISS) / (MISS * sides[0] * sides[1]))
    # For any s, the mean of the highest share δ of T is at most s + E(T − s)₊ / δ.
    start = -ndtri(MISS) * _standard_error(leak, sides)
    excess = (_mean_distance(start, leak, sides) - start) / 2
    return float(start + excess / MISS + remainder)


def _standard_error(leak: float, sides: Sides) -> float:
    """That of T."""
    variance = (1 - leak) * (1 + 3 * leak) / 3
    return float(np.sqrt(variance * (1 / sides[0] + 1 / sides[1])))


def _mean_distance(point: float, leak: float, sides: Sides) -> float:
    """E|T − point| or a little more, from the characteristic function of T.

    For |x| ≤ A, |x| = A/2 − (4A/π²) Σ cos(kπx/A) / k², over the odd k.
    """
    span = 4 + point  # A, since |T| ≤ 4
    highest = _HIGHEST_FREQUENCY / _standard_error(0.0, sides)
    odd = np.arange(1.0, highest * span / np.pi + 2, 2)
    frequency = odd * np.pi / span
    waves = np.exp(1j * frequency * (2 * leak - point))
    largest_left_out = 1.0
    for people in sides:
        own = frequency / people
        waves *= ((1 - leak) * np.sin(own) / own + leak * np.exp(-1j * own)) ** people
        # |sin(x) / x| is at most 1 / √(1 + x²/3), which falls with x.
        largest_left_out *= ((1 - leak) / np.sqrt(1 + own[-1] ** 2 / 3) + leak) ** people
    series = np.sum(waves.real / odd**2) - largest_left_out / (2 * odd[-1])
    return float(span / 2 - 4 * span / np.pi**2 * series)
