"""Every contact, and one contact's page."""

from contextlib import suppress
from typing import Any

import msgspec
from litestar.params import FromPath
from litestar.response import Stream

from mailyard.audience.changes import Action, Change
from mailyard.audience.contacts import ContactEdit
from mailyard.audience.imports.cells import tags_cell
from mailyard.errors import Invalid
from mailyard.http.pages.contact_table import address_of, edit_many, export, table_page, typed_tags
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.forms import Fields
from mailyard.paging import Paging

_DONE = {
    Action.ADD_TO_LIST: "Added to the list.",
    Action.REMOVE_FROM_LIST: "Taken off the list.",
    Action.CONFIRM: "Confirmed.",
    Action.UNSUBSCRIBE: "Unsubscribed.",
}


@get("/contacts")
def contacts(request: PageRequest) -> Html:
    return table_page(request, None)


@post("/contacts")
def edit_contacts(request: PageRequest) -> Html:
    return edit_many(request, None)


@get("/contacts/export")
def export_contacts(request: PageRequest) -> Stream:
    return export(request, None)


@get("/contacts/edits/{edit_id:str}")
def bulk_edit(request: PageRequest, edit_id: FromPath[str]) -> Html:
    edit = request.yard.bulk_edits.get(request.tenant_id, edit_id)
    return request.render("audience/bulk_edit.html", edit=edit, back=address_of(edit.selection))


@get("/contacts/{contact_id:str}")
def contact(request: PageRequest, contact_id: FromPath[str]) -> Html:
    return _contact_page(request, contact_id)


@post("/contacts/{contact_id:str}")
def edit_contact(request: PageRequest, contact_id: FromPath[str]) -> Html:
    fields = request.fields
    stored = request.yard.contacts.get(request.tenant_id, contact_id)
    with request.on_refusal(_contact_page, contact_id):
        edit = ContactEdit(
            fields["email"],
            fields["first_name"],
            fields["last_name"],
            fields["timezone"],
            typed_tags(fields["tags"]),
            _changed_attributes(fields, stored.attributes),
        )
        request.yard.contacts.edit(request.tenant_id, contact_id, edit)
    return request.redirect(f"/contacts/{contact_id}", "Contact saved.")


@post("/contacts/{contact_id:str}/lists")
def change_membership(request: PageRequest, contact_id: FromPath[str]) -> Html:
    fields = request.fields
    request.yard.contacts.get(request.tenant_id, contact_id)
    with request.on_refusal(_contact_page, contact_id):
        if fields["action"] not in _DONE:
            raise Invalid("Choose what to do.")
        change = Change(Action(fields["action"]), list_id=fields["list_id"] or None, by=request.member.email)
        request.yard.bulk_edits.apply(request.tenant_id, [contact_id], change)
    return request.redirect(f"/contacts/{contact_id}", _DONE[change.action])


@post("/contacts/{contact_id:str}/delete")
def delete_contact(request: PageRequest, contact_id: FromPath[str]) -> Html:
    request.yard.contacts.delete(request.tenant_id, contact_id)
    return request.redirect("/contacts", "Contact deleted.")


def _contact_page(request: PageRequest, contact_id: str) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    found = yard.contacts.get(tenant_id, contact_id)
    return request.render(
        "audience/contact.html",
        contact=found,
        tags=tags_cell(found.tags),
        attributes={name: _as_typed(value) for name, value in sorted(found.attributes.items())},
        list_names=yard.lists.names(tenant_id),
        removals=yard.suppression_list.removals(tenant_id, Paging(20), found.address).items,
        proofs=yard.consents.of(tenant_id, contact_id),
    )


def _as_typed(value: object) -> str:
    return value.replace("\r\n", "\n") if isinstance(value, str) else msgspec.json.encode(value).decode()


def _changed_attributes(fields: Fields, stored: dict[str, Any]) -> dict[str, Any]:
    """A number, list or object that is edited stays one, as long as it is still JSON."""
    changed: dict[str, Any] = {}
    for index, name in enumerate(fields.all("attribute")):
        if (text := fields[f"value-{index}"]) != _as_typed(stored.get(name, "")):
            changed[name] = text.strip()
            if not isinstance(stored.get(name, ""), str):
                with suppress(msgspec.DecodeError, RecursionError):
                    changed[name] = msgspec.json.decode(text)
    name, value = fields["new_attribute"].strip(), fields["new_value"].strip()
    if value and not name:
        raise Invalid("Name the attribute.", field="new_attribute")
    return changed | ({name: value} if value else {})


ROUTES = [
    contacts,
    edit_contacts,
    export_contacts,
    bulk_edit,
    contact,
    edit_contact,
    change_membership,
    delete_contact,
]
