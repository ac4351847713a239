import pytest
from argon2 import PasswordHasher

from mailyard.accounts import passwords
from tests.support.web import Dashboard


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture
def changes():
    """Of the settings."""
    return {}


@pytest.fixture
def settings(settings, changes):
    return settings.model_copy(update=changes)


@pytest.fixture
def browser(app, open_client):
    """Makes one more, which has a CSRF token and no session."""

    def browser():
        client = open_client(Dashboard(app))
        client.get("/sign-in")
        return client

    return browser
