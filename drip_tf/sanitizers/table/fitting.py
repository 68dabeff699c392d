"""The way of a table's rows through `fit`: split, describe, train, search, audit."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.audit import TableJudge, audit_held_out
from drip_tf.auditing.tables.service import OwnCells
from drip_tf.data.dataset import Dataset
from drip_tf.data.service import DecisionRule, Service
from drip_tf.errors import DripError, DripWarning
from drip_tf.names import option
from drip_tf.progress import progress
from drip_tf.sanitizers.fitting import MOST_ATTACKED, Fitting
from drip_tf.sanitizers.table import reasons
from drip_tf.sanitizers.table.core import Core
from drip_tf.sanitizers.table.dial import Evaluate, SearchPoint
from drip_tf.sanitizers.table.levels.describing import Description
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.provable.codes import check_kept, codes_of, fingerprint
from drip_tf.sanitizers.table.release.frames import TableRelease
from drip_tf.sanitizers.table.release.matching import NoiseSource
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.task import Task, read_task
from drip_tf.sanitizers.table.teaching.population import Population, ServiceScores
from drip_tf.sanitizers.table.teaching.teachers import Teacher, TeacherFeatures

_STAND_IN_BAGS = 3  # one model's own noise would take the place of what the release should keep
_MOST_EVALUATED = 5000  # rows
_SCORED_SHARE = 0.5  # of a small table's training people, on whom the search scores its attacker
_NOTABLE_HOLD = 0.5  # most fits hold more, at a cost that the audit's own lines show

# Bins of a number. A wide table gets fewer, since the networks grow with the levels of all columns.
_FEWEST_BINS = 5
_GAME_BINS = (8, 600)  # for a column, and for all together
_CHAIN_BINS = (12, 800)
# Levels of all columns. The chain's cost grows with their square, and the game's in proportion.
_WIDEST_FOR_AUTO = 2500
_WIDEST_FOR_CHAIN = 6000
_WIDE = 40  # columns, over which the search's attacker plays one round of releases, not two


class Method(Protocol):
    """A way to hide the secret, ready to be fitted for any setting of its dial."""

    population: Population

    def fit(self, lambda1: float) -> Core: ...

    def search(self, evaluate: Evaluate) -> tuple[Core, SearchPoint]: ...


@dataclass(frozen=True)
class Fitted:
    mechanism: Mechanism
    lambda1: float
    point: SearchPoint | None = None  # the one of the search that was chosen
    search: list[SearchPoint] = field(default_factory=list)


class TableFitting(Fitting[Fitted]):
    """One sanitizer's training on one split of the rows. `settings` are the sanitizer's."""

    noun = "row"

    def __init__(
        self, task: Task, settings: Mapping[str, Any], *, seed: int, checkpoints: Path | None
    ) -> None:
        provable = bool(settings["provable"])
        if provable:
            _check_provable(task)
        super().__init__(task.data, seed=seed, provable=provable, verbose=bool(settings["verbose"]))
        self.task = task
        self.settings = settings
        self.checkpoints = checkpoints
        if self.provable:
            self.description = Description.of(self._training_alone(), np.arange(len(self.training)))
        else:
            self.description = Description.of(task, self.training)

        rows = self.description.training
        self.features = TeacherFeatures(self.description.inputs, rows.records)
        self.service = task.legacy
        if task.target is not None:
            teacher = Teacher(self.features, rows, rows.public[0], self.seed(), _STAND_IN_BAGS)
            rule = DecisionRule.for_label(rows.public[0], task.threshold)
            self.service = Service(teacher.scores, rule)
        self.methods = self._method_names()

    def train(self) -> Fitted:
        return self.fit(self.settings["lambda1"])

    def fit(self, lambda1: float) -> Fitted:
        method, mechanism = self._first
        return Fitted(mechanism(method.fit(lambda1)), lambda1)

    def search(self, limit: float) -> Fitted:
        """Each method has its turn, until one reaches the limit."""
        points: list[SearchPoint] = []
        for name in self.methods:
            method, mechanism = self._first if name == self.methods[0] else self._prepare(name)
            evaluate = _Evaluation(self, method.population, mechanism, limit, points)
            core, point = method.search(evaluate)
            if point.leak <= limit:
                break
        return Fitted(mechanism(core), point.lambda1, point, points)

    def little_left(self, result: Fitted, report: AuditReport | None) -> str | None:
        return reasons.service_lost(report, result.point, result.search)

    def observations(self, result: Fitted, report: AuditReport | None) -> Iterator[str]:
        if result.point is not None and result.point.hold < _NOTABLE_HOLD:
            yield reasons.cost_of_redrawing(result.search[0], result.point)
        yield from reasons.observations(self.task, result.mechanism.schema, report)

    def releasing(self, mechanism: Mechanism, seed: int) -> Callable[[pd.DataFrame], pd.DataFrame]:
        """The sanitizer as an attacker holds it: a function of rows, with new noise each call."""
        seeds = itertools.count(seed << 32)
        return lambda rows: TableRelease(mechanism, NoiseSource(seed=next(seeds)))(rows)

    @functools.cached_property
    def judged_rows(self) -> tuple[Dataset, Dataset]:
        """The rows that the search's attacker learns from, and those that it is scored on.

        A small table spares none for the search, so it is scored on training rows. Those leak less
        than new ones, but simulated rows would lack all that the simulation has missed.
        """
        data = self.task.data
        training = data.first_people(self.training, MOST_ATTACKED)
        if len(self.searched):
            return data.take(training), data.take(self.searched)
        scored, known = data.take(training).split([_SCORED_SHARE], self.generator)
        return data.take(training[known]), data.take(training[scored])

    def _attack(
        self, result: Fitted, known: Dataset, unseen: Dataset, max_leak: float | None
    ) -> AuditReport:
        return audit_held_out(
            self._without_dropped(known),
            self._without_dropped(unseen),
            self.releasing(result.mechanism, self.seed()),
            legacy=self.task.legacy,
            threshold=self.task.threshold,
            cells=self._audited_cells(),
            max_leak=max_leak,
            codes=functools.partial(codes_of, result.mechanism) if self.provable else None,
            verbose=self.verbose,
            seed=self.seed(),
        )

    def _culprits(self, result: Fitted, report: AuditReport) -> Iterator[str]:
        return reasons.culprits(self.task, result.mechanism.schema, report)

    def _training_alone(self) -> Task:
        """The task of the training rows, so that the others do not decide what is an identifier."""
        task = self.task
        rows = task.data.records.iloc[self.training]
        read = {"private": task.private, "legacy": task.legacy}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DripWarning)  # the first reading has said it all
            own = read_task(rows, None, {**self.settings, **read})
        return replace(own, spellings=task.spellings)

    def _method_names(self) -> list[str]:
        """ "chain", or the game's privacy term, in the order in which to try them."""
        method = self.settings["method"]
        if method not in ("auto", "chain"):
            return [method]
        levels = self._schema(_CHAIN_BINS).levels
        insists = method == "chain" or self.provable or self.task.reads_secret
        if levels <= (_WIDEST_FOR_CHAIN if insists else _WIDEST_FOR_AUTO):
            return ["chain"]
        if insists:
            raise DripError(
                f"the columns have {levels:,} categories and bins in all, and the chain takes "
                f"{_WIDEST_FOR_CHAIN:,}. Leave some out with {option('drop')}, or do without "
                f"{option('method', 'chain')}, {option('provable')} and {option('reads_secret')}."
            )
        return ["variational", "chain"] if levels <= _WIDEST_FOR_CHAIN else ["variational"]

    @functools.cached_property
    def _score(self) -> np.ndarray | None:
        """The service's score of each training row. Of several, that which varies most."""
        if self.service is None:
            return None
        scores = self.service.scores(self.description.training.records)
        return scores[:, scores.std(axis=0).argmax()]

    def _schema(self, bins: tuple[int, int]) -> Schema:
        each, in_all = bins
        count = max(min(each, in_all // self.task.parsed.shape[1]), _FEWEST_BINS)
        return self.description.schema(count, self._score)

    @functools.cached_property
    def _first(self) -> tuple[Method, Callable[[Core], Mechanism]]:
        return self._prepare(self.methods[0])

    def _prepare(self, name: str) -> tuple[Method, Callable[[Core], Mechanism]]:
        """A method, and the function that makes a whole mechanism of one of its cores."""
        # These load TensorFlow.
        from drip_tf.sanitizers.table.chain import method as chain
        from drip_tf.sanitizers.table.chain.descent import Descent
        from drip_tf.sanitizers.table.decoder.training import fit_decoder
        from drip_tf.sanitizers.table.game import method as game
        from drip_tf.sanitizers.table.provable.method import ProvableMethod

        rows = self.description.training
        rules = self.description.rules
        recipe = chain if name == "chain" else game
        schema = self._schema(_CHAIN_BINS if name == "chain" else _GAME_BINS)
        if self.provable:
            check_kept(schema, rows.records)
        steps = self.settings["steps"] or recipe.training_steps(schema, len(rows))
        descent = Descent(steps, self.generator, self.checkpoints, self.verbose)
        size = recipe.population_size(steps, len(rows))
        population = Population(
            schema, rows, self.features, self.service, size=size, generator=self.generator
        )
        method: Method
        if name != "chain":
            method = game.GameMethod(population, descent, rules, term=name)
        elif not self.provable:
            method = chain.ChainMethod(population, descent)
        else:
            trained = chain.ChainMethod(population, descent)
            people = len(np.unique(self.task.data.people[self.audited]))
            method = ProvableMethod(trained, people, fingerprint(schema, self.task.data.records))
        decoder = fit_decoder(schema, rows, descent, self.generator)
        return method, lambda core: Mechanism(schema, core, rules, decoder)

    def _without_dropped(self, data: Dataset) -> Dataset:
        """A stand-in that learned from a dropped column would blame the sanitizer for its loss."""
        task = self.task
        if task.legacy is not None:
            return data
        dropped = [name for name, role in task.roles.items() if role == "dropped"]
        unused = [name for name in dropped if name != task.person]
        return replace(data, records=data.records.drop(columns=unused))

    def _audited_cells(self) -> OwnCells | None:
        """A release copies the cells of kept columns, unless it is provable."""
        if self.task.cells is None:
            return None
        raw = self.task.cells.iloc[self.audited]
        kept = [name for name in raw if self.task.role_of(name) == "kept" and not self.provable]
        return OwnCells(raw, raw[kept])


class _Evaluation:
    """What one sanitizer of a search leaks and keeps. Each point is added to `points`."""

    def __init__(
        self,
        fitting: TableFitting,
        population: Population,
        mechanism: Callable[[Core], Mechanism],
        limit: float,
        points: list[SearchPoint],
    ) -> None:
        self.limit = limit
        self.aim = fitting.aim(limit)
        self.people = fitting.description.training.headcount
        self._fitting = fitting
        self._mechanism = mechanism
        self._points = points
        self._schema = population.schema
        self._service: ServiceScores | None = population.answers
        self._seed = population.seed()
        self._known, self._unseen = fitting.judged_rows

    def __call__(
        self, core: Core, lambda1: float, *, hold: float = 1.0, leak: float | None = None
    ) -> SearchPoint:
        # Every point gets the same noise, so that luck does not set two of them apart.
        release = self._fitting.releasing(self._mechanism(core), self._seed)
        raw = self._unseen.records.iloc[:_MOST_EVALUATED]
        rows = release(raw)
        if leak is None:
            label = f"Attacking at λ1 = {lambda1:.3g}" if self._fitting.verbose else None
            with progress(label, 1):
                leak = self._judge(release).value
        changed = self._share_changed(raw, rows)
        point = SearchPoint(lambda1, leak, 1 - changed, changed, hold=hold)
        if self._service is not None:
            scores = self._service.of(raw), self._service.of(rows)
            utility = self._service.share_kept(*scores)
            point = replace(point, utility=utility, lift=self._service.lift_kept(*scores))
        self._points.append(point)
        return point

    @functools.cached_property
    def _judge(self) -> TableJudge:
        rounds = 1 if len(self._schema.inputs) > _WIDE else 2
        return TableJudge(self._known, self._unseen, seed=self._seed, rounds=rounds)

    def _share_changed(self, raw: pd.DataFrame, release: pd.DataFrame) -> float:
        """Of the sanitized cells, those that have another level."""
        before = self._schema.values(raw)
        after = self._schema.values(release)
        changed = [
            column.level(before[column.name]) != column.level(after[column.name])
            for column in self._schema.read
            if column.role == "sanitized"
        ]
        return float(np.mean(changed))


def _check_provable(task: Task) -> None:
    if task.legacy is None and task.target is None:
        services = f"{option('public')}, {option('scores')} or {option('legacy')}"
        raise DripError(
            "a provable release keeps the service's answer and little else, so it needs a "
            f"service. Give {services}."
        )
