import json

import pytest

from mailyard.errors import NotFound
from mailyard.notifications.model import Content, Person
from mailyard.privacy.requests import Kind, Status
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notify, route
from tests.support.privacy import EMAIL, FORMER, PHONE, USER_ID, ask, export, places_naming, upkeep


def test_an_export_holds_all_three_products_and_nothing_of_anyone_else(yard, tenant_id, life):
    files = export(yard, tenant_id, email=FORMER)
    listed = {name[:-5]: json.loads(content) for name, content in files.items() if name.endswith(".json")}
    assert listed["person"] == {"emails": [EMAIL, FORMER], "phones": [PHONE], "user_ids": [USER_ID]}
    assert [name for name, records in listed.items() if not records] == ["mailboxes"]
    assert [(one["address"], one["state"]) for one in listed["campaigns"]] == [
        (FORMER, "failed"),
        (EMAIL, "sent"),
        (EMAIL, "sent"),
    ]
    assert len(listed["notifications"]) == 5
    everything = b"".join(content for name, content in files.items() if name.endswith(".json"))
    assert b"ann@example.org" not in everything
    assert b"token-of-a-phone" not in everything
    assert not any(b"Blind copy" in content for content in files.values())


def test_hosted_mail_is_exported_as_far_as_it_is_chosen(yard, tenant_id, ada, bob):
    deliver(yard, bob, raw_message("His own", to=bob.address))
    deliver(yard, ada, raw_message("From him", sender=bob.address))
    deliver(yard, ada, raw_message("Hers alone"))

    def mail(**choice):
        files = export(yard, tenant_id, email=bob.address, **choice)
        return {name.rpartition("/")[0]: raw.splitlines()[0] for name, raw in files.items() if "/" in name}

    assert mail() == {}
    assert mail(mailbox=True) == {"mailbox/Inbox": b"Subject: His own"}
    assert mail(correspondence=True) == {"correspondence": b"Subject: From him"}


def test_what_a_sensitive_notification_said_is_left_out(yard, tenant_id, sending):
    secret = {"content": Content("Code", "It is 918273"), "data": {"code": "918273"}}
    notify(yard, tenant_id, Person(email=EMAIL), sensitive=True, **secret)
    route(yard)
    listed = export(yard, tenant_id)["notifications.json"]
    assert len(json.loads(listed)) == 1
    assert b"918273" not in listed


def test_the_file_and_the_name_go_after_a_week(yard, tenant_id):
    request = ask(yard, tenant_id, Kind.EXPORT)
    upkeep(yard, days=6)
    assert places_naming(yard) == {"blobs"}
    upkeep(yard, days=2)
    request = yard.privacy.requests.get(tenant_id, request.id)
    assert (request.status, request.subject, places_naming(yard)) == (Status.EXPIRED, None, set())
    with pytest.raises(NotFound):
        yard.privacy.requests.download(request)
