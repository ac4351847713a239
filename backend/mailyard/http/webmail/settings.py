"""A mailbox's settings: its signature, vacation reply and senders, and the user's own password."""

from datetime import date, datetime, time, timedelta

from mailyard.errors import Invalid
from mailyard.http.site import Html, get, post
from mailyard.http.webmail import (
    settings_clients,
    settings_devices,
    settings_moving,
    settings_rules,
    settings_security,
)
from mailyard.http.webmail.request import MailRequest
from mailyard.mailboxes.directory.directory import Changes
from mailyard.mailboxes.preferences.preferences import Vacation

_DAY = timedelta(days=1)


@get("/settings")
def general(request: MailRequest) -> Html:
    return _general_page(request)


@post("/settings/signature")
def set_signature(request: MailRequest) -> Html:
    with request.on_refusal(_general_page):
        request.yard.preferences.set_signature(request.mailbox, request.fields["signature"])
    return request.redirect(f"{request.root}/settings", "Signature saved.")


@post("/settings/password")
def change_password(request: MailRequest) -> Html:
    yard, user, fields = request.yard, request.access.user, request.fields
    with request.on_refusal(_general_page):
        yard.mail_sessions.confirm(user, fields["current_password"], request.client_address)
        user = yard.directory.change(user.tenant_id, user.id, Changes(password=fields["password"]))
    request.keep_session(yard.mail_sessions.reopen_in_browser(user))
    return request.redirect(
        f"{request.root}/settings", "Password changed. You are signed out everywhere else."
    )


@get("/settings/vacation")
def vacation(request: MailRequest) -> Html:
    return _vacation_page(request)


@post("/settings/vacation")
def set_vacation(request: MailRequest) -> Html:
    fields = request.fields
    with request.on_refusal(_vacation_page):
        starts_at, last_day = _midnight(request, "starts_at"), _midnight(request, "ends_at")
        chosen = Vacation(
            "enabled" in fields,
            fields["subject"].strip(),
            fields["text"].strip(),
            starts_at,
            last_day and last_day + _DAY,
        )
        request.yard.preferences.set_vacation(request.mailbox, chosen)
    return request.redirect(f"{request.root}/settings/vacation", "Vacation reply saved.")


@get("/settings/senders")
def senders(request: MailRequest) -> Html:
    return _senders_page(request)


@post("/settings/senders")
def list_sender(request: MailRequest) -> Html:
    allowed = request.fields["list"] == "allow"
    with request.on_refusal(_senders_page):
        entry = request.yard.screening.senders.put(request.mailbox, request.fields["pattern"], allowed)
    return request.redirect(
        f"{request.root}/settings/senders", f"{'Allowed' if allowed else 'Blocked'} {entry.pattern}."
    )


@post("/settings/senders/remove")
def unlist_sender(request: MailRequest) -> Html:
    request.yard.screening.senders.remove(request.mailbox, request.fields["pattern"])
    return request.redirect(f"{request.root}/settings/senders", "Removed.")


def _midnight(request: MailRequest, field: str) -> datetime | None:
    """When the typed day begins, where the reader is."""
    if not (typed := request.fields[field].strip()):
        return None
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        day = date.min
    if not 2000 <= day.year < 3000:
        raise Invalid("Give a date such as 2027-01-04.", field=field)
    return datetime.combine(day, time(), request.zone)


def _general_page(request: MailRequest) -> Html:
    return request.render(
        "webmail/settings/general.html",
        signature=request.yard.preferences.get(request.mailbox).signature,
        identities=request.yard.aliases.identities(request.mailbox),
    )


def _vacation_page(request: MailRequest) -> Html:
    chosen, now = request.yard.preferences.get(request.mailbox).vacation, request.yard.clock()
    return request.render(
        "webmail/settings/vacation.html",
        vacation=chosen,
        now=now,
        first_day=chosen.starts_at and chosen.starts_at.astimezone(request.zone).date(),
        last_day=chosen.ends_at and (chosen.ends_at.astimezone(request.zone) - _DAY).date(),
    )


def _senders_page(request: MailRequest) -> Html:
    return request.render(
        "webmail/settings/senders.html", entries=request.yard.screening.senders.all(request.mailbox)
    )


ROUTES = [
    general,
    set_signature,
    change_password,
    vacation,
    set_vacation,
    senders,
    list_sender,
    unlist_sender,
    *settings_rules.ROUTES,
    *settings_devices.ROUTES,
    *settings_clients.ROUTES,
    *settings_moving.ROUTES,
    *settings_security.ROUTES,
]
