"""One audit, for any kind of data: split, train attackers, score, estimate, report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drip_tf.auditing import findings
from drip_tf.auditing.attackers import linear_attacker
from drip_tf.auditing.attempts import AttackSuite, Attempt, as_attacks
from drip_tf.auditing.effort import FULL, current_effort
from drip_tf.auditing.exposure import exposure_of
from drip_tf.auditing.features.plain import Features
from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.informed.attacker import Informed
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.proxies import clearly_leaks, order_leak, order_warning
from drip_tf.auditing.report.data import RETRAINED, Attack, Exposure, SecretAudit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.subject import Subject, as_column
from drip_tf.auditing.utility import Usefulness, stand_in_usefulness
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.progress import progress


@dataclass
class Trial:
    """`secrets` and `tasks` have a value for each record of the subject's cohort."""

    subject: Subject
    secrets: Sequence[Label]
    tasks: Sequence[Label] = ()
    max_leak: float | None = None
    verbose: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def report(
        self, *, service: Usefulness | None = None, threshold: float | None = None
    ) -> AuditReport:
        """`service` is what the real service makes of the release. It answers the first task."""
        uses = [] if service is None else [service]
        for task in self.tasks[len(uses) :]:
            with progress(self._label(f'Learning "{task.name}"'), 1):
                uses.append(stand_in_usefulness(self.subject, task, self.secrets, threshold))
        self.warnings += [warning for use in uses for warning in use.warnings]
        answers = uses[0].answers if uses and self.subject.attacks_answer else None
        attacked = [self._attack(secret, answers) for secret in self.secrets]
        if current_effort() != FULL:
            self.notes.append(findings.BRIEF_EFFORT)
        of_tasks = [entry for use in uses for entry in use.utility]
        return AuditReport(
            self.subject.kind,
            tuple(audit for audit, _ in attacked),
            utility=(*of_tasks, *self.subject.own_utility()),
            fidelity=self.subject.fidelity(),
            notes=tuple(dict.fromkeys(self.notes)),
            max_leak=self.max_leak,
            warnings=tuple(self.warnings),
            exposure=tuple(exposure for _, exposure in attacked if exposure),
            services=tuple(use.service for use in uses),
            required_threat="informed",
        )

    def _attack(
        self, secret: Label, answers: np.ndarray | None
    ) -> tuple[SecretAudit, Exposure | None]:
        subject = self.subject
        split = subject.cohort.split(secret)
        informed = subject.informed_suites(secret, self.max_leak or DEFAULT_LIMIT)
        proxies, attempts = subject.own_findings(secret)
        attempts = self._run(subject.retrained_team(secret), split, "one release") + attempts
        for suite in informed:
            attempts += self._run_informed(suite, subject.cohort.informed_split(secret))
        raw_split = subject.cohort.raw_split(secret)
        of_raw = self._run(subject.raw_team(secret), raw_split, "raw records")
        on_raw = [attempt for attempt in of_raw if attempt.view.data == "raw"]
        closed = [attempt for attempt in of_raw if attempt.view.data == "release"]

        # Whoever holds labelled raw records can train the closed attackers too, so they count.
        counting = attempts + closed if informed else attempts
        attacks = as_attacks(counting, secrets=len(self.secrets))
        attacks += as_attacks(on_raw)
        if not informed:
            attacks += as_attacks(closed)

        scored = secret[subject.cohort.audited]
        audit = SecretAudit.of(scored, attacks, proxies=tuple(proxies))
        if self.tasks and subject.pools:
            audit = replace(audit, with_public=self._with_public(split, audit))
        if answers is not None:
            audit = replace(audit, from_answer=self._from_answer(scored, answers))
        exposure = exposure_of(secret.name, counting, subject.traits(self.tasks))
        self.notes += findings.coverage(secret, scored, subject.noun)
        self.warnings += findings.warnings(audit, exposure)
        return audit, exposure

    def _run(self, team: AttackSuite, split: Split, means: str) -> list[Attempt]:
        with progress(self._label(f'Attacking "{split.secret.name}" with {means}'), 1) as advance:
            return team.attempts(split, advance)

    def _run_informed(self, team: AttackSuite, split: Split) -> list[Attempt]:
        ensembles = [each for each in team.attackers.values() if isinstance(each, Informed)]
        for ensemble in ensembles:
            ensemble.label = self._label("Learning from new releases")
        attempts = self._run(team, split, "the sanitizer")
        if any(ensemble.cut_short for ensemble in ensembles):
            self.notes.append(findings.still_learning(split.secret.name))
        return attempts

    def _with_public(self, split: Split, audit: SecretAudit) -> Estimate:
        """The best retrained attacker and boosting again, with the public labels as features.

        An attacker may also ignore those, so the leak cannot fall.
        """
        released = self.subject.released
        answers = np.hstack([_as_features(task) for task in self.tasks])
        rows = Rows(np.hstack([released.features, answers[released.record]]), released.record)
        attackers = self.subject.attackers(split.secret, RETRAINED)
        own = [a for a in audit.attacks if a.view == RETRAINED and a.attacker in attackers]
        best = max(own, key=lambda attack: attack.leak.value).attacker
        chosen = {name: attackers[name] for name in (best, "boosting") if name in attackers}
        attempts = self._run(
            AttackSuite(chosen, rows, {RETRAINED: rows}), split, "the public labels"
        )
        attacks: list[Attack] = as_attacks(attempts)
        return strongest([audit.leak, *(attack.leak for attack in attacks)])

    def _from_answer(self, secret: Label, answers: np.ndarray) -> Estimate:
        """What the service's answers to the audited raw records tell, out of fold."""
        cohort = self.subject.cohort
        split = replace(cohort[cohort.audited], held_out=False).split(secret)
        rows = Rows(answers, np.arange(len(answers)))
        team = AttackSuite({"linear": linear_attacker(secret.kind)}, rows, {RETRAINED: rows})
        return strongest(attack.leak for attack in as_attacks(team.attempts(split)))

    def _label(self, text: str) -> str | None:
        return text if self.verbose else None


def _as_features(label: Label) -> np.ndarray:
    frame = as_column(label).to_frame("label")
    return Features(frame).transform(frame)


def with_order(
    report: AuditReport,
    secrets: Sequence[Label],
    *,
    positions: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
    counts: bool = True,
) -> AuditReport:
    """The report with the leak of row order. `secrets` are in the order of the rows.

    It `counts` towards the leak unless these rows are not released in this order.
    """
    audits = []
    warnings = list(report.warnings)
    for audit, secret in zip(report.secrets, secrets, strict=True):
        leak = order_leak(secret, positions=positions, groups=groups, seed=seed)
        audits.append(replace(audit, from_order=leak, order_counts=counts and clearly_leaks(leak)))
        if warning := order_warning(audit.name, leak):
            warnings.append(warning)
    return replace(report, secrets=tuple(audits), warnings=tuple(warnings))
