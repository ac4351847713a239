"""Each route refuses a caller who is no one, or not enough."""

import re

import pytest

from mailyard.accounts.operators import Operators
from mailyard.accounts.roles import Role
from mailyard.accounts.scopes import Scope
from mailyard.accounts.tables import memberships
from mailyard.http.site import ANY_MEMBER
from mailyard.http.webmail.request import MAIL_COOKIE
from tests.http.walk.routes import PUBLIC, SIGNED, WAYS_IN, Door, behind, every_route

A_PERSONS_OWN = re.compile(r"/|/(account|workspaces|sign-out)(/.*)?")
POSTS_THAT_ONLY_READ = re.compile(r".*/(count|matches|preview|preview/frame)")


def ask(client, route, mailbox=None, **options):
    url = route.path.replace("/mail/{mailbox_id}", f"/mail/{mailbox.id}") if mailbox else route.path
    return client.request(route.method, re.sub(r"\{\w+\}", "1", url), follow_redirects=False, **options)


def others_than(status, client, routes, **options):
    """The routes that do not answer so."""
    statuses = ((route, ask(client, route, **options).status_code) for route in routes)
    return [f"{route}: {other}" for route, other in statuses if other != status]


@pytest.fixture
def both_sessions(dashboard, yard, ada):
    """The dashboard's client, signed in to webmail too."""
    dashboard.cookies[MAIL_COOKIE] = yard.mail_sessions.open_in_browser(ada)
    return dashboard


def test_each_route_that_is_listed_as_open_exists():
    assert {route.path for route in every_route()} >= PUBLIC | WAYS_IN | SIGNED


def test_every_api_route_needs_a_key_and_a_session_is_not_one(both_sessions):
    assert others_than(401, both_sessions, behind(Door.KEY, Door.TOKEN)) == []


def test_every_api_route_takes_a_key_or_a_mailboxs_token_and_none_takes_both(api, ada_api):
    resends = [route for route in behind(Door.KEY) if re.match("(/v1)?/emails", route.path)]
    assert others_than(401, api, behind(Door.TOKEN)) == []
    assert others_than(401, ada_api, [route for route in behind(Door.KEY) if route not in resends]) == []
    assert others_than(403, ada_api, resends) == []  # As Resend answers a wrong key.


def test_every_key_route_needs_its_scope(api_for, tenant_id):
    for needed in {route.scope for route in behind(Door.KEY)}:
        lacking = api_for(tenant_id, set(Scope) - {needed, f"{needed.area}:write", Scope.EVERYTHING})
        assert others_than(403, lacking, [one for one in behind(Door.KEY) if one.scope is needed]) == []


def test_a_scope_that_reads_opens_nothing_that_changes():
    changing = [one for one in behind(Door.KEY, Door.DASHBOARD) if one.method not in ("GET", "HEAD")]
    for route in changing:
        assert not str(route.scope).endswith(":read") or POSTS_THAT_ONLY_READ.fullmatch(route.path), route


def test_every_page_needs_a_session_and_a_key_is_not_one(api):
    for route in behind(Door.DASHBOARD, Door.WEBMAIL):
        response = ask(api, route)
        leads_to = response.headers.get("location", "").partition("?")[0]
        assert (response.status_code, leads_to) in ((303, "/sign-in"), (303, "/mail/sign-in")), route


def test_every_page_refuses_the_highest_role_that_is_too_low(yard, dashboard):
    """Each role has all the scopes of those below it."""
    pages = behind(Door.DASHBOARD)
    assert [
        str(one) for one in pages if one.scope is ANY_MEMBER and not A_PERSONS_OWN.fullmatch(one.path)
    ] == []
    pages = [one for one in pages if one.scope is not ANY_MEMBER]
    for role in Role:
        with yard.stores.database.write() as connection:
            connection.execute(memberships.update().values(role=role))
        for route in [one for one in pages if not role.may(one.scope)]:
            response = ask(dashboard, route)
            assert (response.status_code, "Your role here" in response.text) == (403, True), (role, route)
            pages.remove(route)
    assert pages == []


def test_the_console_does_not_exist_for_anyone_but_an_operator(yard, both_sessions, api, clock):
    assert others_than(404, api, behind(Door.CONSOLE)) == []
    assert others_than(404, both_sessions, behind(Door.CONSOLE)) == []
    Operators(yard.stores.database, clock).grant("owner@example.com")
    whole = [route for route in behind(Door.CONSOLE) if "{" not in route.path]
    assert [route.path for route in whole if ask(both_sessions, route).status_code in (403, 500)] == []
    assert both_sessions.get("/operator").status_code == 200


def test_a_hook_takes_neither_a_session_nor_a_key_for_a_signature(dashboard, api):
    for client in (dashboard, api):
        assert [str(one) for one in behind(Door.SIGNATURE) if not ask(client, one).is_client_error] == []


def test_every_unsafe_page_request_needs_this_sessions_csrf_token(
    yard, both_sessions, other_dashboard, ada, clock
):
    Operators(yard.stores.database, clock).grant("owner@example.com")
    unsafe = [
        one for one in behind(Door.DASHBOARD, Door.WEBMAIL, Door.CONSOLE, Door.WAY_IN) if one.method != "GET"
    ]
    token = {"X-CSRF-Token": other_dashboard.headers["X-CSRF-Token"]}
    assert others_than(403, both_sessions, unsafe, mailbox=ada, headers=token) == []
    assert others_than(403, both_sessions, unsafe[::10], mailbox=ada, headers={"X-CSRF-Token": ""}) == []


def test_no_route_crashes_on_an_unknown_id_or_an_empty_body(dashboard, webmail, api, ada_api, ada):
    clients = {Door.KEY: api, Door.TOKEN: ada_api, Door.WEBMAIL: webmail}
    for route in behind(*clients, Door.DASHBOARD, Door.WAY_IN, Door.SIGNATURE):
        if not route.path.endswith("/sign-out") and "/sessions" not in route.path:
            assert ask(clients.get(route.door, dashboard), route, ada).status_code < 500, route
    assert (dashboard.get("/account").url.path, ada_api.get("/v1/folders").status_code) == ("/account", 200)
