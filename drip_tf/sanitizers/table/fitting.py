"""The way of a table's rows through `fit`: split, describe, train, release, audit."""

from pathlib import Path
from typing import Protocol

import numpy as np

from drip_tf.auditing import DEFAULT_LIMIT, AuditReport, Estimate, Judge
from drip_tf.data.service import Legacy
from drip_tf.progress import progress
from drip_tf.sanitizers.table.describing import Description
from drip_tf.sanitizers.table.encoded import Core
from drip_tf.sanitizers.table.held_out import MOST_ATTACKED, audit_held_out
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.parts import split
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.search import Pace, Trial, search
from drip_tf.sanitizers.table.task import Labelled, Task
from drip_tf.sanitizers.table.teachers import Teacher
from drip_tf.sanitizers.table.trials import Trials

_FEWEST_SIMULATED = 200
_MOST_SIMULATED = 5000
_SIMULATED_CELLS = 100_000  # an attack takes time by the cell, and a search makes several
_WIDE = 40  # columns, over which the search's attacker plays one round of releases, not two

# The search's attacker is cut short, and finds about this share of what the audit's does.
_SHARE_FOUND = 0.8
# The room that the search leaves for luck, in reaches of its own interval. To pass, the audit's
# interval must fit under the limit too.
_ROOM_TO_AIM = 0.5
_ROOM_TO_PASS = 1.5


class Trainer(Protocol):
    pace: Pace

    def play(self, lambda1: float) -> Core: ...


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
        self.task = task
        self.verbose = verbose
        generator = np.random.default_rng(seed)
        self.parts = split(task.secrets, generator, None if task.groups is None else task.people)
        training = task.part(self.parts.train)
        self.description = Description.of(task, training, method)
        schema = self.description.schema
        service = self._service(training, seed)

        # The recipes load TensorFlow.
        self.trainer: Trainer
        if self.description.method == "chain":
            from drip_tf.sanitizers.table.chain import recipe as chain

            steps = steps or chain.training_steps(schema, len(training.frame))
            size = chain.population_size(steps, len(task.frame))
            self.population = Population(schema, training, service, size=size, generator=generator)
            self.trainer = chain.ChainTrainer(
                self.population,
                threshold=task.threshold,
                steps=steps,
                checkpoints=checkpoints,
                verbose=verbose,
            )
        else:
            from drip_tf.sanitizers.table.game import recipe as game

            steps = steps or game.round_steps(schema, len(task.frame))
            size = game.population_size(steps)
            self.population = Population(schema, training, service, size=size, generator=generator)
            self.trainer = game.Player(
                self.population,
                method=self.description.method,
                steps=steps,
                checkpoints=checkpoints,
                verbose=verbose,
            )

    def _service(self, training: Labelled, seed: int) -> Legacy | Teacher | None:
        """The user's model, or else a teacher of its scores or of the public column."""
        if self.task.legacy is not None or self.task.target is None:
            return self.task.legacy
        inputs = training.frame[[column.name for column in self.description.schema.inputs]]
        return Teacher(inputs, self.task.target[self.parts.train], seed, training.people)

    def train(self, lambda1: float, *, rounds: int = 1) -> Mechanism:
        for _ in range(rounds):
            core = self.trainer.play(lambda1)
        return self.description.mechanism(core, lambda1)

    def search(self, max_leak: float | None) -> tuple[Mechanism, float, list[Trial]]:
        trials = self._trials()

        def judge(mechanism: Mechanism, lambda1: float) -> tuple[Trial, Estimate]:
            with progress(f"Attacking at λ1 = {lambda1:.3g}" if self.verbose else None, 1):
                return trials(mechanism, lambda1)

        def aim(leak: Estimate) -> float:
            return self._aim(leak, max_leak)

        return search(self.train, judge, aim=aim, pace=self.trainer.pace)

    def _trials(self) -> Trials:
        task = self.task
        population = self.population
        columns = len(population.schema.inputs)
        if len(self.parts.validation):
            known = task.part(self.parts.train[:MOST_ATTACKED]).frame
            unseen = task.part(self.parts.validation).frame
            groups = task.groups
        else:
            # A few dozen real rows would steer the search by luck alone.
            wanted = min(len(population.frame) // 3, _SIMULATED_CELLS // columns)
            rows = int(np.clip(wanted, _FEWEST_SIMULATED, _MOST_SIMULATED))
            known = population.fresh(rows, task.private)
            unseen = population.fresh(rows, task.private)
            groups = None
        # A search has no business with the generator that training draws from.
        seed = int(self.parts.train[0])
        rounds = 1 if columns > _WIDE else 2
        judge = Judge(known, unseen, private=task.private, groups=groups, seed=seed, rounds=rounds)
        return Trials(judge, unseen, population.answers, groups, seed)

    def _aim(self, leak: Estimate, max_leak: float | None) -> float:
        """Leave room under the limit, unless the rows could never prove it anyway."""
        limit = max_leak or DEFAULT_LIMIT
        reach = leak.high - leak.value
        if not len(self.parts.validation) or reach >= limit / 2:
            return max(limit, reach / 2)
        room = _ROOM_TO_AIM if max_leak is None else _ROOM_TO_PASS
        return max(_SHARE_FOUND * limit - room * reach, limit / 3)

    def audit(self, mechanism: Mechanism, max_leak: float | None) -> AuditReport | None:
        """On rows that neither training nor the search saw.

        The attacker trains on the search's rows too. Training evens out the very rows that it sees,
        so those alone would teach an attacker too little.
        """
        if not len(self.parts.test):
            return None
        return audit_held_out(
            self.task,
            mechanism,
            seen=np.concatenate([self.parts.validation, self.parts.train]),
            unseen=self.parts.test,
            max_leak=max_leak,
            next_seed=self.population.seed,
            verbose=self.verbose,
        )
