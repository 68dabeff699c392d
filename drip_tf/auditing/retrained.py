"""Fresh attackers, trained for the occasion and scored on rows that they did not see."""

from collections.abc import Mapping

import numpy as np

from drip_tf.auditing.attackers import Attackers, default_attackers
from drip_tf.auditing.leak import Estimate, measure, strongest
from drip_tf.auditing.report.data import Attack
from drip_tf.records.learners import Trained
from drip_tf.records.secrets import Secret
from drip_tf.records.splits import assign_folds

Views = Mapping[tuple[str, str], np.ndarray]
"""Features to score on, by (threat model, data): ("retrained", "release"), ("closed", "release"), ..."""


def cross_fit(
    features: np.ndarray,
    secret: Secret,
    *,
    views: Views | None = None,
    attackers: Attackers | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
) -> list[Attack]:
    """Train on `features` fold by fold, and score each fold's own rows of every view.

    The default view is the features themselves, as a release. Training on raw features with the views
    {("retrained", "raw"): raw, ("closed", "release"): release} gives the other two figures of an audit.
    """
    views = views or {("retrained", "release"): features}
    folds, attacks = assign_folds(secret, groups=groups, seed=seed), []
    for name, attacker in (attackers or default_attackers(secret.kind, seed=seed)).items():
        for key, prediction in out_of_fold(
            attacker, features, secret, folds, views, groups
        ).items():
            attacks.append(score(name, key, secret, prediction, folds=folds, groups=groups))
    return attacks


def out_of_fold(
    attacker: object,
    features: np.ndarray,
    secret: Secret,
    folds: np.ndarray,
    views: Views,
    groups: np.ndarray | None = None,
) -> dict[tuple[str, str], np.ndarray]:
    """Each view's predictions, every row by a copy of the attacker that trained on the other folds."""
    shape = (len(secret),) if secret.classes is None else (len(secret), len(secret.classes))
    predictions = {key: np.zeros(shape) for key in views}
    for fold in np.unique(folds):
        held = folds == fold
        trained = Trained(
            attacker,
            features[~held],
            secret[~held],
            None if groups is None else np.asarray(groups)[~held],
        )
        for key, view in views.items():
            predictions[key][held] = trained.predict(view[held])
    return predictions


def train_and_test(
    train_features: np.ndarray,
    train_secret: Secret,
    views: Views,
    test_secret: Secret,
    *,
    attackers: Attackers | None = None,
    groups: np.ndarray | None = None,
    train_groups: np.ndarray | None = None,
    seed: int = 0,
) -> list[Attack]:
    """Train once and score other rows. Slice both secrets from one `Secret`, so that their classes agree.

    `groups` belongs to the test rows and `train_groups` to the others. Several noise draws of one row are one group.
    """
    attacks = []
    for name, attacker in (attackers or default_attackers(train_secret.kind, seed=seed)).items():
        trained = Trained(attacker, train_features, train_secret, train_groups)
        attacks += [
            score(name, key, test_secret, trained.predict(view), groups=groups)
            for key, view in views.items()
        ]
    return attacks


def score(
    attacker: str,
    view: tuple[str, str],
    secret: Secret,
    prediction: np.ndarray,
    *,
    folds: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Attack:
    """An `Attack` from held-out predictions, whoever made them."""
    accuracy = None
    if secret.classes is not None and prediction.ndim == 2:
        accuracy = float((prediction.argmax(axis=1) == secret.values)[secret.known].mean())
    return Attack(
        attacker, *view, measure(secret, prediction, folds=folds, groups=groups), accuracy
    )


def held_out_leak(
    known: np.ndarray,
    known_secret: Secret,
    unseen: np.ndarray,
    unseen_secret: Secret,
    *,
    known_people: np.ndarray | None = None,
    unseen_people: np.ndarray | None = None,
    seed: int = 0,
) -> Estimate:
    attacks = train_and_test(
        known,
        known_secret,
        {("retrained", "release"): unseen},
        unseen_secret,
        groups=unseen_people,
        train_groups=known_people,
        seed=seed,
    )
    return strongest(attack.leak for attack in attacks)
