"""What one column alone gives away, and what a row's position does."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.leak import Estimate, measure, point
from drip_tf.records.features import Features, as_levels, as_numbers, kind_of
from drip_tf.records.secrets import Secret
from drip_tf.records.splits import assign_folds

COPY = 0.98  # a column with this leak is the secret in other words
_MOST_ROWS = 50_000


def column_leaks(
    frame: pd.DataFrame, secret: Any, *, groups: Any = None, seed: int = 0
) -> dict[Hashable, float]:
    """Each column's leak by itself, out of fold. `secret` is a `Secret`, or one value for each row."""
    secret = secret if isinstance(secret, Secret) else Secret.of(secret)
    rows = np.flatnonzero(secret.known)
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(seed).choice(rows, _MOST_ROWS, replace=False)
    secret = secret[rows]
    folds = assign_folds(
        secret, groups=None if groups is None else np.asarray(groups)[rows], seed=seed
    )
    return {
        name: max(best_guess(column.iloc[rows], secret, folds)[0], 0.0)
        for name, column in frame.items()
    }


def best_guess(column: pd.Series, secret: Secret, folds: np.ndarray) -> tuple[float, np.ndarray]:
    """The leak and the out-of-fold predictions of the best simple reading of one column."""
    return _best(_guesses(column, _targets(secret), folds), secret, folds)


def order_leak(
    secret: Any, *, positions: Any = None, groups: Any = None, seed: int = 0
) -> Estimate:
    """The leak of a row's position: in a table sorted by the secret, made of blocks, or with a repeating pattern."""
    secret = secret if isinstance(secret, Secret) else Secret.of(secret)
    place = (np.arange(len(secret)) if positions is None else np.asarray(positions))[secret.known]
    groups = None if groups is None else np.asarray(groups)[secret.known]
    secret = secret[secret.known]
    folds, targets = assign_folds(secret, groups=groups, seed=seed), _targets(secret)
    neighbours, order = np.zeros_like(targets), np.argsort(place)
    for fold in np.unique(folds):
        others, held = order[folds[order] != fold], folds == fold
        neighbours[held] = np.column_stack(
            [np.interp(place[held], place[others], t[others]) for t in targets.T]
        )
    guesses = [
        _class_means(_bins(place.astype(float)), targets, folds),
        _class_means(place % 12, targets, folds),
    ]
    _, guess = _best(
        iter([*guesses, _trend(place.astype(float), targets, folds), neighbours]), secret, folds
    )
    return measure(secret, guess, folds=folds, groups=groups, seed=seed)


def order_warning(name: str, leak: Estimate) -> str | None:
    """A sentence if the order clearly leaks, with room for the luck of having tried four ways to read it."""
    if leak.low < max(0.05, (leak.value - leak.low) / 2):
        return None
    return (
        f'Row order gives "{name}" away: a row\'s position alone has a leak of {leak.value:.2f}. '
        "Release the rows in random order, with --shuffle."
    )


def _best(
    guesses: Iterator[np.ndarray], secret: Secret, folds: np.ndarray
) -> tuple[float, np.ndarray]:
    def widened(guess: np.ndarray) -> np.ndarray:
        if secret.classes is None or len(secret.classes) == 2:
            return guess[:, 0]
        scores = np.zeros((len(guess), len(secret.classes)))
        scores[:, secret.scored_classes()] = guess
        return scores

    return max(
        ((point(secret, guess, folds=folds), guess) for guess in map(widened, guesses)),
        key=lambda g: g[0],
    )


def _targets(secret: Secret) -> np.ndarray:
    """Ranks of a number, or indicators of the scored classes. All secrets must be known."""
    if secret.classes is None:
        return pd.Series(secret.values).rank(pct=True).to_numpy()[:, None]
    return (secret.values[:, None] == secret.scored_classes()).astype(float)


def _guesses(column: pd.Series, targets: np.ndarray, folds: np.ndarray) -> Iterator[np.ndarray]:
    kind = kind_of(column)
    if kind == "text":
        codes, names = as_levels(column)
        yield _class_means(codes + 1, targets, folds)
        if len(names) > min(len(column) / 10, 100):
            frame = column.to_frame()
            yield _ridge(Features(frame).transform(frame), targets, folds)
        return
    numbers = as_numbers(column, kind)
    codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
    if len(distinct) < 0.95 * len(column):
        yield _class_means(codes, targets, folds)
    if len(distinct) > 10:
        yield _class_means(_bins(numbers), targets, folds)
        yield _trend(numbers, targets, folds)


def _bins(numbers: np.ndarray) -> np.ndarray:
    """Quantile bins from 1 on, and 0 for what is missing."""
    count = int(np.clip(np.sqrt(len(numbers)) / 3, 3, 64))
    return np.nan_to_num(np.ceil(pd.Series(numbers).rank(pct=True).to_numpy() * count)).astype(int)


def _class_means(codes: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    guess, size = np.zeros_like(targets), codes.max() + 1
    for fold in np.unique(folds):
        held = folds == fold
        seen, centred = codes[~held], targets[~held] - targets[~held].mean(axis=0)
        sums = np.column_stack([np.bincount(seen, target, size) for target in centred.T])
        guess[held] = (sums / (np.bincount(seen, minlength=size)[:, None] + 1))[codes[held]]
    return guess


def _trend(numbers: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    return _ridge(pd.Series(numbers).rank(pct=True).fillna(0.5).to_numpy()[:, None], targets, folds)


def _ridge(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    guess = np.zeros_like(targets)
    for fold in np.unique(folds):
        held = folds == fold
        x = features[~held] - features[~held].mean(axis=0, dtype=float)
        guess[held] = features[held] @ np.linalg.solve(
            x.T @ x + np.eye(x.shape[1]), x.T @ targets[~held]
        )
    return guess
