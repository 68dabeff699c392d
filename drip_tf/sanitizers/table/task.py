"""The way in: a table as the user gave it, and what is asked of each of its columns."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_numbers, holds
from drip_tf.data.columns.spelling import Spelling, parse_text
from drip_tf.data.dataset import Dataset
from drip_tf.data.identifiers import find_identifiers
from drip_tf.data.labels import FEWEST_IN_CLASS, Label, paired
from drip_tf.data.people import read_people
from drip_tf.data.service import DecisionRule, Service
from drip_tf.data.tables import as_frame
from drip_tf.errors import DripError, notice
from drip_tf.io.tables.reading import FileTable
from drip_tf.names import find_column, listing, option
from drip_tf.sanitizers.fitting import FEWEST_FOR_AUDIT

UNNAMED = "private (y)"  # the column that holds a secret which came as `y`

_FEWEST_ROWS = 10
_SETTING_OF_ROLE = {
    "private": "private",
    "public": "public",
    "kept": "keep",
    "dropped": "drop",
    "filled": "fill",
}


@dataclass(frozen=True)
class Task:
    data: Dataset  # its records are the table as it was given
    parsed: pd.DataFrame  # the same, with text that spells numbers or dates read as those
    spellings: dict[Hashable, Spelling]  # of the columns that came as text, or from a file
    roles: dict[Hashable, str]  # of the columns that were given one
    private: list[Hashable]
    tasks: list[Hashable]  # the columns that should stay predictable: the scores, then the public
    reads_secret: bool
    target: Label | None  # what a stand-in for the service learns: `scores`, or else `public`
    legacy: Service | None
    threshold: float | None
    cells: pd.DataFrame | None  # the rows as their file spells them, if `legacy` may need that
    groups: Hashable | None
    identifiers: list[Hashable]
    person: Hashable | None  # `groups`, or else the identifier that names each row's person

    def role_of(self, name: Hashable) -> str:
        return self.roles.get(name, "sanitized")


def read_task(X: Any, y: Any, settings: Mapping[str, Any]) -> Task:
    """`settings` are those of a `TableSanitizer`, by name. `X` may be a file's `FileTable`."""
    frame = as_frame(X.frame if isinstance(X, FileTable) else X, fewest_rows=_FEWEST_ROWS)
    _check_names(frame)
    private = _names_of(settings["private"], frame)
    if not private:
        frame = frame.assign(**{UNNAMED: _secret_beside(y, frame)})
        private = [UNNAMED]
    frame = frame.reset_index(drop=True)
    public = _one_name(settings, "public", frame, "For several tasks, give a legacy model.")
    scores = _one_name(settings, "scores", frame, "For several, give a legacy model.")
    groups = _one_name(settings, "groups", frame, "Join them into one.")
    tasks = [name for name in (scores, public) if name is not None]
    roles = _assign_roles(
        private=private,
        public=tasks,
        kept=_names_of(settings["keep"], frame),
        dropped=_names_of(settings["drop"], frame),
        filled=_names_of(settings["fill"], frame),
    )
    if groups in (*private, *tasks):
        raise DripError(f'"{groups}" names the people, so it cannot be private or public too.')

    if isinstance(X, FileTable):
        parsed, spellings = frame, X.spellings()
    else:
        parsed, spellings = _parse(frame, roles, groups)
    secrets = [Label.of(parsed[name], str(name)) for name in private]
    people = None if groups is None else read_people(frame[groups], len(frame))
    found = find_identifiers(parsed.drop(columns=[*private, *tasks]), secrets, people)
    labels = [] if scores is None else [_read_scores(parsed[scores])]
    if public is not None:
        labels.append(Label.of(parsed[public], str(public)))
    data = Dataset.of(frame, secrets, labels, found.people)
    _check_classes(data)

    legacy = None
    if settings["legacy"] is not None:
        unread = [*tasks, *([] if groups is None else [groups])]
        legacy = Service.of(
            settings["legacy"],
            frame,
            task=labels[0] if labels else None,
            threshold=settings["threshold"],
            private=private,
            public=unread,
            file=X.text() if isinstance(X, FileTable) else None,
        )
        roles |= _filled_for(legacy, roles)
    target = labels[0] if labels and legacy is None else None
    _check_threshold(settings["threshold"], legacy, target, frame)
    return Task(
        data=data,
        parsed=parsed,
        spellings=spellings,
        roles=roles,
        private=private,
        tasks=tasks,
        reads_secret=bool(settings["reads_secret"]),
        target=target,
        legacy=legacy,
        threshold=settings["threshold"],
        cells=X.cells if isinstance(X, FileTable) else None,
        groups=groups,
        identifiers=found.columns if groups is None else [*found.columns, groups],
        person=found.person if groups is None else groups,
    )


def _parse(
    frame: pd.DataFrame, roles: Mapping[Hashable, str], groups: Hashable | None
) -> tuple[pd.DataFrame, dict[Hashable, Spelling]]:
    """What is not rewritten need not make sense, so text in it that is ambiguous stays text."""
    parsed = frame.copy(deep=False)
    spellings = {}
    for name, cells in frame.items():
        if name == groups or roles.get(name) == "dropped":
            continue
        try:
            parsed[name], spelling = parse_text(cells)
        except DripError:
            if roles.get(name) in (None, "filled"):
                raise
            continue
        if spelling is not None:
            spellings[name] = spelling
    return parsed, spellings


def _check_names(frame: pd.DataFrame) -> None:
    odd = [name for name in frame.columns if not isinstance(name, str | int | np.integer)]
    if odd:
        raise DripError(
            f"column names must be text or whole numbers, and these are not: {listing(odd)}. "
            "Rename them."
        )


def _names_of(setting: Any, frame: pd.DataFrame) -> list[Hashable]:
    """The frame's own spelling of one name or of several."""
    if setting is None:
        return []
    several = isinstance(setting, Iterable) and not isinstance(setting, str)
    wanted = setting if several else [setting]
    found = [find_column(name, frame.columns.tolist()) for name in wanted]
    plain = [int(name) if isinstance(name, np.integer) else name for name in found]
    return list(dict.fromkeys(plain))


def _assign_roles(**named: list[Hashable]) -> dict[Hashable, str]:
    """One role for each column. A private or public one may be filled too, and is then written."""
    roles: dict[Hashable, str] = {}
    for role, setting in _SETTING_OF_ROLE.items():
        for name in named[role]:
            earlier = roles.get(name)
            fills_a_label = role == "filled" and earlier in ("private", "public")
            if earlier is not None and not fills_a_label:
                both = f"{option(_SETTING_OF_ROLE[earlier])} and {option(setting)}"
                raise DripError(f'"{name}" is given as both {both}. Choose one.')
            roles[name] = role
    return roles


def _check_classes(data: Dataset) -> None:
    for secret in data.private:
        if secret.classes is None or secret.known.sum() < FEWEST_FOR_AUDIT:
            continue
        if np.sort(secret.counts())[-2] < FEWEST_IN_CLASS:
            raise DripError(
                f'"{secret.name}" has no two classes of {FEWEST_IN_CLASS} rows or more, so there '
                "is too little to learn from. If it is an identifier, leave it out with "
                f"{option('drop')} and name another private column."
            )


def _one_name(
    settings: Mapping[str, Any], setting: str, frame: pd.DataFrame, advice: str
) -> Hashable | None:
    names = _names_of(settings[setting], frame)
    if len(names) > 1:
        raise DripError(f"{option(setting)} takes one column, not {listing(names)}. {advice}")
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
    if holds(cells) not in ("number", "boolean"):
        raise DripError(
            f'{option("scores")} takes the numbers that the service gave, and "{cells.name}" '
            f"holds none. If it holds the service's decisions, give it as {option('public')}."
        )
    scores = as_numbers(cells)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    if len(np.unique(scores[~np.isnan(scores)])) < 2:
        raise DripError(f'"{cells.name}" has one score for all rows, so there is nothing to keep.')
    return Label(str(cells.name), scores, None)


def _filled_for(legacy: Service, roles: Mapping[Hashable, str]) -> dict[Hashable, str]:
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
    threshold: float | None, legacy: Service | None, target: Label | None, frame: pd.DataFrame
) -> None:
    if threshold is None:
        return
    if legacy is not None:
        rule = legacy.rule
        scores = legacy.scores(frame)[:, -1]
    elif target is not None:
        rule = DecisionRule.for_label(target, threshold)
        scores = target.values
    else:
        services = f"{option('legacy')}, {option('scores')} or {option('public')}"
        raise DripError(f"{option('threshold')} is the service's. Give {services} too.")
    low, high = (0, 1) if rule.probabilities else (np.nanmin(scores), np.nanmax(scores))
    if not low <= threshold <= high:
        raise DripError(
            f"the service's scores run from {low:g} to {high:g}, so a threshold of {threshold:g} "
            "decides nothing. Give it on their scale."
        )
