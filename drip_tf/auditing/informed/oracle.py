"""The sanitizer in an attacker's hands: a function that releases records, and nothing more."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from drip_tf.data.people import times_before
from drip_tf.errors import DripError, DripWarning

Records: TypeAlias = pd.DataFrame | np.ndarray
_PROBED_RECORDS = 500


class SanitizerOracle:
    """Releases any of `records`, as often as asked. `sanitizer` has `transform`, or is a function.

    `read` checks what it returns, and brings that into the form of the audited release. `own` says
    that it is one of DRIP's, which may be given several copies of a record at once. One of
    DRIP's that takes `groups` is told each record's person, which `people` numbers.
    """

    def __init__(
        self,
        sanitizer: Any,
        records: Records,
        read: Callable[[Any], Any],
        seed: int,
        *,
        own: bool = False,
        people: np.ndarray | None = None,
    ) -> None:
        # An attacker who holds one of DRIP's needs neither its key nor its consent.
        transform = getattr(sanitizer, "transform", sanitizer)
        self._function = getattr(sanitizer, "_release_for_audit", transform)
        if not callable(self._function):
            raise DripError(
                "sanitizer must be a fitted sanitizer, or a function that releases records, "
                f"not {type(sanitizer).__name__}. Open a model file with drip_tf.load."
            )
        self._takes_seed = self._function is not sanitizer and _takes(self._function, "seed")
        own = own or hasattr(sanitizer, "audit_")
        self._people = people if own and _takes(self._function, "groups") else None
        self._records = records
        self._read = read
        self._generator = np.random.default_rng([seed, 1])
        self._takes_copies = False
        self.is_random = self._differs()
        # One call is quicker than many, but a sanitizer may give all of a person's rows one noise.
        self._takes_copies = own
        if self._takes_copies and self.is_random:
            self._takes_copies = self._differs()

    def release(self, record: np.ndarray) -> Any:
        """A release of these records, in this order. One that repeats gets new noise each time."""
        if self._takes_copies:
            release = self._call(record)
            return release.reset_index(drop=True) if isinstance(release, pd.DataFrame) else release
        draw = times_before(record)
        # Each draw is a call of its own, in a new order, so that a function with a fixed seed
        # or a rule about repeated rows still gives independent releases.
        order = np.lexsort([self._generator.random(len(record)), draw])
        calls = np.split(record[order], np.flatnonzero(np.diff(draw[order])) + 1)
        releases = [self._call(part) for part in calls]
        if isinstance(releases[0], pd.DataFrame):
            joined = pd.concat(releases, ignore_index=True)
            return joined.iloc[np.argsort(order)].reset_index(drop=True)
        return np.concatenate(releases)[np.argsort(order)]

    def _call(self, record: np.ndarray) -> Any:
        options: dict[str, Any] = {}
        if self._takes_seed:  # which makes the audit repeatable
            options["seed"] = int(self._generator.integers(2**63))
        if self._people is not None:
            # In each further release of a record, its person has another name, and so new noise.
            options["groups"] = self._people[record] + len(self._people) * times_before(record)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DripWarning)
            release = self._read(self._function(self._records.take(record, axis=0), **options))
        if len(release) != len(record):
            raise DripError(
                f"the sanitizer turned {len(record):,} records into {len(release):,}. "
                "It must release each record that it is given, in order."
            )
        return release

    def _differs(self) -> bool:
        """Whether two releases of the same records differ."""
        probes = self._generator.permutation(len(self._records))[:_PROBED_RECORDS]
        both = self.release(np.tile(probes, 2))
        first = both[: len(probes)]
        second = both[len(probes) :]
        if isinstance(first, pd.DataFrame):
            return not first.equals(second.set_axis(first.index))
        return not np.allclose(first, second, rtol=1e-5, atol=0)


def _takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters
