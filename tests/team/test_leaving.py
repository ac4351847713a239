from datetime import timedelta

import pytest
from websockets.exceptions import ConnectionClosedError

from mailyard.accounts import roles
from mailyard.http import live
from mailyard.mailboxes.access.credentials import BadGrant
from mailyard.mailboxes.preferences.preferences import Vacation
from mailyard.paging import Paging
from mailyard.stores.mailboxes.records import Role
from mailyard_smtp.imap.session import Imap
from tests.support.imap import RawImap
from tests.support.mail_api import frame
from tests.support.mailboxes import PASSWORD, deliver, raw_message
from tests.support.outbox import send, subjects
from tests.support.yard import on_both_databases

HOOK = {"url": "https://example.com/hook", "types": ["delivery.bounced"]}


@on_both_databases
def test_removal_ends_every_way_in(yard, api, join, ada, make_mailbox, webmail_for, mail_api_for):
    member, by_password, app = join("editor", ada), webmail_for(ada), mail_api_for(ada)
    help_desk = make_mailbox("help@example.com", password=None, members=[ada])
    inbox = member.get("/mail").url.path
    _, app_password = yard.app_passwords.create(ada, "Phone")
    download = yard.downloads.path(ada, deliver(yard, ada, raw_message()).id, None)
    ways = [
        (member, "/campaigns"),
        (member, inbox),
        (by_password, inbox),
        (app, "/v1/folders"),
        (app, download),
    ]

    def statuses():
        return [client.get(path, follow_redirects=False).status_code for client, path in ways]

    assert statuses() == [200] * 5
    assert api.delete(f"/v1/members/{member.id}").status_code == 204
    assert statuses() == [303, 303, 303, 401, 404]
    for password in (PASSWORD, app_password):
        with pytest.raises(BadGrant):
            yard.credentials.sign_in(ada.address, password, None)
    assert yard.directory.members(help_desk) == []
    assert deliver(yard, ada, raw_message("Still arrives"))


def test_what_their_mailbox_was_to_send_stops(yard, operator, join, ada, clock):
    member = join("mailbox", ada)
    yard.preferences.set_vacation(ada, Vacation(True, text="Write to me at home."))
    send(yard, ada, "grace@example.net", subject="Parting shot", send_at=clock() + timedelta(days=2))
    yard.team.members.remove(operator, member.id)
    assert not yard.preferences.get(ada).vacation.enabled
    assert (subjects(yard, ada, Role.SCHEDULED), subjects(yard, ada, Role.DRAFTS)) == ([], ["Parting shot"])


@pytest.mark.parametrize("keep", [False, True])
def test_their_keys_and_webhooks_stop_unless_kept(
    yard, tenant_id, dashboard, api, owner, join, visitor, keep
):
    admin = join("admin")
    secret = admin.post("/keys", data={"name": "Shop", "access": "full"}).text.split("<code>myk_")[1][:64]
    as_key = {"Authorization": f"Bearer myk_{secret}"}
    assert visitor.post("/v1/webhooks", json=HOOK, headers=as_key).status_code == 201
    admin.post("/event-webhooks", data=HOOK)
    api.post("/v1/webhooks", json=HOOK)
    visitor.post("/v1/invitations", json={"email": "friend@example.net", "role": "admin"}, headers=as_key)
    assert len(yard.team.invitations.page(tenant_id, Paging()).items) == 1
    assert "Keep their 1 API key and 2 webhooks" in dashboard.get(f"/members/{admin.id}").text

    dashboard.post(f"/members/{admin.id}/remove", data={"keep_integrations": "on"} if keep else {})

    assert visitor.get("/v1/lists", headers=as_key).status_code == (200 if keep else 401)
    assert sorted(not one["disabled_reason"] for one in api.get("/v1/webhooks").json()["data"]) == [
        keep,
        keep,
        True,
    ]
    assert yard.team.grants.integrations(tenant_id, owner.id).keys == ["Shop"] * keep
    assert yard.team.invitations.page(tenant_id, Paging()).items == []


def test_an_heir_with_no_mailbox_gets_it_as_their_own(yard, dashboard, owner, join, ada):
    member = join("mailbox", ada)
    deliver(yard, ada, raw_message("The contract"))
    dashboard.post(f"/members/{member.id}/remove", data={"hand_mailbox_to": owner.id})
    assert "The contract" in dashboard.get("/mail").text


def test_an_heir_with_a_mailbox_opens_it_beside_theirs(yard, api, join, ada, bob):
    former, heir = join("analyst", ada), join("editor", bob)
    deliver(yard, ada, raw_message("The contract"))
    assert "The contract" in former.get("/mail").text
    assert api.post(f"/v1/mailboxes/{ada.id}/hand-on", json={"member_id": heir.id}).json()["shared"]
    assert "The contract" in heir.get(f"/mail/{ada.id}/folders/inbox").text
    assert former.get("/mail").url.path == "/mail/sign-in"
    assert former.get("/campaigns").url.path == "/campaigns"


def test_a_removal_with_an_unknown_heir_changes_nothing(yard, api, join, ada, other_tenant_id):
    member, outsider = join("mailbox", ada), yard.team.members.at(other_tenant_id, "owner@example.org")
    for heir in (outsider.id, member.id):
        assert api.delete(f"/v1/members/{member.id}?hand_mailbox_to={heir}").status_code == 404
    assert member.get("/").url.path == f"/mail/{ada.id}/folders/inbox"


def test_an_admin_cannot_take_an_owners_mailbox(api, owner, join, ada):
    api.patch(f"/v1/members/{owner.id}", json={"mailbox_id": ada.id})
    admin = join("admin")
    assert admin.post(f"/mailboxes/{ada.id}/hand-on", data={"member_id": admin.id}).status_code == 403
    assert admin.post(f"/members/{admin.id}", data={"role": "admin", "mailbox_id": ada.id}).status_code == 409
    assert api.get(f"/v1/members/{owner.id}").json()["mailbox_id"] == ada.id


def test_removal_closes_open_connections(yard, operator, ada, open_socket, open_doors, monkeypatch):
    monkeypatch.setattr(live, "CHECK_SECONDS", (0.05, 0.05))
    sent = yard.team.invitations.invite(operator, "ada@example.net", roles.Role.MAILBOX, ada.id)
    yard.team.joining.accept_as_new(sent.url.rpartition("/")[2], PASSWORD)
    member = yard.team.members.at(ada.tenant_id, "ada@example.net")
    socket, client = open_socket(ada), RawImap(open_doors(Imap).tls_port)
    client.ok(f'LOGIN {ada.address} "{PASSWORD}"')
    yard.team.members.remove(operator, member.id)
    with pytest.raises(ConnectionClosedError, match="1008"):
        frame(socket, 60)
    assert client.hear().startswith("* BYE")
    client.close()
