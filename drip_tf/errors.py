"""What DRIP raises and what it warns of."""

import warnings


class DripError(ValueError):
    """Bad input or usage, as a kind of `ValueError`. The message names the cause and the fix.

    Examples:
        >>> try:
        ...     TableSanitizer(private="Sexe").fit(train)
        ... except DripError as error:
        ...     print(error)
        no column "Sexe" in ... Did you mean "sex"? Columns: age, workclass, ...
    """


class LeakError(DripError):
    """The `DripError` of a model that refuses to release, since it would leak over its limit.

    Examples:
        >>> try:
        ...     release = sanitizer.accept_leak(0.1).transform(test)
        ... except LeakError:
        ...     release = None  # fit again, or accept a higher leak
    """


class DripWarning(UserWarning):
    """Something that the user should know, but that does not stop the work.

    Examples:
        >>> import warnings
        >>> with warnings.catch_warnings(record=True, action="always") as said:
        ...     release = sanitizer.transform(test.assign(occupation="Astronaut"))
        >>> any(warning.category is DripWarning for warning in said)
        True
    """


class AuditWarning(DripWarning):
    """A finding of the audit that `fit` stores. The command prints that audit in its place."""


def notice(text: str, category: type[DripWarning] = DripWarning) -> None:
    """Tell the user: a warning in Python, a line on standard error from the command."""
    warnings.warn(text, category, stacklevel=3)
