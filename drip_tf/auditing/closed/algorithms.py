"""The algorithms that a closed environment declares. The paper's are trained as in its appendix."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

from drip_tf.errors import DripError
from drip_tf.records.splits import split_people

PAPER_ALGORITHMS = ("svm", "forest")


@dataclass(frozen=True)
class ValidationSplit:
    """One random split, with a quarter of each class to validate on."""

    seed: int

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return 1

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        held = split_people(
            np.asarray(y), np.arange(len(y)), 0.25, np.random.default_rng(self.seed)
        )
        yield np.flatnonzero(~held), np.flatnonzero(held)


def paper_algorithm(name: str, *, seed: int, balanced: bool = True) -> BaseEstimator:
    """Try each setting on a validation part, then refit the best on all rows.

    `balanced` weights the classes equally. That changes nothing on the paper's data, and on other data it keeps an
    attacker from looking harmless by always naming the commonest class.
    """
    grid: dict[str, list[Any]]
    weight, scoring = ("balanced", "balanced_accuracy") if balanced else (None, "accuracy")
    if name == "svm":
        model, grid = LinearSVC(class_weight=weight, random_state=seed), {"C": [1e-3, 1e-1, 1, 100]}
    else:
        model = RandomForestClassifier(class_weight=weight, random_state=seed)
        grid = {"n_estimators": [25, 50, 100], "max_depth": [3, 5, None]}
    return GridSearchCV(model, grid, cv=ValidationSplit(seed), scoring=scoring, error_score="raise")


def declare(
    algorithms: Mapping[str, Any] | Iterable[Any] | None, *, seed: int, balanced: bool
) -> dict[str, Any]:
    """Estimators by name, from a dict, a list, or one of them."""
    algorithms = PAPER_ALGORITHMS if algorithms is None else algorithms
    listed = (
        [algorithms] if isinstance(algorithms, str) or hasattr(algorithms, "fit") else algorithms
    )
    named = dict(listed) if isinstance(listed, Mapping) else {}
    for item in () if isinstance(listed, Mapping) else listed:
        name = item if isinstance(item, str) else type(item).__name__
        named[f"{name} {len(named) + 1}" if name in named else name] = item
    declared = {}
    for name, item in named.items():
        if isinstance(item, str) and item in PAPER_ALGORITHMS:
            item = paper_algorithm(item, seed=seed, balanced=balanced)
        if (
            not isinstance(item, BaseEstimator)
            or not hasattr(item, "predict")
            or is_regressor(item)
        ):
            raise DripError(
                f'{item!r} is no algorithm. Give "svm", "forest" or a scikit-learn classifier.'
            )
        declared[str(name)] = item
    if not declared:
        raise DripError(
            "a closed environment needs an algorithm. Leave out algorithms for the paper's."
        )
    return declared


def describe(thing: Any) -> str:
    """An estimator with all its settings, or a function's name, on one line."""
    if isinstance(thing, GridSearchCV) and hasattr(thing, "best_estimator_"):
        return f"{describe(thing.best_estimator_)}, chosen by validation from {thing.param_grid}"
    if isinstance(thing, BaseEstimator):
        return " ".join(thing.__repr__(N_CHAR_MAX=100_000).split())
    return str(getattr(thing, "__qualname__", type(thing).__name__))
