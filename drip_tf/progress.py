"""Progress on standard error: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 15
_bars: list[Progress] = []  # a terminal has one live display, which nested stages share


@contextmanager
def progress(
    label: str | None, total: float, *, done: float = 0
) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar by some amount. Without a label, nothing is shown."""
    if label is None:
        yield lambda amount: None
    elif sys.stderr.isatty():
        yield from _bar(label, total, done)
    else:
        yield _lines(label, total, done)


def _bar(label: str, total: float, done: float) -> Iterator[Callable[[float], None]]:
    outermost = not _bars
    if outermost:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        console = Console(stderr=True)
        _bars.append(
            Progress(
                *columns,
                TimeRemainingColumn(),
                console=console,
                transient=True,
                redirect_stdout=False,
            )
        )
        _bars[0].start()
    bar = _bars[0]
    task = bar.add_task(label, total=total, completed=int(done))
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        bar.remove_task(task)
        if outermost:
            _bars.pop().stop()


def _lines(label: str, total: float, start: float) -> Callable[[float], None]:
    began = shown = time.monotonic()
    done = start

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown >= _SECONDS_BETWEEN_LINES and start < done <= total:
            left = timedelta(seconds=round((now - began) * (total - done) / (done - start)))
            print(f"{label}: {done / total:.0%}, {left} left", file=sys.stderr, flush=True)
            shown = now

    return advance
