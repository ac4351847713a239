"""An entry of the audit log, and how to pick some out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, func, or_

from mailyard.accounts.audit.actors import Actor, ActorKind
from mailyard.accounts.audit.tables import entries


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    at: datetime
    action: str
    """A thing and what befell it, such as `api_key.revoked`."""
    actor: Actor
    ip: str | None
    target_id: str | None
    target: str | None
    details: dict[str, Any]

    @classmethod
    def of(cls, row: Row[Any]) -> "Entry":
        actor = Actor(ActorKind(row.actor_kind), row.actor_id, row.actor_name)
        return cls(row.id, row.at, row.action, actor, row.ip, row.target_id, row.target, row.details)


@dataclass(frozen=True, slots=True)
class Filter:
    action: str | None = None
    """A whole action, or the thing before its dot."""
    actor_kind: ActorKind | None = None
    text: str | None = None
    """Part of the actor's or the target's name, or the whole of an id or an IP address."""
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = []
        if self.action and "." in self.action:
            found.append(entries.c.action == self.action)
        elif self.action:
            found.append(entries.c.action.between(f"{self.action}.", f"{self.action}/"))
        if self.actor_kind:
            found.append(entries.c.actor_kind == self.actor_kind)
        if self.text:
            names = (entries.c.actor_name, entries.c.target)
            whole = (entries.c.actor_id, entries.c.target_id, entries.c.ip)
            in_a_name = (name.icontains(self.text, autoescape=True) for name in names)
            found.append(or_(*in_a_name, *(column == self.text for column in whole)))
        if self.since:
            found.append(entries.c.at >= self.since)
        if self.until:
            found.append(entries.c.at < self.until)
        return found


def is_address(column: ColumnElement[str], address: str) -> ColumnElement[bool]:
    return (column == address) | (func.lower(column) == address.lower())
