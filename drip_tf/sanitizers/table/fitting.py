"""Fit a table sanitizer: hold rows out, play the game, audit the result and explain a limit that was missed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing import (
    DEFAULT_LIMIT,
    AuditReport,
    Estimate,
    audit_held_out,
    column_leaks,
    with_order,
)
from drip_tf.errors import DripError, notice
from drip_tf.progress import progress
from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy
from drip_tf.sanitizers.table import search
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.teachers import SMALL_TABLE, Teacher

FEWEST_FOR_AUDIT = 100
_HELD_OUT = 0.15  # of the rows, for the audit; on a large table as many again for the search
_MOST_HELD_OUT = 20_000
_MOST_ATTACKED = 60_000  # released rows that an attacker trains on
_MOST_TRAINING = 200_000


@dataclass(frozen=True)
class Task:
    """A table and what is asked of it. Unnamed secrets have been added to `frame` as columns."""

    frame: pd.DataFrame
    roles: dict[Hashable, str]
    private: list[Hashable]
    public: Hashable | None
    legacy: Legacy | None


class Fitting:
    """One sanitizer's training on one split of the rows. `verbose` shows progress."""

    def __init__(
        self,
        task: Task,
        *,
        method: str,
        steps: int | None,
        seed: int,
        checkpoints: Path | None,
        verbose: bool,
    ) -> None:
        from drip_tf.sanitizers.table.recipe import Player, round_steps  # loads TensorFlow

        self.task, self.verbose, generator = task, verbose, np.random.default_rng(seed)
        self.secrets = [Secret.of(task.frame[name], str(name)) for name in task.private]
        self.train, self.validation, self.test = _split(self.secrets, generator)
        rows, secrets = self.part(self.train)
        self.schema = _blur_telling_numbers(Schema.fit(rows, task.roles), rows, secrets)
        service: Legacy | Teacher | None = task.legacy
        if service is None and task.public is not None:
            label = Secret.of(task.frame[task.public], str(task.public))[self.train]
            service = Teacher(rows[[column.name for column in self.schema.inputs]], label, seed)
        steps = steps or round_steps(self.schema, len(task.frame))
        self.size = min(15 * steps, 15_000)
        self.population = Population(
            self.schema, rows, secrets, service, size=self.size, generator=generator
        )
        self.player = Player(self.population, method=method, steps=steps, checkpoints=checkpoints)

    def part(self, rows: np.ndarray) -> tuple[pd.DataFrame, list[Secret]]:
        return self.task.frame.iloc[rows].reset_index(drop=True), [
            secret[rows] for secret in self.secrets
        ]

    def play(self, lambda1: float) -> Mechanism:
        return self.player.play(lambda1, verbose=self.verbose)

    def search(self, max_leak: float | None) -> tuple[Mechanism, float, list[search.Trial]]:
        population = self.population
        if len(self.validation):
            known = self.part(self.train[:_MOST_ATTACKED])
            judge = search.Judge(
                population, known, self.part(self.validation), 3, _draws(len(known[0]))
            )
        else:
            # A few dozen real rows would steer the search by luck alone.
            rows = int(np.clip(min(self.size, population.round_size) // 3, 200, None))
            judge = search.Judge(population, population.fresh(rows), population.fresh(rows), 2)

        def aim(leak: Estimate) -> float:
            """Leave room for the audit's interval, unless the rows could never prove the limit anyway.

            The audit's attackers also learn from the search's rows, and on Adult find about half a reach more.
            """
            limit, reach = max_leak or DEFAULT_LIMIT, leak.high - leak.value
            if not len(self.validation):
                return limit
            provable = max_leak is not None and reach < limit / 2
            return max(limit - (2.0 if provable else 0.5) * reach, limit / 3)

        return search.search(self.play, judge, aim=aim)

    def audit(self, mechanism: Mechanism, max_leak: float | None) -> AuditReport | None:
        """On rows that neither training nor the search saw.

        The attackers train on the search's rows too. Training evens out the very rows that it sees, so those
        alone would teach an attacker too little.
        """
        if not len(self.test):
            return None
        task, seed = self.task, self.population.seed
        known = self.part(np.concatenate([self.validation, self.train])[:_MOST_ATTACKED])[0]
        unseen, draws = self.part(self.test)[0], _draws(len(known))
        with progress("Auditing on held-out rows" if self.verbose else None, 1):
            report = audit_held_out(
                known,
                [mechanism.release(known, seed=seed())[0] for _ in range(draws)],
                unseen,
                [mechanism.release(unseen, seed=seed())[0] for _ in range(3)],
                private=task.private,
                public=task.public,
                legacy=task.legacy,
                max_leak=max_leak,
                seed=seed(),
            )
        return with_order(report, self.secrets)


def _draws(rows: int) -> int:
    """Releases of each row that attackers train on. A search with fewer than the audit's would miss the limit."""
    return int(np.clip(_MOST_ATTACKED // rows, 1, 3))


def _split(
    secrets: Sequence[Secret], generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Training, validation and test rows, stratified by the first secret."""
    for secret in secrets:
        if (
            secret.classes is not None
            and secret.known.sum() >= FEWEST_FOR_AUDIT
            and np.sort(secret.counts())[-2] < 10
        ):
            raise DripError(
                f'"{secret.name}" has no two classes of 10 rows or more, so there is too little to learn from. '
                "If it is an identifier, leave it out with --drop and name another private column."
            )
    rows = len(secrets[0])
    labelled = min(int(secret.known.sum()) for secret in secrets)
    share = min(_HELD_OUT, _MOST_HELD_OUT / rows) if labelled >= FEWEST_FOR_AUDIT else 0
    share = share and max(share, 25 / labelled)
    order = np.lexsort([generator.random(rows), secrets[0].values])
    # Steps of the golden ratio spread evenly over [0, 1), so any interval of them samples every class in proportion.
    place = np.empty(rows)
    place[order] = np.arange(rows) * 0.6180339887498949 % 1
    edges = [share, 2 * share if labelled >= SMALL_TABLE else share]
    test, validation, train = (
        generator.permutation(np.flatnonzero(np.digitize(place, edges) == i)) for i in range(3)
    )
    return train[:_MOST_TRAINING], validation, test


def _blur_telling_numbers(schema: Schema, frame: pd.DataFrame, secrets: Sequence[Secret]) -> Schema:
    """The adversary sees a number's rank. It cannot see that one exact value, such as a survey weight, tells more."""
    candidates = [
        column
        for column in schema.inputs
        if column.role == "sanitized" and column.bins is not None and column.bins.smooth.any()
    ]
    if len(frame) < FEWEST_FOR_AUDIT or not candidates:
        return schema
    exact = frame[[column.name for column in candidates]]
    coarse = pd.DataFrame(
        {c.name: c.encode(exact[c.name], np.zeros(len(frame))).rank.round(1) for c in candidates}
    )
    margin, telling = 0.05 + 3 / len(frame) ** 0.5, set()
    for secret in (secret for secret in secrets if secret.known.sum() >= FEWEST_FOR_AUDIT // 2):
        by_value, by_rank = column_leaks(exact, secret), column_leaks(coarse, secret)
        telling |= {name for name in exact if by_value[name] > by_rank[name] + margin}
    for name in sorted(map(str, telling)):
        notice(
            f'exact values of "{name}" tell more than their size does, so each is redrawn among similar ones.'
        )
    return Schema(
        tuple(replace(column, blurred=column.name in telling) for column in schema.columns)
    )
