"""The demo's made-up past: six weeks of shop mail with one bad day, DMARC reports, and what waits now."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import partial

from mailyard.deliverability.dmarc.intake import Cover
from mailyard.deliverability.insight.mailbox_providers import Provider
from mailyard.deliverability.insight.rollups import Cell, Sum, slot_of
from mailyard.deliverability.insight.tables import COUNTED
from mailyard.delivery.lanes import TRANSACTIONAL
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.feedback.dmarc_reports import AggregateReport, AuthResult, PublishedPolicy, Row
from mailyard.mail.feedback.replies import diagnose
from mailyard.mail.trail import Stream
from mailyard.stores.bus import Message
from mailyard.stores.ledger.deliveries import Claim, Settlement, State, Ticket
from mailyard.usage.meter import Product
from mailyard.yard import Yard

_DOMAIN, _SHOP = "roastery.example", "shop.roastery.example"
_DAYS, _BAD_DAY = 42, 9
_PRODUCTS = {Stream.TRANSACTIONAL: Product.NOTIFICATION, Stream.PERSONAL: Product.MAILBOX}
_SHARES = {
    Provider.GMAIL: 0.44,
    Provider.MICROSOFT: 0.23,
    Provider.YAHOO: 0.1,
    Provider.APPLE: 0.08,
    Provider.OTHER: 0.15,
}
_SLOW_DOWN = "421 4.7.28 Sample reply: too many messages from 192.0.2.25, slow down"
_GREYLISTED = "451 4.7.1 Sample reply: greylisted, try again in 20 minutes"
_FULL = "452 4.2.2 Sample reply: the mailbox is over quota"
_REFUSALS = (  # How it ended, its reply, its usual share, and who gives it most.
    ("refused", "550 5.1.1 Sample reply: <…@example.com> user unknown", 0.004, Provider.YAHOO),
    ("returned", "552 5.2.2 Sample reply: the mailbox is full", 0.0012, Provider.APPLE),
    ("refused", "550 5.7.1 Sample reply: 192.0.2.25 is on our blocklist", 0.0004, Provider.MICROSOFT),
    ("deferred", _SLOW_DOWN, 0.006, Provider.MICROSOFT),
    ("deferred", _GREYLISTED, 0.003, Provider.OTHER),
    ("complained", "", 0.0003, Provider.YAHOO),
)
_WAITING = (
    ("harbour-hotel.example", 7, _SLOW_DOWN),
    ("cafe3.example", 3, _GREYLISTED),
    ("cafe3.example", 1, _FULL),
)
_SOURCES = (  # Its address, messages a day, and the domain and result of DKIM and of SPF.
    ("192.0.2.25", 600, (_DOMAIN, "pass"), (_DOMAIN, "pass")),
    ("198.51.100.7", 20, (_DOMAIN, "pass"), ("alumni.example", "pass")),
    ("198.51.100.90", 14, ("helpdesk.example", "pass"), ("helpdesk.example", "pass")),
    ("203.0.113.66", 6, ("", "none"), (_DOMAIN, "fail")),
)


def fill(yard: Yard, tenant_id: str) -> None:
    yard.domains.add(tenant_id, _SHOP, verified=True)
    yard.warm_up.set_domain(tenant_id, _SHOP, warm=False, daily_limit=6000)
    chance, now = random.Random(5), yard.clock()
    sums: dict[Cell, Sum] = defaultdict(Sum)
    used = Counter[tuple[str, date, str]]()
    for days_ago, at, domain, stream, messages in _sendings(now, chance):
        for provider, share in _SHARES.items():
            cell, accepted = (
                Cell(tenant_id, slot_of(at), domain, stream, provider, ""),
                round(messages * share),
            )
            for column, reply, usual, worst in _REFUSALS:
                worse = (4 if provider is worst else 1) * (5 if days_ago == _BAD_DAY else 1)
                count = int(accepted * usual * worse * chance.uniform(0.6, 1.3) + chance.random())
                if count:
                    found = sums[cell._replace(cause=diagnose(reply).cause if reply else "")]
                    found.counts[COUNTED.index(column)] += count
                    found.reply = reply
            sums[cell].counts[COUNTED.index("accepted")] += accepted
            used[tenant_id, at.date(), _PRODUCTS[stream].value] += accepted
    with yard.stores.database.write() as connection:
        yard.feedback.insight.rollups.add(connection, sums)
        yard.usage.meter.add(connection, used)
    _report(yard, now, chance)
    _defer(yard, tenant_id, now)


def _sendings(now: datetime, chance: random.Random) -> Iterator[tuple[int, datetime, str, Stream, float]]:
    """No bulk mail is made up, so that its figures are those of the campaigns' own reports."""
    for days_ago in range(_DAYS):
        at = now - timedelta(days=days_ago)
        size = (0.6 if at.weekday() > 4 else 1) * (1.5 - days_ago / 60)
        yield days_ago, at, _DOMAIN, Stream.PERSONAL, chance.uniform(20, 60)
        for hours in range(0, 24, 6 if days_ago else 1):
            messages = size * chance.uniform(40, 90) * (6 if days_ago else 1)
            yield days_ago, at - timedelta(hours=hours), _SHOP, Stream.TRANSACTIONAL, messages


def _report(yard: Yard, now: datetime, chance: random.Random) -> None:
    intake, midnight = (
        yard.feedback.insight.dmarc_intake,
        now.replace(hour=0, minute=0, second=0, microsecond=0),
    )
    policy = PublishedPolicy(_DOMAIN, "quarantine", "quarantine", 100, "r", "r")
    for days_ago in range(_DAYS, 0, -1):
        begin, end = (midnight - timedelta(days=days_ago - more) for more in (0, 1))
        for reporter, size in (("bigmail.example", 1.6), ("postbox.example", 0.7)):
            rows = []
            for source, messages, dkim, spf in _SOURCES:
                aligned = [one == (_DOMAIN, "pass") for one in (dkim, spf)]
                forging = 25 if days_ago in (4, 5) and spf[1] == "fail" else 1
                count = round(messages * size * forging * chance.uniform(0.7, 1.3))
                results = (AuthResult(*dkim),), (AuthResult(*spf),)
                disposition = "none" if any(aligned) else "quarantine"
                rows.append(
                    Row(source, count, disposition, aligned[0], aligned[1], _DOMAIN, "", *results, ())
                )
            address = f"dmarc@{reporter}"
            report = AggregateReport(reporter, address, f"sample-{days_ago}", begin, end, policy, tuple(rows))
            intake.store(Cover(new_id("msg"), end, address, reporter), report)
    cover = Cover(new_id("msg"), midnight, "reports@oldhost.example", "")
    intake.refuse(cover, _DOMAIN, "The report's gzip file is cut short.")


def _defer(yard: Yard, tenant_id: str, now: datetime) -> None:
    """Real messages, each with a made-up first attempt. They reach the outbox when their time comes."""
    ledger, ticket = yard.stores.deliveries, Ticket("demo", "demo", now)
    sender, text = NamedAddress(f"orders@{_SHOP}"), "Thank you."
    write = partial(yard.letters.send, tenant_id, sender=sender, subject="Your receipt", html=text, text=text)
    for place, (domain, count, reply) in enumerate(_WAITING):
        retry_at = now + timedelta(minutes=20 + 15 * place)
        for to in (f"guest{place}{number}@{domain}" for number in range(count)):
            batch = write(to=NamedAddress(to)).id
            ledger.exchange([], [Claim(batch, to, 1)], ticket)
            ledger.exchange(
                [Settlement(batch, to, ticket.token, State.DEFERRED, reply, retry_at)], [], ticket
            )
            if turn := yard.letters.open(Message(TRANSACTIONAL.topic, batch)):
                turn.close(None)
