"""Sends that the meter has, and those that are promised but not yet counted.

One statement reads both, so a send that passes from one to the other meanwhile is in exactly one.
"""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, Connection, ScalarSelect, Select, bindparam, case, exists, func, select

from mailyard.campaigns.tables import chunks, runs
from mailyard.delivery.reviews import reviews
from mailyard.delivery.tables import letters
from mailyard.mailboxes.sending.model import Stage as OutgoingStage
from mailyard.mailboxes.sending.tables import outgoing
from mailyard.notifications.model import Stage
from mailyard.notifications.routing.tables import agenda
from mailyard.notifications.tables import notices
from mailyard.providers.model import Channel
from mailyard.stores.database import Database
from mailyard.stores.schema import Key, from_microseconds
from mailyard.usage.tables import reservations, usage_months

_TENANT = bindparam("tenant", type_=Key)


@dataclass(frozen=True, slots=True)
class Commitments:
    this_month: int
    ever: int
    reserved: int


def _sum(column: ColumnElement[int]) -> Select[int]:
    return select(func.coalesce(func.sum(column), 0))


def _of_run(column: ColumnElement[int]) -> ScalarSelect[int]:
    return (
        _sum(column).where(chunks.c.run_id == reservations.c.run_id).correlate(reservations).scalar_subquery()
    )


# A run holds its whole audience at first. Then it gives back each who turns out not to be sent to.
_LIKELY = _of_run(chunks.c.sent + chunks.c.queued + chunks.c.deferred)
_IS_WALKED = exists().where(runs.c.id == reservations.c.run_id, runs.c.fanned_out).correlate(reservations)
_EXPECTED = case((_IS_WALKED & (reservations.c.people > _LIKELY), _LIKELY), else_=reservations.c.people)
_HELD = select((_EXPECTED - reservations.c.counted).label("sends")).filter(
    reservations.c.tenant_id == _TENANT
)
_RUNS = _HELD.subquery()

# For `IS NOT NULL`, SQLite would read every review and not the index.
_UNREVIEWED = select(reviews.c.batch).where(reviews.c.due_at >= from_microseconds(0))
# The concatenation keeps the planner from walking all that the tenant has ever sent.
_JUST_SENT = notices.c.id.in_(_UNREVIEWED), notices.c.tenant_id + "" == _TENANT
_NOTICES = _sum(notices.c.people).where(notices.c.channel == Channel.EMAIL.value)
_MAIL = _sum(outgoing.c.outsiders)
_LETTERS = select(func.count()).select_from(letters).where(letters.c.metered)
_MONTHS = _sum(usage_months.c.sends).where(usage_months.c.tenant_id == _TENANT)
_PARTS = (
    _MONTHS.where(usage_months.c.month == bindparam("month")),
    _MONTHS,
    _sum(_RUNS.c.sends).where(_RUNS.c.sends > 0),
    _sum(agenda.c.emails).where(agenda.c.tenant_id == _TENANT),
    _NOTICES.where(notices.c.tenant_id == _TENANT, notices.c.stage == Stage.RELEASED.value),
    _NOTICES.where(*_JUST_SENT, notices.c.stage == Stage.SENT.value),
    _MAIL.where(outgoing.c.tenant_id == _TENANT, ~outgoing.c.finished).where(
        outgoing.c.stage + "" == OutgoingStage.RELEASED.value
    ),
    _MAIL.where(outgoing.c.id.in_(_UNREVIEWED), outgoing.c.tenant_id + "" == _TENANT, outgoing.c.finished),
    _LETTERS.where(letters.c.holds_room_of == _TENANT),
    _LETTERS.where(letters.c.id.in_(_UNREVIEWED), letters.c.tenant_id + "" == _TENANT).where(
        (letters.c.holds_room_of + "").is_(None)
    ),
)
_ALL = select(*(part.scalar_subquery() for part in _PARTS))
_IS_OPEN = exists().where(runs.c.id == reservations.c.run_id, runs.c.finished_at.is_(None))
_SPENT = reservations.delete().where(~_IS_OPEN, reservations.c.counted >= _of_run(chunks.c.sent))


def read_commitments(connection: Connection, tenant_id: str, month: date) -> Commitments:
    this_month, ever, *open_ = map(int, connection.execute(_ALL, {"tenant": tenant_id, "month": month}).one())
    return Commitments(this_month, ever, sum(open_))


def hold(database: Database, connection: Connection, tenant_id: str, run_id: str, people: int) -> None:
    """For a run that is sent again, `people` come on top of those who were sent to or still wait."""
    sums = select(func.sum(chunks.c.sent), func.sum(chunks.c.queued + chunks.c.deferred))
    sent, waiting = (int(one or 0) for one in connection.execute(sums.filter_by(run_id=run_id)).one())
    row = {"run_id": run_id, "tenant_id": tenant_id, "people": sent + waiting + people, "counted": sent}
    insert = database.insert(reservations).values(row)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["run_id"], set_={"people": row["people"]})
    )


def drop_spent(database: Database) -> None:
    with database.read() as connection:
        if not connection.scalar(select(reservations.c.run_id).limit(1)):
            return
    with database.write() as connection:
        connection.execute(_SPENT)
