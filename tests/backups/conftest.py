import json
import os
import signal

import pytest
from click.testing import CliRunner

from mailyard.cli import main
from mailyard.settings import Settings
from tests.support.endpoint import LOOPBACK


class Commands:
    """In this process. Settings are keywords."""

    def __init__(self, data_dir):
        self.data_dir = data_dir

    def run(self, *arguments, **settings):
        ours = {
            f"MAILYARD_{name.upper()}": str(one)
            for name, one in ({"data_dir": self.data_dir} | settings).items()
        }
        env = {name: None for name in os.environ if name.startswith("MAILYARD_")} | ours
        return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)

    def json(self, *arguments, **settings):
        done = self.run(*arguments, "--json", **settings)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *arguments, **settings):
        done = self.run(*arguments, **settings)
        [line] = done.stderr.splitlines()
        assert (done.exit_code, done.stdout) == (1, "")
        return line


@pytest.fixture
def settings(settings, request):
    """A test that asks for `sink` sends to it."""
    more = {"allow_networks": LOOPBACK}
    if "sink" in request.fixturenames:
        more["delivery_url"] = request.getfixturevalue("sink").url
    return Settings(**settings.model_dump(exclude_unset=True) | more)


@pytest.fixture
def commands(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in ("backups", "install", "migrate", "secret_key"):
        monkeypatch.setattr(f"mailyard.cli.{module}.configure_logs", lambda level: None)
    handler = signal.getsignal(signal.SIGTERM)
    yield Commands(settings.data_dir)
    signal.signal(signal.SIGTERM, handler)
