from mailyard.mailboxes.access.guards import holder_of
from tests.support.factors import guard
from tests.support.mailboxes import PASSWORD


def test_imap_refuses_the_own_password_of_a_guarded_mailbox(connect, yard, ada):
    secret = yard.app_passwords.create(ada, "Phone")[1]
    guard(yard, holder_of(ada))
    client = connect()
    assert "app password" in str(client.ask(f'LOGIN {ada.address} "{PASSWORD}"'))
    client.ok(f"LOGIN {ada.address} {secret}")
