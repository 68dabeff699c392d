"""Wide stretches without any value, as between the latitudes of two towns."""

import numpy as np

_NEIGHBOURS = 20  # distinct values on each side of a stretch
_WIDER = 3  # times the span of those
_MOST = 24


def wide_gaps(values: np.ndarray) -> np.ndarray:
    """The middle of each stretch that is far wider than the values beside it are spread."""
    distinct = np.unique(values)
    below = np.arange(_NEIGHBOURS - 1, len(distinct) - _NEIGHBOURS)
    width = distinct[below + 1] - distinct[below]
    spread_below = distinct[below] - distinct[below - _NEIGHBOURS + 1]
    spread_above = distinct[below + _NEIGHBOURS] - distinct[below + 1]
    wide = np.flatnonzero(width > _WIDER * np.maximum(spread_below, spread_above))
    widest = wide[np.argsort(-width[wide], kind="stable")[:_MOST]]
    return np.sort(distinct[below[widest]] + width[widest] / 2)
