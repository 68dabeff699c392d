"""Each command's options, declared once: as the fields of a dataclass, which Typer reads."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from drip_tf import names
from drip_tf.errors import DripError

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

# The kinds of data that an option is for.
TABLES = ("table",)
IMAGES = ("image",)
VECTORS = ("vector",)
ALL = TABLES + IMAGES + VECTORS

# The panels of `--help`, besides those of one kind of data.
_RESEARCH = "For research: the papers' methods, in place of the defaults"
_FILES = "Table files, where a message asks for it"
_PANELS: dict[tuple[str, ...], str] = {TABLES: "Tables", IMAGES: "Images", VECTORS: "Vectors"}

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_DECIMALS = {".": ".", "point": ".", ",": ",", "comma": ","}
_DATA = "A table (CSV, TSV, JSON Lines, Parquet, xlsx), a folder of images, or a file of vectors."
_METHODS = (
    "auto, chain, or the game with variational, maxcorr, maxcorr2, ace, kernel or hsic. "
    "For vectors: drip, projection or mmd."
)


def option(
    text: str,
    metavar: str,
    kinds: tuple[str, ...] = ALL,
    *,
    default: Any = None,
    panel: str | None = None,
    flags: tuple[str, ...] = (),
    **more: Any,
) -> Any:
    """A field that is an option for these `kinds` of data. It is named after the field."""
    details = {"help": text, "metavar": metavar, "rich_help_panel": panel or _PANELS.get(kinds)}
    metadata = {"kinds": kinds, "flags": flags, "details": details | more}
    return dataclasses.field(default=default, metadata=metadata)


def switch(text: str, kinds: tuple[str, ...] = ALL, *, panel: str | None = None) -> Any:
    return option(text, "", kinds, default=False, panel=panel)


def output_option(text: str, metavar: str) -> Any:
    return Option("--output", "-o", help=text, metavar=metavar, show_default=False)


def argument(metavar: str, text: str) -> Any:
    return Argument(metavar=metavar, help=text, show_default=False)


Model = Annotated[Path, argument("MODEL.drip", "A model from `drip fit`.")]
Data = Annotated[Path, argument("DATA", _DATA)]


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _file_option(text: str, metavar: str, **more: Any) -> Any:
    """Labels come in tables too, so these are for every kind of data."""
    return option(text, metavar, panel=_FILES, **more)


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What every command takes that reads a table."""

    separator: str | None = _file_option(
        "comma, semicolon, tab, bar, space, or the character.", "CHAR"
    )
    encoding: str | None = _file_option("Such as cp1251 or shift_jis.", "NAME")
    decimal: str | None = _file_option("The decimal mark: point or comma.", "MARK")
    dates: DateOrder | None = _file_option("day-first or month-first.", "ORDER")
    sheet: str | None = _file_option("The sheet of a workbook.", "NAME")
    header_row: int | None = _file_option("The row with the column names, from 1.", "N", min=1)
    no_header: bool = switch("The first row is a record. Columns are 1, 2, ...", panel=_FILES)
    missing: list[str] | None = _file_option("A cell that means no value.", "TEXT")
    not_missing: list[str] | None = _file_option("A cell, such as NA, that is a category.", "TEXT")
    text: list[str] | None = _file_option("A column of codes that look like numbers.", "COL")

    @functools.cached_property
    def reading(self) -> "ReadOptions":
        from drip_tf.data.notation.options import ReadOptions

        if self.no_header and self.header_row is not None:
            raise BadParameter("leave out either it or --header-row.", param_hint="--no-header")
        return ReadOptions(
            separator=None if self.separator is None else _separator(self.separator),
            encoding=self.encoding,
            decimal=None if self.decimal is None else _decimal(self.decimal),
            day_first=None if self.dates is None else self.dates is DateOrder.DAY_FIRST,
            sheet=self.sheet,
            header_row=self.header_row,
            no_header=self.no_header,
            missing=tuple(cell.strip() for cell in self.missing or ()),
            not_missing=tuple(cell.strip() for cell in self.not_missing or ()),
            text=tuple(self.text or ()),
        )

    def check_for(self, kind: str, noun: str) -> None:
        """An option that would be ignored is refused, since the user counts on it."""
        refused = [
            _flags(field)[0]
            for field in dataclasses.fields(self)
            if kind not in field.metadata["kinds"] and getattr(self, field.name) != field.default
        ]
        if refused:
            raise DripError(f"{names.listing(refused)} cannot be used with {noun}. Leave that out.")


@dataclass(frozen=True, kw_only=True)
class LabelOptions(FileOptions):
    """What `fit`, `sweep` and `audit` share."""

    private: list[str] = option(
        "A column that must stay secret. Repeat for several.", "COL", default=dataclasses.MISSING
    )
    public: str | None = option("The column that should stay predictable.", "COL")
    groups: str | None = option("The column that names each record's person.", "COL")
    legacy: Path | None = option("The service's own model, as .onnx or .keras.", "FILE")
    threshold: float | None = option("The score at which the service decides.", "X")

    @property
    def label_columns(self) -> list[str]:
        """The private, public and group columns."""
        return [name for name in (*self.private, self.public, self.groups) if name is not None]


@dataclass(frozen=True, kw_only=True)
class SweepOptions(LabelOptions):
    """Those that are named like an argument of the sanitizer go to it."""

    scores: str | None = option(
        "The column with the service's outputs, if it has no file.", "COL", TABLES + VECTORS
    )
    keep: list[str] | None = option("Release this column unchanged.", "COL", TABLES)
    drop: list[str] | None = option("Leave this column out.", "COL", TABLES)
    fill: list[str] | None = option(
        "Release this column with values unrelated to the row.", "COL", TABLES
    )
    reads_secret: bool = switch("Let a release see the secret, and change less.", TABLES)
    seed: int | None = option("Makes training repeatable.", "N", min=0)
    method: str | None = option(_METHODS, "NAME", panel=_RESEARCH)
    steps: int | None = option(
        "Training steps. Fewer are quicker, and worse.",
        "N",
        TABLES + IMAGES,
        panel=_RESEARCH,
        min=1,
    )

    def arguments_for(self, sanitizer: type, checkpoint: Path) -> dict[str, Any]:
        """For a sanitizer's constructor. An option that was not given leaves its default."""
        taken = inspect.signature(sanitizer).parameters
        given = {name: getattr(self, name, None) for name in taken}
        arguments = {name: value for name, value in given.items() if value is not None}
        return arguments | {"checkpoint": checkpoint, "verbose": True, "random_state": self.seed}


@dataclass(frozen=True, kw_only=True)
class ImageOptions(FileOptions):
    labels: Path | None = option(
        "A table of labels: by each image's file name, or in the order of the vectors.",
        "FILE.csv",
        IMAGES + VECTORS,
    )
    skip_unreadable: bool = switch("Go on without damaged images.", IMAGES)


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ImageOptions):
    """What `fit` and `audit` share."""

    max_leak: float | None = option(
        "The limit: 0 is guessing, 1 is revealed. 0.1 if not given.", "X"
    )
    details: bool = switch("Print the whole audit.")
    features: str | None = option(
        "imagenet (downloads ResNet-18 once) or identity.", "NAME", IMAGES
    )


@dataclass(frozen=True, kw_only=True)
class FitOptions(ReportOptions, SweepOptions):
    provable: bool = switch("Draw records afresh, for a bound on every attacker.", TABLES + VECTORS)
    lambda1: float | None = option(
        "The weight of privacy, with no search and no limit.",
        "X",
        TABLES + IMAGES,
        panel=_RESEARCH,
        min=0,
    )
    rank: int | None = option(
        "How many directions of a vector to keep.", "N", VECTORS, panel=_RESEARCH, min=1
    )
    preset: str | None = option("cpu, paper (for a GPU) or quick (a smoke run).", "NAME", IMAGES)
    size: int | None = option("Scale images to this many pixels square.", "N", IMAGES, min=1)


@dataclass(frozen=True, kw_only=True)
class AuditOptions(ReportOptions, LabelOptions):
    model: Path | None = option("The sanitizer, whose holder alone can give a pass.", "MODEL.drip")
    train: Path | None = option("Labelled raw records of other people, for that attacker.", "DATA")
    threat: str = option(
        "retrained: accept a pass without the sanitizer.", "NAME", default="informed"
    )
    map_file: Path | None = option("The map that `drip apply` wrote.", "FILE", flags=("--map",))
    json: Path | None = option("Write the report as JSON.", "FILE")
    html: Path | None = option("Write the report as one offline page.", "FILE")
    changes: Path | None = option(
        "List each record on which --legacy decides otherwise. Keep it secret.",
        "FILE.csv",
        TABLES + VECTORS,
    )
    train_labels: Path | None = option("The labels of --train.", "FILE.csv", IMAGES + VECTORS)


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(ImageOptions):
    groups: str | None = option("The column that names each record's person.", "COL")
    pseudonym: bool = switch("Write a keyed stand-in for each person.", TABLES + VECTORS)
    shuffle: bool = switch("Put the records in random order.")
    map_file: Path | None = option(
        "Write which record went where. Keep it secret.", "FILE", flags=("--map",)
    )
    max_leak: float | None = option("Accept this leak, in place of the model's limit.", "X")
    key_file: Path | None = option("Another key than the model's own.", "FILE")
    seed: int | None = option("Noise by position, in place of the key. Keep it secret.", "N", min=0)
    exact: bool = switch("Leave text that looks like a formula as it is.", TABLES)
    scheduler: str | None = option(
        "Run a folder of tables on this Dask cluster.", "ADDRESS", TABLES
    )
    keep_names: bool = switch("Keep file names, which can leak.", IMAGES)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of the dataclass that it takes as its argument `options`."""
    own = dict(inspect.signature(command).parameters)
    options_class = own.pop("options").annotation
    fields = sorted(dataclasses.fields(options_class), key=_place_in_help)

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = options_class(**{field.name: arguments.pop(field.name) for field in fields})
        command(**arguments, options=options)

    # Typer finds a command's options in its signature and its annotations.
    parameters = [*own.values(), *map(_as_parameter, fields)]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _place_in_help(field: dataclasses.Field[Any]) -> int:
    panels = [None, *_PANELS.values(), _FILES, _RESEARCH]
    panel = field.metadata["details"]["rich_help_panel"]
    return panels.index(panel)


def _flags(field: dataclasses.Field[Any]) -> tuple[str, ...]:
    return field.metadata["flags"] or ("--" + field.name.replace("_", "-"),)


def _as_parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    declared = Option(*_flags(field), show_default=False, **field.metadata["details"])
    is_required = field.default is dataclasses.MISSING
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if is_required else field.default,
        annotation=Annotated[field.type, declared],
    )


def _separator(word: str) -> str:
    character = _SEPARATORS.get(word, word)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise BadParameter(
            "give comma, semicolon, tab, bar, space, or one ASCII character.",
            param_hint="--separator",
        )
    return character


def _decimal(word: str) -> str:
    if word not in _DECIMALS:
        raise BadParameter("give point or comma.", param_hint="--decimal")
    return _DECIMALS[word]
