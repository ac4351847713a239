"""Forgetting sign-ups, with the messages that asked to confirm them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select, union

from mailyard.audience.consent_tables import sign_ups
from mailyard.audience.tables import contacts
from mailyard.delivery.chores import forget_batches
from mailyard.delivery.tables import letters


def letter_id_of(sign_up_id: str) -> str:
    return f"ltr_{sign_up_id.partition('_')[2]}"


def forget(connection: Connection, sign_up_ids: Sequence[str]) -> None:
    if sign_up_ids:
        theirs = letters.delete().where(letters.c.id.in_(list(map(letter_id_of, sign_up_ids))))
        for tenant_id, letter_id in connection.execute(
            theirs.returning(letters.c.tenant_id, letters.c.id)
        ).all():
            forget_batches(connection, tenant_id, [letter_id])
        connection.execute(sign_ups.delete().where(sign_ups.c.id.in_(sign_up_ids)))


def forget_contacts(connection: Connection, tenant_id: str, addresses: Sequence[str]) -> None:
    """Also those made under an earlier address. A link that is still on its way stops working."""
    ids = select(contacts.c.id).where(contacts.c.tenant_id == tenant_id, contacts.c.address.in_(addresses))
    theirs = union(
        select(sign_ups.c.id).where(sign_ups.c.tenant_id == tenant_id, sign_ups.c.address.in_(addresses)),
        select(sign_ups.c.id).where(sign_ups.c.contact_id.in_(ids)),
    )
    forget(connection, connection.scalars(theirs).all())
