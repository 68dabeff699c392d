"""One record: cells → values → levels → the model → values → repair → cells."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from . import levels, noise
from .amounts import decode
from .reading import UNKNOWN, Entry, fold, read
from .repair import repaired
from .rules import Cells
from .writing import write

RunModel = Callable[[dict[str, np.ndarray]], np.ndarray]


class Runner:
    """Gives a record the release that `transform_record` gives it under the same key."""

    def __init__(self, encoding: Entry, run: RunModel, *, key: bytes) -> None:
        self._encoding = encoding
        self._columns = encoding["columns"]
        self._run = run
        self._key = noise.checked_key(key, encoding["key"])

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, key: bytes) -> Self:
        """From an exported model and its description. With LiteRT, give each thread its own."""
        content = Path(path).read_bytes()
        description = json.loads(Path(f"{path}.json").read_bytes())
        if hashlib.sha256(content).hexdigest() != description["sha256"]:
            raise ValueError(f"{path}.json describes another model. Export this one again.")
        return cls(description["encoding"], started(description["format"], content), key=key)

    def __call__(self, record: Mapping[str, Any], *, groups: str | None = None) -> dict[str, Any]:
        """`groups` is the field that names the person, if not the one of training.

        Fields that the model does not release are left out. A bad record raises a ValueError.
        """
        if not isinstance(record, Mapping):
            raise ValueError(f"a record is a JSON object, not {type(record).__name__}.")
        encoding = self._encoding
        released = {name: _field_for(name, record) for name in encoding["released"]}
        needed = [*encoding["read"], *encoding["kept"]]
        if absent := [name for name in dict.fromkeys(needed) if released[name] is None]:
            raise ValueError(f"the record lacks {', '.join(absent)}. Send null for a gap.")
        values = {name: self._read(name, record[released[name] or ""]) for name in encoding["read"]}
        with np.errstate(all="ignore"):
            cells = self._released(record, values, self._noise(record, values, groups))
        return {
            field or name: cells[name] if name in cells else record[field or name]
            for name, field in released.items()
        }

    def _read(self, name: str, cell: Any) -> float:
        """An unseen category is readable, and is replaced."""
        column = self._columns[name]
        value = read(column, cell)
        is_unseen = column["takes_any_text"] and isinstance(cell, str | int | float)
        if value == UNKNOWN and name not in self._encoding["kept"] and not is_unseen:
            raise ValueError(
                f'"{name}" is not like the cells that the model was fitted on ({column["type"]}). '
                "Mend it, or send null if it has no value."
            )
        return value

    def _noise(
        self, record: Mapping[str, Any], values: Cells, groups: str | None
    ) -> dict[str, list[float]]:
        people = self._encoding["people"]
        field = self._person_field(record, groups)
        name = None if field is None else noise.name_of_person(people, record[field])
        if not name and people["noise_follows_content"]:
            content = [levels.on_axis(self._columns[own], values[own]) for own in values]
            name = noise.name_of_content(content)
        widths = self._encoding["noise"]
        stream = iter(noise.uniform_noise(self._key, name or None, sum(n for _, n in widths)))
        return {use: [next(stream) for _ in range(count)] for use, count in widths}

    def _person_field(self, record: Mapping[str, Any], groups: str | None) -> str | None:
        people = self._encoding["people"]
        wanted = groups or people["column"]
        if wanted is None:
            new = (field for field in record if fold(field) not in people["known_columns"])
            return next((own for own in new if re.fullmatch(people["pattern"], _words(own))), None)
        field = _field_for(wanted, record)
        if field is None and (groups or people["is_needed"]):
            raise ValueError(f'the record lacks "{wanted}", which names its person. Add it.')
        if fold(wanted) in people["labels"]:
            raise ValueError(f'"{wanted}" is private or public, so it cannot name the person.')
        return field

    def _released(
        self, record: Mapping[str, Any], values: Cells, uniform: dict[str, list[float]]
    ) -> dict[str, Any]:
        """The sanitized and filled cells. Raw values reach only the model, and kept columns."""
        encoding = self._encoding
        inputs = encoding["inputs"]
        raw = self._encoded(record, values, uniform["unread"])
        for_model = np.array(uniform["model"], dtype="float32")
        (output,) = self._run({"raw": raw[None], "noise": for_model[None]})
        level = dict(zip(inputs, np.rint(output[: len(inputs)]).astype(int).tolist(), strict=True))
        kept = {name: values[name] for name in inputs if name in encoding["kept"]}

        for_value = dict(zip(inputs, uniform["values"], strict=True))
        drawn = iter(uniform["drawn"])
        for name in [*encoding["filled"], *encoding["derived"]]:
            level[name] = levels.draw_level(self._columns[name], next(drawn))
            for_value[name] = next(drawn)
        names = [name for name in level if name not in kept]
        release = {
            name: levels.draw_value(self._columns[name], level[name], for_value[name])
            for name in names
        }
        if encoding["decoder"] is not None:
            logits = output[len(inputs) :]
            release |= decode(encoding["decoder"], level, kept, logits, uniform["decoder"])
        release = repaired(encoding, release | kept)
        return {name: write(self._columns[name], release[name], for_value[name]) for name in names}

    def _encoded(
        self, record: Mapping[str, Any], values: Cells, uniform: list[float]
    ) -> np.ndarray:
        """Each input's level, one-hot, then each one's rank, then each secret's level, one-hot."""
        one_hots = []
        ranks = []
        for name, draw in zip(self._encoding["inputs"], uniform, strict=True):
            column = self._columns[name]
            level = levels.level_of(column, values[name])
            level = levels.draw_level(column, draw) if level is None else level
            one_hots += [own == level for own in range(len(column["shares"]))]
            ranks.append(levels.rank_of(column, values[name], level))
        secrets = []
        for name, column in self._encoding["secrets"]:
            field = _field_for(name, record)
            level = levels.secret_level(
                column, read(column, None if field is None else record[field])
            )
            secrets += [own == level for own in range(len(column["shares"]))]
        return np.array([*one_hots, *ranks, *secrets], dtype="float32")


def started(format: str, content: bytes) -> RunModel:
    """A model in "onnx" or "litert", as a function from its inputs to its output."""
    if format == "onnx":
        # ONNX Runtime reports usage unless this is set before it loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        return lambda inputs: session.run(["sanitized"], inputs)[0]
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=plain)
    run = interpreter.get_signature_runner()
    return lambda inputs: run(**inputs)["sanitized"]


def _field_for(name: str, record: Mapping[str, Any]) -> str | None:
    """The field spelled exactly so, or else the one that differs in spaces and case alone."""
    if name in record:
        return name
    alike = [field for field in record if fold(field) == fold(name)]
    if len(alike) > 1:
        raise ValueError(f'several fields could be "{name}". Spell it exactly.')
    return alike[0] if alike else None


def _words(field: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field).lower()))
