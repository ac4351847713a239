"""Errors in Resend's shape. Its SDKs choose an exception by the status and the name."""

from typing import Any

from litestar import MediaType, Request, Response

from mailyard.errors import Barred, Conflict, Invalid, OverLimit, Refusal
from mailyard.http.failures import failure_of
from mailyard.http.request import YardRequest
from mailyard.http.rest.idempotency import HEADER

_NAMES = {
    401: "missing_api_key",
    403: "restricted_api_key",
    404: "not_found",
    429: "rate_limit_exceeded",
    500: "application_error",
    503: "application_error",
}


class Missing(Invalid):
    def __init__(self, field: str | None, cause: str = "This field is required.") -> None:
        super().__init__(cause, field=field)


def resend_error(failed: Request[Any, Any, Any], error: Exception) -> Response[dict[str, object]]:
    failure = failure_of(YardRequest(failed.scope), error)
    status, name = failure.status, _NAMES.get(failure.status, "validation_error")
    if isinstance(error, Missing):
        name = "missing_required_field"
    elif isinstance(error, Refusal) and error.field == HEADER:
        status = 409
        name = (
            "concurrent_idempotent_requests" if isinstance(error, Conflict) else "invalid_idempotent_request"
        )
    elif isinstance(error, OverLimit):
        status, name = 429, "monthly_quota_exceeded"
    elif isinstance(error, Barred):
        name = "validation_error"
    elif isinstance(error, Conflict):
        status = 422
    elif "invalid_token" in failure.headers.get("WWW-Authenticate", ""):
        status, name = 403, "invalid_api_key"
    body: dict[str, object] = {"statusCode": status, "name": name, "message": failure.detail}
    return Response(body, status_code=status, media_type=MediaType.JSON, headers=failure.headers)
