"""`mailyard system-mail`: the install's own mail, such as invitations and password resets."""

import click
import msgspec

from mailyard.accounts.names import checked_email
from mailyard.accounts.system_mail import Note
from mailyard.cli.install import migrated_yard
from mailyard.cli.output import answer, json_option
from mailyard.delivery.system_letters import SystemLetter
from mailyard.errors import Misconfigured
from mailyard.paging import Paging


@click.group("system-mail")
def system_mail() -> None:
    """The install's own mail, such as invitations and password resets."""


@system_mail.command("list")
@click.option("--to", metavar="EMAIL", help="Only the mail to this address.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
def list_(to: str | None, limit: int, as_json: bool) -> None:
    """Show what became of it, the newest first. While mail is captured, its links are shown too."""
    with migrated_yard() as yard:
        letters = yard.system_letters.page(Paging(limit), to and checked_email(to)).items
    answer(as_json, msgspec.to_builtins(letters), *(map(_lines, letters) if letters else ["There is none."]))


@system_mail.command()
@click.argument("email")
@json_option
def test(email: str, as_json: bool) -> None:
    """Send a test message. A running server delivers it."""
    to, note = checked_email(email), Note("Mailyard can send its own mail", ["This is the operator's test."])
    with migrated_yard() as yard, yard.stores.database.write() as connection:
        if not yard.system_mail.send(connection, to, note):
            raise Misconfigured("Set MAILYARD_SYSTEM_FROM to an address at a verified domain.")
    answer(as_json, {"to": to}, "It is queued. `mailyard system-mail list` shows what becomes of it.")


def _lines(letter: SystemLetter) -> str:
    head = f"{letter.created_at:%Y-%m-%d %H:%M} UTC  {letter.to}  {letter.state}  {letter.subject}"
    detail = letter.note.url if letter.note else letter.reply
    return f"{head}\n    {detail}" if detail else head
