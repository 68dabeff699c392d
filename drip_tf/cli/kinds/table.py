"""The commands for a table. Its audit is in `table_audit`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from drip_tf.cli.kinds import DataKind, table_audit
from drip_tf.cli.kinds.files import check_release_and_map, expecting, given_key, noise_seed
from drip_tf.cli.kinds.partitions import release_partitions
from drip_tf.cli.kinds.table_release import open_for, with_zones, write_release
from drip_tf.cli.options import ApplyOptions, FitOptions, SweepOptions
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.data.rules.orders import Order
from drip_tf.data.rules.pairs import Never
from drip_tf.data.rules.rule import Rule
from drip_tf.errors import DripError, notice
from drip_tf.io.tables import read_table
from drip_tf.io.tables.reading import FileTable
from drip_tf.io.tables.shuffling import draw_order
from drip_tf.io.tables.writing import check_table_name
from drip_tf.names import find_column, listing
from drip_tf.progress import progress
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.sanitizer import TableSanitizer
from drip_tf.terminal import aligned

_MOST_RULES = 12  # that `inspect` lists unasked
_FATES = {
    "sanitized": "sanitized",
    "kept": "released unchanged",
    "filled": "filled with unrelated values",
    "private": "private, left out",
    "public": "public, left out",
    "dropped": "left out",
    "identifier": "identifier or free text, left out",
}


def fit(data: Path, options: FitOptions, checkpoint: Path) -> TableSanitizer:
    table = _training_table(data, options)
    return _sanitizer(options, checkpoint).fit(table)


def sweep(
    data: Path, output: Path, options: SweepOptions, checkpoint: Path
) -> dict[str, TableSanitizer]:
    from drip_tf.sanitizers.table.sweep import sweep  # loads Matplotlib

    table = _training_table(data, options)
    return sweep(_sanitizer(options, checkpoint), table, output)


def _sanitizer(options: SweepOptions, checkpoint: Path) -> TableSanitizer:
    return TableSanitizer(**options.arguments_for(TableSanitizer, checkpoint))


def _training_table(data: Path, options: SweepOptions) -> FileTable:
    keep = options.keep or []
    drop = options.drop or []
    named = [*options.label_columns, *keep, *(options.fill or [])]
    if options.scores is not None:
        named.append(options.scores)
    # What is dropped need not make sense, so it is not parsed.
    unparsed = dict.fromkeys(drop, Hint("text"))
    # What is kept is released as it is, so the attackers must see all of it.
    intact = dict.fromkeys(keep, Hint(intact=True))
    expected = Expected({**expecting(named).hints, **intact, **unparsed})
    with_cells = options.legacy is not None
    table = read_table(
        data, options=options.reading, expected=expected, sample=True, with_cells=with_cells
    )
    for name in (*named, *drop, *options.reading.text):
        find_column(name, table.frame.columns, str(data))
    return replace(table, frame=with_zones(table.frame, table.dialect))


def apply(
    sanitizer: TableSanitizer, model: Path, data: Path, output: Path, options: ApplyOptions
) -> int:
    key = given_key(options)
    source = sanitizer._noise_source(noise_seed(options), key, options.groups, options.pseudonym)
    if data.is_dir():
        if options.shuffle or options.map_file:
            raise DripError(
                "--shuffle and --map take one file. Shuffle the data set before it is partitioned."
            )
        return release_partitions(sanitizer, data, output, options, source)
    if options.scheduler is not None:
        raise DripError(
            f"--scheduler shares out a folder of Parquet or CSV files, and {data} is one file. "
            "Leave it out."
        )
    inputs = [path for path in (model, data, options.key_file) if path is not None]
    check_release_and_map(output, inputs, options)
    check_table_name(output, data)
    stream = open_for(sanitizer, data, options.reading, alone=True)
    places = draw_order(stream.rows, seed=options.seed) if options.shuffle else None
    with progress("Sanitizing", stream.rows) as advance:
        written = write_release(
            sanitizer, stream, output, options, source, places=places, advance=advance, check=True
        )
    for text in (*written.notes, *written.stats.notices()):
        notice(text)
    return stream.rows


def describe(sanitizer: TableSanitizer) -> Iterator[str]:
    private = sanitizer.private
    if isinstance(private, list | tuple):
        private = listing(private)
    private = private or "a label given apart"
    yield f"A sanitizer for tables. Private: {private}. Public: {sanitizer.public or 'none'}."
    yield f"Method {sanitizer.method_}, λ1 = {sanitizer.lambda1_:.3g}."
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
    if sanitizer._person is not None:
        yield f"The column {sanitizer._person} names each row's person."
    rows = [["column", "type", "in a release", "categories"]]
    for name, column in sanitizer.columns_.items():
        categories = listing(column.categories, most=6)
        noun = "" if column.type is None else column.type.noun
        rows.append([str(name), noun, _fate(column), categories])
    yield from aligned(rows)


def describe_rules(sanitizer: TableSanitizer, details: bool) -> Iterator[str]:
    """Formulas first. Values that never meet are many and say little, so they are only counted."""
    rules = sorted(sanitizer._mechanism.rules.rules, key=lambda rule: not _is_formula(rule))
    if not rules:
        return
    telling = [rule for rule in rules if not isinstance(rule, Never)]
    shown = rules if details else telling[:_MOST_RULES]
    yield "Rules that held in every training row, and hold in a release"
    yield from (f"  {rule.describe()}" for rule in shown)
    if hidden := len(rules) - len(shown):
        count = f"{hidden:,} more" if shown else f"{hidden:,}"
        yield f"  {count}, such as values that never meet. --details lists them."


def _is_formula(rule: Rule) -> bool:
    return not isinstance(rule, Never | Order)


def _fate(column: Column) -> str:
    if column.derived_by is not None:
        return "computed from other columns"
    if column.steady and column.role == "sanitized":
        return "sanitized, alike in all of a person's rows"
    return _FATES[column.role]


KIND = DataKind(
    name="table",
    noun="a table",
    fit=fit,
    apply=apply,
    audit=table_audit.audit_tables,
    describe=describe,
    describe_rules=describe_rules,
)
