"""Describe: the training rows' columns and rules, and the method that suits them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

from drip_tf.data.rules import Rules
from drip_tf.errors import DripError
from drip_tf.sanitizers.table.encoded import Core
from drip_tf.sanitizers.table.exact_values import blur_for, blur_telling_numbers, told_within_bins
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.task import Labelled, Task

# Bins of a number. A wide table gets fewer, since the networks grow with the levels of all columns.
_FEWEST_BINS = 5
_GAME_BINS = 8
_GAME_BINS_IN_ALL = 600
_CHAIN_BINS = 12
_CHAIN_BINS_IN_ALL = 800

# Levels of all columns. The chain's cost grows with their square, and the game's in proportion.
_WIDEST_FOR_AUTO = 2500
_WIDEST_FOR_CHAIN = 6000
# With fewer rows for each level, the chain cannot learn what rows look like.
_ROWS_PER_LEVEL = 4


@dataclass(frozen=True)
class Description:
    method: str  # "chain", or the game's privacy term
    schema: Schema
    rules: Rules
    told: dict[Hashable, float]  # by each number's exact values, as `told_within_bins` gives it

    @classmethod
    def of(cls, task: Task, rows: Labelled, method: str) -> Self:
        method, schema = _method_and_schema(task, rows, method)
        schema = blur_telling_numbers(schema, rows)
        # Filled columns are unrelated to the row on purpose, so no rule may tie them to it.
        # And a rule holds its values as text or floats, from which only plain ones come back.
        names = {column.name for column in schema.inputs if column.form == "plain"}
        in_order = [name for name in rows.frame.columns if name in names]
        rules = Rules.learn(rows.frame[in_order], people=rows.people)
        told = told_within_bins(schema, rows, ranks_seen=method != "chain")
        return cls(method, schema, rules, told)

    def mechanism(self, core: Core, lambda1: float) -> Mechanism:
        return Mechanism(blur_for(self.schema, self.told, lambda1), core, self.rules)


def _method_and_schema(task: Task, rows: Labelled, method: str) -> tuple[str, Schema]:
    columns = rows.frame.shape[1]
    if method in ("auto", "chain"):
        schema = _schema(task, rows, min(_CHAIN_BINS, _CHAIN_BINS_IN_ALL // columns))
        insists = method == "chain" or task.reads_secret
        widest_for_auto = min(_WIDEST_FOR_AUTO, len(rows.frame) / _ROWS_PER_LEVEL)
        if schema.levels <= (_WIDEST_FOR_CHAIN if insists else widest_for_auto):
            return "chain", schema
        if insists:
            raise DripError(
                f"the columns have {schema.levels:,} categories and bins in all, and the chain "
                f"takes {_WIDEST_FOR_CHAIN:,}. Leave some out with --drop, or do without "
                "--method chain and --reads-secret."
            )
        method = "variational"
    return method, _schema(task, rows, min(_GAME_BINS, _GAME_BINS_IN_ALL // columns))


def _schema(task: Task, rows: Labelled, bins: int) -> Schema:
    return Schema.fit(
        rows.frame,
        task.roles,
        bins=max(bins, _FEWEST_BINS),
        identifiers=task.identifiers,
        people=rows.people,
        read=task.private if task.reads_secret else (),
    )
