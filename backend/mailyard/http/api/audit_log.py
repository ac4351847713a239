"""The audit log."""

from datetime import datetime
from typing import Annotated, Any

from litestar import Router
from litestar.di import NamedDependency, Provide
from litestar.params import FromQuery, QueryParameter, SkipValidation
from litestar.response import Stream
from pydantic import Field

from mailyard.accounts.audit.actors import ActorKind
from mailyard.accounts.audit.entries import Filter
from mailyard.errors import Invalid
from mailyard.http.audit_export import audit_csv
from mailyard.http.rest import ApiRequest, Collection, Out, Paged, Scope, get


class AuditActor(Out):
    kind: ActorKind
    id: str | None
    name: str | None = Field(description="An address, or a key's name.")


class AuditEntry(Out):
    id: str
    at: datetime
    action: str = Field(description="A thing and what befell it, such as `api_key.revoked`.")
    actor: AuditActor
    ip: str | None
    target_id: str | None
    target: str | None = Field(description="Its name or address at the time.")
    details: dict[str, Any]


async def _wanted(
    action: Annotated[str, QueryParameter(description="An action, or the part before its dot.")] = "",
    actor_kind: FromQuery[ActorKind | None] = None,
    q: Annotated[str, QueryParameter(description="Part of a name, or a whole id or IP address.")] = "",
    since: Annotated[datetime | None, QueryParameter(description="From this time on.")] = None,
    until: Annotated[datetime | None, QueryParameter(description="Before this time.")] = None,
) -> Filter:
    for name, time in (("since", since), ("until", until)):
        if time and not time.tzinfo:
            raise Invalid("Give a time with an offset, such as 2027-01-04T09:00:00Z.", field=name)
    return Filter(action, actor_kind, q, since, until)


Wanted = NamedDependency[SkipValidation[Filter]]


@get("/", scope=Scope.AUDIT_READ)
def list_audit_log(request: ApiRequest, wanted: Wanted, paging: Paged) -> Collection[AuditEntry]:
    """Newest first."""
    return Collection.page(request.yard.audit.page(request.tenant_id, wanted, paging), AuditEntry.of)


@get("/export", scope=Scope.AUDIT_READ, media_type="text/csv")
def export_audit_log(request: ApiRequest, wanted: Wanted) -> Stream:
    return audit_csv(request.yard.audit.walk(request.tenant_id, wanted))


ROUTES = [
    Router(
        "/audit-log",
        tags=["Audit log"],
        route_handlers=[list_audit_log, export_audit_log],
        dependencies={"wanted": Provide(_wanted)},
    )
]
