"""All that files of earlier formats need: their manifests, and the classes that pickles name."""

import importlib
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

Entry = dict[str, Any]

# Module names that stored pickles and `.keras` files hold, and where their classes are now.
_MOVED = {
    "drip_tf.auditing.closed_algorithms": "drip_tf.auditing.closed.algorithms",
    "drip_tf.auditing.closed_certificate": "drip_tf.auditing.closed.certificate",
    "drip_tf.auditing.closed_records": "drip_tf.auditing.closed.records",
    "drip_tf.auditing.report.sections": "drip_tf.auditing.report.data",
    "drip_tf.baselines": "drip_tf.methods",
    "drip_tf.baselines.compressive": "drip_tf.methods.dpca",  # it holds DCA too
    "drip_tf.baselines.images": "drip_tf.methods.image_game",
    "drip_tf.baselines.table_vfae": "drip_tf.methods.vfae",
    "drip_tf.networks.convolution": "drip_tf.networks.tuned.convolution",
    "drip_tf.networks.fused": "drip_tf.networks.tuned.fused",
    "drip_tf.records": "drip_tf.data",
    "drip_tf.records.encoders": "drip_tf.auditing.features.encoders",
    "drip_tf.records.estimate": "drip_tf.data.estimate",
    "drip_tf.records.features": "drip_tf.auditing.features.plain",
    "drip_tf.records.learners": "drip_tf.auditing.learners",
    "drip_tf.records.onnx_service": "drip_tf.data.service.onnx_model",
    "drip_tf.records.secrets": "drip_tf.data.labels",
}
_RENAMED = {
    "drip_tf.auditing.report.sections": {"Service": "ServiceAudit"},
    "drip_tf.records.onnx_service": {"OnnxService": "OnnxModel"},
    "drip_tf.records.secrets": {"Secret": "Label"},
}
# Classes in a sanitizer's pickle of format 1. They are read as plain attributes.
_GONE = {
    "drip_tf.sanitizers.image.search": "Attempt",
    "drip_tf.sanitizers.table.bins": "Bins",
    "drip_tf.sanitizers.table.columns": "Column",
    "drip_tf.sanitizers.table.mechanism": "Mechanism",
    "drip_tf.sanitizers.table.schema": "Schema",
    "drip_tf.sanitizers.table.search": "Trial",
}
_LATER_TABLE_SETTINGS = {
    "scores": None,
    "threshold": None,
    "groups": None,
    "reads_secret": False,
    "provable": False,
}
_BIN_ARRAYS = ("edges", "knots", "smooth", "shares")


class _Forwarder(MetaPathFinder, Loader):
    """Imports a former name as a module that holds what a stored file looks for there."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        # A former name may be the parent of others, as only a package can be.
        is_former = name in _MOVED or name in _GONE
        return ModuleSpec(name, self, is_package=True) if is_former else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _GONE:
            setattr(module, _GONE[module.__name__], SimpleNamespace)
            return
        present = importlib.import_module(_MOVED[module.__name__])
        for name, value in vars(present).items():
            if not name.startswith("__"):
                setattr(module, name, value)
        for former, name in _RENAMED.get(module.__name__, {}).items():
            setattr(module, former, getattr(present, name))


def forward_former_names() -> None:
    sys.meta_path.append(_Forwarder())


def table_pickle(attributes: Entry) -> tuple[Entry, tuple[Entry, Entry] | None]:
    """A table sanitizer's pickle of format 1, as its attributes and the model file's contents."""
    attributes = {**_LATER_TABLE_SETTINGS, **attributes}
    if "_mechanism" not in attributes:
        return attributes, None
    mechanism = attributes.pop("_mechanism")
    arrays = {f"network/{index}": weight for index, weight in enumerate(mechanism.weights)}
    entries = []
    for index, column in enumerate(mechanism.schema.columns):
        entry = dict(vars(column))
        if (bins := entry.pop("bins")) is not None:
            entry["decimals"] = bins.decimals
            arrays |= {f"columns/{index}/{key}": getattr(bins, key) for key in _BIN_ARRAYS}
        entries.append(entry)
    audit = attributes.pop("audit_")
    manifest = {
        "format_version": 1,
        "schema": entries,
        "labels": attributes["_labels"],
        "lambda1": attributes["lambda1_"],
        "search": [vars(point) for point in attributes["search_"]],
        "reasons": attributes["reasons_"],
        "audit": audit and audit.to_dict(),
    }
    return attributes, (manifest, arrays)


def image_pickle(attributes: Entry) -> tuple[Entry, tuple[Entry, Entry] | None]:
    """An image sanitizer's attributes, and for format 1 the model file's contents among them."""
    attributes = {"legacy": None, "threshold": None, **attributes}
    if "_arrays" not in attributes:
        return attributes, None
    manifest = {
        "schema": {"private": attributes["private_"], "public": attributes["public_"]},
        "network": attributes.pop("_network"),
        "lambda1": attributes["lambda1_"],
        "search": [vars(point) for point in attributes["search_"]],
        "reasons": attributes["reasons_"],
    }
    return attributes, (manifest, attributes.pop("_arrays"))


def table_model(manifest: Entry, arrays: Entry, settings: Entry) -> tuple[Entry, Entry]:
    """A table sanitizer of format 1 or 2, in format 3. It releases the levels that it did."""
    if manifest["format_version"] >= 3:
        return manifest, arrays
    import numpy as np

    from drip_tf.data.identifiers import names_a_person
    from drip_tf.names import match_column

    def columns(entries: list[Entry], folder: str) -> list[Entry]:
        return [
            _column(entry, arrays.get(f"{folder}/{index}/edges"))
            for index, entry in enumerate(entries)
        ]

    roles = {entry["name"]: entry["role"] for entry in manifest["schema"]}
    named = [name for name, role in roles.items() if role == "identifier" and names_a_person(name)]
    groups = settings["groups"]
    tasks = [name for name in (settings["public"], settings["scores"]) if name is not None]
    labels = [name for name in manifest["labels"] if name is not None]
    core = manifest.get("core", "game")
    schema = {
        "columns": columns(manifest["schema"], "columns"),
        "secrets": columns(manifest.get("secrets", []), "secrets"),
        "private": [name for name in labels if match_column(name, tasks) is None],
        "person": next(iter(named), None) if groups is None else match_column(groups, roles),
        "grouped": groups is not None,
        "most_rows_each": manifest.get("most_rows_each", 1),
        "rows_each": manifest.get("most_rows_each", 1) if groups is not None else 1,
        "exact_ranks": core == "game",
    }
    read = [entry for entry in manifest["schema"] if entry["role"] in ("sanitized", "kept")]
    levels = sum(len(entry["shares"]) for entry in read)
    rules = manifest.get("rules", {"fields": [], "rules": []})
    later_arrays = {"chain/hold": np.ones(1), "guesser": np.zeros((levels, 0))}
    later = {"core": core, "schema": schema, "rules": rules, "hold": 1.0}
    return manifest | later, later_arrays | arrays


def _column(entry: Entry, edges: Any) -> Entry:
    """`edges` are those of its bins, if it has any."""
    same = ("name", "role", "shares", "decimals")
    column: Entry = {key: value for key, value in entry.items() if key in same}
    column |= {"rows": entry.get("rows", 0), "rare": entry.get("rare", 0.0)}
    column["type"] = None
    column["sentinels"] = []
    if entry["shares"]:
        own, to_value = _category(entry) if edges is None else _amount(entry, edges)
        column["type"] = {"gaps": entry["missing"], **own}
        column["sentinels"] = [to_value(value) for value in entry.get("sentinels", ())]
    return column


def _category(entry: Entry) -> tuple[Entry, Callable[[float], float]]:
    name = "boolean" if entry["kind"] == "boolean" else "category"
    name = {"bytes": "bytes", "large": "large codes"}.get(entry.get("form", ""), name)
    return {"name": name, "categories": entry["categories"]}, float


def _amount(entry: Entry, edges: Any) -> tuple[Entry, Callable[[float], float]]:
    """The column's type, and the function that turns its sentinels into that type's values."""
    from drip_tf.data.columns.date import DAY, NOT_A_DAY, seconds_to_compact

    form = entry.get("form", "plain")
    if entry["kind"] == "date":
        return {"name": "date", "unit": entry["unit"] / 1e6}, lambda ticks: ticks / 1e6
    if form in ("duration", "time"):
        name = "duration" if form == "duration" else "time of day"
        return {"name": name, "unit": entry["unit"]}, float

    ends = edges[[0, -1]]
    if entry.get("compact"):
        ends = seconds_to_compact(ends * DAY)
    extremes = [*ends.tolist(), *entry.get("sentinels", ())]
    number = {"whole": entry["kind"] == "whole", "low": min(extremes), "high": max(extremes)}
    if entry.get("compact"):
        return {"name": "compact date", "unit": DAY, **number}, lambda value: value + NOT_A_DAY
    if form == "large":
        step = 10 ** max(-(entry["decimals"] or 0), 0)
        return {
            "name": "large number",
            "frequent": entry["frequent"],
            "step": step,
            **number,
        }, float
    return {"name": "number", **number}, float
