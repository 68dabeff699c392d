"""Write docs/api.md from the docstrings of the public names: `python tools/api_page.py`."""

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import griffe

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = [
    "drip_tf",
    "drip_tf.export",
    "drip_tf.auditing.closed",
    "drip_tf.objectives",
    "drip_tf.networks",
    "drip_tf.methods",
]
_STORING = ["accept_leak", "save", "load"]
# The public methods. A method's example goes on from those before it, so their order counts.
METHODS = {
    "TableSanitizer": [
        "fit",
        "transform",
        "transform_record",
        "codes",
        "get_feature_names_out",
        *_STORING,
    ],
    "ImageSanitizer": ["fit", "transform", "audit", *_STORING],
    "AuditReport": [
        "verdict",
        "rows_needed",
        "summary",
        "to_html",
        "to_json",
        "to_dict",
        "from_dict",
    ],
    "ClosedEnvironment": ["certify"],
    "Certificate": ["summary", "to_json", "to_dict"],
    "Game": ["compile", "fit", "sanitize", "transform", "predict"],
    "Term": ["player_loss"],
}
# Only DRIP makes these, so their constructors are not public.
_RETURNED = ("AuditReport", "Certificate", "DripError", "DripWarning", "LeakError")

GIVEN = """\
import numpy as np
import pandas as pd

from drip_tf import load

train = pd.read_csv("train.csv")
test = pd.read_csv("test.csv")
sanitizer = load("adult.drip")
"""
_OPENING = f"""\
<!-- `make docs` writes this page from the docstrings. Edit those. -->

# API reference

Programs that use what this page shows keep working, or [the changelog](../CHANGELOG.md) gives the
upgrade step. Everything else in the package may change.

The examples run in the folder that `drip demo` writes, with the names of this page imported, after
these lines. A method's example goes on from those before it. Images, embeddings and their labels
are arrays of your own.

```python
{GIVEN}```"""
_TITLES = {
    "parameters": "Argument",
    "other parameters": "Keyword",
    "attributes": "Attribute",
}


@dataclass(frozen=True)
class Entry:
    """A public class, function or method."""

    package: str
    name: str  # a method's includes its class
    value: Any = field(compare=False)

    @property
    def signature(self) -> inspect.Signature | None:
        """As a caller sees it, without `self`."""
        if self.name in _RETURNED:
            return None
        is_class = inspect.isclass(self.value)
        whole = inspect.signature(self.value.__init__ if is_class else self.value)
        own = [each for each in whole.parameters.values() if each.name != "self"]
        return whole.replace(parameters=own)

    @property
    def call(self) -> str:
        """The name with its arguments and their defaults."""
        if self.signature is None:
            return self.name
        bare = [each.replace(annotation=each.empty) for each in self.signature.parameters.values()]
        return f"{self.name}{inspect.Signature(bare)}"

    @property
    def docstring(self) -> str:
        return inspect.getdoc(self.value) or ""

    @property
    def sections(self) -> list[griffe.DocstringSection]:
        return griffe.parse_google(
            griffe.Docstring(self.docstring),
            returns_multiple_items=False,
            returns_named_value=False,
            warnings=False,
        )

    def section(self, kind: str) -> Any:
        """What the docstring lists under "parameters", "attributes", "returns" or "examples"."""
        return next((each.value for each in self.sections if each.kind.value == kind), [])

    @property
    def methods(self) -> list["Entry"]:
        return [
            Entry(self.package, f"{self.name}.{method}", getattr(self.value, method))
            for method in METHODS.get(self.name, ())
        ]


def entries() -> list[Entry]:
    """Every name in the `__all__` of a public package."""
    return [
        Entry(package.__name__, name, getattr(package, name))
        for package in map(importlib.import_module, PACKAGES)
        for name in package.__all__
    ]


def page() -> str:
    by_package: dict[str, list[Entry]] = {package: [] for package in PACKAGES}
    for entry in sorted(entries(), key=lambda entry: entry.name.casefold()):
        by_package[entry.package].append(entry)
    index = [
        f"| `{package}` | {', '.join(_link(entry) for entry in own)} |"
        for package, own in by_package.items()
    ]
    blocks = [_OPENING, "\n".join(["| Import from | Names |", "|---|---|", *index])]
    shown: dict[str, Entry] = {}
    for package, own in by_package.items():
        blocks.append(f"## {package}")
        for entry in own:
            blocks += _with_methods(entry, shown)
    return "\n\n".join(blocks) + "\n"


def _with_methods(entry: Entry, shown: dict[str, Entry]) -> Iterator[str]:
    """What two classes or packages share is `shown` once, and linked from then on."""
    if shown.setdefault(entry.docstring, entry) is not entry:
        return
    yield f"### {entry.name}"
    yield from _description(entry)
    firsts = [shown.setdefault(method.docstring, method) for method in entry.methods]
    own = [method for method in firsts if method in entry.methods]
    if shared := [method for method in firsts if method not in own]:
        yield f"These methods are the same here: {', '.join(map(_link, shared))}."
    for method in own:
        yield f"#### {method.name}"
        yield from _description(method)


def _link(entry: Entry) -> str:
    return f"[{entry.name}](#{entry.name.lower().replace('.', '')})"


def _description(entry: Entry) -> Iterator[str]:
    if entry.signature is not None:
        yield f"`{entry.call}`"
    for section in entry.sections:
        kind = section.kind.value
        if kind == "text":
            yield section.value
        elif kind in _TITLES:
            rows = [f"| `{each.name}` | {_cell(each.description)} |" for each in section.value]
            yield "\n".join([f"| {_TITLES[kind]} | Meaning |", "|---|---|", *rows])
        elif kind == "returns":
            yield _paragraph(f"**Returns:** {section.value[0].description}")
        elif kind == "raises":
            for each in section.value:
                yield _paragraph(f"**Raises** `{each.annotation}`: {each.description}")
        elif kind == "examples":
            yield from (f"```pycon\n{code}\n```" for _, code in section.value)
        else:
            raise ValueError(f"{entry.name} has a section that this page cannot show: {kind}.")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
