"""The commands for a table. Its audit is in `table_audit`."""

from collections.abc import Iterator
from pathlib import Path

from drip_tf.data.notation.options import Expected, Hint
from drip_tf.errors import DripError, notice
from drip_tf.io.tables import read_table
from drip_tf.io.tables.reading import FileTable
from drip_tf.io.tables.shuffling import draw_order
from drip_tf.io.tables.writing import check_table_name
from drip_tf.jobs import table_audit
from drip_tf.jobs.inputs import expecting
from drip_tf.jobs.job import Job
from drip_tf.jobs.outputs import aligned, check_release_and_map
from drip_tf.jobs.partitions import release_partitions
from drip_tf.jobs.settings import ApplySettings, AuditSettings, FitSettings
from drip_tf.jobs.table_release import Noise, open_for, write_release
from drip_tf.names import find_column, listing
from drip_tf.noise import fresh_seed
from drip_tf.progress import progress
from drip_tf.sanitizers.table.sanitizer import TableSanitizer, check_keying

# The settings that go to the sanitizer under their own names.
_PASSED_ON = (
    "private",
    "public",
    "keep",
    "drop",
    "fill",
    "max_leak",
    "lambda1",
    "method",
    "steps",
    "scores",
    "threshold",
    "reads_secret",
    "provable",
    "groups",
)
_LONGEST_KEY = 2**20  # bytes
_FATES = {
    "sanitized": "sanitized",
    "kept": "released unchanged",
    "filled": "filled with unrelated values",
    "private": "private, left out",
    "public": "public, left out",
    "dropped": "left out",
    "identifier": "identifier or free text, left out",
}
_TYPES = {
    "whole": "whole number",
    "number": "number",
    "boolean": "true or false",
    "date": "date",
    "text": "text",
}


def fit(data: Path, settings: FitSettings, checkpoint: Path) -> TableSanitizer:
    table = _training_table(data, settings)
    return _sanitizer(table, settings, checkpoint).fit(table.frame)


def sweep(
    data: Path, output: Path, settings: FitSettings, checkpoint: Path
) -> dict[str, TableSanitizer]:
    from drip_tf.sanitizers.table.sweep import sweep  # loads Matplotlib

    table = _training_table(data, settings)
    return sweep(_sanitizer(table, settings, checkpoint), table.frame, output)


def _sanitizer(table: FileTable, settings: FitSettings, checkpoint: Path) -> TableSanitizer:
    arguments = settings.arguments(*_PASSED_ON, checkpoint=checkpoint)
    return TableSanitizer(**arguments, legacy=table_audit.service_for(table, settings.legacy))


def _training_table(data: Path, settings: FitSettings) -> FileTable:
    named = [*settings.targets, *settings.keep, *settings.fill]
    if settings.scores is not None:
        named.append(settings.scores)
    # What is dropped need not make sense, so it is not parsed.
    unparsed = dict.fromkeys(settings.drop, Hint("text"))
    # What is kept is released as it is, so the attackers must see all of it.
    intact = dict.fromkeys(settings.keep, Hint(intact=True))
    expected = Expected({**expecting(named).hints, **intact, **unparsed})
    table = read_table(data, options=settings.reading, expected=expected, sample=True)
    for name in (*named, *settings.drop, *settings.reading.text):
        find_column(name, table.frame.columns, str(data))
    return table


def apply(
    sanitizer: TableSanitizer, model: Path, data: Path, output: Path, settings: ApplySettings
) -> int:
    key = _read_key(settings.key_file)
    # With a key, a seed is still good for the order of --shuffle.
    check_keying(key, None if settings.shuffle else settings.seed, settings.groups)
    noise = Noise(fresh_seed() if settings.seed is None else settings.seed, key)
    if data.is_dir():
        if settings.shuffle or settings.map_file:
            raise DripError(
                "--shuffle and --map take one file. Shuffle the data set before it is partitioned."
            )
        return release_partitions(sanitizer, data, output, settings, noise=noise)
    if settings.scheduler is not None:
        raise DripError(
            f"--scheduler shares out a folder of Parquet or CSV files, and {data} is one file. "
            "Leave it out."
        )
    inputs = [path for path in (model, data, settings.key_file) if path is not None]
    check_release_and_map(output, inputs, settings)
    check_table_name(output, data)
    stream = open_for(sanitizer, data, settings.reading, alone=True)
    places = draw_order(stream.rows, seed=settings.seed) if settings.shuffle else None
    with progress("Sanitizing", stream.rows) as advance:
        written = write_release(
            sanitizer, stream, output, settings, noise=noise, places=places, advance=advance
        )
    for text in (*written.notes, *written.tally.notices()):
        notice(text)
    return stream.rows


def _read_key(path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            key = file.read(_LONGEST_KEY + 1)
    except OSError as error:
        # The name is not repeated, since it may be the key itself, given by mistake.
        raise DripError(
            f"cannot read the key file: {error.strerror}. --key-file takes the path of a file."
        ) from None
    if len(key) > _LONGEST_KEY:
        raise DripError("the key file is far too long for a key. Check that it is the right file.")
    return key


def describe(sanitizer: TableSanitizer) -> Iterator[str]:
    private = sanitizer.private
    if isinstance(private, list | tuple):
        private = listing(private)
    private = private or "a label given apart"
    yield f"A sanitizer for tables. Private: {private}. Public: {sanitizer.public or 'none'}."
    yield f"Method {sanitizer.method_}, λ1 = {sanitizer.lambda1_:g}."
    if sanitizer.provable:
        yield (
            "It is provable: a row is drawn afresh from a code for the service's answer. "
            "The leak in its search is the bound that was forecast."
        )
    if sanitizer.scores is not None:
        yield f"It keeps the service's scores, as the column {sanitizer.scores} gave them."
    if sanitizer.threshold is not None:
        yield f"The service decides at {sanitizer.threshold:g}."
    if sanitizer.reads_secret:
        yield "It reads the secret at release. A row that lacks it is sanitized without."
    if sanitizer.groups is not None:
        yield f"The column {sanitizer.groups} names each row's person."
    rows = [["column", "type", "in a release", "categories"]]
    for name, column in sanitizer.columns_.items():
        categories = listing(column.categories, most=6)
        fate = "sanitized, always redrawn" if column.blurred else _FATES[column.role]
        rows.append([str(name), _TYPES[column.kind], fate, categories])
    yield from aligned(rows)
    if sanitizer.rules_:
        yield "Rules that held in every training row, and hold in a release"
        yield from (f"  {rule}" for rule in sanitizer.rules_)


JOB = Job(
    noun="a table",
    options={
        FitSettings: (*_PASSED_ON, "legacy", "reading"),
        ApplySettings: ("reading", "exact", "scheduler", "groups", "key_file"),
        AuditSettings: table_audit.OPTIONS,
    },
    aims_by_default=True,
    fit=fit,
    apply=apply,
    audit=table_audit.audit_tables,
    describe=describe,
    sweep=sweep,
)
