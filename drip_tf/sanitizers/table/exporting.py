"""A table sanitizer for another runtime: its networks as a graph, and all else as JSON values.

`export/runner/` is the reader of those values.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.category import Boolean, Category
from drip_tf.data.columns.cells import key_of
from drip_tf.data.columns.coded_number import CodedNumber
from drip_tf.data.columns.date import CompactDate, Date
from drip_tf.data.columns.number import Number
from drip_tf.data.columns.sentinels import FIRST_YEAR, LAST_YEAR
from drip_tf.data.columns.times import CLOCKS, TimeOfDay
from drip_tf.data.identifiers import NAMES_A_PERSON
from drip_tf.data.notation.cells import BLANKS, GAPS, defuse, strings
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import BOUND, Numbers
from drip_tf.data.notation.words import OTHER_BOOLEANS, Booleans, loose
from drip_tf.data.rules.pairs import Pair
from drip_tf.names import fold
from drip_tf.sanitizers.base import Graph
from drip_tf.sanitizers.table.decoder.decoder import OFFSETS, PARTS, SLOTS, Decoder
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.release.frames import MANY_TWINS
from drip_tf.sanitizers.table.release.mechanism import Mechanism

_NOISE_USES = ("model", "unread", "values", "drawn", "decoder")


def exportable(mechanism: Mechanism, fingerprint: str | None) -> Graph:
    """`fingerprint` is that of the model's key. This loads TensorFlow."""
    from drip_tf.sanitizers.table.chain.graph import exportable_chain, with_logits
    from drip_tf.sanitizers.table.game.network import exportable_sanitizer
    from drip_tf.sanitizers.table.provable.graph import exportable_provable

    graphs: dict[str, Callable[..., Any]] = {
        "chain": exportable_chain,
        "game": exportable_sanitizer,
        "provable": exportable_provable,
    }
    model = graphs[mechanism.core.name](mechanism.core, mechanism.schema)
    if mechanism.decoder is not None:
        model = with_logits(model, mechanism.decoder.reader, mechanism.schema)
    return Graph(model, encoding_of(mechanism, fingerprint))


def encoding_of(mechanism: Mechanism, fingerprint: str | None) -> dict[str, Any]:
    schema = mechanism.schema
    columns = {
        str(column.name): _column(column, schema) for column in [*schema.read, *schema.filled]
    }
    for name, measures in mechanism._category_measures.items():
        columns[str(name)]["measures"] = measures
    widths = np.diff(mechanism._noise_ends, prepend=0)
    encoding = {
        "kind": "table",
        "key": fingerprint,
        "columns": columns,
        "secrets": [(str(secret.name), _column(secret, schema)) for secret in schema.secrets],
        "released": list(map(str, schema.named("sanitized", "kept", "filled"))),
        "kept": list(map(str, schema.named("kept"))),
        "read": _names(schema.read),
        "inputs": _names(schema.inputs),
        "filled": _names(schema.filled),
        "derived": _names(schema.derived),
        "people": _people(schema),
        "noise": list(zip(_NOISE_USES, widths, strict=True)),
        "decoder": None if mechanism.decoder is None else _decoder(mechanism.decoder),
        **_rules(mechanism),
    }
    return _for_json(encoding)


def _names(parts: Iterable[Any]) -> list[str]:
    return [str(part.name) for part in parts]


def _people(schema: Schema) -> dict[str, Any]:
    return {
        "column": None if schema.person is None else str(schema.person),
        "is_needed": schema.rows_each > 1,
        "pattern": NAMES_A_PERSON.pattern,
        "known_columns": list(map(fold, schema.by_name)),
        "labels": list(map(fold, [*schema.private, *schema.named("public")])),
        "gap_words": sorted(set(map(fold, GAPS))),
        "noise_follows_content": schema.twins <= MANY_TWINS,
    }


def _column(column: Column, schema: Schema) -> dict[str, Any]:
    own = column.type
    assert own is not None
    entry = own.to_manifest()
    entry["type"] = entry.pop("name")
    del entry["spelling"]
    entry |= {
        "blanks": BLANKS,
        "gap_words": sorted({*own.gap_words, "" if own.spelling is None else own.spelling.marker}),
        "takes_any_text": column.kind == "text" and bool(column.categories),
        "shares": column.shares,
        "ranks": column.middle_ranks,
        "derived_by": column.derived_by,
        **_spellings(own),
    }
    if (bins := column.bins) is not None:
        entry |= {name: getattr(bins, name) for name in ("edges", "knots", "smooth", "decimals")}
        entry["sentinels"] = column.sentinels
        if schema.exact_ranks:
            entry["rank_curve"] = bins.rank_curve
    return entry


def _spellings(own: ColumnType) -> dict[str, Any]:
    """The tables and patterns by which a type reads text."""
    if isinstance(own, Category):
        return _places(own)
    if isinstance(own, TimeOfDay):
        return {"patterns": CLOCKS}
    notation = own.notation
    if isinstance(own, Date):
        return {"patterns": (notation if isinstance(notation, Dates) else Dates()).patterns}
    if isinstance(own, CodedNumber):
        patterns = [(own.decimal, own.numbers.pattern)]
        return {"number_patterns": patterns, "bound_pattern": BOUND.pattern}
    if isinstance(own, Number):
        marks = dict.fromkeys(getattr(notation, "decimal", ".") + ".")
        entry = {"number_patterns": [(mark, Numbers(decimal=mark).pattern) for mark in marks]}
        return entry | ({"years": (FIRST_YEAR, LAST_YEAR)} if isinstance(own, CompactDate) else {})
    return {}


def _places(own: Category) -> dict[str, Any]:
    """Each category's place: by its key, by a looser one, and by its digits without leading 0s."""
    places = {key_of(category): place for place, category in enumerate(own.categories)}
    texts = {text: places[key_of(text)] for text in own.hint.categories}
    for guarded, place in zip(defuse(strings(texts)).to_pylist(), texts.values(), strict=True):
        places.setdefault(fold(guarded), place)
    if isinstance(own, Boolean):
        for words in (Booleans(), *OTHER_BOOLEANS):
            for place, truth in enumerate(own.categories):
                places[fold(words.true if truth else words.false)] = place
    loose_places = {loose(text): place for text, place in texts.items()}
    return {
        "places": places,
        "loose_places": loose_places if len(loose_places) == len(texts) else {},
        "unpadded_places": {text.lstrip("0"): texts[text] for text in texts if text.isdecimal()},
    }


def _decoder(decoder: Decoder) -> dict[str, Any]:
    inputs = decoder.schema.inputs
    amounts = []
    for index, place in enumerate(decoder.places):
        levels = inputs[place].levels
        amount = {
            "name": str(inputs[place].name),
            "times": decoder.scales[0, index],
            "over": decoder.scales[1, index],
            "runs": decoder.slots[index, :levels].reshape(levels, PARTS, SLOTS, 3),
            "bounds": decoder.bounds[index, :levels],
            "extremes": decoder._extremes[index],
            "is_rounded": decoder._is_rounded[index],
        }
        amounts.append(amount)
    links = [
        {
            "amount": amounts[amount]["name"],
            "partner": str(inputs[partner].name),
            "overlaps": decoder._overlaps[index],
            "ranges": decoder._offset_ranges[index],
            "runs": decoder.offsets[index].reshape(OFFSETS, SLOTS, 3),
        }
        for index, (amount, partner) in enumerate(decoder.links)
    ]
    return {"parts": PARTS, "classes": OFFSETS, "slots": SLOTS, "amounts": amounts, "links": links}


def _rules(mechanism: Mechanism) -> dict[str, Any]:
    rules = mechanism.rules.rules
    entries = mechanism.rules.to_manifest()["rules"]
    for rule, entry in zip(rules, entries, strict=True):
        entry |= {"fields": _names(rule.fields), "sentence": rule.describe()}
        if isinstance(rule, Pair):
            entry.pop("levels", None)
            entry |= {"kind": "pair", "forbidden": list(map(np.flatnonzero, rule.forbidden))}
    fields = {
        str(name): dataclasses.asdict(field) | {"name": str(name)}
        for name, field in mechanism.rules.fields.items()
    }
    repairs = [
        {"rules": list(map(rules.index, own.rules)), "fixed": sorted(map(str, own.fixed))}
        for own in mechanism._repairers
    ]
    return {"fields": fields, "rules": entries, "repairs": repairs}


def _for_json(value: Any) -> Any:
    """Lists for arrays and tuples, and None for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    return None if value != value else value
