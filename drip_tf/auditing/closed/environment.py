"""Privacy in a closed environment: declared training data Z, declared algorithms A, and no more."""

import warnings
from collections.abc import Hashable, Iterator, Mapping

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from drip_tf.auditing.closed.algorithms import Algorithms, declare, describe
from drip_tf.auditing.closed.certificate import Certificate, PersonScore
from drip_tf.auditing.closed.metrics import privacy
from drip_tf.auditing.closed.records import Encoder, Features, LaidOut, Records, digest
from drip_tf.auditing.closed.scoring import Scoring
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.tables import alignment as of_tables
from drip_tf.auditing.vectors import alignment as of_vectors
from drip_tf.data.labels import Label, labels_beside
from drip_tf.data.people import read_people
from drip_tf.errors import DripError

_FEWEST_IN_CLASS = 5  # training rows: a quarter of them must be left to validate on
_MOST_REPEATED = 0.05  # of the test rows may equal a training row, as coarse rows do by chance


class ClosedEnvironment:
    """A training set and the algorithms that may learn from it, trained here once, on raw records.

    This is the threat model of the second paper. It says nothing of an attacker who trains on a
    release, whom `audit` measures.

    Args:
        train: A DataFrame, or a loaded `.npz` or a dict whose "embedding" holds vectors.
        private: The name of the secret's column or array.
        public: The name of the class that the service predicts.
        groups: The name of each record's identity. Without `public`, the service is to verify it
            by cosine similarity.
        algorithms: scikit-learn classifiers, in a list or by name in a dict. "svm" and "forest"
            stand for the paper's, and are the default.
        random_state: The seed of the algorithms and the intervals.

    Examples:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> trees = [DecisionTreeClassifier(max_depth=4)]
        >>> environment = ClosedEnvironment(train, private="sex", public="income", algorithms=trees)
    """

    def __init__(
        self,
        train: pd.DataFrame | Mapping[str, np.ndarray],
        *,
        private: str,
        public: str | None = None,
        groups: str | None = None,
        algorithms: Algorithms | None = None,
        random_state: int = 0,
    ) -> None:
        # Stored pickles hold these attributes, so their names must stay.
        self._names = _names_by_role(private, public, groups)
        self._seed = random_state
        records = Records.of(train, self._names, "the training set")
        self._encoder = Encoder(records.features)
        self._rows = len(records)
        self._sha256 = records.sha256()
        identities = pd.Series(records.labels.get("groups", []), dtype=object)
        self._people: set[Hashable] = set(identities.dropna())
        view = self._encoder.view(records.features, "the training set")
        self._row_hashes = view.row_hashes()
        self._classes: dict[str, tuple[str, ...]] = {}
        self._models: dict[str, dict[str, BaseEstimator]] = {}

        if isinstance(algorithms, Iterator):
            algorithms = list(algorithms)  # they are read once for each task
        attackers = declare(algorithms, seed=random_state, balanced=True)
        self._train("private", attackers, records, view)
        if public is not None:
            # The service is scored by plain accuracy, so its classes are not weighted.
            services = declare(algorithms, seed=random_state, balanced=False)
            self._train("public", services, records, view)

    def certify(
        self,
        sanitizer: object,
        test: pd.DataFrame | Mapping[str, np.ndarray],
        *,
        per_person: bool = False,
    ) -> Certificate:
        """Sanitize a test set, and score every algorithm on it.

        Args:
            sanitizer: Anything with `transform`, or a function. It gets no labels.
            test: Other people's records, laid out like the training set.
            per_person: Whether to add the metrics on each person's own rows. It needs `groups`.

        Returns:
            A `Certificate`.

        Examples:
            >>> certificate = environment.certify(lambda rows: rows, test)
            >>> certificate.utility == certificate.raw_utility
            True
        """
        if per_person and "groups" not in self._names:
            raise DripError(
                "metrics per person need to know who is who. Give the environment groups."
            )
        records = Records.of(test, self._names, "the test set")
        trial = self._start_trial(sanitizer, records)
        attack = trial.attack(self._models["private"], self._truth("private", records, trial))

        if "public" in self._models:
            served = trial.serve(self._models["public"], self._truth("public", records, trial))
            service_scores = served.scores
            utility_by_person = served.by_person.max(axis=1).to_dict()
        else:
            verification, pairs = trial.verify()
            service_scores = [verification]
            utility_by_person = pairs.auc_by_person() if per_person else {}

        people: tuple[PersonScore, ...] = ()
        if per_person:
            people = trial.per_person(records.labels["groups"], attack, utility_by_person)
        return Certificate(
            utility=strongest(score.sanitized for score in service_scores),
            privacy=privacy((score.sanitized for score in attack.scores), attack.guess),
            raw_utility=strongest(score.raw for score in service_scores),
            raw_privacy=privacy((score.raw for score in attack.scores), attack.guess),
            private=str(self._names["private"]),
            public=str(self._names["public"]) if "public" in self._names else None,
            sanitizer=describe(sanitizer),
            algorithms=self._declared(),
            scores=(*service_scores, *attack.scores),
            rows={"train": self._rows, "test": len(records), "release": len(records)},
            sha256={
                "train": self._sha256,
                "test": records.sha256(),
                "release": digest(trial.release.features),
            },
            people=people,
            notes=tuple(trial.notes),
        )

    def _label(self, task: str, records: Records) -> Label:
        (label,) = labels_beside({self._names[task]: records.labels[task]}, len(records), task)
        return label

    def _train(
        self, task: str, algorithms: dict[str, BaseEstimator], records: Records, view: LaidOut
    ) -> None:
        label = self._label(task, records)
        if label.classes is None:
            raise DripError(
                f'"{label.name}" is a number, and the metrics count classes. '
                "Give it as text, or in ranges."
            )
        if (label.counts() >= _FEWEST_IN_CLASS).sum() < 2:
            raise DripError(
                f'"{label.name}" needs {_FEWEST_IN_CLASS} training rows or more '
                "in each of two classes."
            )
        answers = label.values[label.known].astype(int)
        models = {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
            for name, algorithm in algorithms.items():
                rows = view.read_by(algorithm)[label.known]
                models[name] = clone(algorithm).fit(rows, answers)
        self._classes[task] = label.classes
        self._models[task] = models

    def _start_trial(self, sanitizer: object, records: Records) -> Scoring:
        person = read_people(records.labels.get("groups"), len(records))
        raw = self._encoder.view(records.features, "the test set")
        release = self._encoder.view(_release(sanitizer, records.features), "the release")
        notes = self._overlap(records, raw) + _alignment(raw, release)
        return Scoring(raw, release, person, self._seed, notes)

    def _truth(self, task: str, records: Records, trial: Scoring) -> Label:
        return trial.as_in_training(self._label(task, records), self._classes[task])

    def _overlap(self, records: Records, raw: LaidOut) -> list[str]:
        """Notes on what the test set shares with the training set."""
        notes = []
        shared_people = self._people.intersection(records.labels.get("groups", ()))
        if shared_people:
            notes.append(
                f"{len(shared_people):,} identities of the test set are also in the training set. "
                "They should not be."
            )
        repeated = np.isin(raw.row_hashes(), self._row_hashes).mean()
        if repeated > _MOST_REPEATED:
            notes.append(
                f"{repeated:.0%} of the test rows are also training rows, "
                "so figures for new records may differ."
            )
        return notes

    def _declared(self) -> dict[str, str]:
        """Each algorithm's settings, with the service's first."""
        declared = {}
        if "public" in self._models:
            for name, model in self._models["public"].items():
                declared[f"{name} for the service"] = describe(model)
        else:
            declared["cosine"] = "verification by cosine similarity, over all pairs"
        for name, model in self._models["private"].items():
            declared[name] = describe(model)
        return declared


def _names_by_role(private: str, public: str | None, groups: str | None) -> dict[str, str]:
    roles = {"private": private, "public": public, "groups": groups}
    names = {role: name for role, name in roles.items() if name is not None}
    all_are_names = all(np.isscalar(name) for name in names.values())
    if "private" not in names or not all_are_names:
        raise DripError(
            'private, public and groups each name one column or array, as in private="gender".'
        )
    if len(names) == 1:
        raise DripError(
            "a closed environment offers a service: name a public label, or groups to verify."
        )
    return names


def _alignment(raw: LaidOut, release: LaidOut) -> list[str]:
    """A table has its own check, since a much changed row often resembles another's raw one."""
    if not isinstance(raw.features, pd.DataFrame):
        return of_vectors.check_alignment(raw.numbers, release.numbers)
    unrelated = of_tables.check_alignment(raw.features, release.features)
    return [unrelated] if unrelated else []


def _release(sanitizer: object, features: Features) -> Features:
    function = getattr(sanitizer, "transform", sanitizer)
    if not callable(function):
        raise DripError(
            "the sanitizer must have a transform method, or be a function from records to records."
        )
    # A copy, since a function may work in place.
    return function(features.copy())
