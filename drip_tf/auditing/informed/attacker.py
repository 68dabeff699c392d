"""The informed attacker: it holds the sanitizer, and releases its labelled records again and again.

Each round brings a new release. Boosting and a neural network go on learning from it, until their
score on people whom they do not learn from stops rising.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.linear_model import Ridge

from drip_tf.auditing.folds import Draw, Learner, Predictor, Rows, Split
from drip_tf.auditing.informed.ensemble import Ensemble, correlations
from drip_tf.auditing.informed.members import GrowingTrees, Sample, best_ridge
from drip_tf.auditing.informed.soft_labels import SoftLabels
from drip_tf.records.learners import Trained, validation_rows
from drip_tf.records.splits import FEWEST_ROWS

MOST_ROUNDS = 12
_ROUND_ROWS = 120_000
_CHECK_ROWS = 25_000
_MOST_VALUES = 25_000_000  # rows × features of a round, which bounds the memory of a wide table
_MOST_DRAWS = 12  # of a record in one round; on few records more teach nothing new
_LEAST_GAIN = 0.003  # in the correlation with the targets, over the last two rounds
_SHARE_OF_TRUTH = 0.3  # in a target; the rest is the guess from the raw record
_CLEAR_EVIDENCE = 3  # standard errors


@dataclass
class Informed(Learner):
    """`raw` holds every record's raw features, and `categories` the release's runs of indicators.

    `labels` keeps the soft labels, for a search that attacks many sanitizers of the same records.
    After training, `cut_short` says whether the score was still rising in the last round allowed.
    """

    raw: np.ndarray
    is_random: bool
    categories: Sequence[range] = ()
    seed: int = 0
    rounds: int = MOST_ROUNDS
    labels: dict[tuple[object, ...], SoftLabels] = field(default_factory=dict)
    cut_short: bool = field(default=False, init=False)

    def train(self, rows: Rows, split: Split) -> Predictor:
        assert rows.fresh is not None
        records = np.unique(rows.record)
        records = records[split.secret.known[records]]
        secret = split.secret[records]
        people = split.people[records]
        if len(np.unique(people)) < FEWEST_ROWS:
            return Trained(Ridge(), rows.features[:0], split.secret[:0])
        key = (secret.name, secret.classes, records.tobytes())
        if key not in self.labels:
            self.labels[key] = SoftLabels.of(self.raw[records], secret, people, self.seed)
        held = validation_rows(secret.values, people, self.seed)
        supply = _Supply(rows.fresh, records, rows.features.shape[1], self.is_random, self.seed)
        ensemble = Ensemble(self.labels[key], len(secret.classes or ()))
        self.cut_short |= self._learn(ensemble, supply, held, people)
        return ensemble

    def _learn(
        self, ensemble: Ensemble, supply: "_Supply", held: np.ndarray, people: np.ndarray
    ) -> bool:
        """Train round by round, and return whether the last round still helped."""
        labels = ensemble.labels
        learners = np.flatnonzero(~held)
        checked, check_features = supply.release(np.flatnonzero(held), _CHECK_ROWS)
        taught, features = supply.release(learners, _ROUND_ROWS)

        def trees() -> GrowingTrees:
            return GrowingTrees(self.categories, len(learners), self.seed)

        surprise = labels.truth - labels.guess
        beyond = _shows_more_than_raw(
            trees(),
            Sample(features, surprise[taught]),
            Sample(check_features, surprise[checked]),
            people[checked],
        )
        targets = labels.mixed(1.0 if beyond else _SHARE_OF_TRUTH)
        check = Sample(check_features, targets[checked])
        ensemble.begin(Sample(features, targets[taught]), check, trees, self.seed)
        scores = [ensemble.score]
        while len(scores) < self.rounds:
            if self.is_random or len(learners) > len(taught):
                taught, features = supply.release(learners, _ROUND_ROWS)
            ensemble.learn(Sample(features, targets[taught]), check)
            scores.append(ensemble.score)
            if len(scores) > 2 and scores[-1] - scores[-3] < _LEAST_GAIN:
                return False
        return True


class _Supply:
    """New releases of the attacker's records."""

    def __init__(
        self, fresh: Draw, records: np.ndarray, width: int, is_random: bool, seed: int
    ) -> None:
        self.fresh = fresh
        self.records = records
        self.most_rows = _MOST_VALUES // width
        self.most_draws = _MOST_DRAWS if is_random else 1
        self.generator = np.random.default_rng(seed)

    def release(self, among: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        """About `wanted` rows: their places among the records, and their features."""
        count = min(wanted, self.most_rows, self.most_draws * len(among))
        places = np.resize(self.generator.permutation(among), count)
        return places, self.fresh(self.records[places])


def _shows_more_than_raw(
    trees: GrowingTrees, lesson: Sample, check: Sample, people: np.ndarray
) -> bool:
    """Whether the release predicts where the guess from the raw record is wrong.

    It does if the sanitizer reads the secret. Soft labels would then teach the wrong thing.
    """
    rows = slice(_CHECK_ROWS * 2)
    linear = best_ridge(Sample(lesson.features[rows], lesson.targets[rows]), check)
    prediction = linear.predict(check.features).reshape(check.targets.shape)
    question = int(np.argmax(correlations(prediction, check.targets)))
    boosted = trees.learn(
        Sample(trees.compact(lesson.features[rows]), lesson.targets[rows, question]),
        Sample(trees.compact(check.features), check.targets[:, question]),
        np.zeros(len(check.targets)),
    )
    guess = boosted + prediction[:, question]
    products = np.bincount(people, (guess - guess.mean()) * check.targets[:, question])
    return bool(products.sum() > _CLEAR_EVIDENCE * np.sqrt(np.sum(products**2)))
