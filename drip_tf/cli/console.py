"""Results on standard output; notices and errors on standard error, one line each and never as markup."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from drip_tf.errors import DripError, DripWarning

BAD_INPUT = 2
LIMIT_NOT_SHOWN = 3
_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stopped(BaseException):
    """A signal, raised so that partial outputs are removed on the way out. Typer would swallow KeyboardInterrupt."""


def tell(label: str, text: object) -> None:
    """A user's text can neither add lines nor steer the terminal."""
    line = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
    with suppress(OSError):
        print(f"{label}: {line}", file=sys.stderr, flush=True)


def run_guarded(command: Callable[[], Any]) -> int:
    """Turn whatever a user can cause into a message and an exit status. A fault of DRIP's own keeps its traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _notices_shown(), _signals_raised():
            status = command()
            sys.stdout.flush()
        return status or 0
    except Stopped as stop:
        tell("stopped", _with_notes("no partial output was left.", stop))
        return 128 + stop.args[0]
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = error.format_message() if hasattr(error, "format_message") else error
        tell("error", f"{message} See `{context.command_path if context else 'drip'} --help`.")
    except DripError as error:
        tell("error", _with_notes(str(error), error))
    except MemoryError as error:
        tell(
            "error",
            _with_notes("out of memory. Use fewer rows or columns, or a larger machine.", error),
        )
    except OSError as error:
        _abandon_stdout()
        if isinstance(error, BrokenPipeError):
            return 128 + 13
        place = f" ({error.filename})" if error.filename else ""
        tell(
            "error",
            _with_notes(f"{error.strerror or error}{place}. Mend that and run again.", error),
        )
    return BAD_INPUT


def _with_notes(text: str, error: BaseException) -> str:
    return " ".join([text, *getattr(error, "__notes__", ())])


def _abandon_stdout() -> None:
    """If it is standard output that failed, Python's last flush would fail again, with a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _notices_shown() -> Iterator[None]:
    """Each notice once. Other libraries' warnings are for developers, who ask for them with PYTHONWARNINGS."""
    shown, original = set[str](), warnings.showwarning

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
    main = threading.current_thread() is threading.main_thread()
    taken = [
        number
        for number in _STOP_SIGNALS
        if main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    previous = {number: signal.signal(number, stop) for number in taken}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
