"""A call under /v1."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import msgspec
from litestar.concurrency import sync_to_thread
from litestar.exceptions import ClientException, PermissionDeniedException

from mailyard.accounts.api_keys import ApiKey
from mailyard.accounts.audit.actors import Actor, ActorKind, identify
from mailyard.accounts.scopes import covers
from mailyard.errors import Invalid, TooLarge
from mailyard.http.request import NUL_REFUSED, YardRequest
from mailyard.http.rest.callers import Credential

MAX_DEPTH = 32
MAX_VALUES = 1_000_000
_HALF_PAIR = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_TOO_DEEP = f"The JSON body is nested more than {MAX_DEPTH} levels deep."


class RestRequest(YardRequest, ABC):
    """Each kind of caller has a subclass."""

    credential: ClassVar[Credential | None] = None
    caller: str
    """Whom its idempotency key belongs to."""

    @abstractmethod
    async def admit(self) -> None:
        """Find out who is calling and count the call, or refuse it."""

    async def body(self) -> bytes:
        """No body counts as an empty object, so that the answer names the fields that are missing."""
        return await super().body() or b"{}"

    async def json(self) -> Any:
        body = await self.body()
        # Decoded, `{},` takes 25 times its size. Those inside strings count too, which errs on the safe side.
        if len(body) > MAX_VALUES and sum(map(body.count, (b",", b"{", b"["))) > MAX_VALUES:
            raise TooLarge(f"The JSON body has more than {MAX_VALUES:,} values.")
        try:
            value = msgspec.json.decode(body)  # It refuses lone surrogates, NaN and bad UTF-8.
        except RecursionError:
            raise ClientException(_TOO_DEEP) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = str(error).removeprefix("JSON is malformed: ")
            if _HALF_PAIR.search(body):  # Near the end, the parser reports one as truncated input.
                cause = "it holds half of a surrogate pair"
            raise ClientException(f"The body is not valid JSON: {cause}.") from None
        _refuse_depth(value)
        if b"\\u0000" in body:
            _refuse_nul(value, ())
        return value


class ApiRequest(RestRequest):
    """A call with a workspace's key."""

    credential = Credential.API_KEY
    key: ApiKey

    @property
    def tenant_id(self) -> str:
        return self.key.tenant_id

    async def admit(self) -> None:
        self.key = self._counted_at_once() or await sync_to_thread(self._counted_key)
        self.caller = self.tenant_id
        identify(Actor(ActorKind.API_KEY, self.key.id, self.key.name))
        scope = self.route_handler.opt["scope"]
        if not covers(self.key.scopes, scope):
            raise PermissionDeniedException(f"This API key lacks the scope {scope}.")

    def _counted_at_once(self) -> ApiKey | None:
        """The way to a thread and back costs more than most keys take to check."""
        key = self.yard.api_keys.authenticate_at_once(Credential.API_KEY.sent_in(self))
        return key if key and self.yard.limits.api_call_at_once(key.tenant_id, self.client_address) else None

    def _counted_key(self) -> ApiKey:
        secret = Credential.API_KEY.sent_in(self)
        key = self.yard.api_keys.authenticate(secret)
        if key is None:
            raise Credential.API_KEY.refusal_of(secret)
        self.yard.limits.api_call(key.tenant_id, self.client_address)
        return key


def _refuse_depth(value: object) -> None:
    """What parses here could still overflow the stack of whatever stores or renders it."""
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            entry
            for holder in level
            for entry in (holder.values() if type(holder) is dict else holder)
            if type(entry) in (dict, list)
        ]
    if level:
        raise ClientException(_TOO_DEEP)


def _refuse_nul(value: object, path: tuple[object, ...]) -> None:
    if isinstance(value, str) and "\0" in value:
        raise Invalid(NUL_REFUSED, field=".".join(map(str, path))[:200] or "body")
    if isinstance(value, dict | list):
        entries: Iterable[tuple[object, object]] = (
            value.items() if isinstance(value, dict) else enumerate(value)
        )
        for key, entry in entries:
            _refuse_nul(key, path)
            _refuse_nul(entry, (*path, key))
