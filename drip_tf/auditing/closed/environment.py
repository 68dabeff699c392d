"""Privacy in a closed environment: declared training data Z, declared algorithms A, and nothing else."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning

from drip_tf.auditing.closed.algorithms import declare, describe
from drip_tf.auditing.closed.certificate import AlgorithmScore, Certificate, PersonScore
from drip_tf.auditing.closed.metrics import accuracy, privacy, privacy_of
from drip_tf.auditing.closed.records import Encoder, Features, Records, digest
from drip_tf.auditing.leak import Estimate, measure, strongest
from drip_tf.auditing.report.data import DEFAULT_LIMIT
from drip_tf.auditing.vectors.alignment import check_alignment
from drip_tf.errors import DripError
from drip_tf.names import fold, listing
from drip_tf.records.people import read_labels, read_people
from drip_tf.records.secrets import Secret
from drip_tf.records.verification import MOST_ROWS, Pairs

_FEWEST_IN_CLASS = 5


@dataclass(frozen=True)
class _View:
    """Records in the training set's layout, and the same as numbers."""

    features: Features
    numbers: np.ndarray

    def read_by(self, estimator: Any) -> Features:
        """A pipeline that opens with a `ColumnTransformer` does its own encoding."""
        first = getattr(getattr(estimator, "estimator", estimator), "steps", [(None, None)])[0][1]
        return self.features if isinstance(first, ColumnTransformer) else self.numbers


class ClosedEnvironment:
    """A training set and the algorithms that may learn from it. They are trained here, once, on raw records.

    `train` is a DataFrame, or a loaded `.npz` or dict whose "embedding" holds vectors. `private`, `public` and
    `groups` name its columns or arrays. The service is to predict `public`, or else to verify the identity `groups`
    by cosine similarity.

    `algorithms` are scikit-learn classifiers, in a list or by name in a dict. "svm" and "forest" stand for the
    paper's, and are the default.
    """

    def __init__(
        self,
        train: Any,
        *,
        private: str,
        public: str | None = None,
        groups: str | None = None,
        algorithms: Mapping[str, Any] | Iterable[Any] | None = None,
        random_state: int = 0,
    ) -> None:
        names = {"private": private, "public": public, "groups": groups}
        self._names = {role: name for role, name in names.items() if name is not None}
        if "private" not in self._names or not all(
            np.isscalar(name) for name in self._names.values()
        ):
            raise DripError(
                'private, public and groups each name one column or array, as in private="gender".'
            )
        if len(self._names) == 1:
            raise DripError(
                "a closed environment offers a service: name a public label, or groups to verify."
            )
        self._seed = random_state
        algorithms = list(algorithms) if isinstance(algorithms, Iterator) else algorithms
        records = Records.of(train, self._names, "the training set")
        self._encoder, self._rows = Encoder(records.features), len(records)
        self._sha256 = digest(records.features, *records.labels.values())
        self._people = set(pd.Series(records.labels.get("groups", []), dtype=object).dropna())
        view = self._view(records.features, "the training set")
        self._row_hashes = _row_hashes(view)
        self._classes: dict[str, tuple[str, ...]] = {}
        self._models: dict[str, dict[str, Any]] = {}
        for task in ("private", "public")[: 1 + (public is not None)]:
            # The service is scored by plain accuracy, and the secret by balanced accuracy.
            declared = declare(algorithms, seed=random_state, balanced=task == "private")
            self._train(task, declared, view, records.labels[task])

    def certify(self, sanitizer: Any, test: Any, *, per_person: bool = False) -> Certificate:
        """Sanitize `test`, which is laid out like the training set, and score every algorithm on the result.

        `sanitizer` is anything with `transform`, or a function. It gets the records without their labels.
        `per_person` adds the metrics on each person's own rows.
        """
        if per_person and "groups" not in self._names:
            raise DripError(
                "metrics per person need to know who is who. Give the environment groups."
            )
        records = Records.of(test, self._names, "the test set")
        person = read_people(records.labels.get("groups"), len(records))
        raw = self._view(records.features, "the test set")
        release = self._view(_release(sanitizer, records.features), "the release")
        notes = self._overlap(records, raw) + check_alignment(raw.numbers, release.numbers)
        scores, right, guess = self._classify("private", records, raw, release, person, notes)
        kept = [
            privacy([getattr(score, side) for score in scores], guess)
            for side in ("sanitized", "raw")
        ]
        if "public" in self._models:
            service, served, _ = self._classify("public", records, raw, release, person, notes)
            own_utility = served.groupby(person).mean().max(axis=1).dropna().to_dict()
        else:
            service, pairs = self._verify(raw, release, person, notes)
            own_utility = pairs.auc_by_person() if per_person else {}
        useful = [
            strongest(getattr(score, side) for score in service) for side in ("sanitized", "raw")
        ]
        people = (
            _per_person(records.labels["groups"], person, right, guess, own_utility)
            if per_person
            else ()
        )
        hashes = {"train": self._sha256, "test": digest(records.features, *records.labels.values())}
        return Certificate(
            utility=useful[0],
            privacy=kept[0],
            raw_utility=useful[1],
            raw_privacy=kept[1],
            private=str(self._names["private"]),
            public=str(self._names["public"]) if "public" in self._names else None,
            sanitizer=describe(sanitizer),
            algorithms=self._declared(),
            scores=(*service, *scores),
            rows={"train": self._rows, "test": len(records), "release": len(records)},
            sha256={**hashes, "release": digest(release.features)},
            people=people,
            notes=tuple(notes),
        )

    def _view(self, features: Any, source: str) -> _View:
        arranged = self._encoder.arrange(features, source)
        return _View(arranged, self._encoder.numbers(arranged))

    def _train(
        self, task: str, algorithms: dict[str, Any], view: _View, labels: np.ndarray
    ) -> None:
        (label,) = read_labels({self._names[task]: labels}, len(labels), task)
        if label.classes is None:
            raise DripError(
                f'"{label.name}" is a number, and the metrics count classes. Give it as text, or in ranges.'
            )
        if (label.counts() >= _FEWEST_IN_CLASS).sum() < 2:
            raise DripError(
                f'"{label.name}" needs {_FEWEST_IN_CLASS} training rows or more in each of two classes.'
            )
        self._classes[task], self._models[task] = label.classes, {}
        for name, algorithm in algorithms.items():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
                rows, answers = (
                    view.read_by(algorithm)[label.known],
                    label.values[label.known].astype(int),
                )
                self._models[task][name] = clone(algorithm).fit(rows, answers)

    def _classify(
        self,
        task: str,
        records: Records,
        raw: _View,
        release: _View,
        person: np.ndarray,
        notes: list[str],
    ) -> tuple[list[AlgorithmScore], pd.DataFrame, float]:
        """Each algorithm's score, whether it was right on each released row (NaN without a label), and guessing."""
        label = self._truth(task, records.labels[task], notes)
        known, truth, secret = label.known, label.values[label.known], task == "private"
        guess = 1 / len(np.unique(truth)) if secret else float(label.counts().max() / len(truth))
        scores, rights = [], {}
        for name, model in self._models[task].items():
            right = [model.predict(view.read_by(model)) == label.values for view in (raw, release)]
            before, after = (
                accuracy(
                    r[known], person[known], classes=truth if secret else None, seed=self._seed
                )
                for r in right
            )
            leak = _ranking_leak(model, release, label, person) if secret else None
            if leak is not None and leak.low > DEFAULT_LIMIT + 2 * (
                1 - privacy_of(after.value, guess)
            ):
                notes.append(
                    f'{name} names the classes of "{label.name}" badly, but still ranks the records by them, with a '
                    f"leak of {leak}. Another threshold would undo much of this privacy."
                )
            scores.append(
                AlgorithmScore(
                    name,
                    task,
                    "balanced accuracy" if secret else "accuracy",
                    guess,
                    before,
                    after,
                    leak,
                )
            )
            rights[name] = np.where(known, right[1], np.nan)
        return scores, pd.DataFrame(rights), guess

    def _truth(self, task: str, labels: np.ndarray, notes: list[str]) -> Secret:
        """The test labels, numbered as in training."""
        (label,), classes = (
            read_labels({self._names[task]: labels}, len(labels), task),
            self._classes[task],
        )
        numbers = {fold(name): number for number, name in enumerate(classes)}
        codes = np.array(
            [numbers.get(fold(name), np.nan) for name in label.classes or ()] + [np.nan]
        )
        if np.isfinite(codes).sum() < 2:
            raise DripError(
                f'"{label.name}" in the test set needs two of the training set\'s classes: {listing(classes)}.'
            )
        values = codes[np.nan_to_num(label.values, nan=-1).astype(int)]
        if left := int(np.isnan(values).sum()):
            notes.append(
                f'{left:,} test rows have no "{label.name}", or a class unknown to training, and are not scored.'
            )
        if absent := [name for number, name in enumerate(classes) if number not in codes]:
            notes.append(
                f'The test set has nobody whose "{label.name}" is {listing(absent)}, so they are not covered.'
            )
        return Secret(label.name, values, classes)

    def _verify(
        self, raw: _View, release: _View, person: np.ndarray, notes: list[str]
    ) -> tuple[list[AlgorithmScore], Pairs]:
        if len(person) > MOST_ROWS:
            notes.append(
                f"Verification was scored on at most {MOST_ROWS:,} test rows, from people drawn at random."
            )
        before = Pairs.of(raw.numbers, person).auc_interval(np.random.default_rng(self._seed))
        pairs = Pairs.of(release.numbers, person)
        after = pairs.auc_interval(np.random.default_rng(self._seed))
        return [AlgorithmScore("cosine", "verification", "AUC", 0.5, before, after)], pairs

    def _overlap(self, records: Records, raw: _View) -> list[str]:
        notes = []
        if shared := len(self._people.intersection(records.labels.get("groups", ()))):
            notes.append(
                f"{shared:,} identities of the test set are also in the training set. They should not be."
            )
        if (repeated := np.isin(_row_hashes(raw), self._row_hashes).mean()) > 0.05:
            notes.append(
                f"{repeated:.0%} of the test rows are also training rows, so figures for new records may differ."
            )
        return notes

    def _declared(self) -> dict[str, str]:
        service = {
            f"{name} for the service": describe(model)
            for name, model in self._models.get("public", {}).items()
        }
        declared = service or {"cosine": "verification by cosine similarity, over all pairs"}
        return declared | {name: describe(model) for name, model in self._models["private"].items()}


def _release(sanitizer: Any, features: Features) -> Any:
    function = getattr(sanitizer, "transform", sanitizer)
    if not callable(function):
        raise DripError(
            "the sanitizer must have a transform method, or be a function from records to records."
        )
    # A copy, since a function may work in place.
    return function(features.copy())


def _row_hashes(view: _View) -> np.ndarray:
    return np.array([hash(row.tobytes()) for row in view.numbers])


def _ranking_leak(model: Any, release: _View, label: Secret, person: np.ndarray) -> Estimate | None:
    score = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    if score is None or not label.counts().all():
        return None
    return measure(label, score(release.read_by(model)), groups=person)


def _per_person(
    names: np.ndarray,
    person: np.ndarray,
    right: pd.DataFrame,
    guess: float,
    utility: dict[int, float],
) -> tuple[PersonScore, ...]:
    accuracies, sizes = right.groupby(person).mean().dropna(), np.bincount(person)
    name_of = dict(zip(person.tolist(), names, strict=True))
    return tuple(
        PersonScore(
            str(name_of[own]),
            int(sizes[own]),
            utility.get(own),
            min(privacy_of(a, guess) for a in row),
        )
        for own, row in zip(accuracies.index, accuracies.to_numpy().tolist(), strict=True)
    )
