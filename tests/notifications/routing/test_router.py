import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import event

from mailyard.errors import Unavailable
from mailyard.ids import new_id
from mailyard.notifications import topics
from mailyard.notifications.model import Person
from mailyard.notifications.people.caps import Cap
from mailyard.notifications.routing.agenda import TOPIC
from mailyard.notifications.routing.docket import Docket
from mailyard.notifications.routing.router import TURN
from mailyard.notifications.tables import notifications
from mailyard.stores.bus import Message
from mailyard_workers import router
from tests.support.notifications import drain, notices_of, notify, route, submission
from tests.support.server import eventually
from tests.support.yard import on_both_databases


def down(*_):
    raise Unavailable("It is down.")


@pytest.fixture
def before_saving(monkeypatch):
    """Runs something between the next turn's reading and its writing."""

    def before_saving(action):
        def save(docket):
            monkeypatch.undo()
            action()
            docket.save()

        monkeypatch.setattr(Docket, "save", save)

    return before_saving


def test_the_role_finds_what_never_reached_the_bus_and_what_comes_due(yard, clock, post, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(yard.stores.bus, "publish", down)
        lost, later = post(), post(send_at=clock() + timedelta(seconds=2))
    stop = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        role = threads.submit(router.run, yard, stop)
        try:
            eventually(lambda: notices_of(yard, lost))
            assert not notices_of(yard, later)
            clock.advance(seconds=2)
            eventually(lambda: notices_of(yard, later))
        finally:
            stop.set()
    role.result()
    assert len(drain(yard, topics.LANES["email"])) == 2


def test_a_release_that_was_stored_and_not_published_keeps_its_place(yard, post, subjects, monkeypatch):
    post(1)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):  # noqa: PT012
        patch.setattr(yard.stores.bus, "publish", down)
        route(yard)
    assert yard.routing.agenda.tenants_due()
    post(2)
    assert subjects() == [1, 2]


@on_both_databases
def test_accepting_the_same_ids_again_releases_nothing_again(yard, tenant_id, template_id, subjects):
    batch = [submission(yard, tenant_id, template_id=template_id, data={"n": n}) for n in range(2)]
    for expected in ([0, 1], []):
        yard.routing.acceptor.accept(tenant_id, batch)
        assert subjects() == expected
    yard.templates.delete(tenant_id, template_id)
    assert [one.id for one in yard.routing.acceptor.accept(tenant_id, batch)] == [one.id for one in batch]


@on_both_databases
def test_routers_side_by_side_keep_a_cap_exact(yard, tenant_id, post, subjects):
    yard.people.caps.add(tenant_id, Cap(5, 3600))
    for n in range(12):
        post(n)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: yard.routing.router.handle([Message(TOPIC, tenant_id)]), range(4)))
    assert list(dict.fromkeys(subjects())) == [0, 1, 2, 3, 4]


def test_a_turn_starts_over_if_another_has_used_up_the_cap(yard, tenant_id, post, subjects, before_saving):
    yard.people.caps.add(tenant_id, Cap(1, 3600))
    post(1)
    before_saving(lambda: yard.routing.router.settle([post(2).id]))
    assert subjects() == [2]


def test_a_cancellation_wins_against_a_turn_under_way(yard, tenant_id, post, subjects, before_saving):
    first, _ = post(1), post(2)
    before_saving(lambda: yard.routing.agenda.cancel(tenant_id, first.id))
    assert subjects() == [2]


def test_a_notification_that_cannot_be_read_blocks_no_other(yard, post, subjects):
    _, bad, _ = post(1), post(2), post(3)
    with yard.stores.database.write() as connection:
        connection.execute(notifications.update().filter_by(id=bad.id).values(request=b"{"))
    assert subjects() == [1, 3]


def test_one_that_can_no_longer_be_written_fails_with_the_cause(yard, tenant_id, ada, released):
    template = yard.templates.create(
        tenant_id, "Long", "Hi", "<p>Hi</p>", "x" * 1590 + "{{ contact.first_name }}"
    )
    posted = notify(yard, tenant_id, ada, ("sms", "email"), template_id=template.id)
    yard.people.put(tenant_id, Person(ada, "ada@example.org", "+14155550123", first_name="Augusta Ada King"))
    assert len(released()) == 1
    sms = notices_of(yard, posted)["sms"]
    assert (sms.stage, "1,606 characters" in sms.reason) == ("failed", True)


def test_a_large_batch_gives_way_to_single_ones_of_any_tenant(
    yard, tenant_id, other_tenant_id, template_id, post, subjects
):
    everyone = [Person(email=f"p{n % 7}@example.org") for n in range(3 * TURN)]
    batch = [
        submission(yard, tenant_id, to, template_id=template_id, data={"n": n})
        for n, to in enumerate(everyone)
    ]
    yard.routing.acceptor.accept(tenant_id, batch)
    singles = [
        post(-1),
        notify(
            yard,
            other_tenant_id,
            template_id=yard.templates.create(other_tenant_id, "Note", "-2", "<p>Hi</p>").id,
        ),
    ]
    drain(yard, TOPIC)
    yard.routing.router.handle([Message(TOPIC, tenant_id), Message(TOPIC, other_tenant_id)])
    assert all(notices_of(yard, one) for one in singles)
    assert drain(yard, TOPIC) == [Message(TOPIC, tenant_id)]
    order = subjects()
    for person in range(7):
        assert [n for n in order if n >= 0 and n % 7 == person] == list(range(person, 3 * TURN, 7))


def test_choosing_a_turn_takes_no_more_steps_as_one_persons_backlog_grows(yard, tenant_id, clock, post):
    agenda, model, steps = yard.routing.agenda, post(), []

    @event.listens_for(yard.stores.database.engine, "before_cursor_execute")
    def count(_, cursor, *rest):
        cursor.connection.set_progress_handler(lambda: steps.append(1), 100)

    def steps_with(more):
        clock.advance(hours=1)
        times = [clock() - timedelta(seconds=more - n) for n in range(more)]
        agenda.add([replace(model, id=new_id("ntf"), send_at=at, created_at=at) for at in times], ())
        steps.clear()
        assert len(agenda.next_of([tenant_id], TURN)[0]) == TURN
        return len(steps)

    assert 2 * steps_with(TURN) > steps_with(30 * TURN)
