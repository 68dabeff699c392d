"""What one column alone gives away, and what a row's position does."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.bands import Bands
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.auditing.features.screening import quantile_bins
from drip_tf.auditing.guesses import Guess
from drip_tf.auditing.leak import measure, point, scored_rows
from drip_tf.data.columns.cells import as_levels, as_numbers, is_free_text, kind_of
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.data.splits import assign_folds
from drip_tf.names import by_caller

COPY = 0.98  # a column with this leak is the secret in other words
READINGS = 4  # of one column, at most
_MOST_ROWS = 50_000
_FEW_VALUES = 10
_PATTERNS = (12, 35)  # rows. These also find the patterns of 2 to 7.
_CLEAR_SLICE = 6  # standard errors, since a table has many columns, and a number many slices
_LEAST_ORDER_LEAK = 0.03
_ORDER_MARGIN = 0.75  # of the interval's reach, by which it must clear 0


def column_leaks(
    frame: pd.DataFrame, secret: Any, *, groups: Any = None, seed: int = 0
) -> dict[Hashable, float]:
    """Each column's leak by itself, out of fold. `secret` is a `Label`, or one value a row."""
    secret = _as_secret(secret)
    rows = np.flatnonzero(secret.known)
    if len(rows) > _MOST_ROWS:
        rows = np.random.default_rng(seed).choice(rows, _MOST_ROWS, replace=False)
    secret = secret[rows]
    people = None if groups is None else np.asarray(groups)[rows]
    folds = assign_folds(secret, groups=people, seed=seed)
    frame = frame.iloc[rows]
    telling = AttackFeatures(frame, [secret], people).telling
    slices = Bands.of(secret).slices if secret.classes is None else None
    leaks = {}
    for name, column in frame.items():
        guess = best_guess(column, secret, folds, people, closely=name in telling)
        leaks[name] = max(point(secret, guess, folds=folds), 0.0)
        if slices is not None:
            leaks[name] = max(leaks[name], _slice_leak(column, slices, folds, people))
    return leaks


def _slice_leak(
    column: pd.Series, slices: Label, folds: np.ndarray, people: np.ndarray | None
) -> float:
    """That of the one slice of a number which the column tells best, if it is far past luck."""
    codes = as_levels(column)[0] + 1
    if kind_of(column) != "text" and codes.max() > _FEW_VALUES:
        codes = _bins(as_numbers(column, kind_of(column)))
    targets = (slices.values[:, None] == np.arange(len(slices.counts()))).astype(float)
    means = _class_means(codes, targets, folds)
    best = np.argmax(np.sum(means * targets, axis=0) / targets.sum(axis=0))
    rows = scored_rows(slices, folds, people)
    guess = Guess("slice", slices.values == best, means[:, best], rows)
    return guess.value if guess.value > _CLEAR_SLICE * guess.widest_chance_error else 0.0


def best_guess(
    column: pd.Series,
    secret: Label,
    folds: np.ndarray,
    people: np.ndarray | None,
    *,
    closely: bool = True,
) -> np.ndarray:
    """The out-of-fold predictions of the best simple reading of one column.

    `closely` adds a linear model of its `AttackFeatures`. All secrets must be known.
    """
    targets = _targets(secret)
    guesses = list(_guesses(column, targets, folds))
    free_text = kind_of(column) == "text" and is_free_text(column)
    if closely or free_text:
        frame = column.to_frame("column")
        guesses.append(
            _ridge(AttackFeatures(frame, [secret], people).transform(frame), targets, folds)
        )
    return _best(guesses, secret, folds)


def order_leak(
    secret: Any, *, positions: Any = None, groups: Any = None, seed: int = 0
) -> Estimate:
    """The leak of a row's position: in a table sorted by the secret, in blocks, or in a pattern."""
    secret = _as_secret(secret)
    known = secret.known
    place = np.flatnonzero(known) if positions is None else np.asarray(positions)[known]
    people = None if groups is None else np.asarray(groups)[known]
    secret = secret[known]
    folds = assign_folds(secret, groups=people, seed=seed)
    targets = _targets(secret)
    guesses = [
        _class_means(_bins(place.astype(float)), targets, folds),
        *(_class_means(place % period, targets, folds) for period in _PATTERNS),
        _trend(place.astype(float), targets, folds),
        _neighbours(place, targets, folds),
    ]
    return measure(secret, _best(guesses, secret, folds), folds=folds, groups=people)


def clearly_leaks(order: Estimate) -> bool:
    """Whether an order's leak is beyond luck, with room for that of trying five readings."""
    return order.low >= max(_LEAST_ORDER_LEAK, _ORDER_MARGIN * (order.value - order.low))


def order_warning(name: str, leak: Estimate) -> str | None:
    if not clearly_leaks(leak):
        return None
    way = by_caller(command=", with --shuffle", python="")
    return (
        f'Row order gives "{name}" away: a row\'s position alone has a leak of {leak.value:.2f}. '
        f"Release the rows in random order{way}."
    )


def _as_secret(secret: Any) -> Label:
    return secret if isinstance(secret, Label) else Label.of(secret)


def _best(guesses: Iterable[np.ndarray], secret: Label, folds: np.ndarray) -> np.ndarray:
    predictions = [_as_prediction(guess, secret) for guess in guesses]
    return max(predictions, key=lambda prediction: point(secret, prediction, folds=folds))


def _as_prediction(guess: np.ndarray, secret: Label) -> np.ndarray:
    """From a column for each of `_targets` to one for each class."""
    if secret.classes is None or len(secret.classes) == 2:
        return guess[:, 0]
    scores = np.zeros((len(guess), len(secret.classes)))
    scores[:, secret.scored_classes()] = guess
    return scores


def _targets(secret: Label) -> np.ndarray:
    """Ranks of a number, or indicators of the scored classes."""
    if secret.classes is None:
        return secret.ranked().values[:, None]
    return (secret.values[:, None] == secret.scored_classes()).astype(float)


def _guesses(column: pd.Series, targets: np.ndarray, folds: np.ndarray) -> Iterator[np.ndarray]:
    kind = kind_of(column)
    if kind == "text":
        yield _class_means(as_levels(column)[0] + 1, targets, folds)
        return
    numbers = as_numbers(column, kind)
    codes, distinct = pd.factorize(numbers, use_na_sentinel=False)
    if len(distinct) < 0.95 * len(column) or len(distinct) <= _FEW_VALUES:
        yield _class_means(codes, targets, folds)
    if len(distinct) > _FEW_VALUES:
        yield _class_means(_bins(numbers), targets, folds)
        yield _trend(numbers, targets, folds)


def _bins(numbers: np.ndarray) -> np.ndarray:
    return quantile_bins(numbers, int(np.clip(np.sqrt(len(numbers)) / 3, 3, 64)))


def _class_means(codes: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    guess = np.zeros_like(targets)
    size = codes.max() + 1
    for fold in np.unique(folds):
        held = folds == fold
        seen = codes[~held]
        centred = targets[~held] - targets[~held].mean(axis=0)
        sums = np.column_stack([np.bincount(seen, target, size) for target in centred.T])
        means = sums / (np.bincount(seen, minlength=size)[:, None] + 1)
        guess[held] = means[codes[held]]
    return guess


def _neighbours(place: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    guess = np.zeros_like(targets)
    order = np.argsort(place)
    for fold in np.unique(folds):
        held = folds == fold
        others = order[~held[order]]
        for index, target in enumerate(targets.T):
            guess[held, index] = np.interp(place[held], place[others], target[others])
    return guess


def _trend(numbers: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    rank = pd.Series(numbers).rank(pct=True).fillna(0.5)
    return _ridge(rank.to_numpy()[:, None], targets, folds)


def _ridge(features: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
    guess = np.zeros_like(targets)
    for fold in np.unique(folds):
        held = folds == fold
        x = features[~held] - features[~held].mean(axis=0, dtype=float)
        weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ targets[~held])
        guess[held] = features[held] @ weights
    return guess
