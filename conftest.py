import gc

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


def pytest_collection_finish():
    """As in the roles' processes: what is loaded stays, so the collector need not walk it again."""
    gc.freeze()
