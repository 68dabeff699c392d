"""How a sanitizer of embeddings is scored: in the paper's closed environment, and outside it."""

from collections.abc import Callable

import numpy as np
from common.results import Scores

from closed.data import Sets, joined, people
from closed.embeddings import Embeddings
from drip_tf import ClosedEnvironment, audit
from drip_tf.auditing.vectors.attackers import quick_vector_leak
from drip_tf.data.labels import Label
from drip_tf.data.verification import Pairs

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


def attack_scores(sanitize: Sanitize, release: np.ndarray, sets: Sets, seed: int) -> Scores:
    """The audit of `release`, which is that of the unseen vectors, by its two kinds of attacker."""
    train = sets.train
    unseen = sets.unseen
    report = audit(
        unseen["embedding"],
        release,
        private=unseen["gender"],
        groups=unseen["identity"],
        sanitizer=sanitize,
        train=(train["embedding"], train["gender"], train["identity"]),
        kind="vector",
        random_state=seed,
    )
    # Whoever holds the sanitizer can also do what a retrained attacker does.
    informed = [attack for attack in report.secrets[0].attacks if attack.data == "release"]
    retrained = [attack for attack in informed if attack.threat_model == "retrained"]
    return {
        "leak": report.leak,
        "informed_accuracy": max(attack.accuracy or 0.0 for attack in informed),
        "retrained_leak": max(attack.leak.value for attack in retrained),
        "retrained_accuracy": max(attack.accuracy or 0.0 for attack in retrained),
    }


def brief_leak(sanitize: Sanitize, sets: Sets) -> float:
    """Two of the informed attackers, a linear model and a kernel machine, on one release."""
    everyone = joined(sets.unseen, sets.train)
    is_unseen = np.arange(len(everyone["gender"])) < len(sets.unseen["gender"])
    release = sanitize(everyone["embedding"])
    gender = Label.of(everyone["gender"])
    return quick_vector_leak(release, gender, people(everyone), is_unseen).value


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
