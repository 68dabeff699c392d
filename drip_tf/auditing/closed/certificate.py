"""What a closed environment certifies, as data. Text and JSON are views of it."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median_high
from typing import Any

from drip_tf.data.estimate import Estimate
from drip_tf.io.atomic import PathLike, write_text
from drip_tf.terminal import aligned, printable

FORMAT_VERSION = 1
NOT_COVERED = (
    "Anyone who trains on sanitized records. The algorithms above learned from raw records alone, "
    "and one that is retrained on a release often reads the secret again. "
    "drip_tf.audit measures that.",
    "Other algorithms or settings, other training data, and anything else known about a person.",
    "Any secret but the one named, and people unlike those of the test set.",
    "Several releases of one record, which together can leak more than one.",
    "Whether the entity keeps to what it declared. "
    "This is a measurement, and not differential privacy.",
)
_TEXT_WIDTH = 110


@dataclass(frozen=True)
class AlgorithmScore:
    """One declared algorithm at one task. `task` is "private", "public" or "verification"."""

    algorithm: str
    task: str
    metric: str
    guess: float
    raw: Estimate
    sanitized: Estimate
    # The leak of how it ranks the release, which outlives a mere shift of its threshold.
    leak: Estimate | None = None


@dataclass(frozen=True)
class PersonScore:
    """The metrics on one person's rows.

    `utility` is None if there is no pair to verify, or no public label.
    """

    person: str
    rows: int
    utility: float | None
    privacy: float


@dataclass(frozen=True)
class Certificate:
    """What `ClosedEnvironment.certify` found. Equation numbers are those of the second paper.

    Each of the four figures is best at 1, and has a `value`, and the `low` and `high` end of its
    95% interval.

    Attributes:
        utility: Eq. 8 or 11, on the sanitized test set.
        privacy: Eq. 10 or 12, on the sanitized test set.
        raw_utility: The utility of the raw test set.
        raw_privacy: The privacy of the raw test set.
        people: With `per_person`, each `person` with their `rows`, `utility` and `privacy`.
        notes: What qualifies the figures, as sentences.

    Examples:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> trees = [DecisionTreeClassifier(max_depth=4)]
        >>> environment = ClosedEnvironment(train, private="sex", public="income", algorithms=trees)
        >>> certificate = environment.certify(sanitizer, test)
        >>> gain = certificate.privacy.value - certificate.raw_privacy.value
    """

    utility: Estimate
    privacy: Estimate
    raw_utility: Estimate
    raw_privacy: Estimate
    private: str
    public: str | None  # None where the service is verification
    sanitizer: str
    algorithms: dict[str, str]
    scores: tuple[AlgorithmScore, ...]
    rows: dict[str, int]
    sha256: dict[str, str]
    people: tuple[PersonScore, ...] = ()
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        """The certificate as plain text, with a list of what it does not cover.

        Returns:
            The text.

        Examples:
            >>> "This certificate does not cover" in certificate.summary()
            True
        """
        algorithms = [f"{name}: {text}" for name, text in self.algorithms.items()]
        lines = [
            *self._heading(),
            "",
            *self._table(),
            *_section("Per person", self._per_person()),
            *_section("Declared algorithms", algorithms),
            "",
            *self._data(),
            *_section("Notes", self.notes),
            *_section("This certificate does not cover", NOT_COVERED),
        ]
        return "\n".join(map(printable, lines))

    def __str__(self) -> str:
        return self.summary()

    def to_dict(self) -> dict[str, Any]:
        """The certificate as values that JSON can hold.

        Returns:
            A dict with the keys of the JSON.

        Examples:
            >>> certificate.to_dict()["threat_model"]
            'closed'
        """
        stored = {
            "format_version": FORMAT_VERSION,
            "threat_model": "closed",
            **asdict(self),
            "not_covered": NOT_COVERED,
        }
        # The round trip turns tuples into lists, and refuses a NaN.
        return json.loads(json.dumps(stored, allow_nan=False))

    def to_json(self, path: PathLike | None = None) -> str:
        """The certificate as JSON.

        Args:
            path: A file to write it to.

        Returns:
            The text.

        Examples:
            >>> text = certificate.to_json("certificate.json")
        """
        text = json.dumps(self.to_dict(), indent=2) + "\n"
        if path is not None:
            write_text(path, text)
        return text

    def _heading(self) -> list[str]:
        service = "verification AUC" if self.public is None else f'accuracy on "{self.public}"'
        scale = f'1 is guessing "{self.private}"'
        return [
            "Closed-environment certificate",
            f"Sanitizer: {self.sanitizer}",
            "Threat model: closed (the declared algorithms, trained on the declared raw data)",
            "",
            f"Utility {self.utility}, on raw data {self.raw_utility.value:.3f}: {service}",
            f"Privacy {self.privacy}, on raw data {self.raw_privacy.value:.3f}: {scale}",
            "Brackets hold 95% intervals.",
        ]

    def _table(self) -> list[str]:
        tasks = {
            "private": self.private,
            "public": str(self.public),
            "verification": "verification",
        }
        rows = [["Algorithm", "Task", "Metric", "Guessing", "Raw", "Sanitized"]]
        for score in self.scores:
            figures = [f"{score.guess:.3f}", f"{score.raw.value:.3f}", str(score.sanitized)]
            rows.append([score.algorithm, tasks[score.task], score.metric, *figures])
        return list(aligned(rows))

    def _per_person(self) -> list[str]:
        utilities = [person.utility for person in self.people if person.utility is not None]
        privacies = [person.privacy for person in self.people]
        lines = []
        for metric, values in (("utility", utilities), ("privacy", privacies)):
            if values:
                spread = f"least {min(values):.3f}, median {median_high(values):.3f}"
                lines.append(f"{metric} of {len(values):,} people: {spread}")
        with_one_row = sum(person.rows == 1 for person in self.people)
        if with_one_row:
            lines.append(
                f"{with_one_row:,} people have one row, "
                "on which even a coin is wholly right or wholly wrong."
            )
        return lines

    def _data(self) -> list[str]:
        lines = ["Data"]
        for name, digest in self.sha256.items():
            lines.append(f"- {name}: {self.rows[name]:,} rows, SHA-256 {digest}")
        return lines


def _section(title: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    lines = ["", title]
    for item in items:
        lines += textwrap.wrap(item, _TEXT_WIDTH, initial_indent="- ", subsequent_indent="  ")
    return lines
