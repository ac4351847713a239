import pytest

from mailyard.accounts.system_mail import Note
from mailyard.paging import Paging
from mailyard.stores.ledger.deliveries import State


@pytest.mark.parametrize("options", [{"system_from": "mail@example.com"}])
def test_system_mail_goes_straight_to_the_recipients_host(yard, sending, world, until):
    host = world.host("example.org")
    with yard.stores.database.write() as connection:
        yard.system_mail.send(connection, "ada@example.org", Note("Reset", ["Hello."]))
    with sending.dispatching(1):
        until(lambda: yard.system_letters.page(Paging(1)).items[0].state is State.SENT)
    [arrival] = host.arrivals
    assert "d=example.com" in arrival.parsed["DKIM-Signature"]
