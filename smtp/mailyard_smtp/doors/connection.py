"""One client's lines and bytes. Any wait may raise `Ended`."""

import asyncio
from ipaddress import IPv4Address, IPv6Address

from mailyard.mailboxes.access.credentials import Credential
from mailyard_smtp.certificate import Certificate
from mailyard_smtp.doors.endings import Ended, Ending
from mailyard_smtp.doors.link import Link

BLOCK = 64 * 1024
_MOST_SKIPPED = 2**20
"""Of a line that is past its limit."""


class LineTooLong(Exception):
    """The line has been skipped, so the session can go on. `start` holds an IMAP command's tag."""

    def __init__(self, start: bytes, end: bytes) -> None:
        super().__init__("The line is too long.")
        self.start = start
        self.end = end


class Connection:
    """One task may read while another sends. A read that is cancelled loses nothing."""

    def __init__(
        self, link: Link, client: IPv4Address | IPv6Address, certificate: Certificate, idle_seconds: float
    ) -> None:
        self.client = client
        """Behind a load balancer, the address that it names."""
        self.idle_seconds = idle_seconds
        """How long the client may send nothing while we read, or take nothing while we send."""
        self.credential: Credential | None = None
        self.failed_sign_ins = 0
        self._link = link
        self._certificate = certificate
        self._unread = bytearray()
        self._unsent = bytearray()
        self._skipped = 0
        self._skipped_start = b""
        self._sending = asyncio.Lock()
        self._ending: Ending | None = None
        self.is_stranger = True

    @property
    def cipher(self) -> str:
        """Empty until TLS is on."""
        return self._link.cipher

    @property
    def is_turned_out(self) -> bool:
        """A long answer must ask, since only a read raises Ended. A shutdown lets it finish."""
        return self._ending not in (None, Ending.SHUTDOWN)

    def admit(self, credential: Credential | None = None) -> None:
        """Lift the limits on strangers. `Desk.sign_in` does so for a mailbox."""
        self.is_stranger, self.credential = False, credential

    async def read_line(self, limit: int, *, midway: bool = False) -> bytes:
        """Without its end. Raises LineTooLong. A shutdown ends it, unless it is `midway` in a command."""
        if self._unread:  # A long pipeline must not keep the loop from other clients.
            await asyncio.sleep(0)
        self._check(midway)
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            if len(self._unread) > limit + BLOCK:
                self._skip()
            searched = len(self._unread)
            await self._fill(midway)
        line = bytes(self._unread[:end]).removesuffix(b"\r")
        del self._unread[: end + 1]
        if self._skipped or len(line) > limit:
            start, self._skipped, self._skipped_start = self._skipped_start or line[:256], 0, b""
            raise LineTooLong(start, line[-64:])
        return line

    async def read(self, most: int = BLOCK) -> bytes:
        """At least one byte of a message or a literal. A shutdown lets it finish."""
        if not self._unread:
            await self._fill(midway=True)
        block = bytes(self._unread[:most])
        del self._unread[:most]
        return block

    async def read_exactly(self, size: int) -> bytes:
        while len(self._unread) < size:
            await self._fill(midway=True)
        return await self.read(size) if size else b""

    def unread(self, data: bytes) -> None:
        """Give back what was read too far."""
        self._unread[:0] = data

    async def send(self, data: bytes) -> None:
        """It goes out when a block is full, before the next wait for input, or on `flush`.

        This waits for a client that reads slowly, so send a large answer in pieces.
        """
        self._unsent += data
        if len(self._unsent) >= BLOCK:
            await self.flush()

    async def flush(self) -> None:
        async with self._sending:
            while self._unsent:
                try:
                    async with asyncio.timeout(self.idle_seconds):
                        sent = await self._link.send(bytes(self._unsent[:BLOCK]))
                except TimeoutError:
                    raise Ended(Ending.GONE) from None
                del self._unsent[:sent]

    async def start_tls(self) -> None:
        """Send the go-ahead first. What followed the command came in the clear, so it is dropped."""
        await self.flush()
        self._unread.clear()
        await self._link.start_tls(self._certificate.context, lambda: self._check(midway=False))

    def end(self, ending: Ending) -> None:
        """Its next read raises Ended, and so does one that is waiting."""
        if self._ending in (None, Ending.SHUTDOWN):
            self._ending = ending
        self._link.rouse()

    def _check(self, midway: bool) -> None:
        if self._ending and not (midway and self._ending is Ending.SHUTDOWN):
            raise Ended(self._ending)

    def _skip(self) -> None:
        self._skipped_start = self._skipped_start or bytes(self._unread[:256])
        self._skipped += len(self._unread)
        del self._unread[:-64]
        if self._skipped > _MOST_SKIPPED:
            raise Ended(Ending.ENDLESS_LINE)

    async def _fill(self, midway: bool) -> None:
        await self.flush()
        try:
            async with asyncio.timeout(self.idle_seconds):
                received = await self._link.receive(BLOCK, lambda: self._check(midway))
        except TimeoutError:
            raise Ended(Ending.SILENT) from None
        self._unread += received
