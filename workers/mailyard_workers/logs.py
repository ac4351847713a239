"""The log: one line per event, on standard error."""

import io
import logging
import sys
from typing import TYPE_CHECKING

import structlog
from structlog.typing import EventDict, WrappedLogger

from mailyard.errors import Unavailable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Lossy(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError:
            return memoryview(data).nbytes


def drop_unwritable_output() -> None:
    """For a server: a line that meets a full disk or a closed pipe is lost, and its writer carries on."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Lossy(number, "w", closefd=False), "utf-8", "backslashreplace", line_buffering=True)
        for number in (1, 2)
    )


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
