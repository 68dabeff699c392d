"""Each command's options. A field that a kind's `Job` does not name is refused for that kind."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from drip_tf.data.notation.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """For `fit` and `sweep`. None leaves the sanitizer's default."""

    private: tuple[str, ...]
    public: str | None = None
    max_leak: float | None = None
    lambda1: float | None = None
    method: str | None = None
    steps: int | None = None
    seed: int | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    fill: tuple[str, ...] = ()
    legacy: Path | None = None
    scores: str | None = None
    threshold: float | None = None
    reads_secret: bool = False
    provable: bool = False
    labels: Path | None = None
    preset: str | None = None
    features: str | None = None
    size: int | None = None
    skip_unreadable: bool = False
    groups: str | None = None
    rank: int | None = None

    @property
    def targets(self) -> list[str]:
        """The private and public columns."""
        return [name for name in (*self.private, self.public) if name is not None]

    def arguments(self, *names: str, checkpoint: Path) -> dict[str, Any]:
        """For a sanitizer's constructor: those of `names` that were given, and what all take."""
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        return {**given, "checkpoint": checkpoint, "verbose": True, "random_state": self.seed}


@dataclass(frozen=True, kw_only=True)
class ApplySettings:
    seed: int | None = None
    shuffle: bool = False
    map_file: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    exact: bool = False
    scheduler: str | None = None
    groups: str | None = None
    key_file: Path | None = None
    keep_names: bool = False
    skip_unreadable: bool = False


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    private: tuple[str, ...]
    public: str | None = None
    max_leak: float | None = None
    map_file: Path | None = None
    groups: str | None = None
    model: Path | None = None
    train: Path | None = None
    train_labels: Path | None = None
    legacy: Path | None = None
    threshold: float | None = None
    json: Path | None = None
    html: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    labels: Path | None = None
    features: str | None = None
    skip_unreadable: bool = False

    @property
    def columns(self) -> list[str]:
        """The private, public and group columns."""
        return [name for name in (*self.private, self.public, self.groups) if name is not None]


Settings = FitSettings | ApplySettings | AuditSettings
