import os
import socket
from unittest.mock import Mock

import pytest

from mailyard.settings import Settings
from mailyard.stores.lull import Lull
from mailyard_workers import supervisor
from mailyard_workers.plan import Role, plan
from tests.support.server import eventually, is_alive, roles_of


def test_no_child_outlives_a_supervisor_that_is_killed(serve):
    server = serve().start()
    children = server.children()
    server.process.kill()
    server.process.wait()
    assert len(children) >= 4
    eventually(lambda: not any(map(is_alive, children)))


def test_only_the_named_roles_run(serve):
    server = serve().start("--role", "web", "--role", "fanout")
    eventually(lambda: sorted(map(roles_of, server.children())) == ["fanout", "web"])


def test_a_busy_port_stops_the_start_with_one_line(serve):
    server = serve()
    with socket.create_server(("127.0.0.1", server.settings["http_port"])):
        done = server.run("serve")
    [line] = done.stderr.splitlines()
    assert (done.returncode, "MAILYARD_HTTP_PORT" in line, "in use" in line) == (1, True, True)


def test_no_role_begins_or_stays_when_the_stores_cannot_be_prepared(serve):
    server = serve()
    server.settings["data_dir"].mkdir()
    (server.settings["data_dir"] / "database.db").write_text("no database " * 100)
    assert server.start(wait=False).process.wait(60) == 1
    [line] = server.output.splitlines()
    assert "MAILYARD_DATA_DIR" in line
    with pytest.raises(ProcessLookupError):
        os.killpg(server.process.pid, 0)


def test_children_are_roused_once_for_new_work_and_not_otherwise(tmp_path, monkeypatch):
    child, caught, roused = Mock(), [], []
    steps = [list, Lull(tmp_path).end, list, lambda: caught.append("a stop")]

    def between_looks(_):
        roused.append(child.rouse.call_count)
        steps.pop(0)()

    monkeypatch.setattr(supervisor, "time", Mock(sleep=between_looks))
    supervisor._tend([child], Lull(tmp_path), caught)
    assert roused == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("connections", "dispatchers", "shares"), [(20, 3, [7, 7, 6]), (2, 8, [1, 1]), (1, None, [1])]
)
def test_the_connections_are_shared_out_exactly(connections, dispatchers, shares):
    settings = Settings(smtp_connections=connections, dispatchers=dispatchers)
    assert [one.connections for one in plan(settings, [Role.DISPATCHER], {})] == [0, *shares]


def test_the_mx_processes_share_one_port():
    planned = plan(Settings(mx_processes=3), [Role.WEB, Role.MX], {"http_port": 5, "smtp_port": 6})
    expected = [([Role.WEB], {"http_port": 5}), *[([Role.MX], {"smtp_port": 6})] * 3]
    assert [(one.roles, one.listeners) for one in planned] == expected
