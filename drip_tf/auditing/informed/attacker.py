"""The informed attacker: it holds the sanitizer, and releases its labelled records again and again.

Each round has four times as many releases as the one before. The attacker goes on until its score
on people whom it does not learn from stops rising.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.linear_model import Ridge

from drip_tf.auditing.effort import current_effort
from drip_tf.auditing.folds import Draw, Learner, Predictor, Rows, Split
from drip_tf.auditing.informed.ensemble import Ensemble, correlations
from drip_tf.auditing.informed.members import Sample, Trees, best_ridge
from drip_tf.auditing.informed.soft_labels import SoftLabels
from drip_tf.auditing.learners import Trained, validation_rows
from drip_tf.data.splits import FEWEST_ROWS
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.progress import progress

MOST_ROUNDS = 4
_USUAL_ROUNDS = 3  # the fourth takes minutes, and is played only if it could change the verdict
_GROWTH = 4
_FIRST_ROWS = 60_000
_FIRST_DRAWS = 4  # at most, of each record
_CHECK_ROWS = 30_000
_CHECK_DRAWS = 16
_BATCH_ROWS = 120_000  # released at once
_BATCH_VALUES = 20_000_000  # rows × features of those, which bounds the memory of a wide table
_TREE_VALUES = 15_000_000  # that boosting learns from in the usual rounds, which bounds their time
_LAST_ROUND = 2.5  # times that
_LEAST_GAIN = 0.003  # of a round, in the correlation with the targets
_CLEAR_GAIN = 0.01
_SHARE_OF_TRUTH = 0.15  # in a target; the rest is the guess from the raw record
_CLEAR_EVIDENCE = 3  # standard errors


@dataclass
class Informed(Learner):
    """`raw` holds every record's raw features, and `categories` the release's runs of indicators.

    `labels` keeps the soft labels, for a search that attacks many sanitizers of the same records.
    After training, `cut_short` says whether the score was still clearly rising at the end.
    """

    raw: np.ndarray
    is_random: bool
    categories: Sequence[range] = ()
    seed: int = 0
    rounds: int = MOST_ROUNDS
    limit: float = DEFAULT_LIMIT
    labels: dict[tuple[object, ...], SoftLabels] = field(default_factory=dict)
    label: str | None = None  # of its progress
    cut_short: bool = field(default=False, init=False)

    def train(self, rows: Rows, split: Split) -> Predictor:
        assert rows.fresh is not None
        records = np.unique(rows.record)
        records = records[split.secret.known[records]]
        secret = split.secret[records]
        people = split.people[records]
        if len(np.unique(people)) < FEWEST_ROWS:
            return Trained(Ridge(), rows.features[:0], split.secret[:0])
        key = (secret.name, secret.classes, self.raw.shape, records.tobytes())
        if key not in self.labels:
            self.labels[key] = SoftLabels.of(self.raw[records], secret, people, self.seed)
        labels = self.labels[key]
        held = validation_rows(secret.values, people, self.seed)
        width = rows.features.shape[1]
        supply = _Supply(rows.fresh, records, np.flatnonzero(~held), width, self.seed)
        validation = _Supply(rows.fresh, records, np.flatnonzero(held), width, self.seed)
        taught, features = supply.batch(self._rows(supply, _FIRST_ROWS, _FIRST_DRAWS))
        checked, check_features = validation.batch(
            self._rows(validation, _CHECK_ROWS, _CHECK_DRAWS)
        )

        trees = Trees(self.categories, len(supply.places), self.seed)
        surprise = labels.truth - labels.guess
        reads_secret = _shows_more_than_raw(
            trees,
            Sample(features, surprise[taught]),
            Sample(check_features, surprise[checked]),
            people[checked],
        )
        targets = labels.mixed(1.0 if reads_secret else _SHARE_OF_TRUTH)
        first = Sample(features, targets[taught])
        check = Sample(check_features, targets[checked])
        ensemble = Ensemble(labels, len(secret.classes or ()), trees, first, check)
        self._go_on(ensemble, supply, targets)
        return ensemble

    def _rows(self, supply: "_Supply", wanted: int, draws: int) -> int:
        return min(wanted, len(supply.places) * (draws if self.is_random else 1))

    def _go_on(self, ensemble: Ensemble, supply: "_Supply", targets: np.ndarray) -> None:
        score = ensemble.settle()
        gain = 0.0
        for count in range(2, min(self.rounds, current_effort().rounds) + 1):
            affordable = _TREE_VALUES // ensemble.values_a_row
            if count > _USUAL_ROUNDS:
                # A correlation is a little under the leak, so over the limit the verdict stands.
                if gain < _CLEAR_GAIN or score > self.limit:
                    break
                affordable = int(affordable * _LAST_ROUND)
            wanted = min(_GROWTH * supply.released, affordable)
            if not self.is_random:
                wanted = min(wanted, len(supply.places))
            if wanted < 1.2 * supply.released:
                continue
            previous = score
            score = self._play(ensemble, supply, targets, wanted, count)
            gain = score - previous
            if gain < _LEAST_GAIN:
                break
        self.cut_short |= self.is_random and gain >= _CLEAR_GAIN

    def _play(
        self, ensemble: Ensemble, supply: "_Supply", targets: np.ndarray, rows: int, count: int
    ) -> float:
        """One round, up to this many released rows in all. Returns its score."""
        label = self.label and f"{self.label}, round {count}"
        with progress(label, 2 * rows, done=supply.released) as advance:
            while supply.released < rows:
                taught, features = supply.batch(rows - supply.released)
                ensemble.add(Sample(features, targets[taught]))
                advance(len(taught))
            return ensemble.settle()


class _Supply:
    """New releases of the records at these `places` among `records`, each in its turn."""

    def __init__(
        self, fresh: Draw, records: np.ndarray, places: np.ndarray, width: int, seed: int
    ) -> None:
        self.fresh = fresh
        self.records = records
        self.places = np.random.default_rng(seed).permutation(places)
        self.largest_batch = min(_BATCH_ROWS, _BATCH_VALUES // width)
        self.released = 0

    def batch(self, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `wanted` rows: their places among the records, and their features."""
        turns = self.released + np.arange(min(wanted, self.largest_batch))
        places = self.places[turns % len(self.places)]
        self.released += len(places)
        return places, self.fresh(self.records[places])


def _shows_more_than_raw(trees: Trees, lesson: Sample, check: Sample, people: np.ndarray) -> bool:
    """Whether the release predicts where the guess from the raw record is wrong.

    It does if the sanitizer reads the secret. Soft labels would then teach the wrong thing.
    """
    linear = best_ridge(lesson, check).predict(check.features).reshape(check.targets.shape)
    question = int(np.argmax(correlations(linear, check.targets)))
    compact = Sample(trees.compact(check.features), check.targets)
    boosted = trees.fit(Sample(trees.compact(lesson.features), lesson.targets), compact, question)
    guess = boosted.predict(compact.features) + linear[:, question]
    products = np.bincount(people, (guess - guess.mean()) * check.targets[:, question])
    return bool(products.sum() > _CLEAR_EVIDENCE * np.sqrt(np.sum(products**2)))
