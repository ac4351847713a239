"""The operator gives rights to an address, but an account that never proved it may be anyone's."""

from sqlalchemy import Connection

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.tables import factors
from mailyard.accounts.tables import links, sessions, users


def vouch_for(connection: Connection, user_id: str, audit: AuditLog) -> None:
    """Close every way into such an account, so that it goes to whoever is handed its next link."""
    unproved = users.update().filter_by(id=user_id, address_unproved=True)
    if connection.execute(unproved.values(address_unproved=False, password_hash=None)).rowcount:
        connection.execute(sessions.delete().filter_by(user_id=user_id))
        connection.execute(links.delete().filter_by(user_id=user_id))
        connection.execute(factors.delete().filter_by(holder_id=user_id))
        audit.record_for_person(connection, user_id, "password.removed")
