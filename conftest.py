import gc

import pytest
import structlog

pytest_plugins = [
    "tests.support.compiled",
    "tests.support.disk",
    "tests.support.dns",
    "tests.support.needs",
    "tests.support.servers.postgres",
    "tests.support.servers.kafka",
    "tests.support.servers.cassandra",
    "tests.support.servers.redis",
    "tests.support.servers.s3",
    "tests.support.servers.search",
    "tests.support.servers.etcd",
    "tests.support.yard",
    "tests.support.mailboxes",
    "tests.support.mail_api",
    "tests.support.doors",
    "tests.support.notifications",
    "tests.support.endpoint",
    "tests.support.push",
    "tests.support.server",
    "tests.support.sending",
    "tests.support.sign_up",
    "tests.support.sequences",
    "tests.support.sink",
    "tests.support.web",
    "tests.support.browser",
    "tests.support.webmail",
    "tests.support.sample_api",
]


def pytest_configure():
    """By default a logged traceback is drawn with its locals, which takes longer than most tests."""
    plain = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(processors=[*structlog.get_config()["processors"][:-1], plain])


def pytest_collection_modifyitems(config, items):
    """Unless paths are given, leave out the slow tests."""
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        slow = set((config.rootpath / "tests" / "slow.txt").read_text().splitlines())
        config.hook.pytest_deselected(items=[one for one in items if one.nodeid in slow])
        items[:] = [one for one in items if one.nodeid not in slow]


def pytest_collection_finish():
    """As in the roles' processes: what is loaded stays, so the collector need not walk it again."""
    gc.freeze()
