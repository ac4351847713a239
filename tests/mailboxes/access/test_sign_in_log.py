from contextlib import suppress
from ipaddress import ip_address

from mailyard.mailboxes.access.credentials import BadGrant
from tests.support.factors import logged

HOME, OFFICE = ip_address("192.0.2.1"), ip_address("192.0.2.2")


def test_a_mail_apps_sign_ins_are_recorded_daily_and_its_failures_hourly(yard, ada, clock):
    secret = yard.app_passwords.create(ada, "Phone")[1]
    for client, hours in ((HOME, 0), (HOME, 23), (OFFICE, 0), (HOME, 1), (HOME, 0)):
        clock.advance(hours=hours)
        yard.credentials.sign_in(ada.address, secret, client)
    entries = logged(yard, ada.tenant_id, "sign_in.succeeded")
    assert [one.ip for one in entries] == ["192.0.2.1", "192.0.2.2", "192.0.2.1"]
    assert entries[0].details == {"to": "mail_app", "way": "app_password", "app_password": "Phone"}

    too_long_to_hash = "x" * 300
    for attempt in (yard.credentials.sign_in, yard.credentials.for_api, yard.mail_sessions.authenticate):
        for minutes in (0, 59, 1):
            clock.advance(minutes=minutes)
            with suppress(BadGrant):
                attempt(ada.address, too_long_to_hash, HOME)
    doors = [one.details["to"] for one in logged(yard, ada.tenant_id, "sign_in.failed")]
    assert doors == ["mail_app"] * 2 + ["api"] * 2 + ["webmail"] * 3
