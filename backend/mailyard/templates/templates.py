"""Templates and their versions. A version never changes, so a campaign can pin one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Select, bindparam, select

from mailyard.clock import Clock
from mailyard.errors import Conflict, Invalid, NotFound
from mailyard.ids import new_id
from mailyard.paging import Page, Paging, bad_cursor
from mailyard.stores.database import Database
from mailyard.templates.drafts import Draft, Variant, prepare
from mailyard.templates.model import Revision, Template, TemplateVersion
from mailyard.templates.source import Format, Source
from mailyard.templates.tables import templates, versions

MAX_NAME = 200
_MAX_NUMBER = 2**31 - 1
_LATEST = select(templates.c.version).where(
    templates.c.tenant_id == bindparam("tenant_id"),
    templates.c.id == bindparam("id"),
    templates.c.deleted_at.is_(None),
)


class Templates:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def create(
        self,
        tenant_id: str,
        name: str,
        subject: str,
        html: str | Source,
        text: str | None = None,
        template_id: str | None = None,
        variants: Sequence[Variant] = (),
    ) -> Template:
        name, draft = _checked_name(name), prepare(subject, html, text, variants)
        return self._create(tenant_id, name, draft, template_id)

    def update(
        self,
        tenant_id: str,
        template_id: str,
        *,
        name: str | None = None,
        subject: str | None = None,
        html: str | Source | None = None,
        text: str | None = None,
        variants: Sequence[Variant] | None = None,
        based_on: int | None = None,
    ) -> Template:
        """Change what is given. An empty `text` goes back to a derived one, and `variants` replace all.

        HTML that is given as text keeps the preheader and the choice of inlining.
        `based_on` is the version that the author saw, so that no one's save is lost unnoticed.
        """
        name = None if name is None else _checked_name(name)
        latest = self.version(tenant_id, template_id)
        if isinstance(html, str):
            html = replace(latest.written, markup=html, format=Format.HTML, design="")
        draft = prepare(
            latest.subject if subject is None else subject,
            html or latest.written,
            latest.own_text if text is None else text,
            latest.variants if variants is None else variants,
            known=(latest, *latest.variants),
        )
        if based_on is None and None in (subject, html, text, variants):
            based_on = latest.number
        return self._save(tenant_id, template_id, name, draft, based_on)

    def restore(self, tenant_id: str, template_id: str, number: int) -> Template:
        """Save an earlier version again, as the newest."""
        old = self.version(tenant_id, template_id, number)
        return self._save(tenant_id, template_id, None, old.draft, None)

    def duplicate(self, tenant_id: str, template_id: str, copy_id: str | None = None) -> Template:
        name = f"{self.get(tenant_id, template_id).name[: MAX_NAME - 7]} (copy)"
        return self._create(tenant_id, name, self.version(tenant_id, template_id).draft, copy_id)

    def delete(self, tenant_id: str, template_id: str) -> None:
        """Hide it. Campaigns keep the versions that they pinned."""
        with self._database.write() as connection:
            _template(connection, tenant_id, template_id)
            hide = templates.update().where(templates.c.id == template_id).values(deleted_at=self._clock())
            connection.execute(hide)

    def get(self, tenant_id: str, template_id: str) -> Template:
        with self._database.read() as connection:
            return _template(connection, tenant_id, template_id)

    def latest(self, tenant_id: str, template_id: str) -> int | None:
        """The number of the newest version. Asked for each notification."""
        if "\0" in template_id:
            return None
        with self._database.read() as connection:
            number: int | None = connection.scalar(_LATEST, {"tenant_id": tenant_id, "id": template_id})
        return number

    def all(self, tenant_id: str) -> list[Template]:
        """Newest first."""
        with self._database.read() as connection:
            return [Template(*row) for row in connection.execute(_listed(tenant_id))]

    def page(self, tenant_id: str, paging: Paging) -> Page[Template]:
        query = _listed(tenant_id).limit(paging.limit + 1)
        if paging.after:
            query = query.where(templates.c.id < paging.after)
        with self._database.read() as connection:
            return paging.page([Template(*row) for row in connection.execute(query)], lambda one: one.id)

    def version(self, tenant_id: str, template_id: str, number: int | None = None) -> TemplateVersion:
        """The newest version, or a numbered one, which outlives its template."""
        with self._database.read() as connection:
            if number is None:
                number = _template(connection, tenant_id, template_id).version
            return _version(connection, tenant_id, template_id, number)

    def history(self, tenant_id: str, template_id: str, paging: Paging) -> Page[Revision]:
        """Newest first."""
        before = paging.after or str(_MAX_NUMBER)
        if not (before.isdecimal() and len(before) <= 10 and int(before) <= _MAX_NUMBER):
            raise bad_cursor()
        query = (
            select(versions.c.number, versions.c.subject, versions.c.created_at)
            .where(versions.c.template_id == template_id, versions.c.number < int(before))
            .order_by(versions.c.number.desc())
            .limit(paging.limit + 1)
        )
        with self._database.read() as connection:
            _template(connection, tenant_id, template_id)
            return paging.page(
                [Revision(*row) for row in connection.execute(query)], lambda one: str(one.number)
            )

    def _create(self, tenant_id: str, name: str, draft: Draft, template_id: str | None) -> Template:
        template_id, now = template_id or new_id("tpl"), self._clock()
        insert = self._database.insert(templates).values(
            id=template_id, tenant_id=tenant_id, name=name, version=1, created_at=now, updated_at=now
        )
        with self._database.write() as connection:
            if connection.execute(insert.on_conflict_do_nothing().returning(templates.c.id)).first():
                self._add_version(connection, template_id, 1, draft)
            return _template(connection, tenant_id, template_id)

    def _save(
        self, tenant_id: str, template_id: str, name: str | None, draft: Draft, based_on: int | None
    ) -> Template:
        with self._database.write() as connection:
            self._database.lock(connection, template_id)
            template = _template(connection, tenant_id, template_id)
            number = template.version
            if draft != _version(connection, tenant_id, template_id, number).draft:
                if based_on not in (None, number):
                    raise Conflict(f"Version {number} was saved while you were editing.", field="version")
                number += 1
                self._add_version(connection, template_id, number, draft)
            if (name or template.name, number) != (template.name, template.version):
                changes = {"name": name or template.name, "version": number, "updated_at": self._clock()}
                connection.execute(templates.update().where(templates.c.id == template_id).values(changes))
            return _template(connection, tenant_id, template_id)

    def _add_version(self, connection: Connection, template_id: str, number: int, draft: Draft) -> None:
        insert = versions.insert().values(
            template_id=template_id,
            number=number,
            created_at=self._clock(),
            subject=draft.subject,
            html=draft.html,
            text=draft.text,
            text_is_derived=draft.text_is_derived,
            variants=json.encode(draft.variants),
            source=draft.source and json.encode(draft.source),
        )
        connection.execute(insert)


def _checked_name(name: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not name:
        raise Invalid("Give the template a name.", field="name")
    if len(name) > MAX_NAME:
        raise Invalid(f"The name is longer than {MAX_NAME} characters.", field="name")
    return name


def _listed(tenant_id: str) -> Select[*tuple[Any, ...]]:
    own = templates.c
    return (
        select(own.id, own.name, own.version, versions.c.subject, own.created_at, own.updated_at)
        .join(versions, (versions.c.template_id == own.id) & (versions.c.number == own.version))
        .where(own.tenant_id == tenant_id, own.deleted_at.is_(None))
        .order_by(own.id.desc())
    )


def _template(connection: Connection, tenant_id: str, template_id: str) -> Template:
    row = connection.execute(_listed(tenant_id).where(templates.c.id == template_id)).first()
    if row is None:
        raise NotFound("template")
    return Template(*row)


def _version(connection: Connection, tenant_id: str, template_id: str, number: int) -> TemplateVersion:
    query = (
        select(
            versions.c.subject,
            versions.c.html,
            versions.c.text,
            versions.c.text_is_derived,
            versions.c.variants,
            versions.c.source,
        )
        .join(templates)
        .where(templates.c.tenant_id == tenant_id, templates.c.id == template_id, versions.c.number == number)
    )
    row = connection.execute(query).first() if 0 < number <= _MAX_NUMBER else None
    if row is None:
        raise NotFound("version of this template")
    variants = json.decode(row.variants or b"[]", type=tuple[Variant, ...])
    source = json.decode(row.source, type=Source) if row.source else None
    return TemplateVersion(
        template_id, number, row.subject, row.html, row.text, row.text_is_derived, variants, source
    )
