"""The algorithms that a closed environment declares. The paper's are trained as in its appendix."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import BaseCrossValidator, GridSearchCV
from sklearn.svm import LinearSVC

from drip_tf.data.splits import split_people
from drip_tf.errors import DripError

PAPER_ALGORITHMS = ("svm", "forest")

# A scikit-learn classifier, or the name of one of the paper's.
Algorithm: TypeAlias = BaseEstimator | str
Algorithms: TypeAlias = Mapping[str, Algorithm] | Iterable[Algorithm] | Algorithm

_VALIDATION_SHARE = 0.25
_WHOLE_REPR = 100_000  # characters: scikit-learn would cut a long list of settings short


@dataclass(frozen=True)
class ValidationSplit(BaseCrossValidator):
    """One random split, with a quarter of each class to validate on.

    Unlike `StratifiedShuffleSplit`, it accepts a class that has a single row.
    """

    seed: int

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return 1

    def _iter_test_masks(self, X: object, y: np.ndarray, groups: object) -> Iterator[np.ndarray]:
        generator = np.random.default_rng(self.seed)
        yield split_people(np.asarray(y), np.arange(len(y)), _VALIDATION_SHARE, generator)


def paper_algorithm(name: str, *, seed: int, balanced: bool = True) -> BaseEstimator:
    """Try each setting on a validation part, then refit the best on all rows.

    `balanced` weights the classes equally. That changes nothing on the paper's data. On other data
    it keeps an attacker from looking harmless by always naming the commonest class.
    """
    class_weight = "balanced" if balanced else None
    scoring = "balanced_accuracy" if balanced else "accuracy"
    grid: dict[str, list[float | None]]
    if name == "svm":
        model = LinearSVC(class_weight=class_weight, random_state=seed)
        grid = {"C": [1e-3, 1e-1, 1, 100]}
    else:
        model = RandomForestClassifier(class_weight=class_weight, random_state=seed)
        grid = {"n_estimators": [25, 50, 100], "max_depth": [3, 5, None]}
    return GridSearchCV(model, grid, cv=ValidationSplit(seed), scoring=scoring, error_score="raise")


def declare(
    algorithms: Algorithms | None, *, seed: int, balanced: bool
) -> dict[str, BaseEstimator]:
    """Estimators by name, from a dict, a list, or one of them. None stands for the paper's."""
    declared = {}
    for name, algorithm in _by_name(algorithms).items():
        if isinstance(algorithm, str) and algorithm in PAPER_ALGORITHMS:
            algorithm = paper_algorithm(algorithm, seed=seed, balanced=balanced)
        if not _is_classifier(algorithm):
            raise DripError(
                f'{algorithm!r} is no algorithm. Give "svm", "forest" or a scikit-learn classifier.'
            )
        declared[str(name)] = algorithm
    if not declared:
        raise DripError(
            "a closed environment needs an algorithm. Leave out algorithms for the paper's."
        )
    return declared


def _by_name(algorithms: Algorithms | None) -> dict[str, Algorithm]:
    if algorithms is None:
        algorithms = PAPER_ALGORITHMS
    if isinstance(algorithms, str) or hasattr(algorithms, "fit"):
        algorithms = [algorithms]
    if isinstance(algorithms, Mapping):
        return dict(algorithms)
    named: dict[str, Algorithm] = {}
    for position, algorithm in enumerate(algorithms, start=1):
        name = algorithm if isinstance(algorithm, str) else type(algorithm).__name__
        if name in named:
            name = f"{name} {position}"
        named[name] = algorithm
    return named


def _is_classifier(algorithm: object) -> bool:
    predicts = isinstance(algorithm, BaseEstimator) and hasattr(algorithm, "predict")
    return predicts and not is_regressor(algorithm)


def describe(thing: object) -> str:
    """An estimator with all its settings, or a function's name, on one line."""
    if isinstance(thing, GridSearchCV) and hasattr(thing, "best_estimator_"):
        return f"{describe(thing.best_estimator_)}, chosen by validation from {thing.param_grid}"
    if isinstance(thing, BaseEstimator):
        return " ".join(thing.__repr__(N_CHAR_MAX=_WHOLE_REPR).split())
    return str(getattr(thing, "__qualname__", type(thing).__name__))
