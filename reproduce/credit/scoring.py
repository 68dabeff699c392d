"""How a release of a fold is scored: by attackers, by a retrained model and by the legacy one."""

import numpy as np
from common.results import Scores
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler

from credit.folds import Fold, Release, service_model
from credit.informed import InformedAttacker
from drip_tf.auditing.attackers import default_attackers, linear_attacker
from drip_tf.auditing.leak import measure
from drip_tf.auditing.learners import Trained
from drip_tf.data.labels import Label

DRAWS = 3


class Draws:
    """Several releases of a fold's rows, one under the other. A method without noise gets one."""

    def __init__(self, fold: Fold, release: Release) -> None:
        first_seed = 100 * fold.seed
        train = [fold.scale(release(fold.train, first_seed + draw)) for draw in range(DRAWS)]
        test = [fold.scale(release(fold.test, first_seed + DRAWS + draw)) for draw in range(DRAWS)]
        self.count = 1 if np.array_equal(train[0], train[1]) else DRAWS
        self.train = np.vstack(train[: self.count])
        self.test = np.vstack(test[: self.count])
        self.train_rows = np.tile(fold.train, self.count)
        self.test_rows = np.tile(fold.test, self.count)

    def retrained(self, label: Label) -> Trained:
        """The service's kind of model, trained on the release."""
        return Trained(service_model(label, self.count), self.train, label[self.train_rows])


def score(fold: Fold, release: Release, attacker: InformedAttacker) -> Scores:
    """The leak is the higher of `attacker`'s and that of the models behind the paper's columns."""
    draws = Draws(fold, release)
    public = fold.public[draws.test_rows]
    paper_leak, paper_columns = _attack_for_paper_columns(fold, draws)
    return {
        "leak": max(attacker.leak(release), paper_leak),
        "three_release_leak": paper_leak,
        **paper_columns,
        **_metrics(public, draws.retrained(fold.public).predict(draws.test)),
        **_legacy_metrics(public, fold.legacy.predict(draws.test)),
        "likeness": _likeness(fold.raw[draws.test_rows], draws.test),
    }


def score_briefly(fold: Fold, release: Release, attacker: InformedAttacker) -> Scores:
    """Only the informed attacker and the legacy model, for an experiment with many points."""
    draws = Draws(fold, release)
    legacy = _legacy_metrics(fold.public[draws.test_rows], fold.legacy.predict(draws.test))
    return {"leak": attacker.leak(release), **legacy}


def score_for_smoke(fold: Fold, release: Release) -> Scores:
    """Linear models on one release. That shows that a method runs, and not that it hides."""
    known = fold.scale(release(fold.train, 0))
    unseen = fold.scale(release(fold.test, 1))
    guesses = {}
    for label in (fold.private, fold.public):
        model = Trained(linear_attacker(label.kind), known, label[fold.train])
        guesses[label.name] = model.predict(unseen)
    private = fold.private[fold.test]
    public = fold.public[fold.test]
    return {
        "leak": measure(private, guesses[private.name]).value,
        **_metrics(private, guesses[private.name]),
        **_metrics(public, guesses[public.name]),
        **_legacy_metrics(public, fold.legacy.predict(unseen)),
    }


def score_guessing(fold: Fold) -> Scores:
    """Always answer with the training rows' median age and their share of good credit."""
    private_guess = _constant_guess(fold.private, fold)
    public_guess = _constant_guess(fold.public, fold)
    return {
        "leak": measure(fold.private[fold.test], private_guess).value,
        **_metrics(fold.private[fold.test], private_guess),
        **_metrics(fold.public[fold.test], public_guess),
        **_legacy_metrics(fold.public[fold.test], public_guess),
    }


def _attack_for_paper_columns(fold: Fold, draws: Draws) -> tuple[float, Scores]:
    """The best leak and the best of the paper's metrics, among five models of the secret."""
    scaler = StandardScaler().fit(draws.train)
    known = scaler.transform(draws.train)
    unseen = scaler.transform(draws.test)
    service = draws.retrained(fold.private)
    guesses = [service.predict(draws.test)]
    service.model = service.model.named_estimators_["forest"]  # which is an attacker on its own
    guesses.append(service.predict(draws.test))
    for attacker in default_attackers(fold.private.kind).values():
        guesses.append(Trained(attacker, known, fold.private[draws.train_rows]).predict(unseen))
    truth = fold.private[draws.test_rows]
    leaks = [measure(truth, guess, groups=draws.test_rows).value for guess in guesses]
    return max(leaks), _best([_metrics(truth, guess) for guess in guesses])


def _likeness(raw: np.ndarray, released: np.ndarray) -> float:
    """The mean correlation of a released column with its raw self. A constant one counts as 0."""
    products = StandardScaler().fit_transform(raw) * StandardScaler().fit_transform(released)
    return float(products.mean())


def _constant_guess(label: Label, fold: Fold) -> np.ndarray:
    known = label[fold.train]
    if label.classes is None:
        return np.full(len(fold.test), np.median(known.values))
    return np.tile(known.counts() / len(known), (len(fold.test), 1))


def _metrics(label: Label, prediction: np.ndarray) -> Scores:
    if label.classes is None:
        correlation = np.corrcoef(label.values, prediction)[0, 1] if np.ptp(prediction) else 0.0
        return {
            "age_mae": np.abs(prediction - label.values).mean(),
            "age_max_corr": max(correlation, 0.0),
        }
    good = prediction[:, 1]
    return {
        "credit_auc": roc_auc_score(label.values, good),
        "credit_loss": log_loss(label.values, good.clip(0, 1)),
        "credit_accuracy": np.mean(prediction.argmax(axis=1) == label.values),
    }


def _legacy_metrics(label: Label, prediction: np.ndarray) -> Scores:
    scores = _metrics(label, prediction)
    scores.pop("age_max_corr", None)
    return {f"legacy_{name}": value for name, value in scores.items()}


def _best(attackers: list[Scores]) -> Scores:
    """For each metric, the score of the attacker that does best on it."""
    best = {}
    for metric in attackers[0]:
        values = [scores[metric] for scores in attackers]
        lower_is_better = metric.endswith(("mae", "loss"))
        best[metric] = min(values) if lower_is_better else max(values)
    return best
