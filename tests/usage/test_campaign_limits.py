from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Barrier

import pytest

from mailyard.campaigns import reach
from mailyard.campaigns.admission import Admission
from mailyard.campaigns.catalogue import read_campaign
from mailyard.campaigns.schedule import Once
from mailyard.delivery.reviews import ask_for_review
from mailyard.errors import OverLimit
from mailyard.stores.ledger.deliveries import State
from mailyard.stores.ledger.suppressions import EVERYTHING, Reason
from mailyard.usage.tables import reservations
from tests.support.dispatching import suppress
from tests.support.feedback import answer
from tests.support.sending import people
from tests.support.yard import on_both_databases

REFUSED = "550 5.7.1 No"


def readers(sending, count):
    return sending.make_list(people(count))


def test_each_send_counts_once_through_a_crash_a_repeat_and_a_retry(yard, sending, books, tenant_id):
    books.quota(sends=10)
    campaign_id = sending.schedule(readers(sending, 6))
    answer(sending, {people(6)[0]: REFUSED, people(6)[1]: State.UNKNOWN}.get)
    assert books.left == 6

    yard.feedback.observers.append(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        books.sends()
    yard.feedback.observers.pop()
    assert (books.sends(), books.left) == (4, 6)
    with yard.stores.database.write() as connection:
        ask_for_review(
            yard.stores.database, connection, f"{sending.run(campaign_id).id}.0000000", yard.clock()
        )
    assert books.sends() == 4
    yard.usage.sweep()
    with yard.stores.database.read() as connection:
        assert not connection.execute(reservations.select()).all()

    books.quota(sends=5)
    with pytest.raises(OverLimit, match="This needs 2, and 1 is left"):
        yard.campaigns.retry(tenant_id, campaign_id, [State.FAILED, State.UNKNOWN])
    yard.campaigns.retry(tenant_id, campaign_id, [State.FAILED])
    assert books.left == 0
    answer(sending)
    assert (books.sends(), books.statement.reserved) == (5, 0)


def test_a_campaign_that_does_not_fit_is_held_whole_and_goes_after_paying(
    plans, yard, sending, books, tenant_id
):
    books.enrol()
    books.do("approve")
    list_id = readers(sending, 5)
    campaign_id = sending.schedule(list_id)
    yard.contacts.append(tenant_id, list_id, [{"email": one} for one in people(8)])
    assert not answer(sending)
    held = sending.campaign(campaign_id)
    assert (held.status, held.has_runs) == ("held", False)
    assert held.notice.startswith(
        "The Free plan allows 5 sends a month. This needs 8, and 5 are left. Upgrade"
    )
    with pytest.raises(OverLimit):
        yard.campaigns.resume(tenant_id, campaign_id)

    books.do("set_plan", "pro", overage=False)
    yard.campaigns.resume(tenant_id, campaign_id)
    sending.tick()
    books.do("set_plan", None)
    assert (len(answer(sending)), books.sends(), books.statement.overage) == (8, 8, 0)


@on_both_databases
def test_of_two_campaigns_that_race_only_one_starts(yard, sending, books, tenant_id, monkeypatch):
    books.quota(sends=10)
    list_id, both_checked, require = readers(sending, 6), Barrier(2), Admission.require
    with yard.stores.database.read() as connection:
        due = [read_campaign(connection, tenant_id, sending.schedule(list_id)) for _ in range(2)]
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as threads:
        patch.setattr(Admission, "require", lambda *given: (require(*given), both_checked.wait(60))[0])
        fires = [threads.submit(yard.firing._fire, one, 1) for one in due]
    assert sorted(type(one.exception()).__name__ for one in fires) == ["NoneType", "OverLimit"]
    assert len(answer(sending)) == 6
    assert sorted(sending.campaign(one.id).status for one in due) == ["completed", "held"]


def test_scheduling_advises_by_the_month_and_leaves_out_the_suppressed(yard, sending, books, monkeypatch):
    monkeypatch.setattr(reach, "COUNTED_UP_TO", 2)
    books.quota(sends=5)
    list_id = readers(sending, 6)
    with pytest.raises(OverLimit, match="Ask the operator for more, or send to fewer people"):
        sending.schedule(list_id)
    suppress(sending, people(1)[0], EVERYTHING, Reason.MANUAL)
    campaign_id = sending.schedule(list_id)
    sending.tick()
    with pytest.raises(OverLimit, match="wait until 1 February"):
        sending.schedule(list_id)
    sending.schedule(list_id, when=Once(yard.clock() + timedelta(days=30)))
    yard.campaigns.cancel(sending.tenant_id, campaign_id)
    assert books.left == 5


@on_both_databases
def test_overage_is_what_went_beyond_the_limit_while_it_was_paid_for(plans, yard, sending, books, tenant_id):
    books.do("set_plan", "pro")
    list_id = readers(sending, 7)
    for sends, overage in (7, 0), (14, 4), (21, 11):
        sending.schedule(list_id)
        answer(sending)
        assert (books.sends(), books.statement.overage) == (sends, overage)
    books.do("set_plan", None)
    yard.clock.advance(days=31)
    assert (books.sends(), books.left) == (0, 5)
    [month] = yard.usage.meter.overages(date(2027, 1, 1))
    assert (month.tenant_id, month.month, month.overage) == (tenant_id, date(2027, 1, 1), 11)


def test_a_sequence_sends_to_those_who_fit_and_the_others_wait(yard, series, books, tenant_id):
    books.quota(sends=2)
    series.begin(series.email("one"))
    yard.contacts.append(tenant_id, series.list_id, [{"email": one} for one in people(3)])
    series.run()
    series.run(minutes=1)
    assert (len(series.got()), books.sends()) == (2, 2)
    books.quota(sends=3)
    series.run(minutes=1)
    assert series.got() == {one: ["one"] for one in people(3)}
