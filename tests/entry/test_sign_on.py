import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey
from pydantic import ValidationError

from mailyard.accounts.tables import users
from mailyard.settings import Settings
from tests.support.entry import actions, people, signed_in_as, with_settings
from tests.support.factors import guard
from tests.support.oidc import running_provider
from tests.support.system_mail import system_mail
from tests.support.web import text_of
from tests.support.yard import on_both_databases, tenant_id_of

OWNER, ADA = "owner@example.com", "ada@example.net"
DISCOVERY, TOKEN = "/.well-known/openid-configuration", "/token"


@pytest.fixture(scope="module")
def running():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def provider(running, clock):
    clock.now = datetime.now(UTC)
    running.edit, running.calls = {}, []
    return running


@pytest.fixture
def settings(settings, provider, changes):
    method = changes.get("method", "client_secret_basic")
    return settings.model_copy(update=provider.register(settings.public_url, method))


@pytest.fixture
def set_out(provider, browser, tenant_id):
    """Gives a browser, and the path by which the provider sends it back."""

    def set_out(subject="u1", email=OWNER, back="/account", **claims):
        client = browser()
        url = client.get("/sign-on", params={"next": back}, follow_redirects=False).headers["Location"]
        claims = {"email": email, "email_verified": True} | claims
        return client, provider.approve(url, subject, **claims).raw_path.decode()

    return set_out


@pytest.fixture
def sign_on(set_out):
    def sign_on(*arguments, **claims):
        client, path = set_out(*arguments, **claims)
        return client, client.get(path)

    return sign_on


def forge(provider, key=None, alg="RS256", **changes):
    """The provider's ID tokens get other claims, or another signature."""
    own = provider.key

    def edit(tokens):
        claims = json.loads(urlsafe_b64decode(tokens["id_token"].split(".")[1] + "==")) | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        if alg == "none":
            parts = (urlsafe_b64encode(json.dumps(one).encode()) for one in ({"alg": alg}, claims))
            tokens["id_token"] = b".".join(parts).decode().replace("=", "") + "."
        else:
            tokens["id_token"] = jwt.encode({"alg": alg, "kid": own.kid}, claims, key or own, [alg])

    provider.edit[TOKEN] = edit


@on_both_databases
def test_a_verified_address_connects_once_and_the_subject_counts_from_then_on(yard, tenant_id, sign_on):
    client, page = sign_on(email="Owner@Example.com")
    assert (page.url.path, signed_in_as(client)) == ("/account", OWNER)
    assert "sign_on.connected" in actions(yard, tenant_id)
    assert [one.subject for one in system_mail(yard, OWNER)] == ["A new way to sign in"]

    assert signed_in_as(sign_on(email=ADA, email_verified=False)[0]) == OWNER
    newcomer, refusal = sign_on("u2")
    assert (refusal.status_code, signed_in_as(newcomer)) == (409, None)
    client.post("/account/sign-on/disconnect")
    assert signed_in_as(sign_on("u2")[0]) == OWNER


def test_an_address_that_either_side_has_not_verified_opens_nothing(yard, sign_on):
    for flag in (False, "false", None):
        assert "has not verified" in text_of(sign_on(email_verified=flag)[1])
    with yard.stores.database.write() as connection:
        connection.execute(users.update().values(address_unproved=True))
    client, page = sign_on()
    assert ("never confirmed" in text_of(page), signed_in_as(client)) == (True, None)

    yard.entry.resets.ask(OWNER, None)
    client.post(system_mail(yard)[-1].path, data={"password": "the real owner's"})
    assert signed_in_as(sign_on()[0]) == OWNER


def test_the_second_factor_is_still_asked_for(yard, set_out):
    app = guard(yard, yard.factors.person(OWNER))
    client, path = set_out()
    asked = client.get(path).url
    assert (asked.path, signed_in_as(client)) == ("/sign-in/code", None)
    client.get(str(asked))
    page = client.post(asked.path, data={"code": app.next_code(), **asked.params})
    assert (page.url.path, signed_in_as(client)) == ("/account", OWNER)


def test_closed_sign_up_stays_closed_except_to_the_invited(yard, tenant_id, dashboard, sign_on):
    assert "has no account here" in text_of(sign_on(email=ADA)[1])
    assert ADA not in people(yard)

    dashboard.post("/members/invitations", data={"email": ADA, "role": "editor"})
    link = system_mail(yard, ADA)[0].path
    assert signed_in_as(sign_on(email=ADA, email_verified=False, back=link)[0]) is None
    client, page = sign_on(email=ADA, back=link)
    client.post(page.url.path)
    [seat] = yard.team.workspaces.of(people(yard)[ADA].id)
    assert (seat.tenant_id, seat.role, people(yard)[ADA].password_hash) == (tenant_id, "editor", None)


@with_settings(sign_up="open")
def test_a_stranger_names_a_workspace_and_needs_no_password(yard, sign_on):
    client, page = sign_on(email=ADA)
    assert ('type="password"' in page.text, ADA in people(yard)) == (False, False)
    client.post(page.url.path, data={"name": "Analytical"})
    assert signed_in_as(client) == ADA
    assert yard.usage.standings.get(tenant_id_of(yard, "Analytical")).self_serve
    assert signed_in_as(sign_on(email="renamed@example.net")[0]) == ADA


def test_an_answer_counts_only_once_soon_and_in_the_browser_that_asked(set_out, browser, clock):
    (first, path), (second, own_path) = set_out(), set_out()
    ticket = first.cookies["mailyard_sign_on"]
    assert [one.get(path).status_code for one in (browser(), second)] == [422, 422]
    # Another's code under one's own state fails the provider's check of PKCE.
    stolen = httpx.URL(own_path).copy_set_param("code", httpx.URL(path).params["code"])
    assert (second.get(stolen).status_code, signed_in_as(second)) == (503, None)
    assert first.get(path).url.path == "/account"
    assert browser().get(path, headers={"Cookie": f"mailyard_sign_on={ticket}"}).status_code == 503

    late, path = set_out()
    clock.advance(minutes=15)
    assert late.get(path).status_code == 422


def test_it_leads_to_no_other_site_and_explains_a_refusal(set_out):
    client, path = set_out(back="//elsewhere.example/")
    assert client.get(path, follow_redirects=False).headers["Location"] == "/"
    client, path = set_out()
    denied = httpx.URL(path).copy_remove_param("code").copy_set_param("error", "access_denied")
    assert "did not sign you in" in text_of(client.get(denied))


def test_a_wrong_id_token_is_refused(provider, set_out, yard, clock):
    def status(**changes):
        forge(provider, **changes)
        client, path = set_out()
        return client.get(path, follow_redirects=False).status_code

    faults = [
        {"iss": "https://other.example"},
        {"aud": "another-client"},
        {"aud": [yard.settings.oidc_client_id, "another"], "azp": "another"},
        {"nonce": "another"},
        {"nonce": None},
        {"exp": int((clock() - timedelta(minutes=3)).timestamp())},
        {"exp": None},
        {"sub": ""},
        {"at_hash": "another"},
        {"alg": "none"},
        {"alg": "HS256", "key": OctKey.import_key(yard.settings.oidc_client_secret)},
        {"key": RSAKey.generate_key(2048)},
        {"alg": "ES256", "key": ECKey.generate_key()},
    ]
    assert [fault for fault in faults if status(**fault) != 503] == []
    assert status() == 303


def test_keys_are_fetched_again_only_when_they_change(provider, sign_on):
    sign_on(), sign_on()
    assert (provider.calls.count(DISCOVERY), provider.calls.count("/jwks")) == (1, 1)
    old_keys = provider.public_keys()
    provider.rotate_key()
    provider.edit["/jwks"] = lambda keys: keys.update(old_keys)
    assert signed_in_as(sign_on()[0]) is None
    provider.edit.clear()
    assert signed_in_as(sign_on()[0]) == OWNER


@with_settings(method="client_secret_post")
def test_a_provider_may_want_the_secret_posted_and_keep_the_address_for_userinfo(provider, sign_on):
    forge(provider, email=None, email_verified=None)
    provider.edit["/userinfo"] = lambda claims: claims.update(sub="someone else")
    assert signed_in_as(sign_on()[0]) is None
    del provider.edit["/userinfo"]
    assert signed_in_as(sign_on()[0]) == OWNER


def test_discovery_must_name_the_issuer_and_private_endpoints(provider, visitor):
    for wrong in ({"issuer": "https://other.example"}, {"jwks_uri": "ftp://127.0.0.1/"}, {"jwks_uri": 1}):
        provider.edit[DISCOVERY] = lambda metadata, wrong=wrong: metadata.update(wrong)
        page = visitor.get("/sign-on", follow_redirects=False)
        assert (page.status_code, "Sign in with a password" in page.text) == (503, True)


def test_the_settings_need_tls_and_a_client():
    client = {"oidc_client_id": "id", "oidc_client_secret": "secret"}
    assert Settings(oidc_issuer="https://id.example.com/realm", **client)
    for wrong in ({"oidc_issuer": "http://id.example.com", **client}, {"oidc_issuer": "https://example.com"}):
        with pytest.raises(ValidationError):
            Settings(**wrong)
