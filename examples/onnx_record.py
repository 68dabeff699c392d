"""Sanitize one record of a table with ONNX Runtime and NumPy alone.

drip export people.drip --format onnx -o people.onnx
echo '{"age": 41, "job": "nurse"}' | python examples/onnx_record.py people.onnx
"""

import json
import os
import sys
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

Column = dict[str, Any]


def secret_uniform(count: int) -> np.ndarray:
    """Strictly inside (0, 1), from the operating system: whoever can predict the noise can undo much of it."""
    return (((np.frombuffer(os.urandom(4 * count), np.uint32) >> 9) + 0.5) / 2**23).astype(
        np.float32
    )


def key(value: Any) -> str:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return " ".join(unicodedata.normalize("NFC", str(value)).split()).casefold()


def rounded(column: Column, number: float) -> float:
    return number if column["decimals"] is None else float(np.round(number, column["decimals"]))


def draw_level(column: Column, uniform: float) -> int:
    return int(np.searchsorted(np.cumsum(column["shares"][:-1]), uniform))


def encode(column: Column, cell: Any, uniform: float) -> tuple[int, float, float | None]:
    """The cell's level and rank, and its number if that may be released as it is."""
    shares, absent = column["shares"], cell is None or cell != cell
    if absent and column["missing"]:
        return len(shares) - 1, 0.0, None
    if absent:
        level = draw_level(column, uniform)
        return (
            level,
            2 * sum(shares[:level]) + shares[level] - 1 if "edges" in column else 0.0,
            None,
        )
    if "edges" not in column:
        known = [key(category) for category in column["categories"]]
        return (
            known.index(key(cell)) if key(cell) in known else draw_level(column, uniform),
            0.0,
            None,
        )
    if column["kind"] == "date":
        cell = np.datetime64(cell, "us").astype(np.int64) / column["unit"]
    number, edges = rounded(column, float(cell)), column["edges"]
    level = int(np.searchsorted(edges[1:-1], number, side="right"))
    releasable = edges[0] <= number <= edges[-1] and not column["blurred"]
    return level, float(np.interp(number, *column["rank_curve"])), number if releasable else None


def decode(column: Column, level: int, uniform: float, number: float | None = None) -> Any:
    if column["missing"] and level == len(column["shares"]) - 1:
        return None
    if "edges" not in column:
        return column["categories"][level]
    if number is None:
        knots = column["knots"][level]
        place = (
            float(uniform) * (len(knots) - 1)
            if column["smooth"][level]
            else int(float(uniform) * len(knots))
        )
        number = rounded(column, float(np.interp(place, range(len(knots)), knots)))
    if column["kind"] == "date":
        return str(
            np.datetime_as_string(np.datetime64(int(number * column["unit"]), "us"), unit="auto")
        )
    return int(number) if column["kind"] == "whole" else number


def sanitize(
    record: dict[str, Any], session: Any, encoding: dict[str, Any], uniform: Any = secret_uniform
) -> Any:
    inputs, filled = encoding["inputs"], encoding["filled"]
    noise = uniform(session.get_inputs()[1].shape[1])
    cells = [
        encode(c, record[c["name"]], u) for c, u in zip(inputs, uniform(len(inputs)), strict=True)
    ]
    one_hot = [
        np.arange(len(column["shares"])) == level
        for column, (level, _, _) in zip(inputs, cells, strict=True)
    ]
    raw = np.concatenate([*one_hot, [rank for _, rank, _ in cells]]).astype(np.float32)

    choices = (
        session.run(["sanitized"], {"raw": raw[None], "noise": noise[None]})[0][0]
        .round()
        .astype(int)
    )

    release = {}
    for column, (level, _, number), choice, u in zip(
        inputs, cells, choices, uniform(len(inputs)), strict=True
    ):
        release[column["name"]] = (
            decode(column, level, u, number) if choice < 0 else decode(column, choice, u)
        )
    for column in filled:
        release[column["name"]] = decode(column, draw_level(column, uniform(1)[0]), uniform(1)[0])
    return {
        name: record[name] if name in encoding["kept"] else release[name]
        for name in encoding["released"]
    }


if __name__ == "__main__":
    description = json.loads(Path(f"{sys.argv[1]}.json").read_text(encoding="utf-8"))
    model = onnxruntime.InferenceSession(sys.argv[1])
    print(json.dumps(sanitize(json.load(sys.stdin), model, description["encoding"])))
