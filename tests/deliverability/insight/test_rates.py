from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import func, select

from mailyard.deliverability.insight.mailbox_providers import Provider, provider_of_host
from mailyard.deliverability.insight.periods import Period, Span
from mailyard.deliverability.insight.rollups import sample_of
from mailyard.deliverability.insight.tables import recipient_domains, rollups
from mailyard.errors import Unavailable
from mailyard.mail.feedback.model import Cause, Diagnosis, Finding, Kind, Report
from mailyard.stores.ledger.deliveries import State
from tests.support.feedback import BLOCKED, answer, learn
from tests.support.sending import people
from tests.support.web import text_of
from tests.support.yard import on_both_databases

REPLIES = {
    "ann@gmail.com": None,
    "ben@gmail.com": None,
    "cat@gmail.com": "550 5.1.1 <cat@gmail.com> No such user",
    "dan@hotmail.com": BLOCKED,
    "eve@hotmail.com": BLOCKED,
    "fay@yahoo.com": State.DEFERRED,
    "gus@initech.io": None,
}


def send(sending, replies=REPLIES):
    sending.schedule(sending.make_list(list(replies), f"List {sending.yard.clock()}"))
    return answer(sending, replies.get)


def rates(api, **query):
    return api.get("/v1/deliverability/rates", params=query).raise_for_status().json()["data"]


def sent_by(api, by):
    return {one["key"]: one["total"]["sent"] for one in rates(api, by=by)}


def size(yard, table):
    with yard.stores.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


@on_both_databases
def test_each_attempt_counts_once_through_a_crash(yard, sending, api, other_api):
    def crash(connection, facts):
        raise Unavailable("The process died before its commit.")

    send(sending)
    yard.feedback.observers.append(crash)
    with pytest.raises(Unavailable):
        learn(yard)
    yard.feedback.observers.remove(crash)
    learn(yard)
    learn(yard)
    assert rates(api)[0]["total"] == {
        "sent": 6,
        "delivered": 3,
        "bounced": 3,
        "failed": 0,
        "deferred": 1,
        "complained": 0,
        "delivery_rate": 0.5,
        "deferral_rate": 1 / 7,
        "bounce_rate": 0.5,
        "complaint_rate": 0,
    }
    assert sent_by(api, "provider") == {"gmail": 3, "microsoft": 2, "other": 1, "yahoo": 0}
    assert (sent_by(api, "domain"), sent_by(api, "stream")) == ({"example.com": 6}, {"bulk": 6})
    assert rates(api, provider="microsoft", domain="EXAMPLE.com")[0]["total"]["bounce_rate"] == 1
    assert rates(api, stream="personal")[0]["total"]["delivery_rate"] is None
    assert rates(other_api)[0]["total"]["sent"] == 0


def test_late_feedback_counts_once_on_the_day_that_its_message_went(yard, sending, api, clock):
    emails = send(sending, dict.fromkeys(["ann@gmail.com", "ben@gmail.com"]))
    ann, ben = (one.trail.token for one in emails.values())
    clock.advance(days=2)
    bounces = [
        Report(Kind.BOUNCE, (Finding("", Diagnosis(Cause.NO_SUCH_USER, dead=dead), "550 No"),), token=ann)
        for dead in (False, True)
    ]
    yard.feedback.hear([*bounces, *[Report(Kind.COMPLAINT, token=ben)] * 2], "ses", b"", None)
    learn(yard)
    steps = rates(api, period="7d")[0]["steps"]
    seen = [(one["starts_at"], one["delivered"], one["bounced"], one["complained"]) for one in steps]
    assert [one for one in seen if any(one[1:])] == [("2027-01-04T00:00:00Z", 1, 1, 1)]


@on_both_databases
def test_a_companys_first_mail_moves_to_the_provider_that_hosts_it(yard, sending, api, insight, resolver):
    resolver.mx_records["initech.io"] = [(1, "aspmx.l.google.com"), (20, "backup.initech.io")]
    resolver.failing_names.add("hooli.io")
    send(sending, dict.fromkeys(["ann@gmail.com", "gus@initech.io", "hal@hooli.io", "ida@example.org"]))
    learn(yard)
    assert sent_by(api, "provider") == {"other": 3, "gmail": 1}
    assert not insight.rollups.place_some(resolver)
    assert sent_by(api, "provider") == {"other": 2, "gmail": 2}
    yard.clock.advance(seconds=1)
    send(sending, {"joe@initech.io": None})
    learn(yard)
    assert sent_by(api, "provider") == {"gmail": 3, "other": 2}
    assert (size(yard, rollups), size(yard, recipient_domains)) == (2, 2)
    for days, left in ((1, (2, 1)), (92, (0, 0))):
        yard.clock.advance(days=days)
        insight.sweep()
        assert (size(yard, rollups), size(yard, recipient_domains)) == left


@pytest.mark.parametrize("options", [{}])
def test_an_install_that_only_captures_asks_no_name_server(yard, sending, insight, resolver):
    send(sending)
    learn(yard)
    insight.rollups.place_some(resolver)
    assert size(yard, rollups)
    assert not size(yard, recipient_domains)


@pytest.mark.parametrize(
    ("host", "provider"),
    [
        ("acme-com.mail.protection.outlook.com", Provider.MICROSOFT),
        ("acme-com.o-v1.mx.microsoft", Provider.MICROSOFT),
        ("mta5.am0.yahoodns.net", Provider.YAHOO),
        ("mx.notgoogle.com", Provider.OTHER),
        ("google.com.example.net", Provider.OTHER),
        ("", Provider.OTHER),
    ],
)
def test_a_provider_is_known_by_its_mail_hosts(host, provider):
    assert provider_of_host(host) is provider


@pytest.mark.parametrize(
    ("zone", "day"), [("UTC", "2027-01-04T00:00:00Z"), ("Asia/Kolkata", "2027-01-04T18:30:00Z")]
)
def test_a_day_begins_in_the_readers_zone(yard, sending, api, clock, zone, day):
    clock.advance(hours=9, minutes=40)  # Ten past midnight in India.
    send(sending, {"ann@gmail.com": None})
    learn(yard)
    assert [one["starts_at"] for one in rates(api, timezone=zone)[0]["steps"] if one["sent"]] == [day]


def test_steps_follow_a_change_of_the_clocks():
    now, berlin = datetime(2027, 10, 31, 23, 30, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    days, hours = (Period.ending(now, span, berlin).starts for span in (Span.WEEK, Span.DAY))
    assert days[-1] - days[-2] == timedelta(hours=25)
    assert len(set(hours)) == 24
    assert hours[-1] - hours[0] == timedelta(hours=23)


@on_both_databases
def test_refusals_come_commonest_first_with_advice_and_a_sample(yard, sending, api, dashboard, other_api):
    send(
        sending,
        REPLIES | {"eve@hotmail.com": BLOCKED + " <b>x</b>", "dan@hotmail.com": BLOCKED + " <b>x</b>"},
    )
    learn(yard)
    first, second, _ = api.get("/v1/deliverability/refusals").json()["data"]
    assert (first["cause"], first["bounced"], first["providers"]) == ("policy", 2, {"microsoft": 2})
    assert second["reply"] == "550 5.1.1 <…@gmail.com> No such user"
    page = text_of(dashboard.get("/refusals?provider=microsoft"))
    assert first["what_to_do"] in page
    assert "<b>x</b>" in page
    assert second["title"] not in page
    assert other_api.get("/v1/deliverability/refusals").json()["data"] == []


@pytest.mark.parametrize(
    "reply", ["to ann.lee@a.io", "<ann+x@a.io>", "rcpt:ann@a.io", "'ann@a.io'", "x,ann@a.io"]
)
def test_a_sample_names_no_one(reply):
    assert "ann" not in sample_of(reply)
    assert "…@a.io" in sample_of(reply)


def test_the_page_marks_what_is_past_a_threshold_on_a_fair_sample(yard, sending, dashboard, other_dashboard):
    send(sending)
    learn(yard)
    page = text_of(dashboard.get("/deliverability?by=provider&period=nonsense"))
    assert "Bounce rate 50.0%" in page
    assert "Pause at 3%" in page
    assert "Warning at 0.1%" in page
    assert "Mon 4 Jan 66.7% 0% 100% —" in page  # The chart's table.
    yard.clock.advance(seconds=1)
    send(sending, dict.fromkeys(people(194)) | dict.fromkeys(people(4), BLOCKED))
    learn(yard)
    assert "Bounce rate Too high 3.5%" in text_of(dashboard.get("/deliverability"))
    assert "No match" in text_of(dashboard.get("/deliverability?domain=other.example"))
    for path in ("/deliverability", "/refusals"):
        assert "Nothing has been sent yet" in text_of(other_dashboard.get(path))


@pytest.mark.parametrize("field", ["period", "timezone", "provider", "stream", "by"])
def test_a_wrong_parameter_is_named(api, field):
    response = api.get("/v1/deliverability/rates", params={field: "nonsense"})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
