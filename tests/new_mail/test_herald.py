import asyncio
import json

import pytest

from mailyard.mailboxes.access.watch import SHOWN
from mailyard.mailboxes.directory.directory import Changes
from mailyard.new_mail.herald import Herald
from mailyard.paging import Paging
from mailyard.providers.http import Http
from mailyard.settings import Settings
from tests.support.endpoint import LOOPBACK
from tests.support.mail_api import frame
from tests.support.mailboxes import deliver, raw_message
from tests.support.push import IPHONE, Subscriber, apns_values
from tests.support.server import eventually
from tests.support.web import text_of
from tests.support.yard import on_both_databases

PHONE = {"platform": "apns", "token": IPHONE.token}


@pytest.fixture
def settings(tmp_path, database_url):
    return Settings(data_dir=tmp_path / "data", database_url=database_url, allow_networks=LOOPBACK)


class Stage:
    """A herald, stepped once a second of the fake clock."""

    def __init__(self, yard, apple):
        self._yard, self._apple = yard, apple
        self._runner, self._http = asyncio.Runner(), Http(yard.guard, clock=yard.clock)
        self.restart()

    def restart(self):
        yard = self._yard
        pusher = yard.channels.pusher(self._http)
        self._herald = Herald(yard.stores, yard.new_mail, yard.devices, pusher, yard.clock)

    def after(self, seconds=10):
        """The alerts of those seconds."""

        async def steps():
            for _ in range(seconds):
                self._herald.step()
                await self._herald.finish()
                self._yard.clock.advance(seconds=1)

        before = len(self._apple.requests)
        self._runner.run(steps())
        return [tuple(one.json["aps"]["alert"].values()) for one in self._apple.requests[before:]]

    def close(self):
        self._runner.run(self._http.close())
        self._runner.close()


@pytest.fixture
def account(yard, tenant_id, apple):
    return yard.providers.accounts.create(tenant_id, "apns", apns_values(apple.url))


@pytest.fixture
def stage(yard, apple, account, ada_api):
    ada_api.post("/v1/devices", json=PHONE).raise_for_status()
    yield (stage := Stage(yard, apple))
    stage.close()


@pytest.fixture
def arrive(yard, ada):
    return lambda subject, to=ada, **fields: deliver(yard, to, raw_message(subject, **fields))


def devices(client):
    return client.get("/v1/devices").json()["data"]


@on_both_databases
def test_new_mail_is_pushed_once_and_a_burst_is_folded(stage, arrive, apple, ada, bob, visitor):
    message = arrive("Lunch?")
    arrive("Not for Ada", bob)
    assert stage.after(5) == [("Grace Hopper", "Lunch?")]
    data = apple.requests[0].json["data"]
    assert (data["event"], data["mailbox_id"], data["message_id"]) == ("NEW_EMAIL", ada.id, message.id)
    assert visitor.post("/receipts/" + data["receipt_url"].rpartition("/")[2]).status_code == 204
    for subject in ("One", "Two", "Three"):
        arrive(subject)
        assert stage.after(4) == []
    assert stage.after(25) == [("3 new messages", "Grace Hopper: Three")]
    stage.restart()
    assert stage.after() == []


def test_a_stream_that_never_pauses_is_still_pushed(stage, arrive):
    alerts = []
    for number in range(12):
        arrive(f"Number {number}")
        alerts += stage.after(1)
    assert [title for title, _ in alerts] == ["8 new messages"]
    assert [title for title, _ in stage.after(40)] == ["4 new messages"]


def test_junk_and_mail_that_was_read_or_moved_or_came_before_are_not_news(stage, arrive, yard, ada, ada_api):
    arrive("Earlier")
    ada_api.post("/v1/devices", json=PHONE)
    yard.screening.senders.put(ada, "spam@example.org", False)
    arrive("Pills", sender="spam@example.org")
    read = f"/v1/messages/{arrive('Read').id}"
    ada_api.patch(read, json={"is_read": True}).raise_for_status()
    ada_api.patch(f"/v1/messages/{arrive('Moved').id}", json={"folder_id": "archive"}).raise_for_status()
    assert stage.after() == []
    ada_api.patch(read, json={"is_read": False})
    assert stage.after() == []


def test_there_is_no_push_while_a_socket_is_open(stage, arrive, open_socket, yard, ada):
    socket, listener = open_socket(ada), yard.stores.signals.listen()
    message = arrive("Seen at once")
    assert frame(socket)["event"] == "NEW_EMAIL"
    eventually(lambda: listener.poll(0).get(SHOWN + ada.id) == message.change_seq)
    assert stage.after() == []
    socket.close()
    arrive("Missed")
    assert stage.after() == [("Grace Hopper", "Missed")]


def test_a_successor_finds_what_it_has_not_heard_of_unless_that_is_old(stage, arrive, clock):
    arrive("Yesterday")
    clock.advance(days=1)
    arrive("Meanwhile")
    stage.restart()
    assert stage.after() == [("Grace Hopper", "Meanwhile")]


def test_a_failure_is_retried_when_the_service_says_and_a_dead_token_removed(stage, arrive, apple, ada_api):
    apple.answer(429, {"reason": "TooManyRequests"}, {"Retry-After": 50})
    apple.answer(410, {"reason": "Unregistered"})
    arrive("Hello")
    assert (len(stage.after(50)), len(devices(ada_api))) == (1, 1)
    assert (len(stage.after(10)), devices(ada_api)) == (1, [])


@on_both_databases
def test_a_device_outlives_a_refresh_but_not_its_sign_in(stage, arrive, yard, ada, ada_api, apple):
    pair = yard.mail_sessions.open_in_app(ada)
    tablet = {"platform": "apns", "token": "cd" * 32}
    ada_api.post("/v1/devices", json=tablet, headers={"Authorization": f"Bearer {pair.access_token}"})
    pair = yard.mail_sessions.refresh(pair.refresh_token)
    arrive("Both")
    assert len(stage.after(40)) == 2
    yard.mail_sessions.end(pair.refresh_token)
    arrive("Only the phone")
    assert (len(stage.after(40)), apple.requests[-1].path) == (1, f"/3/device/{IPHONE.token}")
    yard.directory.change(ada.tenant_id, ada.id, Changes(password="another password"))
    arrive("No one")
    assert (stage.after(), list(yard.devices.watched())) == ([], [])


def test_a_sandbox_with_no_provider_captures_it(stage, arrive, yard, tenant_id, account):
    yard.providers.accounts.delete(tenant_id, account.id)
    arrive("Hello")
    assert stage.after() == []
    [captured] = yard.outbox.page(tenant_id, Paging()).items
    assert json.loads(yard.outbox.get(tenant_id, captured.id)[1])["body"] == "Hello"


def test_only_its_own_mailbox_sees_or_removes_a_device(ada_api, mail_api_for, bob):
    path, bobs = f"/v1/devices/{ada_api.post('/v1/devices', json=PHONE).json()['id']}", mail_api_for(bob)
    assert (devices(bobs), bobs.delete(path).status_code) == ([], 404)
    assert (ada_api.delete(path).status_code, devices(ada_api)) == (204, [])


def test_webmail_turns_it_on_for_this_browser_until_signing_out(webmail, yard, ada):
    path, subscriber = f"{webmail.root}/settings/devices", Subscriber("https://push.example.com/1")
    assert "must first add Web Push" in text_of(webmail.get(path))
    yard.providers.accounts.create(ada.tenant_id, "web_push", {"contact": "ops@example.com"})
    assert yard.channels.web_push_key(ada.tenant_id) in webmail.get(path).text
    form = {"endpoint": subscriber.target.token, "name": "Firefox", **subscriber.keys}
    assert webmail.post(path, data=form | {"auth": ""}).status_code == 422
    assert "Firefox (this browser)" in text_of(webmail.post(path, data=form))
    webmail.post("/mail/sign-out")
    assert yard.new_mail.devices(ada) == []


def test_there_is_no_push_while_sending_is_held(stage, arrive, yard):
    yard.recovery.begin()
    arrive("One")
    assert stage.after() == []
    yard.recovery.release()
    arrive("Two")
    assert stage.after() == [("2 new messages", "Grace Hopper: Two")]
