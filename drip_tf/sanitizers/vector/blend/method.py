"""Fit a blend: keep what the service reads, and spend the rest of the limit on likeness."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drip_tf.auditing.bound.proof import Forecast
from drip_tf.data.dataset import Dataset
from drip_tf.data.people import number_people
from drip_tf.progress import progress
from drip_tf.sanitizers.codes.coding import Coding
from drip_tf.sanitizers.codes.targets import SecretTargets
from drip_tf.sanitizers.vector.blend.codes import CodePlan, CodePlanner
from drip_tf.sanitizers.vector.blend.evening import CodedVectors, Evening
from drip_tf.sanitizers.vector.blend.forecast import LeakForecast, Rehearsal
from drip_tf.sanitizers.vector.blend.mechanism import Blend
from drip_tf.sanitizers.vector.blend.questions import (
    SecretAnswers,
    as_classes,
    class_sets,
    indicators,
    means_by,
)
from drip_tf.sanitizers.vector.blend.reading import fit_reader
from drip_tf.sanitizers.vector.task import Search, VectorTask

_CODES = 32
_CODES_A_DECISION = 4
_RANKS = (8, 12, 16, 24, 32, 48, 64, 128, 256, 512)
_NOISE_RANK = 64  # of a provable release, whose remainder is noise alone
_MOST_REHEARSED = 2000  # vectors of each half
_MOST_EVENED = 20_000
_FEWEST_REHEARSED = 20  # people
_STRONGEST = 0.99
_FINE_HALVINGS = 12
_HALVINGS = 6
_LUCK = 2  # standard errors


class Setting(NamedTuple):
    rank: int
    signal: float
    leak: float  # of the remainder, as forecast
    likeness: float  # about the centred cosine that the remainder gives


class BlendMethod:
    """The reader learns from all of `data`. Only the vectors at `evened` are evened out.

    The others are left for an audit's attacker, since the evened ones would teach it too little.
    """

    def __init__(
        self, task: VectorTask, data: Dataset, evened: np.ndarray, generator: np.random.Generator
    ) -> None:
        self.task = task
        self.data = data
        self.evened = evened
        self.generator = generator
        secrets = [as_classes(secret) for secret in data.private]
        self.reading = fit_reader(task, self.data, secrets, generator)
        truths = [indicators(secret) for secret in secrets]
        sets = [
            class_sets(classes, ordered=secret.classes is None)
            for secret, classes in zip(data.private, secrets, strict=True)
        ]
        self.answers = SecretAnswers.of(np.hstack(list(map(np.matmul, truths, sets))), data.people)
        guesses = np.hstack(list(map(np.matmul, self.reading.beliefs, sets)))
        luck = _LUCK / np.sqrt(self.answers.headcount)
        self.raw_gaps = self.answers.gap(self.answers.correlation(guesses) + luck)

        reader = self.reading.reader
        scores, *beliefs = reader(self.data.records)
        decision = np.zeros(len(data), int)
        if reader.decides:
            decision = scores[:, : reader.widths[0]].argmax(axis=1)
        # By beliefs that are as often wrong as those about new people will be.
        outputs = np.hstack([scores, *self.reading.beliefs])
        targets = zip(self.reading.beliefs, truths, strict=True)
        self.coding = Coding.fit(
            np.asarray,
            outputs[evened],
            scores[evened],
            [SecretTargets(belief[evened], truth[evened]) for belief, truth in targets],
            codes=max(_CODES, _CODES_A_DECISION * reader.widths[0]),
            seed=int(generator.integers(2**31)),
        )
        code = self.coding.coder.codes(outputs)
        known = [np.nan_to_num(truth) for truth in truths]
        self.coded = CodedVectors(self.data.records, data.people, code, decision, beliefs, known)
        self.own_answers = replace(self.answers[evened], people=self.coded[evened].people)
        decisions = decision[evened] if reader.decides else None
        self.planner = CodePlanner(self.coding, decisions, self.own_answers)

    def provable(self, limit: float, fresh: int) -> tuple[Blend, Search]:
        """Of the code alone, for a bound on so many `fresh` people."""
        data = self.data.take(self.evened)
        seed = int(self.generator.integers(2**31))
        plan = self.planner.provable(
            limit, Forecast(data.private, data.people, fresh=fresh, seed=seed)
        )
        point = {"codes": plan.member.shape[1], "lambda1": plan.lambda1, "leak": plan.leak}
        return _Remainders(self, plan).blend(_NOISE_RANK, 0.0), [point]

    def search(self, limit: float, label: str | None) -> tuple[Blend, Search]:
        plan = self.planner.under_limit(limit)
        self.remainders = _Remainders(self, plan)
        room = (limit**2 - plan.leak**2) ** 0.5
        tried: list[Setting] = []
        ranks = self.remainders.ranks
        with progress(label, len(ranks)) as advance:
            for rank in ranks:
                tried.append(self.remainders.strongest(rank, room))
                advance(1)
                if len(tried) > 1 and tried[-1].likeness <= tried[-2].likeness:
                    break
        best = max(tried, key=lambda setting: setting.likeness)
        search = [
            setting._replace(leak=float(np.hypot(setting.leak, plan.leak)))._asdict()
            for setting in tried
        ]
        return self.remainders.blend(best.rank, best.signal), search


class _Remainders:
    """The remainders that go with one plan of the codes."""

    def __init__(self, method: BlendMethod, plan: CodePlan) -> None:
        self.method = method
        self.plan = plan
        coded = method.coded[method.evened]
        group = plan.member.argmax(axis=1)
        self.anchors = means_by(coded.vectors, group[coded.code])
        self.evening = Evening(coded, self.anchors[group], method.reading.directions)
        most = len(self.evening.variances)
        self.ranks = sorted({min(rank, most) for rank in _RANKS})
        self._variance = method.data.records.var(axis=0).sum()

    def blend(self, rank: int, signal: float) -> Blend:
        method = self.method
        return Blend(
            reader=method.reading.reader,
            coder=method.coding.coder,
            mixing=self.plan.mixing,
            anchors=self.anchors,
            remainder=self.evening.remainder(rank),
            signal=signal,
            rows_each=len(method.data) / method.data.headcount,
            length=method.task.form.length,
        )

    def strongest(self, rank: int, room: float) -> Setting:
        """The most signal whose leak is forecast to fit into `room`."""
        forecast = self._forecast(rank)
        signal = _most(lambda own: forecast.from_sampling(own) <= room, _STRONGEST, _FINE_HALVINGS)
        signal = _most(lambda own: forecast(own) <= room, signal, _HALVINGS)
        return Setting(rank, signal, forecast(signal), signal * self._likeness(rank))

    def leak_at(self, likeness: float) -> float | None:
        """The least leak that is forecast for this likeness, if any rank has it."""
        signals = {rank: likeness / max(self._likeness(rank), 1e-9) for rank in self.ranks}
        leaks = [self._forecast(rank)(own) for rank, own in signals.items() if own <= _STRONGEST]
        return min(leaks, default=None)

    def _likeness(self, rank: int) -> float:
        return float(np.sqrt(self.evening.variances[:rank].sum() / max(self._variance, 1e-300)))

    def _forecast(self, rank: int) -> LeakForecast:
        method = self.method
        return LeakForecast(self._rehearsals, method.own_answers, method.raw_gaps, rank)

    @cached_property
    def _rehearsals(self) -> list[Rehearsal]:
        """Each half of the people in each role, or none if they are too few to halve."""
        method = self.method
        data = method.data
        if data.labelled_people < _FEWEST_REHEARSED:
            return []
        halves = data.split([0.5], method.generator)
        decision = number_people(method.coded.decision, len(data))
        rehearsals = []
        for seen, unseen in (halves, halves[::-1]):
            evening = replace(
                self.evening, data=method.coded[data.first_people(seen, _MOST_EVENED)]
            )
            unseen = data.first_people(unseen, _MOST_REHEARSED)
            rows = np.concatenate([unseen, data.first_people(seen, _MOST_REHEARSED)])
            coded = method.coded[rows]
            answers = method.answers[rows]
            # Within each half, or one half's luck would be the other's mistake.
            part = number_people(
                2 * decision[rows] + (np.arange(len(rows)) < len(unseen)), len(rows)
            )
            lean = (answers.lean - means_by(answers.lean, part)[part]) * answers.known
            answers = replace(answers, lean=lean, people=coded.people)
            rehearsals.append(Rehearsal(evening, coded, answers, len(unseen)))
        return rehearsals


def _most(suffices: Callable[[float], bool], highest: float, halvings: int) -> float:
    if suffices(highest):
        return highest
    low = 0.0
    for _ in range(halvings):
        middle = (low + highest) / 2
        if suffices(middle):
            low = middle
        else:
            highest = middle
    return low
