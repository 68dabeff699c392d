"""What a service's scores mean, and the decisions that follow from them."""

import math
import numbers
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.data.labels import Label
from drip_tf.errors import DripError
from drip_tf.names import option


@dataclass(frozen=True)
class DecisionRule:
    """With `classes`, the scores have a column for each: probabilities, or else margins.

    The margins of two classes are (−m, m). Without classes, the scores are numbers. `cut` is a
    threshold that the user named, or that the model has of its own.
    """

    classes: tuple[str, ...] | None
    probabilities: bool
    outputs: int
    cut: float | None = None

    def __post_init__(self) -> None:
        if self.cut is None:
            return
        check_threshold(self.cut)
        if self.outputs > (1 if self.classes is None else 2):
            raise DripError(
                f"{option('threshold')} needs a service with one score, or two classes, and this "
                f"one has {self.outputs}. Leave it out."
            )
        if self.probabilities and not 0 < self.cut < 1:
            raise DripError(
                "the service's scores are probabilities, so the threshold must lie between 0 and "
                f"1, not at {self.cut:g}."
            )

    @classmethod
    def for_label(cls, label: Label, threshold: float | None = None) -> Self:
        """The rule of a model that gives the label's probabilities, or its number."""
        if label.classes is None:
            return cls(None, False, 1, threshold)
        return cls(label.classes, True, len(label.classes), threshold)

    @property
    def threshold(self) -> float | None:
        """The last column's score from which the decision is yes, or the second of two classes."""
        if self.cut is not None:
            return float(self.cut)
        if self.classes is None or len(self.classes) != 2:
            return None
        return 0.5 if self.probabilities else 0.0

    @property
    def margins(self) -> bool:
        return self.classes is not None and not self.probabilities

    @property
    def decisions(self) -> tuple[str, ...]:
        """The name of each decision. Numbers without a threshold decide nothing."""
        if self.classes is not None:
            return self.classes
        return () if self.cut is None else ("no", "yes")

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Each record's place in `decisions`. Without a cut, the first highest score decides.

        It is −1 where a model that only names classes has named one that is not in `classes`.
        """
        if self.cut is None:
            decided = scores.argmax(axis=1)
        else:
            decided = (scores[:, -1] >= self.cut).astype(int)
        return np.where(scores.any(axis=1), decided, -1) if self.probabilities else decided

    def flips(self, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
        """A row for each record whose decision differs between two scorings, by its position.

        The scores are those of yes, or among over two classes those of the raw decision.
        """
        was = self.decide(before)
        now = self.decide(after)
        flipped = np.flatnonzero(was != now)
        output = was[flipped] if self.threshold is None else -1
        names = np.array([*self.decisions, "another class"])
        columns = {
            "raw_decision": names[was[flipped]],
            "release_decision": names[now[flipped]],
            "raw_score": before[flipped, output],
            "release_score": after[flipped, output],
        }
        return pd.DataFrame(columns, index=flipped)


def check_threshold(threshold: float | None) -> None:
    is_number = isinstance(threshold, numbers.Real) and math.isfinite(threshold)
    if threshold is not None and not is_number:
        raise DripError(f"the threshold must be a number, not {threshold!r}. Try 0.5.")
