"""The start of a connection: the server's greeting, EHLO, and what to say when they fail."""

import os
import ssl

from mailyard.mail.hosts import is_ip_address
from mailyard_smtp.outbound.wire import Reply, Wire

Extensions = dict[str, list[str]]


class Refused(Exception):
    """Its message completes a sentence that starts with the server's name."""

    def __init__(self, complaint: str, reply: Reply | None = None) -> None:
        super().__init__(f"{complaint}: {reply}" if reply else complaint)
        self.reply = reply


class Greeting:
    def __init__(self, wire: Wire, own_host: str, seconds: float) -> None:
        self._wire = wire
        self._own_name = _ehlo_name(own_host)
        self._seconds = seconds

    async def begin(self) -> Extensions:
        expect(await self.ask(None), 220, "turned us away")
        return await self._hello()

    async def secure(self, context: ssl.SSLContext, host: str) -> Extensions:
        expect(await self.ask("STARTTLS"), 220, "refused STARTTLS")
        await self._wire.start_tls(context, host)
        return await self._hello()

    async def ask(self, command: str | None) -> Reply:
        data = b"" if command is None else f"{command}\r\n".encode()
        replies = await self._wire.exchange(data, 1, self._seconds)
        if not replies:
            raise Refused(f"broke off: {self._wire.ended}.")
        return replies[0]

    async def _hello(self) -> Extensions:
        reply = await self.ask(f"EHLO {self._own_name}")
        if reply.code >= 500:  # RFC 5321 3.2: a server from before extensions.
            reply = await self.ask(f"HELO {self._own_name}")
        expect(reply, 250, "refused our greeting")
        extensions: Extensions = {}
        for line in reply.lines[1:]:
            # Old servers write AUTH=LOGIN.
            if words := line.decode(errors="replace").upper().replace("=", " ").split():
                extensions.setdefault(words[0], []).extend(words[1:])
        return extensions


def expect(reply: Reply, code: int, otherwise: str) -> None:
    if reply.code != code:
        raise Refused(otherwise, reply)


def complaint(error: Exception) -> str:
    match error:
        case Refused():
            return str(error)
        case ssl.SSLCertVerificationError():
            return f"has a certificate that cannot be trusted: {error.verify_message}."
        case ssl.SSLError():
            return f"failed the TLS handshake ({error.reason})."
        case TimeoutError():
            return "did not answer in time."
        case OSError(errno=int(number)) if number > 0:
            return f"cannot be reached: {os.strerror(number)}."
    return f"cannot be reached: {error}"


def _ehlo_name(host: str) -> str:
    """RFC 5321 4.1.3: a domain name, or an address in brackets."""
    if not is_ip_address(host):
        return host
    return f"[IPv6:{host}]" if ":" in host else f"[{host}]"
