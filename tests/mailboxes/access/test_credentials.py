import re
from ipaddress import ip_address

import pytest

from mailyard.accounts import limits, passwords
from mailyard.accounts.limits import TooMany
from mailyard.errors import Conflict, Invalid, NotFound, Unavailable
from mailyard.mailboxes.access import app_passwords
from mailyard.mailboxes.access.credentials import BadGrant, Credentials, Lapse
from mailyard.mailboxes.directory.directory import Changes
from tests.support.mail_api import grant
from tests.support.mailboxes import PASSWORD
from tests.support.web import text_of

HERE, THERE = ip_address("192.0.2.1"), ip_address("192.0.2.2")
WRONG = "x" * 300  # Too long to be worth a hash.


def test_an_app_password_opens_only_its_own_mailbox_and_not_webmail(yard, ada, bob, clock):
    made, secret = yard.app_passwords.create(ada, " My  phone ")
    assert (yard.app_passwords.all(ada), made.name, yard.app_passwords.all(bob)) == ([made], "My phone", [])
    clock.advance(hours=1)
    credential = yard.credentials.sign_in("Ada@example.com", secret.upper().replace("-", " "), HERE)
    assert (credential.user, yard.app_passwords.all(ada)[0].last_used_at) == (ada, clock())
    with pytest.raises(BadGrant):
        yard.credentials.sign_in(bob.address, secret, HERE)
    with pytest.raises(BadGrant):
        yard.mail_sessions.authenticate(ada.address, secret, HERE)
    with pytest.raises(NotFound):
        yard.app_passwords.revoke(bob, made.id)


def test_a_new_password_revokes_them_all(yard, ada):
    _, secret = yard.app_passwords.create(ada, "Phone")
    held = [yard.credentials.sign_in(ada.address, one, HERE) for one in (secret, PASSWORD)]
    assert yard.credentials.lapsed(held) == {}
    changed = yard.directory.change(ada.tenant_id, ada.id, Changes(password="another horse"))
    assert (yard.credentials.lapsed(held), yard.app_passwords.all(changed)) == (
        dict.fromkeys(held, Lapse.REVOKED),
        [],
    )
    for old in (secret, PASSWORD):
        with pytest.raises(BadGrant):
            yard.credentials.sign_in(ada.address, old, HERE)


def test_their_names_and_their_number_are_limited(yard, ada, bob, monkeypatch):
    monkeypatch.setattr(app_passwords, "MAX_APP_PASSWORDS", 1)
    for name in (" ", "x" * 101, "a\0b"):
        with pytest.raises(Invalid):
            yard.app_passwords.create(ada, name)
    for user in (bob, ada):
        yard.app_passwords.create(user, "Phone")
    with pytest.raises(Conflict):
        yard.app_passwords.create(ada, "Laptop")


def test_guesses_in_webmail_and_in_clients_count_together_and_an_app_password_still_works(yard, ada):
    _, secret = yard.app_passwords.create(ada, "Phone")
    for guess in [yard.credentials.sign_in, yard.mail_sessions.authenticate] * (limits.GUESSES_PER_PAIR // 2):
        with pytest.raises(BadGrant):
            guess(ada.address, WRONG, HERE)
    with pytest.raises(TooMany):
        yard.credentials.sign_in(ada.address, PASSWORD, HERE)
    assert yard.credentials.sign_in(ada.address, secret, HERE).user == ada


def test_regular_sign_ins_cost_one_hash_and_neither_count_as_guesses_nor_clear_them(yard, ada, monkeypatch):
    monkeypatch.setattr(limits, "GUESSES_PER_CLIENT", 4)
    monkeypatch.setattr(limits, "GUESSES_PER_ACCOUNT", 3)
    checked, matches = [], passwords.matches
    monkeypatch.setattr(passwords, "matches", lambda *given: checked.append(given[0]) or matches(*given))
    for _ in range(3):
        for _ in range(3):
            yard.credentials.sign_in(ada.address, PASSWORD, HERE)
        with pytest.raises(BadGrant):
            yard.credentials.sign_in(ada.address, WRONG, THERE)
    with pytest.raises(TooMany):
        yard.credentials.sign_in(ada.address, WRONG, THERE)
    assert checked.count(PASSWORD) == 1


def test_a_workspace_that_another_region_serves_is_put_off(yard, ada):
    def elsewhere(_):
        raise Unavailable("Elsewhere.")

    held = yard.credentials.sign_in(ada.address, PASSWORD, HERE)
    standby = Credentials(
        yard.stores.database, yard.directory, yard.app_passwords, yard.limits, elsewhere, yard.clock
    )
    assert standby.lapsed([held]) == {held: Lapse.ELSEWHERE}
    with pytest.raises(Unavailable):
        standby.sign_in(ada.address, PASSWORD, HERE)


def test_its_tokens_cannot_manage_app_passwords_and_end_with_it(yard, ada_api, visitor, ada, clock):
    made = ada_api.post("/v1/app-passwords", json={"name": "Phone"}).json()
    first = visitor.post("/v1/auth/token", data=grant(ada.address, made["password"])).json()
    clock.advance(minutes=5)
    tokens = visitor.post("/v1/auth/token", data={"refresh_token": first["refresh_token"]}).json()
    assert yard.app_passwords.all(ada)[0].last_used_at == clock()
    [listed] = ada_api.get("/v1/app-passwords").json()["data"]
    assert (listed["id"], "password" in listed, len(yard.mail_sessions.lasting(ada))) == (
        made["id"],
        False,
        2,
    )

    bearer, path = {"Authorization": f"Bearer {tokens['access_token']}"}, f"/v1/app-passwords/{made['id']}"
    assert visitor.get("/v1/mailbox", headers=bearer).status_code == 200
    assert visitor.post("/v1/app-passwords", json={"name": "More"}, headers=bearer).status_code == 403
    assert [ada_api.delete(path).status_code for _ in range(2)] == [204, 404]
    assert visitor.get("/v1/mailbox", headers=bearer).status_code == 401
    assert visitor.post("/v1/auth/token", data={"refresh_token": tokens["refresh_token"]}).status_code == 400
    assert len(yard.mail_sessions.lasting(ada)) == 1


def test_webmail_shows_a_new_one_once_and_revokes_it(yard, webmail, ada):
    path = f"{webmail.root}/settings/clients"
    assert "Name it after its device" in text_of(webmail.post(f"{path}/passwords", data={"name": ""}))
    page = webmail.post(f"{path}/passwords", data={"name": "<b>Phone</b>"})
    secret = re.search(r"([a-z]{4}-){5}[a-z]{4}", text_of(page))[0]
    credential = yard.credentials.sign_in(ada.address, secret, HERE)
    later = webmail.get(path).text
    assert (secret in later, "<b>Phone" in later, "last used" in later) == (False, False, True)
    webmail.post(f"{path}/passwords/{credential.app_password_id}/revoke")
    assert yard.credentials.lapsed([credential]) == {credential: Lapse.REVOKED}
