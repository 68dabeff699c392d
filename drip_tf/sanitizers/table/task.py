"""Read: a table, and what is asked of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drip_tf.auditing import check_threshold
from drip_tf.data.labels import Label, paired
from drip_tf.data.people import read_people
from drip_tf.data.service import Legacy
from drip_tf.errors import DripError, notice
from drip_tf.names import listing
from drip_tf.sanitizers.table import values
from drip_tf.sanitizers.table.identifiers import find_identifiers
from drip_tf.sanitizers.table.inputs import as_frame, assign_roles, names_of

UNNAMED = "private (y)"  # the column that holds a secret which came as `y`
_FEWEST_ROWS = 10


class Labelled(NamedTuple):
    """Rows with their secrets, and with their people if a person can have several."""

    frame: pd.DataFrame
    secrets: Sequence[Label]
    people: np.ndarray | None = None


@dataclass(frozen=True)
class Task:
    frame: pd.DataFrame
    roles: dict[Hashable, str]
    private: list[Hashable]
    secrets: list[Label]  # the values of `private`
    reads_secret: bool
    public: Hashable | None
    scores: Hashable | None
    target: Label | None  # what a stand-in for the service learns: `scores`, or else `public`
    legacy: Legacy | None
    threshold: float | None
    groups: Hashable | None
    identifiers: list[Hashable]
    people: np.ndarray | None  # by `groups`, or else by an identifier that repeats

    @property
    def tasks(self) -> list[Hashable]:
        """The columns that should stay predictable."""
        return [name for name in (self.scores, self.public) if name is not None]

    def part(self, rows: np.ndarray) -> Labelled:
        frame = self.frame.iloc[rows].reset_index(drop=True)
        people = None if self.people is None else self.people[rows]
        return Labelled(frame, [secret[rows] for secret in self.secrets], people)


def read_task(X: Any, y: Any, settings: Mapping[str, Any]) -> Task:
    """`settings` are those of a `TableSanitizer`, by name."""
    frame = as_frame(X, fewest_rows=_FEWEST_ROWS)
    private = names_of(settings["private"], frame)
    if not private:
        frame = frame.assign(**{UNNAMED: _secret_beside(y, frame)})
        private = [UNNAMED]
    frame = frame.reset_index(drop=True)
    public = _one_name(settings, "public", frame, "For several tasks, give a legacy model.")
    scores = _one_name(settings, "scores", frame, "For several, give a legacy model.")
    groups = _one_name(settings, "groups", frame, "Join them into one.")
    tasks = [name for name in (scores, public) if name is not None]
    roles = assign_roles(
        private=private,
        public=tasks,
        kept=names_of(settings["keep"], frame),
        dropped=names_of(settings["drop"], frame),
        filled=names_of(settings["fill"], frame),
    )
    if groups in (*private, *tasks):
        raise DripError(f'"{groups}" names the people, so it cannot be private or public too.')
    secrets = [Label.of(frame[name], str(name)) for name in private]
    people = None if groups is None else read_people(frame[groups], len(frame))
    identifiers, people = find_identifiers(frame.drop(columns=[*private, *tasks]), secrets, people)
    if groups is not None:
        identifiers.append(groups)

    legacy = None
    target = None
    if settings["legacy"] is not None:
        unread = [*tasks, *([] if groups is None else [groups])]
        legacy = Legacy(settings["legacy"], frame, private=private, public=unread)
        roles |= _filled_for(legacy, roles)
    elif scores is not None:
        target = _read_scores(frame[scores])
    elif public is not None:
        target = Label.of(frame[public], str(public))
    _check_threshold(settings["threshold"], legacy, target, frame)
    return Task(
        frame=frame,
        roles=roles,
        private=private,
        secrets=secrets,
        reads_secret=bool(settings["reads_secret"]),
        public=public,
        scores=scores,
        target=target,
        legacy=legacy,
        threshold=settings["threshold"],
        groups=groups,
        identifiers=identifiers,
        people=people,
    )


def _one_name(
    settings: Mapping[str, Any], option: str, frame: pd.DataFrame, advice: str
) -> Hashable | None:
    names = names_of(settings[option], frame)
    if len(names) > 1:
        raise DripError(f"{option} takes one column, not {listing(names)}. {advice}")
    return names[0] if names else None


def _secret_beside(y: Any, frame: pd.DataFrame) -> np.ndarray:
    if y is None:
        raise DripError(
            "name the private column. "
            "Without one, fit requires y to be passed, but the target y is None."
        )
    shape = np.asarray(y).shape
    if shape[:1] != (len(frame),) or np.prod(shape) != len(frame):
        raise DripError(
            f"y must have one value for each of the {len(frame)} rows, but has the shape {shape}."
        )
    return np.asarray(paired(y, frame.index, "y")).ravel()


def _read_scores(cells: pd.Series) -> Label:
    if values.kind_of(cells) not in ("number", "boolean"):
        raise DripError(
            f'--scores takes the numbers that the service gave, and "{cells.name}" holds none. '
            "If it holds the service's decisions, give it as --public."
        )
    scores = values.as_numbers(cells, "number")
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if len(np.unique(scores[~np.isnan(scores)])) < 2:
        raise DripError(f'"{cells.name}" has one score for all rows, so there is nothing to keep.')
    return Label(str(cells.name), scores, None)


def _filled_for(legacy: Legacy, roles: Mapping[Hashable, str]) -> dict[Hashable, str]:
    """The legacy model must find every column that it reads in a release."""
    left_out = ("private", "public", "dropped")
    needed = [name for name in legacy.columns if roles.get(name) in left_out]
    if needed:
        notice(
            f"the legacy model reads {listing(needed)}. "
            "Releases have it, filled with unrelated valid values."
        )
    return dict.fromkeys(needed, "filled")


def _check_threshold(
    threshold: float | None, legacy: Legacy | None, target: Label | None, frame: pd.DataFrame
) -> None:
    if threshold is None:
        return
    check_threshold(threshold)
    if legacy is not None:
        classes = legacy.classes
        scores = legacy.scores(frame)
    elif target is not None:
        classes = target.classes
        scores = target.values[:, None]
    else:
        raise DripError("--threshold is the service's. Give --legacy, --scores or --public too.")
    several = scores.shape[1] > 1 if classes is None else len(classes) > 2
    if several:
        raise DripError(
            "--threshold needs a service with one score, or two classes, and this one has more. "
            "Leave it out."
        )
    low, high = (np.nanmin(scores), np.nanmax(scores)) if classes is None else (0, 1)
    if not low <= threshold <= high:
        raise DripError(
            f"the service's scores run from {low:g} to {high:g}, so a threshold of {threshold:g} "
            "decides nothing. Give it on their scale."
        )
