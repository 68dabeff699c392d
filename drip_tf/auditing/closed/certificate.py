"""What a closed environment certifies, as data. Text and JSON are views of it."""

import json
import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from drip_tf.auditing.leak import Estimate
from drip_tf.io.atomic import PathLike, write_text

FORMAT_VERSION = 1
NOT_COVERED = (
    "Anyone who trains on sanitized records. The algorithms above learned from raw records alone, and one that is "
    "retrained on a release often reads the secret again. drip_tf.audit measures that.",
    "Other algorithms or settings, other training data, and anything else known about a person.",
    "Any secret but the one named, and people unlike those of the test set.",
    "Several releases of one record, which together can leak more than one.",
    "Whether the entity keeps to what it declared. This is a measurement, and not differential privacy.",
)


@dataclass(frozen=True)
class AlgorithmScore:
    """One declared algorithm at one task. `task` is "private", "public" or "verification"."""

    algorithm: str
    task: str
    metric: str
    guess: float
    raw: Estimate
    sanitized: Estimate
    leak: Estimate | None = (
        None  # of its ranking of the release, which outlives a mere shift of its threshold
    )


@dataclass(frozen=True)
class PersonScore:
    """The metrics on one person's rows. `utility` is None if there is no pair to verify, or no public label."""

    person: str
    rows: int
    utility: float | None
    privacy: float


@dataclass(frozen=True)
class Certificate:
    """`utility` is eq. 8 or 11 and `privacy` is eq. 10 or 12, on the sanitized test set. Both are best at 1."""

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
        """The certificate as plain text."""
        service = "verification AUC" if self.public is None else f'accuracy on "{self.public}"'
        lines = [
            "Closed-environment certificate",
            f"Sanitizer: {self.sanitizer}",
            "Threat model: closed (the declared algorithms, trained on the declared raw data)",
            "",
            f"Utility {self.utility}, on raw data {self.raw_utility.value:.3f}: {service}",
            f'Privacy {self.privacy}, on raw data {self.raw_privacy.value:.3f}: 1 is guessing "{self.private}"',
            "Brackets hold 95% intervals.",
            "",
            *self._table(),
            *_section("Per person", self._per_person()),
            *_section(
                "Declared algorithms", [f"{name}: {text}" for name, text in self.algorithms.items()]
            ),
            "",
            "Data",
            *(
                f"- {name}: {self.rows[name]:,} rows, SHA-256 {value}"
                for name, value in self.sha256.items()
            ),
            *_section("Notes", list(self.notes)),
            *_section("This certificate does not cover", list(NOT_COVERED)),
        ]
        # Names come from the data, and must not steer a terminal.
        return "\n".join(
            "".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines
        )

    def __str__(self) -> str:
        return self.summary()

    def to_dict(self) -> dict[str, Any]:
        stored = {"format_version": FORMAT_VERSION, "threat_model": "closed", **asdict(self)}
        return json.loads(json.dumps({**stored, "not_covered": NOT_COVERED}, allow_nan=False))

    def to_json(self, path: PathLike | None = None) -> str:
        """The certificate as JSON. It is also written to `path`, if given."""
        text = json.dumps(self.to_dict(), indent=2) + "\n"
        if path is not None:
            write_text(path, text)
        return text

    def _table(self) -> list[str]:
        tasks = {
            "private": self.private,
            "public": str(self.public),
            "verification": "verification",
        }
        rows = [["Algorithm", "Task", "Metric", "Guessing", "Raw", "Sanitized"]] + [
            [
                s.algorithm,
                tasks[s.task],
                s.metric,
                f"{s.guess:.3f}",
                f"{s.raw.value:.3f}",
                str(s.sanitized),
            ]
            for s in self.scores
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            for row in rows
        ]

    def _per_person(self) -> list[str]:
        lines = []
        for metric in ("utility", "privacy"):
            if values := sorted(
                v for person in self.people if (v := getattr(person, metric)) is not None
            ):
                lines.append(
                    f"{metric} of {len(values):,} people: least {values[0]:.3f}, median {values[len(values) // 2]:.3f}"
                )
        if single := sum(person.rows == 1 for person in self.people):
            lines.append(
                f"{single:,} people have one row, on which even a coin is wholly right or wholly wrong."
            )
        return lines


def _section(title: str, items: list[str]) -> list[str]:
    wrapped = [
        line
        for item in items
        for line in textwrap.wrap(item, 110, initial_indent="- ", subsequent_indent="  ")
    ]
    return ["", title, *wrapped] if items else []
