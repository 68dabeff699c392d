"""What every kind of rule offers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drip_tf.data.rules.fields import Field, Rows


@dataclass(frozen=True)
class Attempt:
    """What a repair may use besides the cells of the rows that break the rule."""

    fixed: frozenset[Hashable]  # columns that must not change
    rules_of: Mapping[Hashable, Sequence["Rule"]]  # all the rules that speak of each column
    choice: np.ndarray  # for each row a number in [0, 1), with which to choose between values
    # Rows that the smallest repairs have led in a circle. They are to try another column.
    stuck: np.ndarray


@dataclass(frozen=True)
class Rule(ABC):
    """A subclass's further attributes are plain values, which JSON can hold."""

    fields: tuple[Field, ...]

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def determines_last(self) -> bool:
        """Whether the last column's cell follows from the others' in about every row."""
        return False

    @abstractmethod
    def broken(self, rows: Rows) -> np.ndarray:
        """Which rows break the rule. It uses operators alone, so plain floats do for one row."""

    @abstractmethod
    def repair(self, rows: Rows, attempt: Attempt) -> Rows:
        """New cells for some of the rule's columns. Every one of `rows` breaks the rule."""

    @abstractmethod
    def describe(self) -> str:
        """The rule in a sentence."""
