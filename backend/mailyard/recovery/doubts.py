"""Pausing the campaigns and sequences that may have sent more than the restored ledger knows of."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from sqlalchemy import exists, select

from mailyard.accounts.tables import tenants
from mailyard.campaigns.model import Mode
from mailyard.campaigns.tables import campaigns, lock_tenant, runs
from mailyard.sequences import mailings
from mailyard.sequences.catalogue import read_sequence, update_sequence
from mailyard.sequences.model import Status
from mailyard.sequences.tables import lock_sequences, places, sequences
from mailyard.stores.database import Database

CAMPAIGN_IN_DOUBT = (
    "A backup was restored, and what this campaign sent after that backup is not on record. "
    "If you resume it, those people get it again."
)
SEQUENCE_IN_DOUBT = (
    "A backup was restored, and what this sequence sent after that backup is not on record. "
    "Resume it and skip the overdue emails, or those people get them again."
)
_UNFINISHED = exists().where(runs.c.campaign_id == campaigns.c.id, runs.c.finished_at.is_(None))


@dataclass(frozen=True, slots=True)
class Paused:
    kind: Literal["campaign", "sequence"]
    tenant_id: str
    workspace: str
    id: str
    name: str


def pause_campaigns(database: Database, now: datetime) -> None:
    """Those that were under way, and those whose time has come since."""
    in_doubt = (
        campaigns.c.sequence_id.is_(None)
        & campaigns.c.mode.in_([Mode.ACTIVE.value, Mode.HELD.value])
        & (_UNFINISHED | (campaigns.c.next_fire_at <= now))
    )
    with database.read() as connection:
        tenant_ids = connection.scalars(select(campaigns.c.tenant_id).where(in_doubt).distinct()).all()
    for tenant_id in tenant_ids:
        with database.write() as connection:
            lock_tenant(database, connection, tenant_id)
            theirs = campaigns.update().where(in_doubt, campaigns.c.tenant_id == tenant_id)
            connection.execute(theirs.values(mode=Mode.PAUSED.value, notice=CAMPAIGN_IN_DOUBT))


def pause_sequences(database: Database, now: datetime) -> None:
    """Those in which someone has fallen due, or was being sent to."""
    due = exists().where(places.c.sequence_id == sequences.c.id, places.c.due_at <= now)
    sending = exists().where(campaigns.c.sequence_id == sequences.c.id, _UNFINISHED)
    active = select(sequences.c.tenant_id, sequences.c.id).where(sequences.c.status == Status.ACTIVE.value)
    with database.read() as connection:
        found = connection.execute(active.where(due | sending)).all()
    for tenant_id, sequence_id in found:
        with database.write() as connection:
            lock_tenant(database, connection, tenant_id)
            lock_sequences(database, connection, tenant_id)
            one = read_sequence(connection, tenant_id, sequence_id)
            if one.status is Status.ACTIVE:
                one = replace(
                    one, status=Status.PAUSED, pauses=one.pauses.begun(now), notice=SEQUENCE_IN_DOUBT
                )
                update_sequence(connection, one)
                mailings.steer_campaigns(connection, one)


def still_paused(database: Database) -> list[Paused]:
    """Whatever an owner does with one clears its notice."""
    of_campaigns = (
        select(tenants.c.id, tenants.c.name, campaigns.c.id, campaigns.c.name)
        .join_from(campaigns, tenants)
        .where(campaigns.c.mode == Mode.PAUSED.value, campaigns.c.notice == CAMPAIGN_IN_DOUBT)
    )
    of_sequences = (
        select(tenants.c.id, tenants.c.name, sequences.c.id, sequences.c.plan["name"].as_string())
        .join_from(sequences, tenants)
        .where(sequences.c.status == Status.PAUSED.value, sequences.c.notice == SEQUENCE_IN_DOUBT)
    )
    with database.read() as connection:
        found = [Paused("campaign", *row) for row in connection.execute(of_campaigns)]
        found += [Paused("sequence", *row) for row in connection.execute(of_sequences)]
    return sorted(found, key=lambda one: (one.workspace, one.kind, one.id))
