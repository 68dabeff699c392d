"""`drip export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.options import option, output_option


class ExportFormat(StrEnum):
    ONNX = "onnx"
    LITERT = "litert"


Format = Annotated[ExportFormat, option("onnx or litert.", "FORMAT", case_sensitive=False)]
Output = Annotated[Path, output_option("The file to write.", "FILE")]


def export(model: shared.Model, *, format: Format, output: Output) -> None:
    """Write a model as f(raw, noise), to run without DRIP."""
    from drip_tf import export as exporting
    from drip_tf.io.atomic import check_output
    from drip_tf.sanitizers.loading import load

    for path in (output, exporting.description_path(output)):
        check_output(path, inputs=[model])
    description = exporting.export(load(model), output, format=format.value)
    print(f"Wrote {output}, and its encoding to {description}")
