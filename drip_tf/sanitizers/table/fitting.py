"""The way of a table's rows through `fit`: split, describe, train, release, audit."""

from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing import DEFAULT_LIMIT, AuditReport, Estimate, audit_sanitizer, with_order
from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy
from drip_tf.sanitizers.table import search
from drip_tf.sanitizers.table.exact_values import blur_telling_numbers
from drip_tf.sanitizers.table.judge import Judge
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.parts import split
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.task import Task
from drip_tf.sanitizers.table.teachers import Teacher

_MOST_ATTACKED = 60_000  # released rows that an attacker trains on
_DRAWS = 3  # releases of each row
_FEWEST_SIMULATED = 200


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
        from drip_tf.sanitizers.table.game import recipe  # loads TensorFlow

        self.task = task
        self.verbose = verbose
        generator = np.random.default_rng(seed)
        self.parts = split(task.secrets, generator)
        training = task.part(self.parts.train)
        schema = blur_telling_numbers(Schema.fit(training.frame, task.roles), training)
        service = self._service(schema, training.frame, seed)
        steps = steps or recipe.round_steps(schema, len(task.frame))
        size = recipe.population_size(steps)
        self.population = Population(schema, training, service, size=size, generator=generator)
        self.player = recipe.Player(
            self.population, method=method, steps=steps, checkpoints=checkpoints, verbose=verbose
        )

    def _service(self, schema: Schema, rows: pd.DataFrame, seed: int) -> Legacy | Teacher | None:
        task = self.task
        if task.legacy is not None or task.public is None:
            return task.legacy
        label = Secret.of(task.frame[task.public], str(task.public))[self.parts.train]
        return Teacher(rows[[column.name for column in schema.inputs]], label, seed)

    def train(self, lambda1: float, *, rounds: int) -> Mechanism:
        for _ in range(rounds):
            mechanism = self.player.play(lambda1)
        return mechanism

    def search(self, max_leak: float | None) -> tuple[Mechanism, float, list[search.Trial]]:
        return search.search(
            self.player.play, self._judge(), aim=lambda leak: self._aim(leak, max_leak)
        )

    def _judge(self) -> Judge:
        population = self.population
        if len(self.parts.validation):
            known = self.task.part(self.parts.train[:_MOST_ATTACKED])
            unseen = self.task.part(self.parts.validation)
            return Judge(population, known, unseen, _DRAWS, _draws(len(known.frame)))
        # A few dozen real rows would steer the search by luck alone.
        rows = max(population.size // 3, _FEWEST_SIMULATED)
        return Judge(population, population.fresh(rows), population.fresh(rows), draws=2)

    def _aim(self, leak: Estimate, max_leak: float | None) -> float:
        """Leave room for the audit's interval, unless the rows could never prove the limit."""
        limit = max_leak or DEFAULT_LIMIT
        if not len(self.parts.validation):
            return limit
        reach = leak.high - leak.value
        provable = max_leak is not None and reach < limit / 2
        # The audit's attackers learn from the search's rows too, and find about half a reach more.
        reaches = 2.0 if provable else 0.5
        return max(limit - reaches * reach, limit / 3)

    def audit(self, mechanism: Mechanism, max_leak: float | None) -> AuditReport | None:
        """On rows that neither training nor the search saw.

        The attackers train on the search's rows too. Training evens out the very rows that it sees,
        so those alone would teach an attacker too little.
        """
        task = self.task
        if not len(self.parts.test):
            return None
        seen = np.concatenate([self.parts.validation, self.parts.train])
        known = task.part(seen[:_MOST_ATTACKED]).frame
        unseen = task.part(self.parts.test).frame

        report = audit_sanitizer(
            known,
            unseen,
            lambda rows: mechanism.release(rows, seed=self.population.seed())[0],
            private=task.private,
            public=task.public,
            legacy=task.legacy,
            max_leak=max_leak,
            records_given=len(task.frame),
            verbose=self.verbose,
            seed=self.population.seed(),
        )
        return with_order(report, task.secrets)


def _draws(rows: int) -> int:
    """Releases of each row that attackers train on. With fewer, a search would miss the limit."""
    return int(np.clip(_MOST_ATTACKED // rows, 1, _DRAWS))
