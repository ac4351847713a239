"""The workspace's audit log."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta

from litestar.response import Stream

from mailyard.accounts.audit.actors import ActorKind
from mailyard.accounts.audit.entries import Filter
from mailyard.errors import Invalid
from mailyard.http.audit_export import audit_csv
from mailyard.http.pages.periods import chosen, zone_of
from mailyard.http.site import Html, PageRequest, get


@get("/audit-log")
def audit_log(request: PageRequest) -> Html:
    audit, wanted = request.yard.audit, filter_of(request)
    return request.render(
        "audit_log/audit_log.html",
        page=audit.page(request.tenant_id, wanted, request.paging()),
        actions=audit.actions(request.tenant_id),
        filtered=bool(wanted.conditions()),
    )


@get("/audit-log/export")
def export_audit_log(request: PageRequest) -> Stream:
    return audit_csv(request.yard.audit.walk(request.tenant_id, filter_of(request)))


def filter_of(request: PageRequest) -> Filter:
    last_day, actor_kind = _midnight(request, "to"), chosen(request, "actor", list(ActorKind))
    until = last_day and last_day + timedelta(days=1)
    return Filter(request.query("action"), actor_kind, request.query("q"), _midnight(request, "from"), until)


def _midnight(request: PageRequest, name: str) -> datetime | None:
    """When the day begins, where the reader is."""
    if not (typed := request.query(name)):
        return None
    with suppress(ValueError):
        if (day := date.fromisoformat(typed)) < date.max:
            return datetime.combine(day, time(), zone_of(request))
    raise Invalid("Give a date such as 2027-01-04.", field=name)


ROUTES = [audit_log, export_audit_log]
