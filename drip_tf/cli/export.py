"""`drip export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from drip_tf.cli.options import Model, output_option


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
    from drip_tf.sanitizers.keys import key_path
    from drip_tf.sanitizers.loading import load

    for path in (output, exporting.description_path(output)):
        check_output(path, inputs=[model, key_path(model)])
    sanitizer = load(model)
    if max_leak is not None:
        sanitizer.accept_leak(max_leak)
    description = exporting.export(sanitizer, output, format=format.value)
    print(f"Wrote {output}, and its encoding to {description}")
