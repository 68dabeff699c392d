"""The way of a table's rows through a provable `fit`. Those that prove are set aside first."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.auditing import DEFAULT_LIMIT, AuditReport, Codes, Forecast
from drip_tf.data.people import number_people
from drip_tf.errors import DripError, DripWarning
from drip_tf.progress import progress
from drip_tf.sanitizers.table.describing import Description
from drip_tf.sanitizers.table.held_out import audit_held_out
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.parts import FEWEST_FOR_AUDIT, Parts
from drip_tf.sanitizers.table.population import Population
from drip_tf.sanitizers.table.provable.codes import check_kept, codes_of, fingerprint
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.provable.design import Design, Designer, search
from drip_tf.sanitizers.table.search import Trial
from drip_tf.sanitizers.table.task import Task, read_task
from drip_tf.sanitizers.table.teachers import Teacher
from drip_tf.sanitizers.table.trials import share_changed

_HELD_OUT = 1 / 3  # of the people. The bound narrows with their number, and so needs many.
_MOST_HELD_OUT = 60_000  # rows, as are the next two
_MOST_TRAINING = 200_000
_TRIAL_ROWS = 2000
_PEOPLE_A_CODE = 1000  # held out, where λ1 is given and the codes are not searched
_FEWEST_CODES = 3


class ProvableFitting:
    """It has the methods of `Fitting`. `settings` are those of the sanitizer, by name."""

    def __init__(
        self, task: Task, settings: Mapping[str, Any], *, seed: int, checkpoints: Path | None
    ) -> None:
        self.task = task
        self.verbose = bool(settings["verbose"])
        generator = np.random.default_rng(seed)
        self.parts = _split(task, generator)
        seen = _read_again(task, self.parts.train, settings)
        self._training = training = seen.part(np.arange(len(seen.frame)))
        self.description = Description.of(seen, training, "chain")
        schema = self.description.schema
        check_kept(schema, training.frame)
        service: Any = seen.legacy
        if seen.target is not None:
            inputs = training.frame[[column.name for column in schema.inputs]]
            service = Teacher(inputs, seen.target, seed, training.people)

        from drip_tf.sanitizers.table.chain import recipe  # loads TensorFlow

        steps = settings["steps"] or recipe.training_steps(schema, len(training.frame))
        size = recipe.population_size(steps, len(training.frame))
        self.population = Population(schema, training, service, size=size, generator=generator)
        self.trainer = trainer = recipe.ChainTrainer(
            self.population,
            threshold=task.threshold,
            steps=steps,
            checkpoints=checkpoints,
            verbose=self.verbose,
        )
        self.designer = Designer(schema, trainer.play(0.0), trainer.coding, trainer.rows)
        self._fingerprint = fingerprint(schema, task.frame)

    @property
    def _people_held_out(self) -> int:
        people = self.task.people
        return len(self.parts.test if people is None else np.unique(people[self.parts.test]))

    def train(self, lambda1: float, *, rounds: int = 1) -> Mechanism:
        """More `rounds` would change nothing, since the mixing is solved exactly."""
        codes = max(self._people_held_out // _PEOPLE_A_CODE, _FEWEST_CODES)
        return self._mechanism(self.designer.core(codes, lambda1))

    def search(
        self, max_leak: float | None, *, people: int | None = None
    ) -> tuple[Mechanism, float, list[Trial]]:
        """For a bound on so many `people`, by default the held-out ones, whom it does not see."""
        labelled = self.population.labelled
        known = self._training.people
        forecast = Forecast(
            [secret[labelled] for secret in self._training.secrets],
            None if known is None else known[labelled],
            fresh=people or self._people_held_out,
            seed=int(self.parts.train[0]),
        )
        with progress("Choosing the codes" if self.verbose else None, 1):
            best, tried = search(
                self.designer, lambda core: forecast(self._ways(core)), max_leak or DEFAULT_LIMIT
            )
            trials = [self._trial(design) for design in tried]
        return self._mechanism(best.core), best.lambda1, trials

    def audit(self, mechanism: Mechanism, max_leak: float | None) -> AuditReport:
        """The one use of the held-out rows: the bound, and the attackers beside it."""
        return audit_held_out(
            self.task,
            mechanism,
            seen=self.parts.train,
            unseen=self.parts.test,
            max_leak=max_leak,
            next_seed=self.population.seed,
            verbose=self.verbose,
            codes=functools.partial(codes_of, mechanism),
        )

    def _mechanism(self, core: Provable) -> Mechanism:
        core = replace(core, fitted_on=self._fingerprint)
        return Mechanism(self.description.schema, core, self.description.rules)

    def _ways(self, core: Provable) -> list[Codes]:
        """Of the real training rows: as they are, and without the secret if that is read."""
        rows = self.designer.rows.take(np.arange(len(self.population.labelled)))
        kept = core.encoder.kept
        stratum = kept.stratum(rows.level[:, kept.columns])
        ways = [rows, rows._replace(secret=rows.secret[:, :0])] if rows.secret.size else [rows]
        return [Codes(core.encoder.chances(way).T, stratum) for way in ways]

    def _trial(self, design: Design) -> Trial:
        """Its leak is the bound that was forecast."""
        raw = self._training.frame.iloc[:_TRIAL_ROWS]
        mechanism = self._mechanism(design.core)
        release, _ = mechanism.release(raw, seed=int(self.parts.train[0]))
        names = mechanism.schema.named("sanitized")
        answers = self.population.answers
        assert answers is not None
        before = answers.of(raw)
        after = answers.of(release)
        return Trial(
            design.lambda1,
            design.bound,
            utility=answers.share_kept(before, after),
            cells_changed=share_changed(raw[names], release[names]),
            lift=answers.lift_kept(before, after),
        )


def _split(task: Task, generator: np.random.Generator) -> Parts:
    """By lot alone. People from a stratified split would not be independent draws."""
    if task.legacy is None and task.target is None:
        raise DripError(
            "a provable release keeps the service's answer and little else, so it needs a "
            "service. Give --public, --scores or --legacy."
        )
    if task.groups is None and task.people is not None:
        raise DripError(
            "an identifier repeats, so a person seems to have several rows, and a bound must "
            "count people. Name the column with --groups."
        )
    rows = len(task.frame)
    person = number_people(task.people, rows)
    if min(len(np.unique(person[secret.known])) for secret in task.secrets) < FEWEST_FOR_AUDIT:
        raise DripError(
            f"a bound needs the secret of {FEWEST_FOR_AUDIT} people at the least, and a useful "
            "one of many thousands. Give more rows, or do without --provable."
        )
    people = person.max() + 1
    share = min(_HELD_OUT, _MOST_HELD_OUT / rows)
    held_out = (generator.permutation(people) < share * people)[person]
    train = generator.permutation(np.flatnonzero(~held_out))[:_MOST_TRAINING]
    test = generator.permutation(np.flatnonzero(held_out))
    return Parts(train, test[:0], test)


def _read_again(task: Task, rows: np.ndarray, settings: Mapping[str, Any]) -> Task:
    """The task of these rows alone, so that the others do not even decide what is an identifier."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DripWarning)  # the first reading has said it all
        return read_task(task.frame.iloc[rows], None, {**settings, "private": task.private})
