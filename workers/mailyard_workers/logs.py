"""The log: one line per event, on standard error."""

import logging
import sys
from contextlib import suppress
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict, WrappedLogger

from mailyard.errors import Unavailable


class _Lossy:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def drop_unwritable_output() -> None:
    """For a server: a line that meets a full disk or a closed pipe is lost, and its writer carries on."""
    sys.stdout, sys.stderr = _Lossy(sys.stdout), _Lossy(sys.stderr)


def configure_logs(level: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s [%(levelname)s] %(name)s: %(message)s")
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _outage_in_one_line,
            # Never a traceback with local variables: they hold addresses and keys.
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def _outage_in_one_line(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    error = sys.exception()
    if event.get("exc_info") and isinstance(error, Unavailable):
        del event["exc_info"]
        # A timeout has no text of its own.
        event["cause"] = (str(error.__cause__ or "") or str(error)).partition("\n")[0]
    return event
