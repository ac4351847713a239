"""The audit log of the whole install, and the install's own mail."""

from mailyard.accounts.audit.actors import ActorKind
from mailyard.accounts.audit.entries import Filter
from mailyard.http.site import Html, PageRequest, get


@get("/audit-log")
def audit_log(request: PageRequest) -> Html:
    console, of = request.yard.console, request.query("tenant")
    kind = next((one for one in ActorKind if one == request.query("actor")), None)
    wanted = Filter(request.query("action") or None, kind, request.query("q") or None)
    page = console.audit_trail.page(wanted, request.paging(), of)
    return request.render("operator/audit_log.html", page=page, names=console.roll.names([of]))


@get("/system-mail")
def system_mail(request: PageRequest) -> Html:
    """While mail is captured its links are shown, and they open accounts. So looking is on the record."""
    to = request.query("q").lower() or None
    page = request.yard.system_letters.page(request.paging(25), to)
    if any(letter.note for letter in page.items):
        request.yard.audit.write(None, "system_mail.viewed", to)
    return request.render("operator/system_mail.html", page=page)


ROUTES = [audit_log, system_mail]
