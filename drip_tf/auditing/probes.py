"""Two tests that the checks of alignment share, on probes: a sample of the released records."""

import math

import numpy as np
from scipy.stats import binom

from drip_tf.names import by_caller

# A match is clear if it is better than this share of the raw records' matches with each other.
USUAL_QUANTILE = 0.95

_FALSE_REFUSALS = 1e-6  # a refusal stops the audit, so chance must almost never cause one
STANDARD_ERRORS = 3.5  # unrelated records get this far once in 4,000 audits


def too_many_matches(matches_another: np.ndarray) -> bool:
    """Whether more probes clearly match another raw record than chance would have it."""
    by_chance = round(1 - USUAL_QUANTILE, 2)
    most = binom.isf(_FALSE_REFUSALS, len(matches_another), by_chance)
    return bool(matches_another.sum() > most)


def resemble_their_own(share_closer: np.ndarray) -> bool:
    """`share_closer` has, for each probe, the share of raw records that are closer than its own.

    For unrelated records that is uniform, with a mean of 1/2 and a variance of 1/12.
    """
    standard_error = 1 / math.sqrt(12 * len(share_closer))
    return bool(share_closer.mean() < 0.5 - STANDARD_ERRORS * standard_error)


def put_in_order() -> str:
    """The advice for a release whose records stand in another order than the raw ones."""
    way = by_caller(command=", or give the map that `drip apply` wrote with --map", python="")
    return f"Put both in the same order{way}."
