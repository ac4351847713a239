"""The table of contacts, with its search and its edits of many. It shows one list, or everyone."""

from urllib.parse import urlencode

from litestar.response import Stream

from mailyard.audience.changes import Action, Change
from mailyard.audience.imports import cells
from mailyard.audience.search import Selection
from mailyard.audience.views import Status
from mailyard.errors import Invalid
from mailyard.http.downloads import csv_download
from mailyard.http.site import Html, PageRequest

PAGE = 50
_STRETCHES = 5
"""About a tenth of a second. A search that has not filled its page by then goes on in further requests."""


def table_page(request: PageRequest, list_id: str | None) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    selection = _selection(request, list_id)
    shown = request.query("shown")
    shown_before = int(shown) if request.htmx and shown.isdecimal() and len(shown) < 9 else 0
    paging = request.paging(PAGE - shown_before % PAGE)
    page = yard.search.page(tenant_id, selection, paging, stretches=_STRETCHES)
    return request.render(
        "audience/contact_rows.html" if request.htmx and shown else "audience/contacts.html",
        page=page,
        shown=shown_before + len(page.items),
        still_looking=page.next_cursor and len(page.items) < paging.limit,
        selection=selection,
        path=path_of(list_id),
        filters=_filters(selection),
        mailing_list=yard.lists.get(tenant_id, list_id) if list_id else None,
        lists=yard.lists.all(tenant_id),
        tags=yard.search.tags(tenant_id),
        importing=bool(list_id) and yard.imports.running(tenant_id, [list_id or ""]),
    )


def edit_many(request: PageRequest, list_id: str | None) -> Html:
    fields, edits = request.fields, request.yard.bulk_edits
    if list_id:
        request.yard.lists.get(request.tenant_id, list_id)
    selection = _selection(request, list_id)
    with request.on_refusal(table_page, list_id):
        if fields["action"] not in list(Action):
            raise Invalid("Choose what to do.", field="action")
        action = Action(fields["action"])
        target = fields["list_id"] if action is Action.ADD_TO_LIST else list_id
        attribute, value = fields["attribute"].strip(), fields["value"].strip()
        change = Change(action, fields["tag"], attribute, value, target, request.member.email)
        if fields["whom"] == "matching":
            return request.redirect(f"/contacts/edits/{edits.start(request.tenant_id, selection, change).id}")
        if not fields.all("contact_ids"):
            raise Invalid("Tick some contacts, or choose all that match.", field="whom")
        done = edits.apply(request.tenant_id, fields.all("contact_ids"), change)
    count = done.matched - done.skipped
    flash = f"Done for {count:,} contact{'s' * (count != 1)}."
    if done.skipped:
        flash += f" {done.skipped:,} had no room for another tag or attribute."
    return request.redirect(address_of(selection), flash, "warn" if done.skipped else "good")


def export(request: PageRequest, list_id: str | None) -> Stream:
    name = request.yard.lists.get(request.tenant_id, list_id).name if list_id else "contacts"
    return csv_download(name, request.yard.exports.contacts(request.tenant_id, _selection(request, list_id)))


def path_of(list_id: str | None) -> str:
    return f"/lists/{list_id}" if list_id else "/contacts"


def address_of(selection: Selection) -> str:
    return f"{path_of(selection.list_id)}?{urlencode(_filters(selection))}".removesuffix("?")


def typed_tags(text: str) -> list[str]:
    try:
        return cells.tags(text.strip()) if text.strip() else []
    except Invalid as fault:
        raise Invalid(fault.cause, field="tags") from None


def _selection(request: PageRequest, list_id: str | None) -> Selection:
    status = request.query("status")
    if status and status not in list(Status):
        raise Invalid("The status must be subscribed, unconfirmed or unsubscribed.", field="status")
    return Selection(list_id, request.query("q"), request.query("tag"), Status(status) if status else None)


def _filters(selection: Selection) -> dict[str, str]:
    given = {"q": selection.text, "tag": selection.tag, "status": selection.status or ""}
    return {name: str(value) for name, value in given.items() if value}
