"""The transport that hands all mail to one relay: connect, verified TLS, AUTH."""

import asyncio
import base64
import ssl
from functools import cached_property

from mailyard.delivery.transport import TransportDown
from mailyard.domains.outlet import Outlet
from mailyard.mail.dns import DnsFailure, Resolver
from mailyard.mail.hosts import is_ip_address
from mailyard.mail.relay_url import RelayUrl, Tls
from mailyard.providers.guard import Forbidden, Guard
from mailyard_smtp.outbound.greeting import Extensions, Greeting, Refused, complaint, expect
from mailyard_smtp.outbound.session import Patience, SmtpSession
from mailyard_smtp.outbound.wire import Reply, Wire


class Relay:
    def __init__(
        self,
        url: RelayUrl,
        own_host: str,
        resolver: Resolver | None,
        patience: Patience | None = None,
        *,
        guard: Guard | None = None,
    ) -> None:
        """With no `resolver`, the operating system finds the relay, through its hosts file too.

        A relay that a tenant has named is found by the `guard`.
        """
        self._guard = guard
        self._url = url
        self._ses = Outlet(url.host).is_ses
        self._own_host = own_host
        self._resolver = resolver
        self._patience = patience or Patience()

    async def connect(self) -> SmtpSession:
        wire = None
        try:
            async with asyncio.timeout(self._patience.connect):
                wire = await self._dial()
                extensions = await self._introduce(wire)
                return SmtpSession(wire, extensions, self._patience, ours=not self._guard, ses=self._ses)
        except (Refused, OSError, DnsFailure, Forbidden) as error:
            if wire:
                wire.abort("we gave up")
            hint = " Check smtp:// against smtps://." if type(error) is ssl.SSLError else ""
            raise TransportDown(f"The relay {self._url} {complaint(error)}{hint}") from error

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _dial(self) -> Wire:
        host, hosts = self._url.host, [self._url.host]
        if self._guard:
            hosts = await asyncio.to_thread(self._guard.addresses, host)
        elif self._resolver and host != "localhost" and not is_ip_address(host):
            hosts = await asyncio.to_thread(self._resolver.addresses, host)
        tls = self._tls if self._url.tls is Tls.IMPLICIT else None
        failure: Exception = Refused("has no address in DNS.")
        for address in hosts:
            try:
                _, wire = await asyncio.get_running_loop().create_connection(
                    Wire, address, self._url.port, ssl=tls, server_hostname=host if tls else None
                )
                return wire
            except OSError as error:
                failure = error
        raise failure

    async def _introduce(self, wire: Wire) -> Extensions:
        greeting = Greeting(wire, self._own_host, self._patience.command)
        extensions = await greeting.begin()
        if self._url.tls is Tls.STARTTLS:
            if "STARTTLS" not in extensions:
                how = "set its TLS to off" if self._guard else "add ?tls=off to its URL"
                raise Refused(f"does not offer STARTTLS. To send in the clear, {how}.")
            extensions = await greeting.secure(self._tls, self._url.host)
        if self._url.username:
            reply = await self._log_in(greeting, self._url.username, extensions.get("AUTH", []))
            expect(reply, 235, "refused our login")
        return extensions

    async def _log_in(self, greeting: Greeting, username: str, mechanisms: list[str]) -> Reply:
        password = self._url.password
        if "PLAIN" in mechanisms:
            return await greeting.ask("AUTH PLAIN " + _base64(f"\0{username}\0{password}"))
        if "LOGIN" not in mechanisms:
            raise Refused("offers no login by AUTH PLAIN or AUTH LOGIN.")
        reply = await greeting.ask("AUTH LOGIN")
        for answer in (username, password):
            if reply.code == 334:
                reply = await greeting.ask(_base64(answer))
        return reply


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
