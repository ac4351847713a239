import io
from types import SimpleNamespace

import pytest

from mailyard.audience.appends import NewContact
from mailyard.audience.contacts import ContactEdit
from mailyard.delivery.events import EventType
from mailyard.delivery.marketing_cap.cap import Limit
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.mime import parse
from mailyard.mailboxes.model import Access
from mailyard.mailboxes.sending.model import Composition
from mailyard.notifications.model import Content, Envelope, Person
from mailyard.notifications.sms.keywords import Keywords
from mailyard.notifications.topics import LANES
from mailyard.providers.model import Channel
from mailyard.providers.push.targets import Platform, Target
from mailyard.providers.sms.reports import Keyword
from mailyard.stores.ledger.suppressions import Reason
from tests.support import outbox
from tests.support.endpoint import LOOPBACK
from tests.support.feedback import answer, bounce, learn
from tests.support.history import attempt
from tests.support.mailboxes import arrival, deliver, raw_message
from tests.support.notifications import SENDER, drain, notify
from tests.support.privacy import EMAIL, FIRST, FORMER, LAST, PHONE, USER_ID, work
from tests.support.tracking import count_hits, links_of

NAMED = f"{FIRST} {LAST} <{EMAIL}>"
HTML = '<p>Dear {{ contact.last_name }}, <a href="https://example.com/shop">shop</a>.</p>'


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"allow_networks": LOOPBACK})


@pytest.fixture
def life(yard, tenant_id, sending, joining, series, ada, visitor, endpoint):
    """One person who has had all three products, beside someone who is to stay."""
    yard.events.endpoints.create(tenant_id, endpoint.url, list(EventType))
    yard.marketing_cap.put(tenant_id, Limit(20, 86_400))

    rows = f"email,first_name,last_name\n{FORMER},{FIRST},{LAST}\nann@example.org,Ann,Lee\n"
    rows += f"{FORMER} or so,,\nzebulon at nowhere,{FIRST},{LAST}\nnot an address,Other,Reject\n"
    list_id = yard.lists.create(tenant_id, "Readers").id
    imported = yard.imports.start(tenant_id, list_id, io.BytesIO(rows.encode()), "readers.csv")
    yard.imports.upload(tenant_id, list_id, io.BytesIO(rows.encode("utf-16")), "again.csv")
    work(yard)
    earlier = sending.schedule(list_id, html=HTML)
    answer(sending, {FORMER: f"552 5.2.2 The mailbox of {FIRST} {LAST} <{FORMER}> is full"}.get)
    contact = yard.contacts.add(tenant_id, list_id, NewContact(FORMER), "API")
    yard.contacts.edit(tenant_id, contact.id, ContactEdit(email=EMAIL))
    joining.join(joining.form(), EMAIL)
    series.begin()
    yard.contacts.append(tenant_id, series.list_id, [{"email": EMAIL}])
    series.run()
    campaign = sending.schedule(list_id, html=HTML)
    email = answer(sending)[EMAIL]
    yard.clock.advance(minutes=5)
    html = parse(email.to_bytes(None)).html
    visitor.get(
        links_of(html)[0], follow_redirects=False, headers={"User-Agent": "Mozilla/5.0 Firefox/130.0"}
    )
    count_hits(yard)
    deliver(
        yard,
        ada,
        raw_message(
            "Re: Hello", f"Yours, {FIRST}", sender=NAMED, in_reply_to=parse(email.to_bytes(None)).message_id
        ),
        mail_from=EMAIL,
    )
    yard.suppression_list.add(tenant_id, EMAIL, Reason.MANUAL)
    yard.suppression_list.remove(tenant_id, EMAIL, by="Ann", note=f"{FIRST} rang")

    user = yard.people.users.put(tenant_id, Person(USER_ID, EMAIL, PHONE, None, FIRST, LAST))
    yard.devices.register(tenant_id, USER_ID, Target(Platform.FCM, "token-of-a-phone"), f"{FIRST}'s phone")
    greeting = Content(f"Hello {FIRST}", f"Dear {FIRST} {LAST}")
    for to, channel in ((USER_ID, "email"), (USER_ID, "sms"), (Person(phone=PHONE), "sms")):
        attempt(yard, notify(yard, tenant_id, to, [channel], content=greeting), channel, reply=f"250 {LAST}")

    both = Envelope(SENDER, to=("ann@example.org",), cc=(NAMED,))
    shared = notify(yard, tenant_id, Person(email="ann@example.org"), content=greeting, envelope=both)
    attempt(yard, shared)
    in_app = notify(yard, tenant_id, USER_ID, ["in_app"], content=greeting)
    yard.history.feed.put(in_app, attempt(yard, in_app, "in_app"))
    for lane in LANES.values():
        drain(yard, lane)
    yard.people.opt_outs.add(tenant_id, user, Channel.SMS)
    Keywords(yard.stores, yard.events, yard.clock).hear(tenant_id, Keyword("SM1", PHONE, True, None), "STOP")
    yard.letters.send(
        tenant_id,
        sender=NamedAddress("news@example.com"),
        to=NamedAddress(EMAIL, FIRST),
        subject="Test",
        html="<p>Hi</p>",
        text="Hi",
    )

    deliver(yard, ada, raw_message("Unrelated"))
    deliver(yard, ada, bounce(EMAIL), mail_from="")
    outbox.send(yard, ada, "grace@example.net", bcc=[NAMED], subject="Blind copy")
    outbox.send(yard, ada, NAMED, subject=f"For {FIRST} {LAST}")
    yard.sending.drafts.save(Access(ada, ada), Composition(to=[NAMED], text=f"Dear {FIRST}"))
    raw = raw_message("Invoice", sender=NAMED)
    held = arrival(yard, ada, raw, mail_from=EMAIL)
    yard.screening.quarantine.put(held, parse(raw), ["A virus"])
    yard.contents.release(tenant_id, held.source)
    yard.clock.advance(minutes=1)
    outbox.post_outside(yard)
    yard.mail_search.settle(ada)
    learn(yard)
    yard.history.sweep()
    yard.unsubscribes.leave(token := email.unsubscribe_url.rpartition("/")[2])
    return SimpleNamespace(
        list_id=list_id, campaigns=[earlier, campaign], import_id=imported.id, shared=shared, token=token
    )
