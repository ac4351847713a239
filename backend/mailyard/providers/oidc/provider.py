"""One OpenID provider. Its calls block, so they belong in a request's thread."""

import asyncio
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from msgspec import DecodeError, Struct, json

from mailyard.clock import Clock
from mailyard.mail.private_channel import is_private_channel
from mailyard.providers.http import Http, NoResponse, Response
from mailyard.providers.oidc.identity import Challenge, Identity, ProviderFault, Registration, verified_email

_TRUST_FOR = timedelta(hours=1)
"""So a key that the provider has withdrawn is soon refused."""
_BASIC = "client_secret_basic"
T = TypeVar("T")


class _Metadata(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = (_BASIC,)


class _Tokens(Struct):
    id_token: str
    access_token: str


class Provider:
    def __init__(self, registration: Registration, open_http: Callable[[], Http], clock: Clock) -> None:
        self._registration = registration
        self._open_http = open_http
        self._clock = clock
        self._discovered: tuple[_Metadata, datetime] | None = None
        self._keys: dict[str, Any] = {}

    def authorization_url(self, challenge: Challenge) -> str:
        from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
        from authlib.oauth2.rfc7636 import create_s256_code_challenge

        url: str = prepare_grant_uri(
            self._metadata().authorization_endpoint,
            self._registration.client_id,
            "code",
            self._registration.redirect_uri,
            "openid email",
            challenge.state,
            nonce=challenge.nonce,
            code_challenge=create_s256_code_challenge(challenge.verifier),
            code_challenge_method="S256",
        )
        return url

    def identify(self, code: str, challenge: Challenge) -> Identity:
        from mailyard.providers.oidc.id_tokens import checked_claims, signed

        metadata = self._metadata()
        tokens = self._redeem(metadata, code, challenge.verifier)
        try:
            token = signed(tokens.id_token, self._keys)
        except ProviderFault:  # We have no keys yet, or they have been rotated (Core 10.1.1).
            self._keys = keys = self._call(dict[str, Any], metadata.jwks_uri)
            token = signed(tokens.id_token, keys)
        claims = checked_claims(
            token, self._registration, challenge.nonce, tokens.access_token, self._clock()
        )
        subject, email = claims["sub"], verified_email(claims)
        # In the code flow, a provider may keep these claims for its UserInfo endpoint (Core 5.4).
        if not email and "email_verified" not in claims and metadata.userinfo_endpoint:
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            more = self._call(dict[str, Any], metadata.userinfo_endpoint, bearer)
            email = verified_email(more) if more.get("sub") == subject else None
        return Identity(subject, email)

    def _metadata(self) -> _Metadata:
        if (known := self._discovered) and known[1] > self._clock():
            return known[0]
        issuer = self._registration.issuer
        found = self._call(_Metadata, f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        if found.issuer != issuer:  # Discovery 4.3
            raise ProviderFault(
                f"MAILYARD_OIDC_ISSUER is {issuer}, but the provider calls itself {found.issuer}"
            )
        schemes = ("https:", f"{issuer.partition(':')[0]}:")
        for url in (
            found.authorization_endpoint,
            found.token_endpoint,
            found.jwks_uri,
            found.userinfo_endpoint,
        ):
            if url is not None and not (is_private_channel(url) and url.startswith(schemes)):
                raise ProviderFault(f"the provider's endpoint {url} is not an https URL")
        self._discovered, self._keys = (found, self._clock() + _TRUST_FOR), {}
        return found

    def _redeem(self, metadata: _Metadata, code: str, verifier: str) -> _Tokens:
        client, headers = self._registration, {"Content-Type": "application/x-www-form-urlencoded"}
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": client.redirect_uri,
            "code_verifier": verifier,
        }
        if _BASIC in metadata.token_endpoint_auth_methods_supported:  # Each half is encoded: RFC 6749 2.3.1
            pair = f"{quote(client.client_id, safe='')}:{quote(client.client_secret, safe='')}"
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        else:
            form |= {"client_id": client.client_id, "client_secret": client.client_secret}
        return self._call(_Tokens, metadata.token_endpoint, headers, urlencode(form).encode())

    def _call(
        self, kind: type[T], url: str, headers: Mapping[str, str] | None = None, body: bytes = b""
    ) -> T:
        try:
            response = asyncio.run(
                self._request(url, {"Accept": "application/json", **(headers or {})}, body)
            )
            if response.status != 200:
                raise ProviderFault(f"{url} answered {response.status}: {response.body[:200]!r}")
            return json.decode(response.body, type=kind)
        except (NoResponse, DecodeError, UnicodeError) as error:
            raise ProviderFault(f"{url}: {error}") from None

    async def _request(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        http = self._open_http()
        try:
            return await http.request("POST" if body else "GET", url, headers, body)
        finally:
            await http.close()
