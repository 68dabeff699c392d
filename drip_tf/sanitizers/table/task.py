"""Read: a table, and what is asked of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drip_tf.errors import DripError, notice
from drip_tf.names import listing
from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy
from drip_tf.sanitizers.table.inputs import as_frame, assign_roles, names_of

UNNAMED = "private (y)"  # the column that holds a secret which came as `y`
_FEWEST_ROWS = 10


class Labelled(NamedTuple):
    """Rows with their secrets."""

    frame: pd.DataFrame
    secrets: Sequence[Secret]


@dataclass(frozen=True)
class Task:
    frame: pd.DataFrame
    roles: dict[Hashable, str]
    private: list[Hashable]
    public: Hashable | None
    legacy: Legacy | None

    @cached_property
    def secrets(self) -> list[Secret]:
        return [Secret.of(self.frame[name], str(name)) for name in self.private]

    def part(self, rows: np.ndarray) -> Labelled:
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return Labelled(frame, [secret[rows] for secret in self.secrets])


def read_task(X: Any, y: Any, settings: Mapping[str, Any]) -> Task:
    """`settings` are those of a `TableSanitizer`, by name."""
    frame = as_frame(X, fewest_rows=_FEWEST_ROWS).reset_index(drop=True)
    private = names_of(settings["private"], frame)
    public = names_of(settings["public"], frame)
    if len(public) > 1:
        raise DripError(
            f"public takes one column, not {listing(public)}. "
            "For several tasks, give a legacy model."
        )
    if not private:
        frame = frame.assign(**{UNNAMED: _secret_beside(y, frame)})
        private = [UNNAMED]
    roles = assign_roles(
        private=private,
        public=public,
        kept=names_of(settings["keep"], frame),
        dropped=names_of(settings["drop"], frame),
        filled=names_of(settings["fill"], frame),
    )
    legacy = None
    if settings["legacy"] is not None:
        legacy = Legacy(settings["legacy"], frame, private=private, public=public)
        roles |= _filled_for(legacy, roles)
    return Task(frame, roles, private, public[0] if public else None, legacy)


def _secret_beside(y: Any, frame: pd.DataFrame) -> np.ndarray:
    if y is None:
        raise DripError(
            "name the private column. "
            "Without one, fit requires y to be passed, but the target y is None."
        )
    values = np.asarray(y)
    if len(values) != len(frame) or values.size != len(values):
        raise DripError(
            f"y must have one value for each of the {len(frame)} rows, "
            f"but has the shape {values.shape}."
        )
    return values.ravel()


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
