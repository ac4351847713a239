"""The promises, against real processes that are killed."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import httpx

from tests.support.sending import people
from tests.support.server import eventually
from tests.support.yard import on_both_databases

CONNECTIONS = 10


def after_more(sink, count):
    wanted = len(sink.arrivals) + count
    eventually(lambda: len(sink.arrivals) >= wanted, every=0.002)


def assert_books_balance(workspace, campaign_id, sink, everyone, most_unknown):
    counts = workspace.completed(campaign_id)
    unknown, sent = (set(workspace.addresses(campaign_id, state)) for state in ("unknown", "sent"))
    assert [address for address, times in Counter(sink.recipients).items() if times > 1] == []
    assert set(everyone) - set(sink.recipients) <= unknown
    assert sent <= set(sink.recipients)
    assert (counts["sent"], counts["unknown"], counts["total"]) == (len(sent), len(unknown), len(everyone))
    assert len(sent) + len(unknown) == len(everyone)
    assert len(unknown) <= most_unknown


@on_both_databases
def test_three_kills_of_the_whole_server_double_nobody_and_lose_nobody_silently(serve, sink, database_url):
    server = serve(delivery_url=sink.url, smtp_connections=CONNECTIONS, database_url=database_url)
    workspace, everyone = server.start().workspace(), people(3000)
    campaign_id = workspace.send(workspace.make_list(everyone))
    for _ in range(3):
        after_more(sink, 300)
        server.kill()
        assert len(sink.arrivals) < len(everyone)
        server.start(wait=False)
    eventually(server.is_ready)
    assert_books_balance(workspace, campaign_id, sink, everyone, most_unknown=3 * 2 * CONNECTIONS)


def test_sigterm_drains_and_leaves_nobody_unknown(serve, sink):
    sink.seconds_per_message = 0.02
    server = serve(delivery_url=sink.url, smtp_connections=CONNECTIONS)
    workspace, everyone = server.start().workspace(), people(1500)
    campaign_id = workspace.send(workspace.make_list(everyone))
    after_more(sink, 100)
    children = server.children()
    assert server.stop() == 0
    assert not any(child.is_running() for child in children)
    assert len(sink.arrivals) < len(everyone)
    server.start()
    assert_books_balance(workspace, campaign_id, sink, everyone, most_unknown=0)


def test_roles_that_die_are_restarted_and_the_campaign_finishes(serve, sink):
    server = serve(delivery_url=sink.url, smtp_connections=CONNECTIONS)
    workspace, everyone = server.start().workspace(), people(2000)
    campaign_id = workspace.send(workspace.make_list(everyone))
    after_more(sink, 200)
    children = server.children()
    for child in children:
        child.kill()
    eventually(lambda: len(set(server.children("")) - set(children)) == len(children) and server.is_ready())
    assert_books_balance(workspace, campaign_id, sink, everyone, most_unknown=2 * CONNECTIONS)


def test_two_servers_on_one_postgresql_fire_once_and_send_once(serve, sink, postgres_url):
    shared = {"delivery_url": sink.url, "database_url": postgres_url, "secret_key": "one key for both hosts"}
    first, second = serve(**shared, dispatchers=1), serve(**shared, dispatchers=1)
    first.start(wait=False)  # Both migrate the empty database at once.
    second.start()
    eventually(first.is_ready)
    workspace, everyone = first.workspace(), people(2500)
    list_id = workspace.make_list(everyone)
    campaign_id = workspace.send(list_id, scheduled_at=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    assert_books_balance(workspace, campaign_id, sink, everyone, most_unknown=0)
    assert len(workspace.call("GET", f"/campaigns/{campaign_id}/runs")["data"]) == 1
    assert {arrival.unsubscribe_url.partition("/u/")[0] for arrival in sink.arrivals} == {
        first.url,
        second.url,
    }

    # A link that one host made works on the other, which takes over when the first is gone.
    first.kill()
    link = next(one.unsubscribe_url for one in sink.arrivals if one.unsubscribe_url.startswith(first.url))
    assert httpx.post(link.replace(first.url, second.url), trust_env=False).status_code == 200
    workspace.http.base_url = f"{second.url}/v1"
    assert workspace.completed(workspace.send(workspace.make_list(["ada@example.org"])))["sent"] == 1
