"""`drip inspect`: a model in words."""

from collections.abc import Iterator
from typing import Any

from drip_tf.auditing import printable
from drip_tf.names import listing

_FATES = {
    "sanitized": "sanitized",
    "kept": "released unchanged",
    "filled": "filled with unrelated values",
    "private": "private, left out",
    "public": "public, left out",
    "dropped": "left out",
    "identifier": "identifier or free text, left out",
}
_KINDS = {
    "whole": "whole number",
    "number": "number",
    "boolean": "true or false",
    "date": "date",
    "text": "text",
}


def describe(sanitizer: Any) -> str:
    """What the model takes, what it does to it, how it was chosen, and its held-out audit."""
    blocks = [
        list({"table": _table, "image": _images, "vector": _vectors}[sanitizer._kind](sanitizer)),
        list(_search(sanitizer)),
        [f"The limit was not shown to hold: {reason}" for reason in sanitizer.reasons_],
    ]
    text = "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)
    return f"{text}\n\n{held_out_audit(sanitizer)}"


def held_out_audit(sanitizer: Any) -> str:
    if sanitizer.audit_ is None:
        return "There were too few records to hold some out, so the leak was not measured."
    return f"Audit on held-out records\n{sanitizer.audit_.summary()}"


def describe_sweep(models: dict[str, Any]) -> str:
    rows = [["model", "leak (95% interval)", "cells changed", "legacy model"]]
    for name, model in models.items():
        report, (low, high) = model.audit_, model.audit_.leak_interval
        scores = [
            f"{score.metric} {score.legacy:.2f} (raw {score.raw:.2f}, guessing {score.guess:.2f})"
            for score in report.utility[:1]
            if None not in (score.legacy, score.raw, score.guess)
        ]
        changed = f"{report.fidelity['cells_changed']:.0%}"
        rows.append(
            [name, f"{report.leak:.2f} ({low:.2f} to {high:.2f})", changed, "".join(scores) or "-"]
        )
    raw = max(before.value for secret in report.secrets if (before := secret.strongest(data="raw")))
    heading = (
        f"Retrained attackers on held-out rows. The raw rows leak {raw:.2f}, and guessing is 0."
    )
    return "\n".join([heading, *_aligned(rows)])


def _table(sanitizer: Any) -> Iterator[str]:
    private = (
        listing(sanitizer.private)
        if isinstance(sanitizer.private, list | tuple)
        else sanitizer.private
    )
    yield f"A sanitizer for tables. Private: {private or 'a label given apart'}. Public: {sanitizer.public or 'none'}."
    yield f"Method {sanitizer.method}, λ1 = {sanitizer.lambda1_:g}."
    rows = [["column", "type", "in a release", "categories"]]
    for name, column in sanitizer.columns_.items():
        rows.append(
            [
                str(name),
                _KINDS[column.kind],
                _FATES[column.role],
                listing(column.categories, most=6),
            ]
        )
    yield from _aligned(rows)


def _images(sanitizer: Any) -> Iterator[str]:
    height, width, channels = sanitizer.shape_
    yield f"A sanitizer for {'grey' if channels == 1 else 'colour'} images of {width} × {height} pixels."
    yield f"Private: {listing(sanitizer.private_)}. Public: {sanitizer.public_ or 'none'}."
    yield f"Preset {sanitizer.preset}, method {sanitizer.method}, λ1 = {sanitizer.lambda1_:g}."


def _vectors(sanitizer: Any) -> Iterator[str]:
    yield f"A sanitizer for vectors of {sanitizer.n_features_in_} dimensions."
    yield f"Private: {sanitizer.private_} ({listing(sanitizer.classes_, most=6)})."
    yield f"Method {sanitizer.method_}" + (
        "." if sanitizer.rank_ is None else f", keeping {sanitizer.rank_} directions."
    )


def _search(sanitizer: Any) -> Iterator[str]:
    points = [point if isinstance(point, dict) else vars(point) for point in sanitizer.search_]
    if points:
        yield "Tried in the search"
        header = [key.replace("lambda1", "λ1").replace("_", " ") for key in points[0]]
        cells = [
            ["-" if value is None else f"{value:.3g}" for value in point.values()]
            for point in points
        ]
        yield from _aligned([header, *cells])


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    for row in rows:
        yield (
            "  "
            + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
