"""An install with something of every product in it, and the proof that all of it still works.

`fill` gives what the world would then hold: keys, ids and links. Those of earlier releases are kept in
tests/releases, so `check` must go on reading every one of them.
"""

import email
import email.policy
import re
from hashlib import sha256
from urllib.parse import urlsplit

from litestar.testing import TestClient

from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.accounts.system_mail import Note
from mailyard.campaigns.chunks import batch_id
from mailyard.campaigns.schedule import Recurring
from mailyard.delivery.events import EventType
from mailyard.delivery.trails import tokens_of
from mailyard.mail.trail import Stream
from mailyard.mailboxes.directory.directory import Terms
from mailyard.mailboxes.moving.remote import Account
from mailyard.notifications.model import Person
from mailyard.notifications.people.links import Holder, PreferenceLinks
from mailyard.paging import Paging
from mailyard.privacy.requests import Kind
from mailyard.providers.model import Channel
from mailyard.stores.ledger.suppressions import Reason
from tests.support.factors import Authenticator, guard
from tests.support.mail_api import grant
from tests.support.mailboxes import PASSWORD, deliver, raw_message
from tests.support.notifications import notices_of, notify, route
from tests.support.outbox import published_key
from tests.support.privacy import EMAIL as ERASED
from tests.support.privacy import erase
from tests.support.sending import SENDER, Sending, people
from tests.support.sequences import Series
from tests.support.server import eventually
from tests.support.sign_up import Joining
from tests.support.tracking import BROWSER, links_of, pixel_of
from tests.usage.lanes import notices_running

OWNER, READERS, SHOP = "owner@example.com", people(3), "https://example.com/shop"
_HTML = (
    f'<a href="{SHOP}">Shop</a> '
    + '<a href="{{ view_url }}">View</a> <a href="{{ unsubscribe_url }}">Leave</a>'
)
_ATTACHED = bytes(range(256))
_TWILIO = {"account_sid": "AC" + "0" * 32, "auth_token": "hunter2", "senders": "* +14155559999 1"}


def fill(yard):
    """It needs the fake clock, and loopback among the allowed networks. It calls no service."""
    tenant_id = yard.tenants.create("Acme", OWNER).id
    yard.domains.add(tenant_id, SENDER.domain, verified=True)
    kept = {"tenant": tenant_id, "api_key": yard.api_keys.issue(tenant_id, "Shop", ALL_SCOPES).secret}
    for part in (_campaigns, _notifications, _mailboxes, _secrets):
        kept |= part(yard, tenant_id)
    return kept


def _campaigns(yard, tenant_id):
    sending = Sending(yard, tenant_id)
    list_id = sending.make_list([*READERS, ERASED])
    yard.suppression_list.add(tenant_id, ERASED, Reason.COMPLAINED)
    campaign_id = sending.schedule(list_id, html=_HTML)
    sending.send_all(1)
    erase(yard, tenant_id)
    [copy] = yard.outbox.page(tenant_id, Paging(), READERS[0]).items
    message = email.message_from_bytes(yard.outbox.get(tenant_id, copy.id)[1], policy=email.policy.default)
    html = message.get_body(["html"]).get_content()
    series, joining = Series(sending), Joining(yard, tenant_id)
    series.begin()
    joining.ask(joining.form())
    batch = batch_id(sending.run(campaign_id).id, 0)
    links = {"click": links_of(html)[0], "pixel": pixel_of(html), "confirm": joining.links()[0]}
    links["view"], links["unsubscribe"] = re.findall(r'href="([^"]+)">(?:View|Leave)', html)
    return {name: urlsplit(link).path for name, link in links.items()} | {
        "list": list_id,
        "campaign": campaign_id,
        "weekly": sending.schedule(list_id, when=Recurring("0 9 * * 5", "UTC")),
        "sequence": series.id,
        "trail": [yard.trails.of(tenant_id, SENDER, Stream.BULK, batch).trail(1).token, batch],
    }


def _notifications(yard, tenant_id):
    yard.people.users.put(tenant_id, Person("u1", "ada@example.org"))
    notification = notify(yard, tenant_id, "u1")
    route(yard)
    with notices_running(yard, Channel.EMAIL):
        eventually(lambda: notices_of(yard, notification)[Channel.EMAIL].stage == "sent", every=0.01)
    preferences = PreferenceLinks(yard.stores.vault, "").url(Holder(tenant_id, "u1", "ada@example.org", ""))
    return {"notification": notification.id, "preferences": preferences}


def _mailboxes(yard, tenant_id):
    ada = yard.directory.create(tenant_id, "ada@example.com", PASSWORD, Terms("Ada"))
    raw = raw_message("Spring lots", "From Huila.", attachments=[("lots.bin", _ATTACHED)])
    message = deliver(yard, ada, raw)
    return {"message": message.id, "raw": sha256(raw).hexdigest(), "dkim": published_key(yard, ada)}


def _secrets(yard, tenant_id):
    """A value in each sealed column that has none yet."""
    guard(yard, yard.factors.person(OWNER))
    endpoint = yard.events.endpoints.create(tenant_id, "https://127.0.0.1:9/", [EventType.BOUNCED])
    yard.moving.imports.from_account(yard.directory.at("ada@example.com"), Account("127.0.0.1", "a", "b", 9))
    requests = yard.privacy.requests
    requests.start(tenant_id, Kind.EXPORT, requests.identify(tenant_id, READERS[1]))
    with yard.stores.database.write() as connection:
        yard.system_mail.send(connection, OWNER, Note("Welcome", ["Hello."]))
    return {
        "provider": yard.providers.accounts.create(tenant_id, "twilio", _TWILIO).id,
        "webhook": [endpoint.id, yard.events.endpoints.first_secret(tenant_id, endpoint.id)],
    }


def check(yard, app, kept):
    """It uses some things up, so it is for once."""
    app.state.yard, tenant_id = yard, kept["tenant"]
    with TestClient(app) as client:

        def get(path, token=kept["api_key"]):
            return (
                client.get(f"/v1{path}", headers={"Authorization": f"Bearer {token}"})
                .raise_for_status()
                .json()
            )

        counts = get(f"/campaigns/{kept['campaign']}")["counts"]
        assert (counts["total"], counts["sent"], counts["suppressed"]) == (4, 3, 1)
        sent = get(f"/campaigns/{kept['campaign']}/deliveries?state=sent")["data"]
        assert [one["address"] for one in sent] == READERS
        assert get(f"/campaigns/{kept['weekly']}")["status"] == "scheduled"
        assert get(f"/sequences/{kept['sequence']}")["status"] == "active"
        assert [one["state"] for one in get(f"/notifications/{kept['notification']}")["deliveries"]] == [
            "sent"
        ]

        click = client.get(kept["click"], headers=BROWSER, follow_redirects=False)
        assert click.headers["location"].startswith(SHOP)
        for name in ("pixel", "view", "confirm", "preferences"):
            assert client.get(kept[name]).status_code == 200, name
        assert client.post(kept["unsubscribe"], data={"List-Unsubscribe": "One-Click"}).status_code == 200
        statuses = {one["email"]: one["status"] for one in get(f"/lists/{kept['list']}/contacts")["data"]}
        assert statuses == dict(zip(READERS, ["unsubscribed", "subscribed", "subscribed"], strict=True))

        token = client.post("/v1/auth/token", data=grant("ada@example.com")).json()["access_token"]
        [attachment] = get(f"/messages/{kept['message']}", token)["attachments"]
        assert client.get(attachment["url"]).content == _ATTACHED
        assert [one["id"] for one in get("/search?q=huila", token)["data"]] == [kept["message"]]

    ada, (token, batch), (endpoint_id, secret) = (
        yard.directory.at("ada@example.com"),
        kept["trail"],
        kept["webhook"],
    )
    [message] = yard.reader.find(ada, [kept["message"]]).values()
    assert sha256(b"".join(yard.contents.blocks(tenant_id, message.source))).hexdigest() == kept["raw"]
    assert published_key(yard, ada) == kept["dkim"]
    assert tokens_of(yard.stores.vault).read(token) == (batch, 1)
    assert [one.reason for one in yard.suppression_list.of(tenant_id, ERASED)] == [Reason.COMPLAINED]
    assert yard.providers.accounts.get(tenant_id, kept["provider"]).config.auth_token == "hunter2"
    assert yard.events.endpoints.first_secret(tenant_id, endpoint_id) == secret
    assert yard.factors.check(yard.factors.person(OWNER), Authenticator(yard.clock).next_code())
