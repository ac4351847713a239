import pytest

from mailyard.accounts.audit.entries import Filter
from mailyard.accounts.limits import TooMany
from mailyard.accounts.roles import Role
from mailyard.paging import Paging
from mailyard.team import invitation_mail
from mailyard.usage.plans import Limits
from tests.support.factors import guard
from tests.support.mailboxes import PASSWORD
from tests.support.system_mail import system_mail
from tests.support.yard import on_both_databases, tenant_id_of

ANN = {"email": "ann@example.net", "role": "editor"}


def link(yard):
    return system_mail(yard)[-1].path


@on_both_databases
def test_a_new_person_chooses_a_password_and_is_in(yard, tenant_id, dashboard, visitor, api):
    shown = dashboard.post("/members/invitations", data=ANN | {"email": "Ann@Example.net"})
    [mail] = system_mail(yard, "ann@example.net")
    assert "owner@example.com has invited you to the workspace “Acme”" in mail.text
    assert mail.link in shown.text  # Captured mail reaches no one.

    assert "Join Acme" in visitor.get(mail.path).text
    assert visitor.post(mail.path, data={"password": "short"}).status_code == 422
    assert "Welcome to Acme." in visitor.post(mail.path, data={"password": PASSWORD}).text

    assert visitor.get(mail.path).status_code == 410
    first = api.get("/v1/members?limit=1").json()
    second = api.get("/v1/members", params={"cursor": first["next_cursor"]}).json()
    listed = [(one["email"], one["role"]) for one in first["data"] + second["data"]]
    assert listed == [("ann@example.net", "editor"), ("owner@example.com", "owner")]
    acts = {(one.action, one.actor.name) for one in yard.audit.page(tenant_id, Filter(), Paging()).items}
    assert {("invitation.sent", "owner@example.com"), ("member.joined", "ann@example.net")} <= acts


def test_a_link_that_is_mailed_is_not_shown(yard, dashboard, api):
    yard.system_mail.captured = False
    assert "Invitation sent to ann@example.net." in dashboard.post("/members/invitations", data=ANN).text
    [one] = api.get("/v1/invitations").json()["data"]
    assert api.post(f"/v1/invitations/{one['id']}/resend").json()["url"] is None
    assert len(system_mail(yard)) == 2


def test_an_account_must_sign_in_to_accept(yard, api, visitor, dashboard, other_dashboard):
    api.post("/v1/invitations", json={"email": "owner@example.org", "role": "analyst"})
    assert "Sign in to accept" in visitor.get(link(yard)).text
    assert visitor.post(link(yard), data={"password": PASSWORD}).status_code == 409
    dashboard.get(link(yard))
    assert dashboard.post(link(yard)).status_code == 403

    other_dashboard.get(link(yard))
    assert "Welcome to Acme." in other_dashboard.post(link(yard)).text
    assert other_dashboard.get("/keys").status_code == 403
    globex = tenant_id_of(yard, "Globex")
    other_dashboard.post("/account/switch", data={"tenant_id": globex})
    assert other_dashboard.get("/keys").status_code == 200


def test_a_link_ends_by_expiry_resending_or_revoking(yard, api, visitor, clock):
    path = f"/v1/invitations/{api.post('/v1/invitations', json=ANN).json()['id']}"
    clock.advance(days=7)
    assert (visitor.get(link(yard)).status_code, api.get(path).json()["status"]) == (410, "expired")
    api.post(f"{path}/resend")
    second = link(yard)
    assert api.post(f"{path}/resend").json()["url"].endswith(link(yard))
    assert [visitor.get(one).status_code for one in (second, link(yard))] == [410, 200]
    assert api.delete(path).status_code == 204
    assert visitor.get(link(yard)).status_code == 410


def test_an_expired_one_is_listed_for_a_month(yard, api, clock):
    api.post("/v1/invitations", json=ANN)
    listed = []
    for days in (36, 2):
        clock.advance(days=days)
        yard.team.invitations.sweep()
        listed.append(len(api.get("/v1/invitations").json()["data"]))
    assert listed == [1, 0]


def test_an_open_invitation_takes_a_seat(yard, tenant_id, api, clock):
    yard.usage.standings.set_quotas(tenant_id, Limits(seats=2))
    ann, bo = api.post("/v1/invitations", json=ANN).json(), ANN | {"email": "bo@example.net"}
    assert api.post("/v1/invitations", json=bo).status_code == 402
    assert api.post(f"/v1/invitations/{ann['id']}/resend").status_code == 200
    assert system_mail(yard, "bo@example.net") == []
    clock.advance(days=7)
    assert api.post("/v1/invitations", json=bo).status_code == 201
    assert api.post(f"/v1/invitations/{ann['id']}/resend").status_code == 402


def test_a_retry_invites_once(yard, api):
    first, again = (api.post("/v1/invitations", json=ANN, headers={"Idempotency-Key": "k"}) for _ in range(2))
    assert (again.json(), len(system_mail(yard))) == (first.json(), 1)


def test_bad_input_names_its_field(api, dashboard, ada, make_mailbox, stranger):
    shared = make_mailbox("help@example.com", password=None)
    api.post("/v1/invitations", json={"email": "ada@example.net", "role": "mailbox", "mailbox_id": ada.id})
    for change, status, field in [
        ({"email": "ann"}, 422, "email"),
        ({"email": "owner@example.com"}, 409, "email"),
        ({"email": "ada@example.net"}, 409, "email"),
        ({"role": "king"}, 422, "role"),
        ({"role": "mailbox"}, 422, "mailbox_id"),
        ({"mailbox_id": shared.id}, 422, "mailbox_id"),
        ({"mailbox_id": ada.id}, 409, "mailbox_id"),
        ({"mailbox_id": stranger.id}, 404, "mailbox_id"),
    ]:
        refused = api.post("/v1/invitations", json=ANN | change)
        assert (refused.status_code, refused.json()["detail"].split(":")[0]) == (status, field)
    page = dashboard.post("/members/invitations", data=ANN | {"role": "mailbox"})
    assert ('value="ann@example.net"' in page.text, "Choose the mailbox" in page.text) == (True, True)


def test_invitations_are_no_way_to_send_much_mail(yard, operator, clock, monkeypatch):
    monkeypatch.setattr(invitation_mail, "MAILS_A_DAY", 1)
    team = yard.team.invitations
    one = team.invite(operator, "ann@example.net", Role.EDITOR).invitation
    team.resend(operator, one.id)
    with pytest.raises(TooMany):
        team.resend(operator, one.id)
    clock.advance(days=1, seconds=1)
    assert team.resend(operator, one.id).invitation.sent_at == clock()


def test_a_strangers_invitations_carry_none_of_their_words_and_cannot_fill_an_inbox(
    yard, tenant_id, other_tenant_id, api, other_api
):
    yard.system_mail.captured = False
    with yard.stores.database.write() as connection:
        for one in (tenant_id, other_tenant_id):
            yard.allowance.enrol(connection, one)
    answers = [
        (api, other_api)[number % 2].post(
            "/v1/invitations", json=ANN | {"email": f"ann+{number}@example.net"}
        )
        for number in range(6)
    ]
    assert [one.status_code for one in answers] == [201] * 5 + [429]
    first = system_mail(yard)[0]
    assert "Acme" not in first.subject + first.text

    yard.usage.standings.approve(tenant_id)
    api.post("/v1/invitations", json=ANN)
    assert system_mail(yard, ANN["email"])[0].subject == "Join Acme on Mailyard"


def test_a_guarded_account_comes_back_to_the_invitation_after_its_code(yard, api, visitor):
    yard.tenants.create("Globex", ANN["email"], PASSWORD)
    app = guard(yard, yard.factors.person(ANN["email"]))
    api.post("/v1/invitations", json=ANN)
    visitor.get(path := link(yard))
    asked = visitor.post("/sign-in", data={"email": ANN["email"], "password": PASSWORD, "next": path})
    assert f'name="next" value="{path}"' in asked.text
    assert visitor.post(path).status_code == 422
    assert visitor.post("/sign-in/code", data={"code": app.next_code(), "next": path}).url.path == path
    assert "Welcome to Acme." in visitor.post(path).text
