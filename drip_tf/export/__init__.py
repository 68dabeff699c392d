"""A fitted sanitizer as f(raw, noise) in ONNX or LiteRT, to run where the raw data is."""

import hashlib
import json
from contextlib import ExitStack
from pathlib import Path

from sklearn.exceptions import NotFittedError

import drip_tf
from drip_tf.errors import DripError
from drip_tf.export import tables
from drip_tf.export.converting import CONVERTERS, convert
from drip_tf.io.atomic import PathLike, as_path, atomic_file, check_output
from drip_tf.sanitizers.base import Sanitizer, graph_of
from drip_tf.sanitizers.table.sanitizer import TableSanitizer

__all__ = ["export"]

FORMAT_VERSION = 2


def export(sanitizer: Sanitizer, path: PathLike, *, format: str) -> Path:
    """Write a sanitizer as a model that runs without DRIP. It needs the extra `export`.

    The model takes `raw` and `noise`, for any number of records, and gives `sanitized`. A table's
    model comes with `path` + ".pyz", which takes a record through it to its release. All is run and
    compared with the sanitizer before anything is written. The key is in none of the files.

    Args:
        sanitizer: A fitted sanitizer.
        path: The model file to write.
        format: "onnx" or "litert".

    Returns:
        The path of the model's description, which is `path` + ".json".

    Raises:
        LeakError: If the sanitizer is over its limit.

    Examples:
        >>> export(sanitizer, "adult.onnx", format="onnx").name
        'adult.onnx.json'
    """
    if format not in CONVERTERS:
        raise DripError(f'the format must be "onnx" or "litert", not {format!r}.')
    if not isinstance(sanitizer, Sanitizer):
        raise DripError(
            f"export takes a fitted sanitizer, not a {type(sanitizer).__name__}. "
            "Use drip_tf.load first."
        )
    model_path, description_path, *runner_path = map(check_output, output_paths(sanitizer, path))
    try:
        model, encoding = graph_of(sanitizer)
    except NotFittedError as error:
        raise DripError(
            "this sanitizer is not fitted, so there is nothing to export. Call fit first."
        ) from error
    if isinstance(sanitizer, TableSanitizer):
        tables.refuse_unknown(encoding)
    converted = convert(model, format)
    description = {
        "format_version": FORMAT_VERSION,
        "drip_version": drip_tf.__version__,
        "format": format,
        "sha256": hashlib.sha256(converted.content).hexdigest(),
        **converted.tensors,
        "encoding": encoding,
    }
    files = {model_path: converted.content}
    if isinstance(sanitizer, TableSanitizer):
        description["checks"] = tables.checks(sanitizer._mechanism, encoding, converted.run)
        files[runner_path[0]] = tables.runner_archive()
    files[description_path] = (json.dumps(description, allow_nan=False) + "\n").encode()
    with ExitStack() as outputs:  # all are written in full before any takes its place
        for target, content in files.items():
            outputs.enter_context(atomic_file(target)).write_bytes(content)
    return description_path


def output_paths(sanitizer: Sanitizer, path: PathLike) -> list[Path]:
    """Those of the model, of its description, and for a table of its runner."""
    suffixes = [".json", ".pyz"] if isinstance(sanitizer, TableSanitizer) else [".json"]
    model = as_path(path)
    return [model, *(Path(f"{model}{suffix}") for suffix in suffixes)]
