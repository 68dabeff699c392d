"""Programs written against a release keep working, and the reference shows what is promised.

A line leaves public_surface.txt only with an upgrade step in the changelog.
"""

import inspect
import subprocess
import sys
from pathlib import Path

import api_page
import pytest

ENTRIES = [each for entry in api_page.entries() for each in (entry, *entry.methods)]


def surface():
    for entry in ENTRIES:
        yield f"{entry.package}.{entry.call}"
        for attribute in entry.section("attributes"):
            yield f"{entry.package}.{entry.name}.{attribute.name}"


def test_the_public_names_and_their_arguments_are_those_released():
    promised = Path(__file__).with_name("public_surface.txt").read_text("utf-8")
    assert list(surface()) == promised.splitlines()


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_a_docstring_gives_the_arguments_the_result_and_an_example(entry):
    assert ">>>" in "".join(code for _, code in entry.section("examples"))
    if entry.signature is None:
        return
    described = [argument.name.lstrip("*") for argument in entry.section("parameters")]
    assert described == list(entry.signature.parameters)
    has_result = not inspect.isclass(entry.value) and entry.signature.return_annotation is not None
    assert bool(entry.section("returns")) == has_result


def test_the_reference_is_that_of_todays_docstrings():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "Run `python tools/api_page.py`."


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"tensorflow", "keras", "pandas", "sklearn"}
    script = f"import sys, drip_tf; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
