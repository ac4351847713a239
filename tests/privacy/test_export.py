import json

import pytest

from mailyard.errors import NotFound
from mailyard.notifications.model import Content, Person
from mailyard.privacy.requests import Kind, Status
from tests.support.mailboxes import deliver, raw_message
from tests.support.notifications import notify, route
from tests.support.privacy import EMAIL, ask, export, places_naming, upkeep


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
