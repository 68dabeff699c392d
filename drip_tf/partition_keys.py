"""What a table is partitioned by. A release keeps rows grouped, and so gives such a column away."""

from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePath
from urllib.parse import unquote

from drip_tf.errors import DripError
from drip_tf.names import match_column

_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"


def folder_values(file: PurePath) -> dict[str, str]:
    """The columns in folder names such as `year=2024`."""
    values = {}
    for folder in file.parts[:-1]:
        name, equals, value = map(unquote, folder.partition("="))
        if equals:
            values[name] = "" if value == _HIVE_MISSING else value
    return values


def refuse_hidden_keys(keys: Iterable[Hashable], hidden: Sequence[Hashable]) -> None:
    """`hidden` are the columns whose raw values a release must not give away."""
    for key in keys:
        if match_column(key, hidden) is not None:
            raise DripError(
                f'the data set is partitioned by "{key}", so each row\'s partition would give its '
                "raw value away. Partition it by another column, or by none."
            )
