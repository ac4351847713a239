"""Exporting and erasing one person, and retention."""

from dataclasses import asdict
from datetime import datetime

from litestar import Response, Router
from litestar.exceptions import PermissionDeniedException
from litestar.params import FromPath, JSONBody
from litestar.response import Stream
from pydantic import Field, StrictBool, StrictInt

from mailyard.accounts.scopes import covers
from mailyard.http.downloads import stored_download
from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, get, post, put
from mailyard.privacy.requests import Kind, Status
from mailyard.privacy.retention.policies import MAX_DAYS, MIN_DAYS, Policy

READ, WRITE = Scope.PRIVACY_READ, Scope.PRIVACY_WRITE
_DAYS = f"From {MIN_DAYS} to {MAX_DAYS}, or null for ever."


class DataSubjectIn(Body):
    """Give one of `email`, `phone` and `user_id`. The person's other addresses are found from it."""

    email: str = ""
    phone: str = ""
    user_id: str = Field("", description="A notification user's.")
    mailbox: StrictBool = Field(False, description="Their own mailbox too. It needs `mailboxes:write`.")
    correspondence: StrictBool = Field(
        False, description="The mail from or to them in other mailboxes too. It needs `mailboxes:write`."
    )


class PrivacyRequestOut(Out):
    """It does not name the person, so keep its id with your own record of the request."""

    id: str
    kind: Kind
    status: Status
    percent: int
    waiting_for: str = Field(description="While the status is `waiting`. It goes on by itself.")
    mailbox: bool
    correspondence: bool
    file_size: int | None
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When an export's file is deleted.")


class RetentionIn(Body):
    """A period that is left out stays as it is."""

    delivery_days: StrictInt | None = Field(None, description=_DAYS)
    audit_days: StrictInt | None = Field(None, description=_DAYS)
    mail_days: StrictInt | None = Field(None, description=_DAYS)
    consent_days: StrictInt | None = Field(None, description=_DAYS)
    suppression_days: StrictInt | None = Field(None, description=f"For bounces and manual entries. {_DAYS}")


class RetentionOut(Out):
    delivery_days: int | None
    audit_days: int | None
    mail_days: int | None
    consent_days: int | None
    suppression_days: int | None
    applied_at: datetime | None


@post("/privacy/exports", scope=WRITE, status_code=202)
def export_person(
    request: ApiRequest, data: JSONBody[DataSubjectIn], once: Once
) -> Response[PrivacyRequestOut]:
    """A job packs all that the workspace holds on them into a ZIP file."""
    return once(data, "prv", lambda new_id: _start(request, Kind.EXPORT, data, new_id))


@post("/privacy/erasures", scope=WRITE, status_code=202)
def erase_person(
    request: ApiRequest, data: JSONBody[DataSubjectIn], once: Once
) -> Response[PrivacyRequestOut]:
    """It cannot be undone. Only a keyed hash is kept, so that their opt-outs still hold."""
    return once(data, "prv", lambda new_id: _start(request, Kind.ERASURE, data, new_id))


@get("/privacy/requests", scope=READ)
def list_privacy_requests(request: ApiRequest, paging: Paged) -> Collection[PrivacyRequestOut]:
    """Newest first."""
    return Collection.page(
        request.yard.privacy.requests.page(request.tenant_id, paging), PrivacyRequestOut.of
    )


@get("/privacy/requests/{request_id:str}", scope=READ)
def get_privacy_request(request: ApiRequest, request_id: FromPath[str]) -> PrivacyRequestOut:
    return PrivacyRequestOut.of(request.yard.privacy.requests.get(request.tenant_id, request_id))


@get("/privacy/requests/{request_id:str}/file", scope=READ, media_type="application/zip", may_redirect=True)
def download_export_of_person(request: ApiRequest, request_id: FromPath[str]) -> Stream:
    """Kept for 7 days. The answer may be a redirect."""
    requests = request.yard.privacy.requests
    found = requests.get(request.tenant_id, request_id)
    _require_mail(request, found.mailbox or found.correspondence)
    return stored_download(
        f"{found.id}.zip", "application/zip", found.file_size or 0, requests.download(found)
    )


@get("/retention", scope=READ)
def get_retention(request: ApiRequest) -> RetentionOut:
    return _retention(request)


@put("/retention", scope=WRITE)
def set_retention(request: ApiRequest, data: JSONBody[RetentionIn]) -> RetentionOut:
    """What is older is deleted within minutes, and then each day. `mail_days` needs `mailboxes:write`."""
    retention = request.yard.privacy.retention
    before = retention.get(request.tenant_id)
    policy = Policy(**asdict(before) | data.model_dump(exclude_unset=True))
    _require_mail(request, policy.mail_days != before.mail_days)
    retention.put(request.tenant_id, policy)
    return _retention(request)


def _start(request: ApiRequest, kind: Kind, data: DataSubjectIn, request_id: str) -> PrivacyRequestOut:
    _require_mail(request, data.mailbox or data.correspondence)
    requests = request.yard.privacy.requests
    subject = requests.identify(request.tenant_id, data.email, data.phone, data.user_id)
    return PrivacyRequestOut.of(
        requests.start(
            request.tenant_id,
            kind,
            subject,
            mailbox=data.mailbox,
            correspondence=data.correspondence,
            request_id=request_id,
        )
    )


def _require_mail(request: ApiRequest, needed: bool) -> None:
    if needed and not covers(request.key.scopes, Scope.MAILBOXES_WRITE):
        raise PermissionDeniedException(
            f"This key lacks the scope {Scope.MAILBOXES_WRITE}, which hosted mail needs."
        )


def _retention(request: ApiRequest) -> RetentionOut:
    retention = request.yard.privacy.retention
    days = asdict(retention.get(request.tenant_id))
    return RetentionOut(**days, applied_at=retention.applied_at(request.tenant_id))


_HANDLERS = [
    export_person,
    erase_person,
    list_privacy_requests,
    get_privacy_request,
    download_export_of_person,
    get_retention,
    set_retention,
]
ROUTES = [Router("/", tags=["Privacy"], route_handlers=_HANDLERS)]
