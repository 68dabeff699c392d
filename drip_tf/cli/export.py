"""`drip export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from drip_tf.cli.options import Model, output_option
from drip_tf.errors import notice


class ExportFormat(StrEnum):
    ONNX = "onnx"
    LITERT = "litert"


Format = Annotated[
    ExportFormat, Option(help="onnx or litert.", metavar="FORMAT", case_sensitive=False)
]
Output = Annotated[Path, output_option("The file to write.", "FILE")]
MaxLeak = Annotated[
    float | None, Option(help="Accept this leak, in place of the model's limit.", metavar="X")
]


def export(model: Model, *, format: Format, output: Output, max_leak: MaxLeak = None) -> None:
    """Write a model as f(raw, noise), to run without DRIP."""
    from drip_tf import export as exporting
    from drip_tf.io.atomic import check_output
    from drip_tf.names import listing
    from drip_tf.sanitizers.loading import load

    sanitizer = load(model)
    paths = exporting.output_paths(sanitizer, output)
    for path in paths:
        check_output(path, inputs=[model])
    if max_leak is not None:
        sanitizer.accept_leak(max_leak)
    exporting.export(sanitizer, output, format=format.value)
    if doubt := sanitizer._doubt():
        notice(doubt)
    print(f"Wrote {listing(paths)}")
