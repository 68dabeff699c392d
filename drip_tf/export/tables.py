"""What a table's export has besides its model: the runner, and the proof that it releases alike."""

import io
import zipfile
from importlib import resources
from typing import Any

import numpy as np

from drip_tf.errors import DripError
from drip_tf.export.runner import Runner, levels, writing
from drip_tf.export.runner.reading import READERS, Entry
from drip_tf.export.runner.release import RunModel
from drip_tf.export.runner.rules import REPAIRS
from drip_tf.names import listing
from drip_tf.sanitizers.table.release.matching import NoiseSource
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.release.record import RecordRelease

_KEY = "an example key, which guards nothing"
_PERSON = "made-up person"
_RECORDS = 100
_NEAR_TIES = 2  # records that may differ, since runtimes round the networks' sums differently
_PACKAGE = "drip_runner"


def checks(mechanism: Mechanism, encoding: Entry, run: RunModel) -> Entry:
    """Made-up records and their releases, on which the export agrees with `transform_record`.

    Their cells are drawn independently, so that they break the rules and repair has work to do.
    """
    runner = Runner(encoding, run, key=_KEY.encode())
    own_release = RecordRelease(mechanism)
    source = NoiseSource(key=_KEY.encode(), groups=_PERSON)
    names = {str(name): name for name in mechanism.schema.by_name}
    generator = np.random.default_rng(0)
    cases = []
    for person in range(_RECORDS):
        record = _made_up(encoding, generator) | {_PERSON: person}
        release = runner(record, groups=_PERSON)
        expected, _ = own_release({names.get(n, n): cell for n, cell in record.items()}, source, 0)
        if all(_alike(mechanism, name, release[str(name)], expected[name]) for name in expected):
            cases.append({"record": record, "release": release})
    if len(cases) < _RECORDS - _NEAR_TIES:
        raise DripError(
            "the export's releases differ from the sanitizer's, so it was not written. "
            "Try the other format, or serve the model with transform_record."
        )
    return {"key": _KEY, "groups": _PERSON, "cases": cases}


def runner_archive() -> bytes:
    """The runner as a zip file that Python can run, or import `drip_runner` from."""
    sources = {"__main__.py": f"from {_PACKAGE}.__main__ import main\n\nmain()\n".encode()}
    for file in resources.files("drip_tf.export.runner").iterdir():
        if file.name.endswith(".py"):
            sources[f"{_PACKAGE}/{file.name}"] = file.read_bytes()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(sources):
            archive.writestr(zipfile.ZipInfo(name), sources[name])
    return content.getvalue()


def refuse_unknown(encoding: Entry) -> None:
    """Refuse a type of column, or a kind of rule, that the runner lacks."""
    columns = [*encoding["columns"].items(), *encoding["secrets"]]
    unknown = [name for name, column in columns if column["type"] not in READERS]
    for rule in encoding["rules"]:
        unknown += [] if rule["kind"] in REPAIRS else rule["fields"]
    if unknown:
        raise DripError(
            f"an export cannot release {listing(dict.fromkeys(unknown))} as the sanitizer does, so "
            "none was written. Fit again without that, or serve the model with transform_record."
        )


def _made_up(encoding: Entry, generator: np.random.Generator) -> dict[str, Any]:
    record: dict[str, Any] = dict.fromkeys(encoding["kept"], "kept")
    read = [(name, encoding["columns"][name]) for name in encoding["read"]]
    for name, column in [*read, *encoding["secrets"]]:
        for_level, for_value = generator.random(2).tolist()
        value = levels.draw_value(column, levels.draw_level(column, for_level), for_value)
        record[name] = writing.write(column, value, for_value)
    return record


def _alike(mechanism: Mechanism, name: Any, cell: Any, expected: Any) -> bool:
    """Whether a JSON cell is read as the same value as the Python cell."""
    own = mechanism.schema.by_name[name].type
    if own is None or type(cell) is type(expected) is int:
        return bool(cell == expected)
    return bool(np.array_equal(own.read_cell(cell), own.read_cell(expected), equal_nan=True))
