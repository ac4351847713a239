"""What the install has written in its own name."""

from types import SimpleNamespace

from msgspec import json

from mailyard.accounts.system_mail import Note, system_letters
from mailyard.delivery.system_letters import text_of


def system_mail(yard, to=None):
    """Oldest first, until they are sent to a relay. `path` is the link without its host."""
    with yard.stores.database.read() as connection:
        rows = connection.execute(system_letters.select().order_by("id")).all()
    notes = [
        (row.recipient, json.decode(yard.stores.vault.unseal(row.sealed_note), type=Note)) for row in rows
    ]
    return [
        SimpleNamespace(
            to=address,
            subject=note.subject,
            text=text_of(note),
            link=note.url,
            path=note.url.removeprefix(yard.settings.public_url),
        )
        for address, note in notes
        if to in (None, address)
    ]
