"""Leases in etcd, by its own clock.

A lease is a key that is bound to one of etcd's leases. Its token is stored in it, and is not a revision:
revisions start again from 1 in a new cluster, while the database still holds the tokens of the old one.
"""

import math
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import NamedTuple

import structlog
from msgspec import Struct, json

from mailyard.batches import batched
from mailyard.clock import Clock, system_clock
from mailyard.errors import Misconfigured, Unavailable
from mailyard.stores.leases import Holding
from mailyard.stores.leases.etcd_gateway import Denied, Document, EtcdUrl, Gateway
from mailyard.stores.schema import to_microseconds

GRACE_SECONDS = 6.0
"""After an outage, how long the living have to take their leases again before `held` gives them up."""
_COUNTERS = 256
"""Names share these, so a name that is used once leaves nothing behind."""
_OPERATIONS = 100  # etcd takes 128 in a transaction.
_TRIES = 8
_CONTENDED = "A lease in etcd keeps changing hands. Try again in a moment."

log = structlog.get_logger()


class _Value(Struct, frozen=True):
    holder: str
    token: int
    seconds: int | None


class _Standing(NamedTuple):
    value: _Value | None
    lease: str | None
    last_token: int
    unchanged: list[Document]
    """The comparisons that hold while all this does."""


class EtcdLeases:
    def __init__(self, url: str, clock: Clock = system_clock) -> None:
        """The clock only starts tokens off."""
        address = EtcdUrl.parse(url)
        self._prefix = address.prefix
        self._gateway = Gateway(address)
        self._clock = clock

    def acquire(self, name: str, holder: str, lifetime: timedelta) -> int | None:
        seconds = math.ceil(lifetime.total_seconds())
        for _ in range(_TRIES):
            standing = self._read(name)
            if (value := standing.value) and value.holder != holder:
                return None
            if value and value.seconds == seconds:
                if self._keep_alive(standing.lease):
                    return value.token
                value = None  # It has lapsed just now.
            token = value.token if value else self._next_token(standing)
            if self._write(name, _Value(holder, token, seconds), standing):
                return token
        raise Unavailable(_CONTENDED)

    def renew(self, names: Mapping[str, str], lifetime: timedelta) -> dict[str, int]:
        entries = self._fetch([self._key(name) for name in names.values()])
        return {
            holder: value.token
            for holder, entry in zip(names, entries, strict=True)
            if (value := _value(entry)) and value.holder == holder and self._keep_alive(entry.get("lease"))
        }

    def release(self, name: str, holder: str) -> None:
        standing = self._read(name)
        if not standing.value or standing.value.holder != holder:
            return
        if standing.lease:
            self._gateway.call("kv/lease/revoke", {"ID": standing.lease})
        else:
            delete = {"request_delete_range": {"key": self._key(name)}}
            self._gateway.call("kv/txn", {"compare": standing.unchanged[:1], "success": [delete]})

    def held(self, names: Collection[str]) -> set[str]:
        wanted = list(names)
        found = self._fetch([self._key(name) for name in wanted])
        if time.monotonic() < self._gateway.back_at + GRACE_SECONDS:
            return set(wanted)
        return {name for name, entry in zip(wanted, found, strict=True) if entry}

    def assign(self, name: str, holder: str, replacing: int | None) -> int | None:
        written = None
        for _ in range(_TRIES):
            standing = self._read(name)
            if written and standing.value == written:  # Through a member whose answer was lost.
                return written.token
            if replacing != (standing.value.token if standing.value else None):
                return None
            written = _Value(holder, self._next_token(standing), None)
            if self._write(name, written, standing):
                return written.token
        raise Unavailable(_CONTENDED)

    def holdings(self, prefix: str) -> dict[str, Holding]:
        start = b64decode(self._key(prefix))
        span = {"key": _text(start), "range_end": _text(start + b"\xff")}  # No byte of UTF-8 is so high.
        return {
            b64decode(entry["key"]).removeprefix(start).decode(): Holding(value.holder, value.token)
            for entry in self._gateway.call("kv/range", span).get("kvs", ())
            if (value := _value(entry))
        }

    def migrate(self) -> None:
        """There is nothing to make, and the API and the MX must be able to start without it."""
        try:
            self.ping()
        except Denied as denied:
            raise Misconfigured(denied.cause) from None
        except Unavailable as outage:
            log.warning(
                "etcd is down, and nothing is sent until it is back", cause=str(outage.__cause__ or outage)
            )

    def ping(self) -> None:
        self._read("ping")  # A read needs a quorum.

    def close(self) -> None:
        self._gateway.close()

    def _keep_alive(self, lease: str | None) -> bool:
        return int(self._gateway.call("lease/keepalive", {"ID": lease}).get("TTL", 0)) > 0

    def _next_token(self, standing: _Standing) -> int:
        return max(to_microseconds(self._clock()), standing.last_token + 1)

    def _read(self, name: str) -> _Standing:
        keys = [self._key(name), self._counter(name)]
        entry, counter = found = self._fetch(keys)
        unchanged = [
            {"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": one.get("mod_revision", 0)}
            for key, one in zip(keys, found, strict=True)
        ]
        last_token = int(b64decode(counter["value"])) if counter else 0
        return _Standing(_value(entry), entry.get("lease"), last_token, unchanged)

    def _write(self, name: str, value: _Value, standing: _Standing) -> bool:
        put = {"key": self._key(name), "value": _text(json.encode(value))}
        if value.seconds is not None:  # If the write loses, this one lapses unused.
            put["lease"] = self._gateway.call("lease/grant", {"TTL": value.seconds})["ID"]
        count = {"key": self._counter(name), "value": _text(b"%d" % max(value.token, standing.last_token))}
        change = {"compare": standing.unchanged, "success": [{"request_put": put}, {"request_put": count}]}
        return bool(self._gateway.call("kv/txn", change).get("succeeded"))

    def _fetch(self, keys: list[str]) -> list[Document]:
        """An empty entry for a key that is missing."""
        found = []
        for some in batched(keys, _OPERATIONS):
            reads = [{"request_range": {"key": key}} for key in some]
            answers = self._gateway.call("kv/txn", {"success": reads}).get("responses", ())
            if len(answers) != len(reads):
                raise Unavailable(
                    "The server in MAILYARD_ETCD_URL does not answer as etcd 3.4 or later does."
                )
            found += [one["response_range"].get("kvs", [{}])[0] for one in answers]
        return found

    def _key(self, name: str) -> str:
        return _text(f"{self._prefix}leases/{name}".encode())

    def _counter(self, name: str) -> str:
        return _text(f"{self._prefix}tokens/{zlib.crc32(name.encode()) % _COUNTERS}".encode())


def _text(raw: bytes) -> str:
    return b64encode(raw).decode()


def _value(entry: Document) -> _Value | None:
    return json.decode(b64decode(entry["value"]), type=_Value) if entry else None
