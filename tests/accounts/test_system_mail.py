import contextlib

import pytest

from mailyard.accounts.system_mail import Note, system_letters
from mailyard.paging import Paging
from mailyard.stores.ledger.deliveries import State
from mailyard.stores.ledger.suppressions import EVERYTHING, Reason
from tests.support.dispatching import suppress
from tests.support.sending import Sending
from tests.support.sink import verifies

LINK = "https://mail.example.com/reset/secret-token"
NOTE = Note("Reset your password", ["From <b>Acme</b> & Co."], "Choose one", LINK, "Or ignore this.")
ADA = "ada@example.org"


def send(yard):
    with yard.stores.database.write() as connection:
        return yard.system_mail.send(connection, ADA, NOTE)


def letters(yard):
    return yard.system_letters.page(Paging(10)).items


def test_captured_system_mail_is_sealed_and_in_no_workspaces_outbox(yard, sending, clock):
    assert send(yard)
    sending.send_all()

    [letter] = letters(yard)
    assert (letter.to, letter.state, letter.note.url) == (ADA, State.SENT, LINK)
    assert yard.outbox.page(sending.tenant_id, Paging(10)).items == []
    with yard.stores.database.read() as connection:
        assert "secret-token" not in str(connection.execute(system_letters.select()).all())
    clock.advance(days=7, seconds=1)
    yard.system_letters.sweep()
    assert yard.stores.deliveries.read(letter.id) == {}
    assert letters(yard) == []


def test_a_note_goes_only_if_its_callers_transaction_commits(yard):
    with contextlib.suppress(LookupError), yard.stores.database.write() as connection:
        yard.system_mail.send(connection, ADA, NOTE)
        raise LookupError
    yard.stores.timers.fire_due()
    assert letters(yard) == []
    assert Sending(yard, None).waiting() == 0


class TestWithARelay:
    @pytest.fixture
    def settings(self, settings, sink):
        changes = {"delivery_url": sink.url, "system_from": "Acme Mail <no-reply@example.com>"}
        return settings.model_copy(update=changes)

    def test_it_is_signed_passes_a_tenants_suppression_and_is_then_forgotten(self, yard, sending, sink):
        suppress(sending, ADA, EVERYTHING, Reason.MANUAL)
        send(yard)
        assert letters(yard)[0].note is None
        sending.send_all()

        [arrival] = sink.arrivals
        record = yard.domains.records(yard.domains.named(sending.tenant_id, "example.com"))[0]
        assert verifies(arrival.raw, record.value)
        assert arrival.parsed["From"] == "Acme Mail <no-reply@example.com>"
        assert LINK in arrival.part("plain")
        assert "From &lt;b&gt;Acme&lt;/b&gt; &amp; Co." in arrival.part("html")
        with yard.stores.database.read() as connection:
            assert connection.execute(system_letters.select()).one().sealed_note is None

    def test_it_goes_while_the_workspace_that_holds_its_domain_is_suspended(self, yard, sending, sink):
        yard.usage.standings.suspend(sending.tenant_id, "Spam")
        send(yard)
        sending.send_all()
        assert sorted(sink.recipients) == [ADA, "owner@example.com"]  # Its owner is told, too.

    def test_it_waits_until_the_senders_domain_is_proved(self, yard, tenant_id, sink, clock):
        yard.domains.add(tenant_id, "example.com")
        send(yard)
        Sending(yard, tenant_id).send_all()
        assert not sink.arrivals
        assert "example.com is not verified" in letters(yard)[0].reply

        yard.domains.add(tenant_id, "example.com", verified=True)
        clock.advance(seconds=11)
        Sending(yard, tenant_id).send_all()
        assert sink.recipients == [ADA]


class TestWithoutASender:
    @pytest.fixture
    def settings(self, settings, sink):
        return settings.model_copy(update={"delivery_url": sink.url})

    def test_nothing_is_stored(self, yard):
        assert (yard.system_mail.available, send(yard), letters(yard)) == (False, False, [])
