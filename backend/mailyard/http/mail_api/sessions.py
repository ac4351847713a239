"""The user's browser sessions and tokens, whichever mailbox a request names."""

from datetime import datetime
from typing import Literal

from litestar.params import FromPath
from pydantic import Field

from mailyard.http.mail_api.request import MailApiRequest
from mailyard.http.rest import Collection, Out, Paged, delete, get
from mailyard.http.rest.callers import Credential


class SessionOut(Out):
    id: str
    kind: Literal["browser", "api"]
    device: str = Field(description="From its `User-Agent`.")
    ip: str | None
    app_password: str | None = Field(description="The name of the one that opened it.")
    current: bool = Field(description="Whether it is this request's.")
    created_at: datetime | None
    seen_at: datetime | None = Field(description="Its last use, to five minutes.")


@get("/sessions")
def list_sessions(request: MailApiRequest, paging: Paged) -> Collection[SessionOut]:
    found = request.yard.mail_sessions.listed.all(request.owner(), _own(request))
    return Collection.page(paging.among(found, lambda one: one.id), SessionOut.of)


@delete("/sessions")
def revoke_other_sessions(request: MailApiRequest) -> None:
    """All but this request's. App passwords stay."""
    request.yard.mail_sessions.listed.revoke_others(request.owner(), _own(request))


@delete("/sessions/{session_id:str}")
def revoke_session(request: MailApiRequest, session_id: FromPath[str]) -> None:
    """Its WebSockets close too."""
    request.yard.mail_sessions.listed.revoke(request.owner(), session_id)


def _own(request: MailApiRequest) -> str:
    return request.yard.mail_sessions.sign_in_of(Credential.ACCESS_TOKEN.sent_in(request))


ROUTES = [list_sessions, revoke_other_sessions, revoke_session]
