"""A figure with its interval."""

from dataclasses import dataclass

RESAMPLES = 400  # where a bootstrap really resamples


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"
