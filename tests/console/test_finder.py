import email
from datetime import timedelta

import pytest

from mailyard.accounts.system_mail import Note
from mailyard.console.messages import finder
from mailyard.delivery.trails import tokens_of
from mailyard.errors import Invalid
from mailyard.mail.addresses import NamedAddress
from mailyard.notifications.model import Person
from mailyard.paging import Paging
from mailyard.stores.ledger.deliveries import Claim, Event, Settlement, State, Ticket
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notices_of, notify, route
from tests.support.outbox import GRACE, parsed, post, send
from tests.support.sending import SENDER
from tests.support.web import text_of
from tests.support.yard import on_both_databases


def found(yard, text, tenant_id=None):
    return [(one.product, *one.recipients) for one in yard.console.finder.everywhere(text, tenant_id)]


def hand_over(yard, batch, address, provider_id):
    ticket, ledger = Ticket("tok", "a lane", yard.clock() + timedelta(minutes=1)), yard.stores.deliveries
    ledger.exchange([], [Claim(batch, address, 1)], ticket)
    ledger.exchange(
        [Settlement(batch, address, "tok", State.SENT, "250 Taken", None, provider_id)], [], ticket
    )


def test_a_campaigns_message_is_found_by_what_it_carried(yard, sending, tenant_id):
    campaign_id = sending.schedule(sending.make_list(["ada@example.org", GRACE]))
    sending.send_all()
    [captured] = yard.outbox.page(tenant_id, Paging(), GRACE).items
    message = email.message_from_bytes(yard.outbox.get(tenant_id, captured.id)[1])
    token = message["Message-ID"].strip("<> \r\n").partition("@")[0]

    for text in (f"Message-ID: {message['Message-ID'].strip()}", token, f"<B-{token.upper()}@example.com>"):
        assert found(yard, text) == [("campaign", GRACE)]
    assert found(yard, token[:-1] + ("0" if token[-1] != "0" else "1")) == []

    batch = yard.recipients.get(sending.run(campaign_id), GRACE).batch
    yard.stores.deliveries.note(batch, GRACE, Event(yard.clock(), "replied", "Private words"))
    steps = yard.console.finder.everywhere(token)[0].timeline()
    assert {"queued", "sent", "replied"} <= {step.kind for step in steps}
    assert "Private" not in repr(steps)


def test_a_notification_is_found_by_its_ids_its_providers_and_a_number(yard, tenant_id):
    notification = notify(yard, tenant_id, channels=("email", "sms"))
    assert found(yard, notification.id) == [("notification",)] * 2
    route(yard)
    notice = notices_of(yard, notification)["email"]
    hand_over(yard, notice.id, "ada@example.org", "0100018c-77aa")

    for text in (
        notice.id,
        f"<{notice.id}@example.com>",
        "0100018c-77aa",
        "<0100018c-77aa@email.amazonses.com>",
    ):
        assert found(yard, text) == [("notification", "ada@example.org")]
    assert ("notification", "+14155550123") in found(yard, "+1 415 555 0123")


def test_mailboxes_mail_is_found_by_message_id_and_by_our_id(yard, ada, stranger):
    raw = raw_message(message_id="<Case.1@example.net>")
    kept = deliver(yard, ada, raw)
    deliver(yard, stranger, raw)
    deliver(yard, ada, raw_message(in_reply_to="<Case.1@example.net>"))
    copy = send(yard, ada, GRACE)

    assert sorted(found(yard, "<Case.1@example.net>")) == [
        ("incoming", ada.address),
        ("incoming", stranger.address),
    ]
    assert (
        found(yard, "<Case.1@example.net>", ada.tenant_id)
        == found(yard, kept.id)
        == [("incoming", ada.address)]
    )
    assert found(yard, parsed(yard, ada, copy).message_id) == found(yard, copy.id) == [("outgoing", GRACE)]


@on_both_databases
def test_an_address_is_found_in_every_product_and_its_timelines_show_no_words(
    yard, operator, sending, tenant_id, other_tenant_id, ada, stranger, recorded
):
    sending.schedule(sending.make_list([GRACE]))
    sending.tick()

    notify(yard, other_tenant_id, Person(email=GRACE))
    route(yard)
    words = {"subject": "Secret", "text": "Secret"}
    yard.letters.send(tenant_id, sender=SENDER, to=NamedAddress(GRACE, "Grace"), html="Secret", **words)
    with yard.stores.database.write() as connection:
        yard.system_mail.send(connection, GRACE, Note("Secret", []))
    send(yard, ada, "bob@example.org", bcc=[GRACE], **words)
    yard.clock.advance(minutes=1)
    post(yard)
    deliver(yard, stranger, raw_message(**words))
    yard.mail_search.rebuild(stranger)

    everything = yard.console.finder.everywhere("Grace <GRACE@example.net>")

    products = ["campaign", "incoming", "letter", "letter", "notification", "outgoing"]
    assert sorted(one.product for one in everything) == products
    assert {one[0] for one in found(yard, GRACE, other_tenant_id)} == {"incoming", "notification"}
    pages = [operator.get("/operator/messages", params={"q": GRACE})]
    pages += [operator.get("/operator/messages/timeline", params={"key": one.key}) for one in everything]
    assert all(GRACE in text_of(page) and "Secret" not in page.text for page in pages)
    assert recorded()[0] == ("message.looked_up", None)
    assert recorded().count(("message.traced", other_tenant_id)) == 2
    system = next(one for one in everything if one.tenant_id == "system")
    assert found(yard, tokens_of(yard.stores.vault).sign(system.key, 0)) == [("letter", GRACE)]


def test_a_page_asks_a_fixed_number_of_workspaces_and_mailboxes(yard, ada, bob, stranger, monkeypatch):
    monkeypatch.setattr(finder, "TENANTS_A_PAGE", 1)
    monkeypatch.setattr(finder, "MAILBOXES_A_PAGE", 1)
    deliver(yard, stranger, raw_message(message_id="<late@example.net>"))
    search = yard.console.finder.search

    pages = [search("late@example.net")]
    while pages[-1].next_cursor:
        pages.append(search("late@example.net", cursor=pages[-1].next_cursor))

    assert [len(page.items) for page in pages] == [0, 0, 1]


def test_what_is_no_id_finds_nothing_or_is_refused(yard, operator, ada):
    for text in ("%", "@", "run_" + "0" * 27, "mbx_" + "0" * 27, "é@ü", "a b", "msg_"):
        assert found(yard, text) == []
    for text in ("<>", "a\nb", "x" * 999):
        with pytest.raises(Invalid):
            found(yard, text)
    assert "Give an id or an address" in text_of(operator.get("/operator/messages?q=<>"))
    assert operator.get("/operator/messages?q=a&cursor=!").status_code == 422
    for key in ("", "run_1", "run_1 a@example.com", f"{ada.id} msg_1", "ntf_1 sms", "qua_1"):
        assert operator.get("/operator/messages/timeline", params={"key": key}).status_code == 404
