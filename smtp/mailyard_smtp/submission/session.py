"""One client's conversation with the submission port (RFC 6409, RFC 4954)."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

import structlog

from mailyard.accounts.api_keys import SECRET_START
from mailyard.errors import Refusal
from mailyard.mail.addresses import BadAddress, normalise
from mailyard.mailboxes.access.credentials import BadGrant
from mailyard.mailboxes.reception.model import Refused
from mailyard.mailboxes.sending.model import MAX_RECIPIENTS
from mailyard.stores.disk import deferring_when_full
from mailyard.yard import Yard
from mailyard_smtp.doors import sasl
from mailyard_smtp.doors.connection import Connection, LineTooLong
from mailyard_smtp.doors.desk import Desk
from mailyard_smtp.doors.endings import Ending
from mailyard_smtp.inbound.paths import EXTENSIONS, parse_recipient, parse_sender
from mailyard_smtp.inbound.wire import BAD_COMMAND, IDLE_SECONDS, MAX_COMMAND, MAX_COMMANDS, MAX_ERRORS
from mailyard_smtp.submission.accounts import Account, KeyAccount, MailboxAccount
from mailyard_smtp.submission.data import received
from mailyard_smtp.submission.replies import line, reply_to

_AT_ONCE = 4
"""Messages that are whole in memory."""
_OK = "250 2.0.0 OK"
_FIXED = {
    "NOOP": _OK,
    "QUIT": "221 2.0.0 Bye",
    "HELP": "214 2.0.0 See RFC 6409.",
    "VRFY": "252 2.0.0 Send the message, and we will see.",
}

log = structlog.get_logger()


class Submission:
    idle_seconds: float = IDLE_SECONDS

    def __init__(self, yard: Yard, desk: Desk) -> None:
        self._yard = yard
        self._desk = desk
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def converse(self, connection: Connection) -> None:
        await _Session(self._yard, self._desk, self._turns, connection).run()

    def last_words(self, ending: Ending) -> bytes:
        status = {
            Ending.SILENT: "4.4.2",
            Ending.SHUTDOWN: "4.3.2",
            Ending.BUSY: "4.3.2",
            Ending.FAULT: "4.3.0",
        }
        return line(f"421 {status.get(ending, '4.7.0')} {ending.value}")


@dataclass(slots=True)
class _Mail:
    account: Account
    sender: str
    recipients: list[str] = field(default_factory=list)

    def store(self, file: IO[bytes]) -> str:
        file.seek(0)
        return self.account.accept(self.sender, list(dict.fromkeys(self.recipients)), file.read())


class _Session:
    def __init__(self, yard: Yard, desk: Desk, turns: asyncio.Semaphore, connection: Connection) -> None:
        self._yard = yard
        self._desk = desk
        self._turns = turns
        self._connection = connection
        self._host = yard.settings.mail_host
        self._greeted = False
        self._account: Account | None = None
        self._mail: _Mail | None = None
        self._errors = self._commands = 0

    async def run(self) -> None:
        reply: str | None = f"220 {self._host} ESMTP Mailyard"
        while True:
            if reply:
                await self._connection.send(line(reply))
                if reply.startswith(("221", "421")):
                    return
            reply = await self._next()
            self._commands += 1
            self._errors += bool(reply and BAD_COMMAND.match(reply))
            if self._errors > MAX_ERRORS:
                reply = "421 4.7.0 Too many errors."
            elif self._commands > MAX_COMMANDS:
                reply = "421 4.7.0 Too many commands without a message."

    async def _next(self) -> str | None:
        try:
            said = await self._connection.read_line(MAX_COMMAND)
        except LineTooLong:
            return f"500 5.5.2 A command may have at most {MAX_COMMAND:,} bytes."
        verb, _, argument = said.decode(errors="replace").strip().partition(" ")
        try:
            with deferring_when_full():
                return await self._obey(verb.upper(), argument.strip())
        except Refusal as refusal:
            return reply_to(refusal, signing_in=verb.upper() == "AUTH")

    async def _obey(self, verb: str, argument: str) -> str | None:
        match verb:
            case "EHLO" | "HELO":
                return await self._greet(argument, self._extensions() if verb == "EHLO" else ())
            case "STARTTLS":
                await self._start_tls(argument)
                return None
            case "AUTH":
                return await self._sign_in(argument)
            case "MAIL":
                return await self._begin(argument)
            case "RCPT":
                return self._add_recipient(argument)
            case "DATA":
                return await self._receive(argument)
            case "RSET":
                self._mail = None
                return _OK
        return _FIXED.get(verb, "500 5.5.2 There is no such command.")

    def _extensions(self) -> list[str]:
        return [f"AUTH {' '.join(sasl.MECHANISMS)}" if self._connection.cipher else "STARTTLS", *EXTENSIONS]

    async def _greet(self, name: str, extensions: Sequence[str]) -> str:
        if not name:
            raise Refused("501 5.5.4", "Give your host's name.")
        self._greeted, self._mail = True, None
        *lines, last = [self._host, *extensions]
        await self._connection.send(b"".join(line(f"250-{one}") for one in lines))
        return f"250 {last}"

    async def _start_tls(self, argument: str) -> None:
        if argument:
            raise Refused("501 5.5.4", "STARTTLS takes no argument.")
        if self._connection.cipher:
            raise Refused("503 5.5.1", "TLS is already on.")
        self._greeted = False
        await self._connection.send(line("220 2.0.0 Ready for TLS."))
        await self._connection.start_tls()

    async def _sign_in(self, argument: str) -> str:
        connection = self._connection
        if not connection.cipher:
            raise Refused("538 5.7.11", "Start TLS before you sign in.")
        if not self._greeted:
            raise Refused("503 5.5.1", "Send EHLO first.")
        if self._account:
            raise Refused("503 5.5.1", "You have signed in already.")
        mechanism, _, initial = argument.partition(" ")
        login = await sasl.exchange(connection, mechanism, initial.encode() or None, b"334 ")
        key = KeyAccount(self._yard, connection.client, login.password)
        if login.password.startswith(SECRET_START) and await asyncio.to_thread(key.is_known):
            try:
                await asyncio.to_thread(key.tenant_id)
            except BadGrant as refusal:
                self._desk.refuse(connection, refusal.cause)
                raise
            connection.admit()
            self._account = key
        else:  # So a wrong key is throttled as any wrong password is.
            self._account = MailboxAccount(self._yard, await self._desk.sign_in(connection, login))
        return "235 2.7.0 You are signed in."

    async def _begin(self, argument: str) -> str:
        if not self._account:
            raise Refused(
                "530 5.7.0", "Sign in first." if self._connection.cipher else "Start TLS and sign in."
            )
        if self._mail:
            raise Refused("503 5.5.1", "The sender is already given.")
        sender = parse_sender(argument).address
        sender = sender and _normal(sender, "553 5.1.7")
        await asyncio.to_thread(self._account.begin, sender)
        self._mail = _Mail(self._account, sender)
        return "250 2.1.0 OK"

    def _add_recipient(self, argument: str) -> str:
        mail, address = self._begun(), _normal(parse_recipient(argument), "553 5.1.3")
        if len(mail.recipients) >= MAX_RECIPIENTS:
            raise Refused(
                "452 4.5.3", f"A message may have {MAX_RECIPIENTS} recipients. Send the rest later."
            )
        mail.recipients.append(address)
        return "250 2.1.5 OK"

    async def _receive(self, argument: str) -> str:
        mail, connection = self._begun(), self._connection
        if argument:
            raise Refused("501 5.5.4", "DATA takes no argument.")
        if not mail.recipients:
            raise Refused("554 5.5.1", "There is no valid recipient.")
        self._mail = None
        await connection.send(line("354 End the message with a dot on a line of its own."))
        async with received(connection, self._yard.settings.data_dir) as file, self._turns:
            stored_as = await asyncio.to_thread(mail.store, file)
        self._commands = 0
        log.info("mail is submitted", client=str(connection.client), sender=mail.sender, id=stored_as)
        return f"250 2.0.0 Accepted as {stored_as}"

    def _begun(self) -> _Mail:
        if self._mail is None:
            raise Refused("503 5.5.1", "Send MAIL first.")
        return self._mail


def _normal(address: str, status: str) -> str:
    try:
        return normalise(address)
    except BadAddress as error:
        raise Refused(status, str(error)) from None
