"""The report that users get: an audit's data, with its views as text, JSON and a page."""

import json
from typing import Any, Self

from drip_tf.auditing.report.data import Audit
from drip_tf.auditing.report.html import page
from drip_tf.auditing.report.stored import from_values, to_values
from drip_tf.auditing.report.text import summary
from drip_tf.io.atomic import PathLike, write_text


class AuditReport(Audit):
    """What fresh attackers could infer from a release, and what it is still good for."""

    def summary(self) -> str:
        """The report as plain text."""
        return summary(self)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one page that needs no network. It is also written to `path`, if given."""
        return _written(page(self), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """The report as JSON. It is also written to `path`, if given."""
        return _written(json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n", path)

    def to_dict(self) -> dict[str, Any]:
        return to_values(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_dict`, and of `to_json` after `json.loads`."""
        return from_values(cls, stored)


def _written(content: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, content)
    return content
