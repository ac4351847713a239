from collections.abc import Iterator, Sequence

from mailyard.audience.spreadsheet import csv_file
from mailyard.clock import Clock
from mailyard.errors import NotFound
from mailyard.notifications.history import export
from mailyard.notifications.history.feed import Feed
from mailyard.notifications.history.records import Record, members_of, read_records
from mailyard.notifications.history.reports import Report, Story, trace, with_reports
from mailyard.notifications.history.search import Plan, Query
from mailyard.notifications.history.standings import Standing, Summary, summarise
from mailyard.notifications.history.upkeep import Upkeep, is_purged
from mailyard.notifications.model import Notification
from mailyard.paging import Page, Paging, cursor_after
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores

MAX_EXAMINED = 5000
"""For one page. If too few of them match, the page is short and its cursor goes on from there."""
_STEP = 200


class History:
    def __init__(self, stores: Stores, settings: Settings, clock: Clock) -> None:
        self._database = stores.database
        self._ledger = stores.deliveries
        self._clock = clock
        self._upkeep = Upkeep(stores.database, stores.blobs, clock)
        self.feed = Feed(stores.database, clock)

    def summary(self, tenant_id: str, notification_id: str) -> Summary:
        with self._database.read() as connection:
            records = read_records(connection, [notification_id])
        if not records or records[0].notification.tenant_id != tenant_id:
            raise NotFound("notification")
        return with_reports(summarise(records[0], self._ledger.read, self._clock()), self._ledger)

    def report(self, tenant_id: str, notification_id: str) -> Report:
        summary = self.summary(tenant_id, notification_id)
        stories = [self._story(summary.record, standing) for standing in summary.standings]
        return Report(summary, stories, is_purged(summary.record))

    def page(self, tenant_id: str, query: Query, paging: Paging) -> Page[Summary]:
        """Newest first."""
        found: list[Summary] = []
        step = min(max(paging.limit + 1, 50), _STEP)
        for number, (some, last) in enumerate(self._walk(tenant_id, query, paging.after, step), 1):
            found += some
            if len(found) > paging.limit:
                break
            if last and number * step >= MAX_EXAMINED:
                return Page(found, cursor_after(last))
        return paging.page(found, lambda one: one.notification.id)

    def export(self, tenant_id: str, query: Query) -> Iterator[bytes]:
        blocks = (
            [export.row(one, on) for one in some for on in one.standings if query.covers(on)]
            for some, _ in self._walk(tenant_id, query, None, _STEP)
        )
        return csv_file(export.HEADER, blocks)

    def purge_if_due(self, notification: Notification) -> None:
        """Call after a notice has reached a final stage. It wipes what a sensitive one no longer needs."""
        self._upkeep.purge_if_due(notification)

    def catch_up(self, tenant_id: str) -> None:
        """Make all that the tenant has sent so far findable by address."""
        self._upkeep.catch_up(tenant_id)

    def sweep(self) -> None:
        self._upkeep.sweep()

    def _walk(
        self, tenant_id: str, query: Query, before: str | None, step: int
    ) -> Iterator[tuple[list[Summary], str | None]]:
        plan = Plan(tenant_id, query)
        if plan.by_address:
            self._upkeep.catch_up(tenant_id)
        while True:
            with self._database.read() as connection:
                ids, before = plan.step(connection, before, step)
                records = read_records(connection, ids)
            summaries = [summarise(record, self._ledger.read, self._clock()) for record in records]
            found = [one for one in summaries if any(map(query.covers, one.standings))]
            yield [with_reports(one, self._ledger) for one in found], before
            if before is None:
                return

    def _story(self, record: Record, standing: Standing) -> Story:
        notice, notification = standing.notice, record.notification
        members: Sequence[str] = ()
        if notice and notification.request.digest:
            with self._database.read() as connection:
                members = members_of(connection, notice.id)
        return Story(standing, *trace(notification, standing, self._ledger), record.shown(notice), members)
