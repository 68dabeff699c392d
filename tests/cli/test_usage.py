import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from drip_tf.cli import app

STORED = Path(__file__).parents[1] / "stored" / "v3"
FILES = (
    "--separator --encoding --decimal --dates --sheet --header-row --no-header --missing"
    " --not-missing --text"
)
# Those of version 0.1, on which scripts rely.
RELEASED = {
    "fit": (
        "--private --output -o --public --max-leak --lambda1 --method --steps --seed "
        "--keep --drop --fill --legacy --scores --threshold --reads-secret --provable "
        "--labels --preset --features --size --skip-unreadable "
        f"--groups --rank {FILES}"
    ),
    "apply": (
        "--output -o --seed --shuffle --map --exact --scheduler --groups --key-file "
        f"--keep-names --skip-unreadable {FILES}"
    ),
    "audit": (
        "--private --public --max-leak --map --groups --json --html "
        "--model --train --train-labels --legacy --threshold "
        f"--labels --features --skip-unreadable {FILES}"
    ),
    "sweep": (
        "--private --output -o --public --method --steps --seed --keep --drop --fill "
        f"--legacy --scores --threshold --reads-secret --groups {FILES}"
    ),
    "inspect": "",
    "export": "--format --output -o",
    "demo": "--output -o --steps",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A stored one, since nothing here rests on what it learned."""
    folder = tmp_path_factory.mktemp("stored")
    shutil.copy(STORED / "table.drip.key", folder)
    return Path(shutil.copy(STORED / "table.drip", folder))


def test_released_flags_remain_and_the_manual_has_just_the_flags_that_exist():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    found = {
        name: {
            flag for parameter in command.params for flag in parameter.opts if flag.startswith("-")
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
    for name, flags in RELEASED.items():
        assert set(flags.split()) <= found[name]
    assert set().union(*found.values()) - set(re.findall(r"-[\w-]+", manual)) == set()
    assert set(re.findall(r"--[a-z][\w-]*", manual)) <= set().union(*found.values())


@pytest.mark.parametrize("command", RELEASED)
def test_help_shows_what_to_type_and_no_python_type(command, drip):
    page = drip(command, "--help").out
    assert page.startswith(f"Usage: drip {command}")
    assert not re.search(r"<\w+>|[{}]|>=|None", page)


def test_help_has_an_owners_options_first_and_the_papers_terms_last(drip):
    page = drip("fit", "--help").out
    assert "DATA -o MODEL.drip --private COL" in page.splitlines()[0]
    flags = ["--public", "--max-leak", "--keep", "--separator", "--lambda1"]
    assert sorted(flags, key=page.index) == flags


def imported_by(*commands):
    script = f"""
import sys
from drip_tf.cli import run
assert not any(map(run, {commands!r}))
print(*sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not imported_by(["--help"], ["fit", "--help"]) & {
        "numpy",
        "pandas",
        "sklearn",
        "tensorflow",
    }


@pytest.mark.slow
def test_apply_inspect_and_audit_of_a_table_do_without_tensorflow(model):
    data = STORED / "table-rows.csv"
    modules = imported_by(
        ["apply", str(model), str(data), "-o", "out.csv"],
        ["inspect", str(model)],
        ["audit", str(data), "out.csv", "--private", "sex", "--html", "report.html"],
    )
    assert "sklearn" in modules and not modules & {"tensorflow", "keras"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit DATA -o m.drip", "--private"),
        ("fit DATA --privat sex -o m.drip", "--private"),
        ("fit DATA --private gender -o m.drip", 'no column "gender" in DATA. Columns: name, age'),
        ("fit DATA --private sex --text zap -o m.drip", 'Did you mean "zip"?'),
        ("fit absent.csv --private sex -o m.drip", "no file or folder absent.csv"),
        ("fit DATA --private sex -o absent/m.drip", "no folder absent"),
        ("fit DATA --private sex -o DATA", "never overwritten"),
        ("fit DATA --private sex --max-leak 10 -o m.drip", "at most 1"),
        ("fit DATA --private sex --max-leak 0.1 --lambda1 3 -o m.drip", "one of the two"),
        ("fit DATA --private sex --method magic -o m.drip", "variational"),
        ("fit DATA --private sex --rank 3 -o m.drip", "--rank cannot be used with a table"),
        ("fit DATA --private sex --separator ab -o m.drip", "--separator"),
        ("fit DATA --private sex --encoding rot13 -o m.drip", 'no encoding "rot13"'),
        ("apply DATA MODEL -o out.csv", "not a DRIP model"),
        ("apply MODEL DATA -o MODEL", "never overwritten"),
        ("apply MODEL DATA -o out.json", "cannot write a table as .json"),
        ("apply MODEL DATA -o out.csv --map map.csv", "--shuffle"),
        ("apply MODEL DATA -o out.csv --shuffle --map out.csv", "cannot both be"),
        ("apply MODEL DATA -o out.csv --shuffle --map DATA", "never overwritten"),
        ("apply MODEL DATA -o out.csv --seed -1", "--seed"),
        ("audit DATA DATA --private sex --html DATA", "never overwritten"),
        ("audit DATA DATA --private sex --html r --json r", "cannot both be"),
        ("sweep DATA --private sex -o ..", "not an empty folder"),
        ("export MODEL --format pickle -o m", "onnx"),
        ("export MODEL --format onnx -o MODEL", "never overwritten"),
    ],
)
def test_a_mistake_gets_one_line_status_2_and_leaves_no_file(
    arguments, message, drip, model, data, tmp_path
):
    result = drip(*({"DATA": data, "MODEL": model}.get(word, word) for word in arguments.split()))
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert result.err.startswith("error: ") and message.replace("DATA", str(data)) in result.err
    assert not list(tmp_path.iterdir())


def test_a_users_text_is_neither_markup_nor_a_terminal_code(drip):
    Path("t.csv").write_text('[red]a[/red],"b\x1b[2J\nc"\n' + "1,2\n" * 50)
    assert (
        "[red]a[/red], b\\x1b[2J\\nc\n"
        in drip("fit", "t.csv", "--private", "x", "-o", "m.drip").err
    )
