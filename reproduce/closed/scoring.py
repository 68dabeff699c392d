"""How a sanitizer of embeddings is scored: in the paper's closed environment, and outside it."""

from collections.abc import Callable

import numpy as np
from common.results import Scores

from closed.data import Sets, people
from drip_tf import ClosedEnvironment
from drip_tf.auditing.retrained import cross_fit
from drip_tf.auditing.vectors.attackers import standardize, vector_attackers
from drip_tf.datasets.embeddings import Embeddings
from drip_tf.records.secrets import Secret
from drip_tf.records.verification import Pairs

Sanitize = Callable[[np.ndarray], np.ndarray]
FALSE_ACCEPTS = np.logspace(-5, 0, 200)


def closed_scores(environment: ClosedEnvironment, sanitize: Sanitize, sets: Sets) -> Scores:
    """The paper's columns: the certificate on the test set, and what then happens to the users."""
    promised = environment.certify(sanitize, sets.test)
    delivered = environment.certify(sanitize, sets.users)
    scores = {
        "utility": promised.utility.value,
        "privacy": promised.privacy.value,
        "auc_loss": promised.raw_utility.value - promised.utility.value,
        "user_auc": delivered.utility.value,
    }
    for score in delivered.scores:
        if score.task == "private":
            scores[f"{score.algorithm}_accuracy"] = score.sanitized.value
    return scores


def retrained_scores(
    release: np.ndarray, unseen: Embeddings, seed: int, *, every_attacker: bool
) -> Scores:
    """Attackers learn from some people's released vectors, and are scored on other people's."""
    attackers = vector_attackers("classes", seed=seed)
    if not every_attacker:
        attackers = {name: attackers[name] for name in ("linear", "kernel")}
    gender = Secret.of(unseen["gender"])
    attacks = cross_fit(
        standardize(release), gender, attackers=attackers, groups=people(unseen), seed=seed
    )
    accuracies = {attack.attacker: attack.accuracy or 0.0 for attack in attacks}
    return {
        "retrained_accuracy": max(accuracies.values()),
        "retrained_linear_accuracy": accuracies["linear"],
        "leak": max(attack.leak.value for attack in attacks),
    }


def verification_scores(release: np.ndarray, unseen: Embeddings) -> Scores:
    """At a working threshold, which the paper's AUC hides, and against a gallery of raw vectors."""
    both_released = Pairs.of(release, people(unseen))
    against_raw = Pairs.of(release, people(unseen), gallery=unseen["embedding"])
    return {
        "true_accepts": both_released.true_accepts(),
        "raw_gallery_auc": against_raw.auc,
        "raw_gallery_true_accepts": against_raw.true_accepts(),
    }


def roc(release: np.ndarray, unseen: Embeddings) -> np.ndarray:
    """The share of true accepts at each of `FALSE_ACCEPTS`."""
    pairs = Pairs.of(release, people(unseen))
    return np.array([pairs.true_accepts(rate) for rate in FALSE_ACCEPTS])
