"""Sanitize one record of a table with ONNX Runtime and NumPy alone.

drip export people.drip --format onnx -o people.onnx
echo '{"age": 41, "job": "nurse"}' | python examples/onnx_record.py people.onnx
"""

import json
import os
import sys
import unicodedata
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# ONNX Runtime reports usage unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Column = dict[str, Any]
Record = dict[str, Any]
EPOCH = date(1970, 1, 1)


class Encoded(NamedTuple):
    """A cell as the model reads it. `number` is its value, if that may be released as it is."""

    level: int
    rank: float = 0.0
    number: float | None = None


def secret_uniform(count: int) -> np.ndarray:
    """Strictly inside (0, 1), from the operating system.

    Whoever can predict the noise can undo much of it.
    """
    words = np.frombuffer(os.urandom(4 * count), np.uint32)
    top_23_bits = words >> 9
    return ((top_23_bits + 0.5) / 2**23).astype(np.float32)


def key(value: object) -> str:
    """What categories are matched by: spacing, case and a trailing ".0" do not count."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    words = unicodedata.normalize("NFC", str(value)).split()
    return " ".join(words).casefold()


def rounded(column: Column, number: float) -> float:
    return number if column["decimals"] is None else float(np.round(number, column["decimals"]))


def draw_level(column: Column, uniform: float) -> int:
    return int(np.searchsorted(np.cumsum(column["shares"][:-1]), uniform))


def encode(column: Column, cell: Any, uniform: float) -> Encoded:
    if cell is None or cell != cell:  # NaN differs from itself
        return encode_absent(column, uniform)
    if "edges" in column:
        return encode_number(column, cell)
    known = [key(category) for category in column["categories"]]
    if key(cell) in known:
        return Encoded(known.index(key(cell)))
    return Encoded(draw_level(column, uniform))


def encode_absent(column: Column, uniform: float) -> Encoded:
    """The last level if training had gaps in this column, and otherwise a random one."""
    shares = column["shares"]
    if column["missing"]:
        return Encoded(len(shares) - 1)
    level = draw_level(column, uniform)
    if "edges" not in column:
        return Encoded(level)
    middle_rank = 2 * sum(shares[:level]) + shares[level] - 1
    return Encoded(level, middle_rank)


def encode_number(column: Column, cell: Any) -> Encoded:
    if column["kind"] == "date":
        cell = np.datetime64(cell, "us").astype(np.int64)
    if float(cell) in column["sentinels"]:
        return Encoded(len(column["knots"]) + column["sentinels"].index(float(cell)))
    if column["compact"]:
        cell = (date.fromisoformat(str(int(cell))) - EPOCH).days
    number = rounded(column, float(cell) / column["unit"])
    edges = column["edges"]
    level = int(np.searchsorted(edges[1:-1], number, side="right"))
    rank = float(np.interp(number, *column["rank_curve"]))
    releasable = edges[0] <= number <= edges[-1] and not column["blurred"]
    return Encoded(level, rank, number if releasable else None)


def draw_number(column: Column, level: int, uniform: float) -> float:
    knots = column["knots"][level]
    if column["smooth"][level]:
        place = float(uniform) * (len(knots) - 1)
    else:
        place = int(float(uniform) * len(knots))
    return rounded(column, float(np.interp(place, range(len(knots)), knots)))


def decode(column: Column, level: int, uniform: float, number: float | None = None) -> object:
    if column["missing"] and level == len(column["shares"]) - 1:
        return None
    if "edges" not in column:
        return column["categories"][level]
    bins = len(column["knots"])
    if level >= bins:
        number = column["sentinels"][level - bins]
    else:
        if number is None:
            number = draw_number(column, level, uniform)
        if column["compact"]:
            return int(f"{EPOCH + timedelta(number):%Y%m%d}")
        number *= column["unit"]
    if column["kind"] == "date":
        return str(np.datetime_as_string(np.datetime64(int(number), "us"), unit="auto"))
    return int(number) if column["kind"] == "whole" else number


def model_input(columns: list[Column], cells: list[Encoded]) -> np.ndarray:
    """Each cell's level, one-hot, and then each cell's rank."""
    one_hot = []
    for column, cell in zip(columns, cells, strict=True):
        one_hot.append(np.arange(len(column["shares"])) == cell.level)
    ranks = [cell.rank for cell in cells]
    return np.concatenate([*one_hot, ranks]).astype(np.float32)


def secret_input(column: Column, cell: Any) -> np.ndarray:
    """For a model that reads the secret: its level, one-hot, or zeros if it is not known."""
    one_hot = np.zeros(len(column["shares"]), np.float32)
    if cell is None or cell != cell:
        return one_hot
    if "edges" in column:
        encoded = encode_number(column, cell)
        one_hot[encoded.level] = encoded.number is not None or encoded.level >= len(column["knots"])
    else:
        for level, category in enumerate(column["categories"]):
            one_hot[level] = key(category) == key(cell)
    return one_hot


def sanitize(
    record: Record,
    session: onnxruntime.InferenceSession,
    encoding: dict[str, Any],
    uniform: Callable[[int], np.ndarray] = secret_uniform,
) -> Record:
    columns = encoding["inputs"]
    noise = uniform(session.get_inputs()[1].shape[1])
    cells = []
    for column, draw in zip(columns, uniform(len(columns)), strict=True):
        cells.append(encode(column, record[column["name"]], draw))

    secrets = [secret_input(column, record.get(column["name"])) for column in encoding["secrets"]]
    raw = np.concatenate([model_input(columns, cells), *secrets])
    [output] = session.run(["sanitized"], {"raw": raw[None], "noise": noise[None]})
    choices = output[0].round().astype(int)

    release = {}
    draws = uniform(len(columns))
    for column, cell, choice, draw in zip(columns, cells, choices, draws, strict=True):
        if choice < 0:  # the model keeps this cell
            release[column["name"]] = decode(column, cell.level, draw, cell.number)
        else:
            release[column["name"]] = decode(column, choice, draw)
    for column in encoding["filled"]:
        level = draw_level(column, uniform(1)[0])
        release[column["name"]] = decode(column, level, uniform(1)[0])
    for name in encoding["kept"]:
        release[name] = record[name]
    return {name: release[name] for name in encoding["released"]}


if __name__ == "__main__":
    description = json.loads(Path(f"{sys.argv[1]}.json").read_text(encoding="utf-8"))
    model = onnxruntime.InferenceSession(sys.argv[1])
    print(json.dumps(sanitize(json.load(sys.stdin), model, description["encoding"])))
