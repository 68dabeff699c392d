"""How to declare an option, and the options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

# The panels of `--help`
TABLES = "Tables"
IMAGES = "Images"
VECTORS = "Vectors"


def option(
    text: str,
    metavar: str | None = None,
    panel: str | None = None,
    *,
    flag: str | None = None,
    **more: Any,
) -> Any:
    """It is named after its parameter, or else `flag`. A switch needs `flag`, to have no --no-."""
    flags = [] if flag is None else [flag]
    return Option(
        *flags, help=text, metavar=metavar, rich_help_panel=panel, show_default=False, **more
    )


def output_option(text: str, metavar: str) -> Any:
    return Option("--output", "-o", help=text, metavar=metavar, show_default=False)


def argument(metavar: str, text: str) -> Any:
    return Argument(metavar=metavar, help=text, show_default=False)


_DATA = "A table (CSV, TSV, JSON Lines, Parquet, xlsx), a folder of images, or an .npz of vectors."
_FILL = "Release this column with valid values unrelated to the row."
_METHOD = (
    "auto, chain, or the game with variational, maxcorr, maxcorr2, ace, kernel or hsic. "
    "For vectors: drip, projection or mmd."
)

Model = Annotated[Path, argument("MODEL.drip", "A model from `drip fit`.")]
Data = Annotated[Path, argument("DATA", _DATA)]
Private = Annotated[list[str], option("A column that must stay secret. Repeat for several.", "COL")]
Public = Annotated[str | None, option("The column that should stay predictable.", "COL")]
Keep = Annotated[list[str] | None, option("Release this column unchanged.", "COL", TABLES)]
Drop = Annotated[list[str] | None, option("Leave this column out.", "COL", TABLES)]
Fill = Annotated[list[str] | None, option(_FILL, "COL", TABLES)]
Service = Annotated[
    Path | None, option("The service, whose outputs are to be kept.", "FILE.onnx", TABLES)
]
Scores = Annotated[
    str | None, option("The column with the service's outputs, if it has no file.", "COL", TABLES)
]
ServiceThreshold = Annotated[
    float | None, option("The score at which the service decides.", "X", TABLES)
]
ReadsSecret = Annotated[
    bool,
    option("Let a release see the secret, and change less.", panel=TABLES, flag="--reads-secret"),
]
People = Annotated[str | None, option("The column or array that names each one's person.", "COL")]
Method = Annotated[str | None, option(_METHOD, "NAME")]
Steps = Annotated[int | None, option("Training steps. Fewer are quicker, and worse.", "N", min=1)]
TrainingSeed = Annotated[int | None, option("Makes training repeatable.", "N", min=0)]
Labels = Annotated[
    Path | None, option("A table with each image's file name and labels.", "FILE.csv", IMAGES)
]
Features = Annotated[
    str | None, option("imagenet (downloads ResNet-18 once) or identity.", "NAME", IMAGES)
]
SkipUnreadable = Annotated[
    bool, option("Go on without damaged images.", panel=IMAGES, flag="--skip-unreadable")
]
