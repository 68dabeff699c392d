"""Models that learn a label from features. Attackers and teachers are made of them."""

import copy
import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.utils.metaestimators import available_if

from drip_tf.data.labels import Label
from drip_tf.data.people import number_people
from drip_tf.data.splits import stratified_turns

_RAREST_CLASS = 5  # rows. An estimator that splits its rows by class fails on a rarer one.
_ALWAYS_LEARNED = 10  # of the commonest classes
_VALIDATION_PERIOD = 7  # every seventh person validates
_FEWEST_TO_VALIDATE = 20
_SPARES_ROWS = 2000  # a smaller table cannot spare its validation rows, and learns from them too
_MANY_ROWS = 60_000  # from here, half as many trees at twice the rate find the same leak
_SHORTEST_RUN = 3
_LONGEST_RUN = 200  # boosting takes 255 categories at most
_STEPS_A_ROUND = 40  # at least, so that a network is not judged before it has had time to learn
_MOST_EPOCHS = 200
_LEAST_GAIN = 1e-4  # in the validation loss
_SOLVED = 0.002  # a validation loss that leaves nothing to learn
_NO_SCORE = -1e9  # the decision value of a class that the model has never seen


def validation_rows(labels: np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """A mask of whole people, spread evenly over the labels.

    A memorised row would pass for progress if another noise draw of it were among them.
    """
    person = number_people(groups, len(labels))
    label_of_person = np.zeros(person.max() + 1)
    label_of_person[person] = labels
    turn = stratified_turns(label_of_person, seed)
    return (turn % _VALIDATION_PERIOD == _VALIDATION_PERIOD // 2)[person]


class Validated(BaseEstimator):
    """Stops when the loss on a part of its rows stops falling. `kind` is "classes" or "number"."""

    model_: Any

    def __init__(self, kind: str, seed: int = 0) -> None:
        self.kind = kind
        self.seed = seed

    def _validation(self, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        held = validation_rows(y, groups, self.seed)
        if self.kind == "classes":
            held &= np.isin(y, y[~held])
        return held

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    def _view(self, X: np.ndarray) -> np.ndarray:
        """The features as the inner model takes them."""
        return X

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(self._view(X))

    @available_if(lambda self: self.kind == "classes")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(self._view(X))


class Boosting(Validated):
    """Gradient-boosted trees."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        leaf = int(np.clip(len(y) // 20, 2, 20))
        # No tree can split on an indicator too rare to fill a leaf, yet it costs as much as any.
        plain = np.count_nonzero(X, axis=0) >= leaf
        self.runs_ = _indicator_runs(X) if len(y) >= _SPARES_ROWS else []
        for run in self.runs_:
            plain[run] = False
        plain[0] |= not self.runs_
        self.plain_ = plain
        X = self._view(X)
        held = self._validation(y, groups)
        trees = 100
        if held.sum() >= _FEWEST_TO_VALIDATE:
            self.model_ = self._model(len(y), leaf, max_iter=300, early_stopping=True)
            self.model_.fit(X[~held], y[~held], X_val=X[held], y_val=y[held])
            if len(y) >= _SPARES_ROWS:
                return self
            trees = max(self.model_.n_iter_, 30)  # a few dozen rows often call a halt too soon
        self.model_ = self._model(len(y), leaf, max_iter=trees, early_stopping=False).fit(X, y)
        return self

    def _model(self, rows: int, leaf: int, **options: Any) -> Any:
        number = self.kind == "number"
        build = HistGradientBoostingRegressor if number else HistGradientBoostingClassifier
        return build(
            learning_rate=0.2 if rows > _MANY_ROWS else 0.1,
            min_samples_leaf=leaf,
            categorical_features=list(range(len(self.runs_))) or None,
            tol=_LEAST_GAIN,
            random_state=self.seed,
            **options,
        )

    def _view(self, X: np.ndarray) -> np.ndarray:
        """Each run of indicators as one code, on which trees split in a fraction of the time."""
        codes = [
            X[:, run] @ np.arange(1, run.stop - run.start + 1, dtype=X.dtype) for run in self.runs_
        ]
        return X if self.plain_.all() else np.column_stack([*codes, X[:, self.plain_]])


def _indicator_runs(X: np.ndarray) -> list[slice]:
    """Neighbouring features of 0 and 1, of which no row has two set."""
    columns = np.ascontiguousarray(X.T)
    runs = []
    start = 0
    taken = np.zeros(len(X), dtype=bool)
    for index, column in enumerate([*columns, np.full(len(X), 2)]):
        is_set = column == 1
        is_indicator = np.count_nonzero(is_set) == np.count_nonzero(column)
        if is_indicator and index - start < _LONGEST_RUN and not (taken & is_set).any():
            taken |= is_set
            continue
        if index - start >= _SHORTEST_RUN:
            runs.append(slice(start, index))
        start = index + (not is_indicator)
        taken = is_set & is_indicator
    return runs


class Network(Validated):
    """One hidden layer.

    It stops on likelihood: accuracy stands still while a weak leak of a rare class is learned.
    """

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        held = self._validation(y, groups)
        rows = np.flatnonzero(~held)
        validation = (X[held], y[held]) if held.any() else (X, y)
        batch = int(np.clip(len(rows) // 12, 1, 200))
        epochs = math.ceil(_STEPS_A_ROUND * batch / len(rows))  # in a round
        patience = 4 if len(rows) > 20_000 else 6
        options = {} if self.kind == "number" else {"classes": np.unique(y)}
        generator = np.random.default_rng(self.seed)
        model = self.model_ = self._model(batch)
        best_loss = np.inf
        best_round = 0
        for count in range(_MOST_EPOCHS // epochs):
            order = np.concatenate([generator.permutation(rows) for _ in range(epochs)])
            model.partial_fit(X[order], y[order], **options)
            loss = self._loss(model, *validation)
            if loss < best_loss - _LEAST_GAIN:
                best_loss = loss
                best_round = count
                self.model_ = copy.deepcopy(model)
            if count - best_round >= patience or best_loss < _SOLVED:
                break
        return self

    def _model(self, batch: int) -> Any:
        build = MLPRegressor if self.kind == "number" else MLPClassifier
        return build(
            hidden_layer_sizes=(64,),
            alpha=1e-3,
            batch_size=batch,
            learning_rate_init=2e-3,
            shuffle=False,  # `fit` does that in a fraction of the time
            random_state=self.seed,
        )

    def _loss(self, model: Any, X: np.ndarray, y: np.ndarray) -> float:
        if self.kind == "number":
            return float(np.mean((model.predict(X) - y) ** 2))
        column = np.searchsorted(model.classes_, y)
        right = model.predict_proba(X)[np.arange(len(y)), column]
        return float(-np.log(right + 1e-7).mean())


class Trained:
    """A copy of an estimator, fitted on the rows whose label is known.

    `groups` marks the rows of one person. With too few rows it learns nothing, and guesses.
    """

    def __init__(
        self, attacker: Any, features: np.ndarray, secret: Label, groups: np.ndarray | None = None
    ) -> None:
        self.classes = secret.classes
        self.model: Any = None
        if secret.classes is None:
            target, rows = self._standardized(secret)
        else:
            target, rows = self._merged(secret)
        if not rows.any():
            return
        model = clone(attacker, safe=False)
        too_few = rows.sum() < _FEWEST_TO_VALIDATE * max(len(secret.classes or ()), 2)
        if too_few and getattr(model, "early_stopping", None) is True:
            model.early_stopping = False
        options = {}
        if groups is not None and isinstance(model, Validated):
            options["groups"] = np.asarray(groups)[rows]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(features if rows.all() else features[rows], target[rows], **options)
        self.model = model
        self.seen = np.unique(target[rows])

    def _standardized(self, secret: Label) -> tuple[np.ndarray, np.ndarray]:
        """The target for a number, and the rows to learn from."""
        rows = secret.known
        known = secret.values[rows] if rows.any() else np.zeros(1)
        self.mean = known.mean()
        self.scale = known.std() or 1.0
        return (secret.values - self.mean) / self.scale, rows & (rows.sum() >= _RAREST_CLASS)

    def _merged(self, secret: Label) -> tuple[np.ndarray, np.ndarray]:
        """The target for classes, and the rows to learn from."""
        counts = secret.counts()
        self.prior = counts / max(counts.sum(), 1)
        self.label = _labels(secret)
        target = self.label[np.nan_to_num(secret.values).astype(int)]
        common = np.flatnonzero(np.bincount(self.label, counts) >= _RAREST_CLASS)
        return target, secret.known & np.isin(target, common) & (len(common) >= 2)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Numbers in the label's unit, or (rows, classes) scores: probabilities if it has them."""
        if self.classes is None:
            if self.model is None:
                return np.full(len(features), self.mean)
            guess = np.ravel(self.model.predict(features)).astype(float)
            return guess * self.scale + self.mean
        if self.model is None:
            return np.tile(self.prior, (len(features), 1))
        if hasattr(self.model, "predict_proba"):
            return self._probabilities(self.model.predict_proba(features))
        if hasattr(self.model, "decision_function"):
            return self._decision_values(self.model.decision_function(features))
        named = np.ravel(self.model.predict(features))
        return self._probabilities(named[:, None] == self.seen)

    def _probabilities(self, of_seen: np.ndarray) -> np.ndarray:
        """Classes learned under one label share its probability as they share its rows."""
        of_labels = np.zeros((len(of_seen), len(self.label)))
        of_labels[:, self.seen] = of_seen
        label_prior = np.bincount(self.label, self.prior)[self.label]
        return of_labels[:, self.label] * (self.prior / np.maximum(label_prior, 1e-12))

    def _decision_values(self, of_seen: np.ndarray) -> np.ndarray:
        if of_seen.ndim == 1:
            of_seen = np.column_stack([-of_seen, of_seen])
        of_labels = np.full((len(of_seen), len(self.label)), _NO_SCORE)
        of_labels[:, self.seen] = of_seen
        return of_labels[:, self.label]


def _labels(secret: Label) -> np.ndarray:
    """The label under which each class is learned. To save time, very rare classes share one."""
    counts = secret.counts() / secret.draws
    commonest = np.argsort(-counts, kind="stable")[:_ALWAYS_LEARNED]
    rare = np.setdiff1d(np.flatnonzero(counts < secret.enough_rows() / 3), commonest)
    labels = np.arange(len(counts))
    labels[rare] = rare[:1]
    return labels
