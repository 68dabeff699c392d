"""What every kind of rule offers."""

from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drip_tf.data.rules.fields import Field, Measures


@dataclass(frozen=True)
class RepairChoice:
    """What a repair may use besides the cells of the rows that break the rule."""

    fixed: frozenset[Hashable]  # columns that must not change
    rules_of: Mapping[Hashable, Sequence["Rule"]]  # all the rules that speak of each column
    uniform: np.ndarray  # for each row a number in [0, 1), with which to choose between values
    # Measures that the smallest repairs have led in a circle. They are to try another column.
    stuck: np.ndarray


@dataclass(frozen=True)
class Rule(ABC):
    """A subclass's further attributes are plain values, which JSON can hold."""

    fields: tuple[Field, ...]

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(field.name for field in self.fields)

    def derivable(self, candidates: Container[Hashable]) -> Hashable | None:
        """The one of `candidates` that `derive` can compute from the rule's other columns."""
        return None

    def derive(self, rows: Measures, name: Hashable) -> np.ndarray:
        """That column's cells. Where the rule says nothing, they stay as they are in `rows`."""
        raise NotImplementedError

    @property
    def is_complete(self) -> bool:
        """Whether every cell of its columns is an amount, with no gap or sentinel."""
        return not any(field.shares[-1] or field.sentinels for field in self.fields)

    @abstractmethod
    def broken(self, rows: Measures) -> np.ndarray:
        """Which rows break the rule."""

    @abstractmethod
    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        """New cells for some of the rule's columns. Every one of `rows` breaks the rule."""

    @abstractmethod
    def describe(self) -> str:
        """The rule in a sentence."""
