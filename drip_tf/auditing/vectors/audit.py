"""Audit a release of embeddings, whichever tool made it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score

from drip_tf.auditing.attackers import default_attackers, extended
from drip_tf.auditing.leak import Estimate, strongest
from drip_tf.auditing.proxies import order_leak, order_warning
from drip_tf.auditing.report.data import Attack, AuditReport, SecretAudit, Utility, check_limit
from drip_tf.auditing.retrained import cross_fit, out_of_fold
from drip_tf.auditing.vectors.alignment import check_alignment
from drip_tf.auditing.vectors.attackers import standardize, vector_attackers
from drip_tf.progress import progress
from drip_tf.records.people import read_labels, read_people, sample_people
from drip_tf.records.secrets import Secret
from drip_tf.records.splits import assign_folds
from drip_tf.records.vectors import check_vectors, unit
from drip_tf.records.verification import FALSE_ACCEPTS, Pairs, can_verify

MOST_VECTORS = 10_000  # a kernel machine's time grows with the square of the rows
_RAW, _CLOSED, _RETRAINED = ("retrained", "raw"), ("closed", "release"), ("retrained", "release")
_NO_GROUPS = (
    "No groups were given. If a person has several vectors, attackers can recognise the person instead of inferring "
    "the secret, and the leak is overstated. Name the identities with groups (--groups)."
)


def audit_vectors(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    groups: Any = None,
    attackers: Any = None,
    positions: Any = None,
    max_leak: float | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Train fresh attackers on `sanitized`, which holds `raw`'s rows in order, and score them on other people.

    `private` and `public` are labels: an array, a Series, a DataFrame or a dict of arrays. `groups` is each
    row's identity: it keeps a person on one side of every split, and lets the audit score verification.
    `attackers` are scikit-learn estimators, in a list or by name, to run besides the default ones.
    `positions` is each row's place in the released file, if that was shuffled and has been put back in order.
    """
    check_limit(max_leak)
    raw, release = check_vectors(raw, "the raw data"), check_vectors(sanitized, "the release")
    secrets = read_labels(private, len(raw), "private")
    tasks = [] if public is None else read_labels(public, len(raw), "public")
    person = read_people(groups, len(raw))
    return attack_vectors(
        raw,
        release,
        secrets,
        None if groups is None else person,
        tasks=tasks,
        attackers=attackers,
        positions=None if positions is None else np.asarray(positions),
        max_leak=max_leak,
        warnings=check_alignment(raw, release),
        verbose=verbose,
        seed=random_state,
    )


def attack_vectors(
    raw: np.ndarray,
    release: np.ndarray,
    secrets: list[Secret],
    person: np.ndarray | None,
    *,
    tasks: Sequence[Secret] = (),
    attackers: Any = None,
    positions: Any = None,
    max_leak: float | None,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    verbose: bool,
    seed: int,
) -> AuditReport:
    """The audit itself, of rows that are known to line up."""
    notes, warnings = [*notes, *[_NO_GROUPS] * (person is None)], list(warnings)
    person = np.arange(len(raw)) if person is None else person
    rows = sample_people(person, MOST_VECTORS, np.random.default_rng(seed))
    if len(rows) < len(raw):
        notes.append(
            f"The audit used {len(rows):,} of the {len(raw):,} vectors, from people drawn at random."
        )
    raw, release, person, comparable = (
        raw[rows],
        release[rows],
        person[rows],
        raw.shape == release.shape,
    )
    # Models trained on raw vectors read the release on the raw scale, as an existing model would.
    legacy = {
        _RAW: standardize(raw),
        **({_CLOSED: standardize(release, like=raw)} if comparable else {}),
    }
    released, audits = standardize(release), []
    for secret in (secret[rows] for secret in secrets):
        team = extended(vector_attackers(secret.kind, seed=seed), attackers, secret.kind)
        attacks: list[Attack] = []
        with progress(f"attacking {secret.name}" if verbose else None, len(team)) as advance:
            for name, attacker in team.items():
                options: dict[str, Any] = {
                    "attackers": {name: attacker},
                    "groups": person,
                    "seed": seed,
                }
                attacks += cross_fit(legacy[_RAW], secret, views=legacy, **options)
                attacks += cross_fit(released, secret, **options)
                advance(1)
        order = order_leak(
            secret,
            positions=None if positions is None else positions[rows],
            groups=person,
            seed=seed,
        )
        warnings += filter(None, [order_warning(secret.name, order)])
        audits.append(SecretAudit.of(secret, attacks, from_order=order))
    utility = _verification(raw, release, person) if can_verify(person) else []
    utility += [
        metric
        for task in tasks
        for metric in _prediction(task[rows], legacy, released, person, seed)
    ]
    fidelity = (
        {"cosine": float((unit(raw) * unit(release)).sum(axis=1).mean())} if comparable else {}
    )
    return AuditReport(
        "vector",
        tuple(audits),
        tuple(utility),
        fidelity,
        notes=tuple(notes),
        max_leak=max_leak,
        warnings=tuple(warnings),
    )


def _verification(raw: np.ndarray, release: np.ndarray, person: np.ndarray) -> list[Utility]:
    """`legacy` is a sanitized probe against a raw gallery, and `retrained` has both sides sanitized."""

    def scores(probes: np.ndarray, gallery: np.ndarray) -> tuple[float | None, float | None]:
        if probes.shape != gallery.shape:
            return None, None
        pairs = Pairs.of(probes, person, gallery=gallery)
        return pairs.auc, pairs.true_accepts()

    auc, accepts = zip(
        scores(raw, raw), scores(release, raw), scores(release, release), strict=True
    )
    return [
        Utility("verification", "auc", 0.5, *auc),
        Utility("verification", "true_accepts", FALSE_ACCEPTS, *accepts),
    ]


def _prediction(
    task: Secret,
    legacy: dict[tuple[str, str], np.ndarray],
    released: np.ndarray,
    person: np.ndarray,
    seed: int,
) -> list[Utility]:
    """A linear model of a public label, which is how embeddings are most often read."""
    model, folds = (
        default_attackers(task.kind)["linear"],
        assign_folds(task, groups=person, seed=seed),
    )
    found = out_of_fold(model, legacy[_RAW], task, folds, legacy)
    found |= out_of_fold(model, released, task, folds, {_RETRAINED: released})
    truth = task.values[task.known]

    def row(metric: str, guess: float) -> Utility:
        values = (
            score(metric, found[key]) if key in found else None
            for key in (_RAW, _CLOSED, _RETRAINED)
        )
        return Utility(task.name, metric, guess, *values)

    def score(metric: str, prediction: np.ndarray) -> float:
        if metric == "auc":
            return float(roc_auc_score(truth, prediction[task.known, 1]))
        if metric == "r2":
            return float(r2_score(truth, prediction[task.known]))
        return float((prediction[task.known].argmax(axis=1) == truth).mean())

    if task.classes is None:
        return [row("r2", 0.0)]
    accuracy = row("accuracy", float(task.counts().max() / len(truth)))
    return [row("auc", 0.5), accuracy] if len(task.classes) == 2 else [accuracy]


def quick_vector_leak(release: np.ndarray, secret: Secret, person: np.ndarray) -> Estimate:
    attackers = {
        name: model
        for name, model in vector_attackers("classes").items()
        if name in ("linear", "kernel")
    }
    attacks = cross_fit(standardize(release), secret, attackers=attackers, groups=person)
    return strongest(attack.leak for attack in attacks)
