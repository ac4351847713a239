"""Clients of the API and the dashboard, in this process."""

import re
from contextlib import ExitStack
from functools import cache
from html import unescape

import pytest
from litestar.testing import TestClient

from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.http.app import create_app


@cache
def shared_app():
    """Building the routes takes longer than most tests, and the app keeps nothing but its yard."""
    return create_app(None)


class Dashboard(TestClient):
    """Follows redirects, and sends the CSRF token of the last page that it saw."""

    def __init__(self, app, **options):
        super().__init__(app, base_url="http://mailyard.example", **options)
        self.event_hooks["response"].append(self._keep_token)

    def sign_in(self, yard, email):
        link = yard.sign_in_links.for_user(email)
        self.get(link)
        self.post(link, follow_redirects=False)
        self.get("/account")
        return self

    def _keep_token(self, response):
        response.read()
        if token := re.search(rb'<meta name="csrf-token" content="(\w+)"', response.content):
            self.headers["X-CSRF-Token"] = token[1].decode()


def text_of(response):
    """What a reader sees of a page, on one line."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@pytest.fixture
def app(yard):
    app = shared_app()
    app.state.yard = yard
    return app


@pytest.fixture
def open_client():
    with ExitStack() as clients:
        yield clients.enter_context


@pytest.fixture
def api_for(app, yard, open_client):
    def api_for(tenant_id, scopes=ALL_SCOPES):
        client = open_client(TestClient(app))
        client.headers["Authorization"] = f"Bearer {yard.api_keys.issue(tenant_id, 'Tests', scopes).secret}"
        return client

    return api_for


@pytest.fixture
def api(api_for, tenant_id):
    return api_for(tenant_id)


@pytest.fixture
def other_api(api_for, other_tenant_id):
    return api_for(other_tenant_id)


@pytest.fixture
def visitor(app, open_client):
    """No key and no session."""
    return open_client(Dashboard(app))


@pytest.fixture
def dashboard(app, yard, tenant_id, open_client):
    return open_client(Dashboard(app)).sign_in(yard, "owner@example.com")


@pytest.fixture
def other_dashboard(app, yard, other_tenant_id, open_client):
    return open_client(Dashboard(app)).sign_in(yard, "owner@example.org")
