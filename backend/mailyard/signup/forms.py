"""A tenant's sign-up forms."""

from collections.abc import Callable, Collection
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Row, select

from mailyard.audience.lists import Lists
from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.errors import Conflict, NotFound
from mailyard.ids import new_id
from mailyard.mail.addresses import parse_named_address
from mailyard.signup.definitions import checked
from mailyard.signup.model import Definition, Form
from mailyard.signup.tables import forms
from mailyard.stores.database import Database

MAX_FORMS = 200


class Forms:
    def __init__(
        self, database: Database, lists: Lists, senders: Senders, public_url: str, clock: Clock
    ) -> None:
        self._database = database
        self._lists = lists
        self._senders = senders
        self._public_url = public_url
        self._clock = clock
        self.guards: list[Callable[[str, str, Collection[str]], None]] = []
        """Each is called with (tenant_id, form_id, the lists that it will have), and may raise Conflict."""

    def create(self, tenant_id: str, definition: Definition, form_id: str | None = None) -> Form:
        form_id = form_id or new_id("frm")
        if sum(one.id != form_id for one in self.all(tenant_id)) >= MAX_FORMS:
            raise Conflict(f"A workspace can have up to {MAX_FORMS} forms. Delete one first.")
        stored = self._stored(tenant_id, definition)
        insert = self._database.insert(forms).values(
            id=form_id, tenant_id=tenant_id, definition=stored, created_at=self._clock()
        )
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())
        return self.get(tenant_id, form_id)

    def update(self, tenant_id: str, form_id: str, definition: Definition) -> Form:
        self.get(tenant_id, form_id)
        stored = self._stored(tenant_id, definition)
        for guard in self.guards:
            guard(tenant_id, form_id, definition.list_ids)
        with self._database.write() as connection:
            connection.execute(forms.update().where(forms.c.id == form_id).values(definition=stored))
        return self.get(tenant_id, form_id)

    def delete(self, tenant_id: str, form_id: str) -> None:
        """Its proofs stay, and so do the links that are on their way."""
        self.get(tenant_id, form_id)
        for guard in self.guards:
            guard(tenant_id, form_id, ())
        with self._database.write() as connection:
            connection.execute(forms.delete().where(forms.c.id == form_id))

    def get(self, tenant_id: str, form_id: str) -> Form:
        if (form := self.public(form_id)).tenant_id != tenant_id:
            raise NotFound("form")
        return form

    def public(self, form_id: str) -> Form:
        for form in self._where(forms.c.id == form_id):
            return form
        raise NotFound("form")

    def all(self, tenant_id: str) -> list[Form]:
        """Oldest first."""
        return self._where(forms.c.tenant_id == tenant_id)

    def lists_of(self, form: Form) -> dict[str, str]:
        """Their names by id, in the form's order."""
        names = self._lists.names(form.tenant_id)
        return {one: names[one] for one in form.definition.list_ids if one in names}

    def refuse_if_list_is_needed(self, tenant_id: str, list_id: str) -> None:
        for form in self.all(tenant_id):
            if list_id in form.definition.list_ids:
                raise Conflict(
                    f"The form “{form.name}” signs people up to this list. Change or delete it first."
                )

    def _stored(self, tenant_id: str, given: Definition) -> Any:
        definition = checked(given)
        if not set(definition.list_ids) <= {one.id for one in self._lists.all(tenant_id)}:
            raise NotFound("list", field="list_ids")
        if definition.open:  # A form can be closed after its domain has gone.
            self._senders.require(tenant_id, parse_named_address(definition.sender))
        return msgspec.to_builtins(definition)

    def _where(self, condition: ColumnElement[bool]) -> list[Form]:
        with self._database.read() as connection:
            return [
                self._form(row) for row in connection.execute(select(forms).where(condition).order_by("id"))
            ]

    def _form(self, row: Row[Any]) -> Form:
        definition = msgspec.convert(row.definition, Definition)
        return Form(row.id, row.tenant_id, definition, f"{self._public_url}/f/{row.id}", row.created_at)
