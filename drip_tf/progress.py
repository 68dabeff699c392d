"""Progress on standard error: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Advance = Callable[[float], None]

_SECONDS_BETWEEN_LINES = 15
_displays: list[Progress] = []  # a terminal has one live display, which nested stages share


@contextmanager
def progress(label: str | None, total: float, *, done: float = 0) -> Iterator[Advance]:
    """Yield a function that advances the bar by some amount. Without a label, nothing is shown."""
    if label is None:
        yield lambda amount: None
    elif sys.stderr.isatty():
        with _shared_display() as display:
            task = display.add_task(label, total=total, completed=int(done))
            try:
                yield lambda amount: display.advance(task, amount)
            finally:
                display.remove_task(task)
    else:
        yield _lines(label, total, done)


@contextmanager
def _shared_display() -> Iterator[Progress]:
    if _displays:
        yield _displays[0]
        return
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    _displays.append(display)
    try:
        with display:
            yield display
    finally:
        _displays.pop()


def _lines(label: str, total: float, start: float) -> Advance:
    began = shown = time.monotonic()
    done = start

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown >= _SECONDS_BETWEEN_LINES and start < done <= total:
            seconds_per_unit = (now - began) / (done - start)
            left = timedelta(seconds=round(seconds_per_unit * (total - done)))
            print(f"{label}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)
            shown = now

    return advance
