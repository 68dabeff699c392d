"""What DRIP raises and what it warns of."""

import warnings


class DripError(ValueError):
    """Bad input or usage. The message names the cause and the fix."""


class LeakError(DripError):
    """A release that would leak more than its limit. The message names the way on."""


class DripWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


class AuditWarning(DripWarning):
    """A finding of the audit that `fit` stores. The command prints that audit in its place."""


def notice(text: str, category: type[DripWarning] = DripWarning) -> None:
    """Tell the user: a warning in Python, a line on standard error from the command."""
    warnings.warn(text, category, stacklevel=3)
