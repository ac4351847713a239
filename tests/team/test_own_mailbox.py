from mailyard.mailboxes.access.guards import holder_of
from mailyard.mailboxes.directory.directory import Changes
from tests.support.factors import guard
from tests.support.mailboxes import PASSWORD


def test_a_mailbox_only_member_lands_in_webmail_and_others_can_go_back(join, ada, bob):
    page = join("mailbox", ada).get("/")
    assert page.url.path == f"/mail/{ada.id}/folders/inbox"
    assert ("Dashboard" in page.text, 'href="/account"' in page.text) == (False, True)
    editor = join("editor", bob)
    assert 'href="/mail/own"' in editor.get("/").text
    assert "Dashboard" in editor.get("/mail/own").text
    assert editor.get(f"/mail/{ada.id}/folders/inbox").status_code == 404


def test_signing_out_of_either_signs_out_of_both(join, ada, bob):
    first, second = join("editor", ada), join("analyst", bob)
    first.get("/mail")
    first.get("/")
    first.post("/sign-out")
    assert first.get("/mail").url.path == "/mail/sign-in"
    second.get("/mail")
    second.post("/mail/sign-out")
    assert second.get("/").url.path == "/sign-in"


def test_giving_a_mailbox_keeps_its_password_and_taking_it_back_does_not(yard, api, join, ada):
    member = join("editor")
    api.patch(f"/v1/members/{member.id}", json={"mailbox_id": ada.id})
    assert api.patch(f"/v1/members/{member.id}", json={"role": "analyst"}).json()["mailbox_id"] == ada.id
    grant = {"grant_type": "password", "username": ada.address, "password": PASSWORD}
    assert api.post("/v1/auth/token", data=grant).status_code == 200
    api.patch(f"/v1/members/{member.id}", json={"mailbox_id": None})
    assert api.post("/v1/auth/token", data=grant).status_code == 400


def test_a_disabled_or_deleted_mailbox_says_whom_to_ask(yard, tenant_id, join, ada):
    member = join("mailbox", ada)
    yard.directory.change(tenant_id, ada.id, Changes(disabled=True))
    assert "ada@example.com is disabled" in member.get("/mail").text
    yard.directory.delete(tenant_id, ada.id)
    page = member.get("/").text
    assert ("You have no mailbox here" in page, "Ask owner@example.com" in page) == (True, True)


def test_a_mailbox_with_its_own_second_factor_still_asks_for_the_code(yard, join, ada):
    member = join("mailbox", ada)
    guard(yard, holder_of(ada))
    assert member.get("/").url.path == "/mail/sign-in/code"


def test_an_owner_without_a_mailbox_is_shown_the_ways_to_one_and_keeps_an_open_webmail(dashboard, ada):
    page = dashboard.get("/mail/own").text
    assert ("Choose yours" in page, "Ask owner" in page) == (True, False)
    dashboard.get("/mail/sign-in")
    dashboard.post("/mail/sign-in", data={"address": ada.address, "password": PASSWORD})
    assert dashboard.get("/mail/own").url.path == f"/mail/{ada.id}/folders/inbox"
