"""What DRIP raises and what it warns of."""

import warnings


class DripError(ValueError):
    """Bad input or usage. The message names the cause and the fix."""


class LeakError(DripError):
    """A release that would leak more than its limit. The message names the way on."""


class DripWarning(UserWarning):
    """Something that the user should know, but that does not stop the work."""


def notice(text: str) -> None:
    """Tell the user: a warning in Python, a line on standard error from the command."""
    warnings.warn(text, DripWarning, stacklevel=3)
