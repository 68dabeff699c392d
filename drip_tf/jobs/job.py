"""What a kind of data brings to the commands."""

from collections.abc import Callable, Iterable
from dataclasses import MISSING, Field, dataclass, fields
from pathlib import Path
from typing import Any, Generic

from drip_tf.auditing import AuditReport
from drip_tf.errors import DripError
from drip_tf.jobs.settings import ApplySettings, AuditSettings, FitSettings, Settings
from drip_tf.names import listing
from drip_tf.sanitizers.base import SomeSanitizer

_FOR_EVERY_KIND = ("private", "max_leak", "method", "seed", "shuffle", "map_file", "json", "html")
_FLAGS = {"reading": "the options for table files"}


@dataclass(frozen=True, kw_only=True)
class Job(Generic[SomeSanitizer]):
    noun: str  # the data in a message, such as "a table"
    # The fields of each command's settings that it takes, besides those that every kind does.
    options: dict[type[Settings], tuple[str, ...]]
    # Whether `fit` aims at the default limit when it is given neither dial.
    aims_by_default: bool

    # (data, settings, checkpoint folder) to the fitted sanitizer
    fit: Callable[[Path, FitSettings, Path], SomeSanitizer]
    # (sanitizer, model file, data, output, settings) to the number of records written
    apply: Callable[[SomeSanitizer, Path, Path, Path, ApplySettings], int]
    # (raw data, release, the sanitizer if it is at hand, settings)
    audit: Callable[[Path, Path, SomeSanitizer | None, AuditSettings], AuditReport]
    # The opening lines of `drip inspect`
    describe: Callable[[SomeSanitizer], Iterable[str]]
    # (data, output folder, settings, checkpoint folder) to the saved sanitizers by file name
    sweep: Callable[[Path, Path, FitSettings, Path], dict[str, SomeSanitizer]] | None = None

    def check_options(self, settings: Settings) -> None:
        """An option that would be ignored is refused, since the user counts on it."""
        taken = (*_FOR_EVERY_KIND, *self.options[type(settings)])
        refused = [
            _FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
            for option in fields(settings)
            if option.name not in taken and getattr(settings, option.name) != _default(option)
        ]
        if refused:
            raise DripError(f"{listing(refused)} cannot be used with {self.noun}. Leave that out.")


def _default(option: Field[Any]) -> object:
    return option.default if option.default_factory is MISSING else option.default_factory()
