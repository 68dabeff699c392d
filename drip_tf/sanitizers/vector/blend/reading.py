"""Fit the reader: an imitation of the service, and a linear guess at each secret."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import log_softmax, logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPRegressor

from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.data.service import DecisionRule
from drip_tf.sanitizers.vector.blend.mechanism import VectorReader
from drip_tf.sanitizers.vector.task import VectorTask

_STRENGTHS = (0.3, 1, 3, 10, 100)  # C of a logistic regression, times the dimensions
_RIDGES = np.logspace(-2, 6, 9)
_FOLDS = 3
_MOST_TUNED = 10_000  # vectors on which C is chosen
_NEVER = -30.0  # the logit of a class that training lacked
_LOGISTIC_SPREAD = np.pi / 3**0.5
_LEAST_CHANCE = 1e-6  # under which float32 holds no logit
_SURE = 8.0  # a logit beyond which an imitation need not follow the service
_PROBES = 20_000  # made-up vectors that the service is asked about
_JITTER = 0.3  # of a probe, in units of each dimension's spread
_LINEAR = 0.99  # the R² from which a service counts as linear
_HIDDEN = 64
_EPOCHS = 30


class Affine(NamedTuple):
    kernel: np.ndarray  # (d, outputs)
    bias: np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.kernel + self.bias


class Imitation(NamedTuple):
    """linear(x) + relu(hidden(x)) @ last."""

    linear: Affine
    hidden: Affine
    last: np.ndarray


class Reading(NamedTuple):
    reader: VectorReader
    directions: np.ndarray  # (d, any): those that the service reads
    # For each secret, the chances of its classes by a model that did not learn from the person.
    beliefs: list[np.ndarray]


def fit_reader(
    task: VectorTask, data: Dataset, secrets: list[Label], generator: np.random.Generator
) -> Reading:
    """`secrets` are those of `data`, as classes."""
    mean = data.records.mean(axis=0)
    scale = np.sqrt(data.records.var(axis=0).mean()) or 1.0
    vectors = (data.records - mean) / scale
    folds = generator.permutation(data.headcount)[data.people] % _FOLDS

    rule = task.rule
    service = _linear(Affine(np.zeros((len(mean), 0)), np.zeros(0)))
    if task.legacy is not None:
        dtype = task.data.records.dtype

        def as_given(rows: np.ndarray) -> np.ndarray:
            return task.form.conform(mean + scale * rows, dtype).astype(dtype)

        # A probe takes the form of the user's vectors, and is known as the service gets it.
        probes = as_given(_probes(vectors, generator))
        scores = task.legacy.scores(probes)
        service = _imitate((probes - mean) / scale, scores, task.legacy.rule, generator)
    elif rule is not None:
        service = _linear(_stand_in(vectors, data.public[0], rule, folds))
    guesses = [_classifier(vectors, secret, folds) for secret in secrets]

    parts = [service.hidden, service.linear, *(model for model, _ in guesses)]
    inflow = np.hstack([part.kernel for part in parts]) / scale
    bias = np.concatenate([part.bias for part in parts]) - mean @ inflow
    widths = np.array([len(part.bias) for part in parts[1:]])
    last = block_diag(service.last, np.zeros((0, widths[1:].sum())))
    reader = VectorReader(inflow, bias, last, widths, rule is not None and bool(rule.decisions))
    return Reading(reader, service.linear.kernel, [beliefs for _, beliefs in guesses])


def _linear(model: Affine) -> Imitation:
    width, outputs = model.kernel.shape
    return Imitation(model, Affine(np.zeros((width, 0)), np.zeros(0)), np.zeros((0, outputs)))


def _stand_in(vectors: np.ndarray, target: Label, rule: DecisionRule, folds: np.ndarray) -> Affine:
    if target.classes is not None:
        model, _ = _classifier(vectors, target, folds)
        if rule.cut is None:
            return model
        return Affine(model.kernel, model.bias - [0, logit(rule.cut)])
    scores = target.values[target.known, None]
    if scores.min() >= 0 and scores.max() <= 1 and 0 < (rule.cut or 0.5) < 1:
        # Most likely a chance, whose logit is the linear one.
        scores = logit(scores.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        rule = replace(rule, cut=None if rule.cut is None else float(logit(rule.cut)))
    ridge = RidgeCV(_RIDGES).fit(vectors[target.known], _as_logits(scores, rule))
    return _affine_of(ridge)


def _affine_of(model: RidgeCV | LinearRegression) -> Affine:
    return Affine(np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_))


def _as_logits(scores: np.ndarray, rule: DecisionRule) -> np.ndarray:
    """Scores as a `VectorReader` gives them: the highest decides, or each has unit variance."""
    if not rule.decisions:
        return (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-30)
    cut = rule.threshold
    if rule.probabilities:
        logits = np.log(np.maximum(scores, _LEAST_CHANCE))
        if cut is not None:
            logits[:, 1] -= logit(cut)
    else:
        if cut is not None:
            scores = (scores[:, -1:] - cut) * [0, 1]
        logits = scores * _LOGISTIC_SPREAD / max(scores.std(axis=0).max(), 1e-30)
    return logits - logits.mean(axis=1, keepdims=True)


def _classifier(vectors: np.ndarray, label: Label, folds: np.ndarray) -> tuple[Affine, np.ndarray]:
    """A logistic regression, and each vector's chances by one that did not see its fold."""

    def out_of_fold(strength: float, rows: np.ndarray) -> np.ndarray:
        logits = np.zeros((len(rows), len(label.counts())))
        for fold in range(_FOLDS):
            held = folds[rows] == fold
            model = _logistic(vectors[rows[~held]], label[rows[~held]], strength)
            logits[held] = model(vectors[rows[held]])
        return logits

    tuned = np.flatnonzero(label.known)[:_MOST_TUNED]
    truth = label.values[tuned].astype(int)

    def likelihood(strength: float) -> float:
        logs = log_softmax(out_of_fold(strength, tuned), axis=1)
        return logs[np.arange(len(tuned)), truth].mean()

    best = max(_STRENGTHS, key=likelihood)
    beliefs = softmax(out_of_fold(best, np.arange(len(vectors))), axis=1)
    return _logistic(vectors, label, best), beliefs


def _logistic(vectors: np.ndarray, label: Label, strength: float) -> Affine:
    present = label.counts() > 0
    kernel = np.zeros((vectors.shape[1], len(present)))
    bias = np.where(present, 0.0, _NEVER)
    if present.sum() > 1:
        model = LogisticRegression(C=strength / vectors.shape[1], max_iter=200)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(vectors[label.known], label.values[label.known])
        # Of two classes, scikit-learn gives the second one's logit alone.
        given = np.flatnonzero(present)[-len(model.coef_) :]
        kernel[:, given] = model.coef_.T
        bias[given] = model.intercept_
    return Affine(kernel, bias)


def _probes(vectors: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Real vectors, and made-up ones between and around them."""
    count = max(_PROBES, 3 * vectors.shape[1])
    first, second = vectors[generator.integers(len(vectors), size=(2, count))]
    probes = first + generator.uniform(0, 0.5, (count, 1)) * (second - first)
    probes += _JITTER * vectors.std(axis=0) * generator.normal(size=probes.shape)
    return np.vstack([vectors[:_PROBES], probes])


def _imitate(
    probes: np.ndarray, scores: np.ndarray, rule: DecisionRule, generator: np.random.Generator
) -> Imitation:
    """From its scores of enough probes, a linear service is known exactly."""
    logits = _as_logits(scores, rule)
    exact = np.ones(len(probes), dtype=bool)
    if rule.probabilities:
        exact = scores.min(axis=1) > _LEAST_CHANCE
    if exact.sum() > 2 * probes.shape[1]:
        linear = _affine_of(LinearRegression().fit(probes[exact], logits[exact]))
        agrees = linear(probes[~exact]).argmax(axis=1) == logits[~exact].argmax(axis=1)
        is_linear = r2_score(logits[exact], linear(probes[exact])) >= _LINEAR
        if is_linear and np.count_nonzero(~agrees) <= (1 - _LINEAR) * len(probes):
            return _linear(linear)
    return _network(probes, logits.clip(-_SURE, _SURE), generator)


def _network(probes: np.ndarray, logits: np.ndarray, generator: np.random.Generator) -> Imitation:
    """A linear model, and hidden units for what that misses."""
    linear = _affine_of(RidgeCV(_RIDGES).fit(probes, logits))
    missed = logits - linear(probes)
    spread = missed.std() or 1.0
    network = MLPRegressor(
        hidden_layer_sizes=(_HIDDEN,),
        alpha=0.1,
        max_iter=_EPOCHS,
        random_state=int(generator.integers(2**31)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(probes.astype("float32"), (missed / spread).squeeze().astype("float32"))
    linear = Affine(linear.kernel, linear.bias + spread * network.intercepts_[1])
    hidden = Affine(network.coefs_[0], network.intercepts_[0])
    return Imitation(linear, hidden, spread * network.coefs_[1])
