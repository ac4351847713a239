"""Who is acting, and from where. An edge says so once, and whatever it calls can ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum

from mailyard.accounts.limits import Client


class ActorKind(StrEnum):
    PERSON = "person"
    API_KEY = "api_key"
    MAILBOX = "mailbox"
    OPERATOR = "operator"
    COMMAND_LINE = "command_line"
    STRIPE = "stripe"
    SYSTEM = "system"
    VISITOR = "visitor"
    """Someone who has not signed in."""


@dataclass(frozen=True, slots=True)
class Actor:
    kind: ActorKind
    id: str | None = None
    name: str | None = None
    """An address, or a key's name."""


COMMAND_LINE = Actor(ActorKind.COMMAND_LINE)
STRIPE = Actor(ActorKind.STRIPE)
SYSTEM = Actor(ActorKind.SYSTEM)
VISITOR = Actor(ActorKind.VISITOR)


@dataclass(slots=True)
class Origin:
    actor: Actor
    client: Client = None
    user_agent: str = ""

    @property
    def ip(self) -> str | None:
        return None if self.client is None else str(self.client)


_origin: ContextVar[Origin | None] = ContextVar("origin", default=None)


def current() -> Origin:
    return _origin.get() or Origin(SYSTEM)


@contextmanager
def acting(actor: Actor, client: Client = None, user_agent: str = "") -> Iterator[None]:
    """Inside another such block, it keeps that one's address and device unless it is given its own."""
    outer = current()
    token = _origin.set(Origin(actor, client or outer.client, user_agent or outer.user_agent))
    try:
        yield
    finally:
        _origin.reset(token)


def identify(actor: Actor) -> None:
    """Name the actor for the rest of the enclosing block. This holds even if a worker thread says it."""
    current().actor = actor
