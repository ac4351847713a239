"""What the features ask before a workspace sends or grows. The rules are in `usage`."""

from enum import StrEnum
from typing import Protocol

from sqlalchemy import Connection

from mailyard.sizes import in_largest_unit

SUSPENDED = "This workspace is suspended, so nothing is sent until the operator restores it."
IN_REVIEW = "This workspace is new, and sending this much waits for the operator's approval."


class Measure(StrEnum):
    SENDS = "sends"
    """In a calendar month."""
    CONTACTS = "contacts"
    MAILBOXES = "mailboxes"
    STORAGE = "storage"
    """In bytes."""
    SEATS = "seats"

    @property
    def label(self) -> str:
        return self.capitalize()

    def amount(self, number: int) -> str:
        if self is not Measure.STORAGE:
            return f"{number:,}"
        size, unit = in_largest_unit(number)
        return f"{size:,.1f}".removesuffix(".0") + f" {unit}"

    def in_words(self, number: int) -> str:
        if self is Measure.STORAGE:
            return f"{self.amount(number)} of storage"
        one = "mailbox" if self is Measure.MAILBOXES else self.removesuffix("s")
        return f"{number:,} {one if number == 1 else self.value}"


class Allowance(Protocol):
    """A method with a connection is part of the caller's transaction. Refusals are OverLimit and Barred."""

    def enrol(self, connection: Connection, tenant_id: str, *, further: bool = False) -> None:
        """A workspace that a stranger has just made starts on the free plan, and under review.

        A `further` one, made from an account that exists, sends nothing before it is approved.
        """

    def limit(self, connection: Connection, tenant_id: str, measure: Measure) -> int | None: ...

    def require(self, connection: Connection, tenant_id: str, measure: Measure, total: int) -> None:
        """Refuse an addition that would bring the workspace to this total."""

    def add_contacts(self, connection: Connection, tenant_id: str, new: int) -> None:
        """Under the audience's lock, before they are stored."""

    def require_storage(self, tenant_id: str, size: int) -> None: ...

    def sends_left(self, tenant_id: str) -> int | None:
        """None if nothing limits them."""

    def require_sends(self, tenant_id: str, count: int) -> None:
        """Refuse sends that do not fit, and tell the operator if they wait for approval. With a count of 0,
        it refuses only a suspended workspace."""

    def advise(self, tenant_id: str, count: int, *, this_month: bool) -> None:
        """Refuse a campaign that could not start. One that only needs approval may wait for it."""

    def is_lifted(self, connection: Connection, tenant_id: str, cause: str) -> bool:
        """Whether `cause` is that of a suspension or a review which is over."""

    def reserve(self, connection: Connection, tenant_id: str, run_id: str, people: int) -> None:
        """Set sends aside for a run, or refuse."""
