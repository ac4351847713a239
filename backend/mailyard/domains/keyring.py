"""A domain's DKIM keys, and their rotation.

    pending ─▶ signing ─▶ retiring ─▶ forgotten

A key signs only once its record has been seen, and its predecessor retires in the same transaction.
So exactly one RSA key signs at every moment, and at most one Ed25519 key.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, select

from mailyard.accounts.audit.log import AuditLog
from mailyard.clock import Clock
from mailyard.domains.checks import check_dkim
from mailyard.domains.findings import Finding, Status
from mailyard.domains.keys import RETIREMENT, Algorithm, DkimKey, KeyPair, KeyState, SigningKey, new_key_pair
from mailyard.domains.tables import dkim_keys, domains
from mailyard.errors import Conflict, NotFound
from mailyard.mail.authentication.deadline import Deadline
from mailyard.mail.dns import DnsFailure, Resolver
from mailyard.stores.database import Database
from mailyard.stores.vault import Vault

MAX_KEYS = 10
LOOK_EVERY = timedelta(minutes=10)
_LOOKS_PER_SWEEP = 100

_KEYS = select(dkim_keys, domains.c.name, domains.c.verified_at).join(domains)
# Asked for each notification, and never cached, so that every process follows a rotation at once.
_SIGNING = f"""
    SELECT algorithm, selector, sealed_private_key, verified_at IS NOT NULL
    FROM domains JOIN dkim_keys ON domain_id = id
    WHERE tenant_id = ? AND name = ? AND state = '{KeyState.SIGNING}'
"""


class Keyring:
    def __init__(self, database: Database, vault: Vault, resolver: Resolver, clock: Clock) -> None:
        self._database = database
        self._vault = vault
        self._unseal = lru_cache(maxsize=512)(vault.unseal)
        self._resolver = resolver
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def rotate(self, tenant_id: str, domain_id: str) -> None:
        """Make a successor for each key that signs, unless one is waiting already."""
        pairs = [new_key_pair(algorithm) for algorithm in Algorithm]
        with self._changing(tenant_id, domain_id) as (connection, keys):
            due = _algorithms(keys, KeyState.SIGNING) - _algorithms(keys, KeyState.PENDING)
            self._add(connection, domain_id, keys, [pair for pair in pairs if pair.algorithm in due])
            if due:
                self._record(connection, domain_id, "domain.key_rotation_started")

    def cancel_rotation(self, tenant_id: str, domain_id: str) -> None:
        with self._changing(tenant_id, domain_id) as (connection, keys):
            successors = dkim_keys.c.algorithm.in_(_algorithms(keys, KeyState.SIGNING))
            waiting = dkim_keys.delete().where(_in_state(domain_id, KeyState.PENDING), successors)
            if connection.execute(waiting).rowcount:
                self._record(connection, domain_id, "domain.key_rotation_cancelled")

    def set_ed25519(self, tenant_id: str, domain_id: str, wanted: bool) -> None:
        with self._changing(tenant_id, domain_id) as (connection, keys):
            in_use = Algorithm.ED25519 in _algorithms(keys, KeyState.PENDING, KeyState.SIGNING)
            if wanted != in_use:
                self._record(connection, domain_id, f"domain.ed25519_turned_{'on' if wanted else 'off'}")
            if not wanted:
                is_ed25519 = dkim_keys.c.algorithm == Algorithm.ED25519
                connection.execute(
                    dkim_keys.delete().where(_in_state(domain_id, KeyState.PENDING), is_ed25519)
                )
                self._move(connection, _in_state(domain_id, KeyState.SIGNING) & is_ed25519, KeyState.RETIRING)
            elif not in_use:
                self._add(connection, domain_id, keys, [new_key_pair(Algorithm.ED25519)])

    def vouch(self, tenant_id: str, domain_id: str) -> None:
        """The operator's word that the records of the pending keys are published."""
        with self._changing(tenant_id, domain_id) as (connection, keys):
            pending = [key for key in keys if key.state is KeyState.PENDING]
            if not pending:
                raise Conflict("No key of this domain is waiting for its record.")
            for key in pending:
                self._promote(connection, domain_id, key)

    def signing_key(self, tenant_id: str, name: str) -> SigningKey | None:
        with self._database.read() as connection:
            rows = connection.exec_driver_sql(self._database.native(_SIGNING), (tenant_id, name)).all()
        if not rows:
            return None
        keys = {algorithm: (selector, self._unseal(sealed)) for algorithm, selector, sealed, _ in rows}
        return SigningKey(name, *keys[Algorithm.RSA], bool(rows[0][-1]), keys.get(Algorithm.ED25519))

    def sweep(self) -> None:
        """Forget the keys that have retired, and look for the records of those that wait."""
        now = self._clock()
        retired = (dkim_keys.c.state == KeyState.RETIRING) & (dkim_keys.c.since <= now - RETIREMENT)
        due = _KEYS.where(dkim_keys.c.state == KeyState.PENDING, dkim_keys.c.looked_at <= now - LOOK_EVERY)
        with self._database.write() as connection:
            connection.execute(dkim_keys.delete().where(retired))
            waiting = connection.execute(due.order_by(dkim_keys.c.looked_at).limit(_LOOKS_PER_SWEEP)).all()
        resolver = Deadline(self._resolver, self._clock)
        for row in waiting:
            if resolver.passed:
                break
            key = _key(row)
            finding = key.finding  # A failure counts as a look too, or it would head the queue for ever.
            with suppress(DnsFailure):
                finding = check_dkim(resolver, key.name, key.domain, key.public_key, key.algorithm)
            with self._database.write() as connection:
                self.note(connection, row.domain_id, key, finding)

    def store(self, connection: Connection, domain_id: str, pair: KeyPair, state: KeyState) -> None:
        now = self._clock()
        connection.execute(
            dkim_keys.insert().values(
                domain_id=domain_id,
                selector=pair.selector,
                algorithm=pair.algorithm,
                public_key=pair.public_key,
                sealed_private_key=self._vault.seal(pair.private_key_pem),
                state=state,
                since=now,
                looked_at=now,
                finding={},
            )
        )

    def note(self, connection: Connection, domain_id: str, key: DkimKey, finding: Finding) -> None:
        """Keep what a look-up showed. The key may have moved on, or gone, while it was made."""
        self._lock(connection, domain_id)
        noted = dkim_keys.update().where(_named(domain_id, key)).returning(dkim_keys.c.state)
        state = connection.scalar(noted.values(finding=msgspec.to_builtins(finding), looked_at=self._clock()))
        if state == KeyState.PENDING and finding.status is Status.OK:
            self._promote(connection, domain_id, key)

    @contextmanager
    def _changing(self, tenant_id: str, domain_id: str) -> Iterator[tuple[Connection, list[DkimKey]]]:
        with self._database.write() as connection:
            self._lock(connection, domain_id)
            owned = _KEYS.where(domains.c.tenant_id == tenant_id, domains.c.id == domain_id)
            keys = [_key(row) for row in connection.execute(owned)]
            if not keys:
                raise NotFound("domain")
            yield connection, keys

    def _lock(self, connection: Connection, domain_id: str) -> None:
        self._database.lock(connection, f"keys of {domain_id}")

    def _add(self, connection: Connection, domain_id: str, keys: list[DkimKey], pairs: list[KeyPair]) -> None:
        if len(keys) + len(pairs) > MAX_KEYS:
            raise Conflict(f"A domain has at most {MAX_KEYS} keys. Wait until the old ones have retired.")
        for pair in pairs:
            self.store(connection, domain_id, pair, KeyState.PENDING)

    def _promote(self, connection: Connection, domain_id: str, key: DkimKey) -> None:
        predecessor = _in_state(domain_id, KeyState.SIGNING) & (dkim_keys.c.algorithm == key.algorithm)
        self._move(connection, predecessor, KeyState.RETIRING)
        self._move(connection, _named(domain_id, key), KeyState.SIGNING)
        self._record(connection, domain_id, "domain.key_activated", selector=key.selector)

    def _record(self, connection: Connection, domain_id: str, action: str, **details: str) -> None:
        domain = connection.execute(select(domains).filter_by(id=domain_id)).one()
        self._audit.record(connection, domain.tenant_id, action, domain.name, target_id=domain_id, **details)

    def _move(self, connection: Connection, which: ColumnElement[bool], state: KeyState) -> None:
        connection.execute(dkim_keys.update().where(which).values(state=state, since=self._clock()))


def read_keys(connection: Connection, domain_ids: Collection[str]) -> dict[str, list[DkimKey]]:
    """By domain. The RSA key that signs comes first."""
    found = defaultdict(list)
    for row in connection.execute(_KEYS.where(domains.c.id.in_(domain_ids))):
        found[row.domain_id].append(_key(row))
    return {domain_id: sorted(keys, key=_rank) for domain_id, keys in found.items()}


def _rank(key: DkimKey) -> tuple[object, ...]:
    return (
        key.state is not KeyState.SIGNING,
        key.state,
        key.algorithm is not Algorithm.RSA,
        key.since,
        key.name,
    )


def _key(row: Row[*tuple[Any, ...]]) -> DkimKey:
    finding = msgspec.convert(row.finding, Finding)
    algorithm, state = Algorithm(row.algorithm), KeyState(row.state)
    return DkimKey(row.name, row.selector, algorithm, row.public_key, state, row.since, finding)


def _algorithms(keys: Iterable[DkimKey], *states: KeyState) -> set[Algorithm]:
    return {key.algorithm for key in keys if key.state in states}


def _in_state(domain_id: str, state: KeyState) -> ColumnElement[bool]:
    return (dkim_keys.c.domain_id == domain_id) & (dkim_keys.c.state == state)


def _named(domain_id: str, key: DkimKey) -> ColumnElement[bool]:
    return (dkim_keys.c.domain_id == domain_id) & (dkim_keys.c.selector == key.selector)
