"""Results on standard output. Notices and errors on standard error, as one plain line each."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import typer

from drip_tf.errors import DripError, DripWarning, LeakError
from drip_tf.names import on_command_line
from drip_tf.terminal import printable

BAD_INPUT = 2
LIMIT_NOT_SHOWN = 3
_SIGNALLED = 128  # a shell adds the signal's number to this
_SIGPIPE = 13  # Windows has no name for it
_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(BaseException):
    """A signal, raised so that partial outputs are removed on the way out.

    It is no KeyboardInterrupt, which Typer would swallow.
    """


def tell(label: str, text: object) -> None:
    with suppress(OSError):
        print(f"{label}: {printable(text)}", file=sys.stderr, flush=True)


def exit_as_not_shown(text: str) -> NoReturn:
    """End a command that did its work, but could not show that its leak limit holds."""
    tell("not shown", text)
    raise typer.Exit(LIMIT_NOT_SHOWN)


def run_guarded(command: Callable[[], int | None]) -> int:
    """Turn what a user can cause into a message and an exit status. A bug keeps its traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _notices_shown(), _signals_raised(), on_command_line():
            status = command()
            sys.stdout.flush()
        return status or 0
    except Stopped as stop:
        _report("stopped", "no partial output was left.", stop)
        return _SIGNALLED + stop.args[0]
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        program = context.command_path if context else "drip"
        message = error.format_message() if hasattr(error, "format_message") else error
        tell("error", f"{message} See `{program} --help`.")
    except LeakError as error:
        _report("refused", str(error), error)
        return LIMIT_NOT_SHOWN
    except DripError as error:
        _report("error", str(error), error)
    except MemoryError as error:
        _report("error", "out of memory. Use fewer rows or columns, or a larger machine.", error)
    except OSError as error:
        _abandon_stdout()
        if isinstance(error, BrokenPipeError):
            return _SIGNALLED + _SIGPIPE
        place = f" ({error.filename})" if error.filename else ""
        _report("error", f"{error.strerror or error}{place}. Mend that and run again.", error)
    return BAD_INPUT


def _report(label: str, text: str, error: BaseException) -> None:
    notes = getattr(error, "__notes__", ())
    tell(label, " ".join([text, *notes]))


def _abandon_stdout() -> None:
    """If standard output failed, Python's last flush would fail again, with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _notices_shown() -> Iterator[None]:
    """Each notice once. Other libraries' warnings show only when PYTHONWARNINGS asks for them."""
    shown: set[str] = set()
    original = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *details: Any, **more: Any) -> None:
        if not issubclass(category, DripWarning):
            if sys.warnoptions:
                original(message, category, *details, **more)
        elif (text := str(message)) not in shown:
            shown.add(text)
            tell("notice", text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", DripWarning)
        warnings.showwarning = show
        yield


@contextmanager
def _signals_raised() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise Stopped(number)

    # A signal that is ignored stays so, as under nohup. Only the main thread can take signals.
    taken = []
    if threading.current_thread() is threading.main_thread():
        untouched = (signal.SIG_IGN, None)
        taken = [number for number in _STOP_SIGNALS if signal.getsignal(number) not in untouched]
    previous = {number: signal.signal(number, stop) for number in taken}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
