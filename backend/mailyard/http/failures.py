"""What each exception means in HTTP. The API shows it as a problem document, and the dashboard as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus

import structlog
from litestar._signature.types import ExtendedMsgSpecValidationError
from litestar.exceptions import HTTPException, ValidationException

from mailyard.accounts.limits import TooMany
from mailyard.accounts.links import SpentLink
from mailyard.errors import (
    Barred,
    Conflict,
    Forbidden,
    Misconfigured,
    NotFound,
    OverLimit,
    Refusal,
    TooLarge,
    Unavailable,
)
from mailyard.http.request import Malformed, YardRequest
from mailyard.mailboxes.access.downloads import ExpiredDownload
from mailyard.mailboxes.reader import Resync
from mailyard.stores import disk

log = structlog.get_logger()

MAX_FAULTS = 20
_STATUSES = {
    Malformed: 400,
    Forbidden: 403,
    OverLimit: 402,
    Barred: 403,
    NotFound: 404,
    Conflict: 409,
    SpentLink: 410,
    ExpiredDownload: 410,
    Resync: 410,
    TooLarge: 413,
    TooMany: 429,
    Unavailable: 503,
}
_PYDANTIC_CAUSES = {
    "missing": "This field is required.",
    "extra_forbidden": "There is no such field.",
    "is_instance_of": "Send one file, with its name.",  # An upload is the only field that is checked so.
    "model_type": "Input should be a JSON object.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    field: str
    detail: str


@dataclass(frozen=True, slots=True)
class Failure:
    status: int
    detail: str
    faults: Sequence[Fault] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    members: Mapping[str, object] = field(default_factory=dict)
    """What a program needs beyond the status (RFC 9457 3.2)."""

    @property
    def title(self) -> str:
        return HTTPStatus(self.status).phrase


def failure_of(request: YardRequest, error: Exception) -> Failure:
    if isinstance(error, Refusal) and not isinstance(error, Misconfigured):
        return refused(error)
    if disk.is_full(error):
        return refused(Unavailable(disk.FULL))
    if isinstance(error, ValidationException) and error.extra:
        faults = _faults(error)
        return Failure(422, " ".join(f"{fault.field}: {fault.detail}" for fault in faults), faults)
    if isinstance(error, HTTPException) and error.status_code < 500:
        members = error.extra if isinstance(error.extra, dict) else {}
        return Failure(error.status_code, _detail(request, error), (), error.headers or {}, members)
    if isinstance(error, HTTPException) and error.detail == "client disconnected prematurely":
        return Failure(400, "The request was cut short.")  # Litestar calls a cancelled upload a 500.
    # The template, not the path, which may hold a token.
    log.error(
        "request failed", method=request.method, route=request.scope.get("path_template"), exc_info=error
    )
    return Failure(500, "Something went wrong on our side. The server's log has the details.")


def refused(refusal: Refusal) -> Failure:
    status = next((status for kind, status in _STATUSES.items() if isinstance(refusal, kind)), 422)
    if status in (429, 503):
        seconds = refusal.retry_after if isinstance(refusal, TooMany) else 5
        return Failure(status, refusal.cause, headers={"Retry-After": str(seconds)})
    if isinstance(refusal, Resync):
        return Failure(status, refusal.cause, members={"resync": True, "change_seq": refusal.change_seq})
    if isinstance(refusal, OverLimit):
        return Failure(status, refusal.cause, members={"limit": refusal.measure})
    if refusal.field is None:
        return Failure(status, refusal.cause)
    return Failure(status, f"{refusal.field}: {refusal.cause}", [Fault(refusal.field, refusal.cause)])


def _faults(error: ValidationException) -> list[Fault]:
    if isinstance(error.__cause__, ExtendedMsgSpecValidationError):
        found = [
            (".".join(map(str, fault["loc"])), _PYDANTIC_CAUSES.get(fault["type"], fault["msg"]))
            for fault in error.__cause__.errors[:MAX_FAULTS]
        ]
    else:
        found = [
            (fault.get("key", ""), fault["message"]) for fault in error.extra or () if isinstance(fault, dict)
        ]
    return [
        # A parameter whose name Litestar reserves, such as `state`, has an underscore added.
        Fault((name or "body").removesuffix("_")[:200], cause.removeprefix("Value error, ").rstrip(".") + ".")
        for name, cause in found
    ]


def _detail(request: YardRequest, error: HTTPException) -> str:
    if error.status_code == 413:
        limit = request.route_handler.resolve_request_max_body_size() or 0
        size = f"{limit / 2**20:.0f} MB" if limit >= 2**20 else f"{limit // 2**10} KB"
        return f"The request is larger than the limit of {size}."
    if error.status_code == 404:
        return "There is nothing at this address."
    if error.status_code == 405:
        return f"This address does not take {request.method} requests."
    return error.detail
