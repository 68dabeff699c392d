"""Every example runs: those of the docstrings, and the `sh` and `python` blocks of the manual."""

import argparse
import contextlib
import doctest
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import api_page
import pytest
from example_data import OWN_ARRAYS, Cupboard
from markdown_it import MarkdownIt

from drip_tf import cli

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]

ROOT = Path(__file__).parents[2]
# test_game.py runs that of equations.md at its full length, and checks its verdict.
RUN_ELSEWHERE = {"api", "equations"}
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if page.stem not in RUN_ELSEWHERE
]
SHOWN_ADDRESS = "http://127.0.0.1:8000"


def blocks(page):
    fences = [each for each in MarkdownIt().parse(page.read_text("utf-8")) if each.type == "fence"]
    return [(each.info, each.content) for each in fences if each.info in ("sh", "python")]


@pytest.fixture(scope="module")
def cupboard(thrift):
    return Cupboard()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("entry", api_page.entries(), ids=lambda entry: entry.name)
def test_a_docstrings_example_gives_the_result_that_it_shows(entry, cupboard):
    examples = [code for each in (entry, *entry.methods) for _, code in each.section("examples")]
    text = "\n".join(examples)
    names = OWN_ARRAYS | {each.name: each.value for each in api_page.entries()}
    cupboard.lay_out(api_page.GIVEN)
    exec(api_page.GIVEN, names)
    test = doctest.DocTestParser().get_doctest(text, names, entry.name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False)
    assert result.attempted and not result.failed

    if attributes := entry.section("attributes"):
        made = [value for value in test.globs.values() if isinstance(value, entry.value)]
        assert [each.name for each in attributes if not hasattr(made[-1], each.name)] == []


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.stem)
def test_a_pages_examples_run_from_top_to_bottom(page, cupboard):
    names = {}
    with Shell(cupboard) as shell:
        for language, code in blocks(page):
            if language == "python":
                cupboard.lay_out(code)
                names.update(cupboard.values_for(code) | names)
                exec(code, names)
                continue
            for command in code.replace("\\\n", "").splitlines():
                shell.run(command)


class Shell(contextlib.ExitStack):
    """Runs a page's commands. Those that install, or take minutes, are only checked."""

    def __init__(self, cupboard):
        super().__init__()
        self.cupboard = cupboard
        self.address = None  # of the server that the page has started

    def run(self, command):
        print("$", command)
        command = re.sub(r"^([A-Z_]+=\S+ )+", "", command)
        words = shlex.split(command, comments=True)
        match words:
            case []:
                return
            case ["pip", "install", *wanted]:
                check_installable(wanted)
            case ["make", *targets]:
                subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True)
            case ["python", script, *_] if script.startswith(("reproduce/", "benchmarks/")):
                check_arguments(words[1:])
            case ["cd", folder]:
                os.chdir(folder)
            case _:
                self.cupboard.lay_out(re.sub(r"(-o|>) \S+", "", command))
                self.execute(command, words)

    def execute(self, command, words):
        match words:
            case ["drip", verb, *_]:
                # So few records seldom show that a limit holds.
                is_judged = verb in ("fit", "audit") and "--max-leak" in words
                assert cli.run(words[1:]) in ((0, 3) if is_judged else (0,))
            case ["python", "examples/web_service.py" as script, *arguments]:
                self.serve([sys.executable, ROOT / script, *arguments, "--port", "0"])
            case ["curl", *arguments]:
                assert self.address and SHOWN_ADDRESS in arguments
                arguments[arguments.index(SHOWN_ADDRESS)] = self.address
                subprocess.run(["curl", "--fail", "--noproxy", "*", *arguments], check=True)
            case _:
                python = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}'
                command = command.replace(" examples/", f" {shlex.quote(str(ROOT))}/examples/")
                subprocess.run(["bash", "-c", f"{python}; {command}"], check=True)

    def serve(self, command):
        server = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(server.terminate)
        self.address = server.stdout.readline().split()[-1]


def check_installable(wanted):
    if wanted[0] == "-r":
        assert (ROOT / wanted[1]).is_file()
        return
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    place, *extras = re.findall(r"[^][,]+", wanted[-1])
    assert place == "."
    assert set(extras) <= set(project["optional-dependencies"])


def check_arguments(words):
    """Run a script until it has accepted its arguments."""

    class Parsed(Exception):
        pass

    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, words[1:])
        raise Parsed

    script = ROOT / words[0]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.syspath_prepend(script.parent)
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        runpy.run_path(str(script), run_name="__main__")
