"""Feedback. Takes closed batches, returned mail, providers' events and DMARC reports; gives suppressions,
timelines, rollups and the guard's alerts. If it dies, what it had not marked as seen or acknowledged comes
again."""

import threading

from mailyard.deliverability.feedback.bounces import REST_TOPIC
from mailyard.deliverability.feedback.hearing import EVENTS_TOPIC
from mailyard.mailboxes import returns
from mailyard.stores.bus.consume import consume, consume_many
from mailyard.yard import Yard
from mailyard_workers.repeat import lead

_AT_ONCE = 50


def review(yard: Yard, stop: threading.Event) -> None:
    def catch_up(_: int) -> None:
        more = True
        while more and not stop.is_set():
            yard.feedback.alerts.send_due()
            more = yard.feedback.reviewer.review_some(yard.regions.reviews)

    lead(yard.stores, yard.regions.lease("feedback"), 0.5, catch_up, stop)


def read_mail(yard: Yard, stop: threading.Event) -> None:
    consume_many(yard.stores.bus, returns.TOPIC, yard.feedback.hearing.mail, stop, most=_AT_ONCE)


def read_events(yard: Yard, stop: threading.Event) -> None:
    consume_many(yard.stores.bus, EVENTS_TOPIC, yard.feedback.hearing.events, stop, most=_AT_ONCE)


def read_dmarc_reports(yard: Yard, stop: threading.Event) -> None:
    consume(yard.stores.bus, returns.DMARC_TOPIC, yard.feedback.insight.dmarc_intake.receive, stop)


def find_providers(yard: Yard, stop: threading.Event) -> None:
    def catch_up(_: int) -> None:
        more = True
        while more and not stop.is_set():
            more = yard.feedback.insight.rollups.place_some(yard.resolver)
            more |= yard.reports.placing.place_some(yard.resolver)

    lead(yard.stores, "mailbox providers", 2, catch_up, stop)


def end_rests(yard: Yard, stop: threading.Event) -> None:
    consume(yard.stores.bus, REST_TOPIC, yard.feedback.bounces.end_rest, stop)


def sweep(yard: Yard, stop: threading.Event) -> None:
    lead(yard.stores, "feedback upkeep", 60, lambda _: yard.feedback.sweep(), stop)
