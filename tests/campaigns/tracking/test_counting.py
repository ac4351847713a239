"""From a request for a tracked URL to the numbers."""

from contextlib import closing

import pytest
from sqlalchemy import func, select

from mailyard.audience.tables import engagement
from mailyard.campaigns.tracking import hits as waiting
from mailyard.campaigns.tracking.machines import by_request
from mailyard.campaigns.tracking.tables import hits
from mailyard.errors import Unavailable
from mailyard.stores.ledger.deliveries import State
from mailyard.yard import Yard
from mailyard_workers import tracking as role
from tests.campaigns.tracking.conftest import ADA, GRACE
from tests.support.tracking import count_hits, links_of, pixel_of
from tests.support.web import text_of
from tests.support.yard import on_both_databases

SAFARI = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)"
APPLE, SCANNER = {"User-Agent": "Mozilla/5.0"}, {"User-Agent": "Barracuda Sentinel (EE)"}
CLICK_AND_OPEN = [("clicked", "a", ""), ("opened", "", "")]


def down(*arguments):
    raise Unavailable("down")


def people(api, sent):
    count_hits(sent.yard)
    stats = api.get(f"/v1/campaigns/{sent.id}/stats").json()
    return stats["opened"], stats["clicked"]


def engaged(yard):
    with yard.stores.database.read() as connection:
        return set(connection.execute(select(engagement.c.address, engagement.c.kind)))


@on_both_databases
def test_the_stats_count_each_person_once_and_the_timeline_each_link(send, api, clock):
    sent = send()
    pixel = sent.open()
    assert (pixel.content[:6], pixel.headers["cache-control"]) == (b"GIF89a", "no-store")
    for link in (0, 0, 1):
        clock.advance(seconds=10)
        answer = sent.click(link)
        assert people(api, sent) == (1, 1)
    assert (answer.status_code, answer.headers["location"]) == (302, "https://shop.example/b")
    assert "set-cookie" not in answer.headers
    sent.open(GRACE)
    assert people(api, sent) == (2, 1)
    events = api.get(f"/v1/campaigns/{sent.id}/deliveries/{ADA}").json()["events"]
    assert [(one["kind"], one["detail"][-2:]) for one in events[-3:]] == [
        ("opened", ""),
        ("clicked", "/a"),
        ("clicked", "/b"),
    ]
    clock.advance(days=2)
    sent.yard.tracking.counter.sweep()
    with sent.yard.stores.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(hits)) == 0


def test_machines_are_counted_apart_and_do_not_hide_the_person_behind_them(send, api, yard, clock):
    sent = send()
    sent.open(headers=APPLE)
    sent.click(method="HEAD")
    assert sent.click(1, headers=SCANNER).status_code == 302
    assert (people(api, sent), engaged(yard)) == ((0, 0), set())
    assert sent.counted() == [
        ("clicked", "a", "head"),
        ("clicked", "b", "scanner"),
        ("opened", "", "prefetch"),
    ]
    for link in range(4):
        sent.click(link, headers=SCANNER)
    sent.click()
    assert (people(api, sent), engaged(yard)) == ((1, 1), {(ADA, "opened"), (ADA, "clicked")})


@pytest.mark.parametrize(
    ("after", "links", "gap", "machine"),
    [
        (0, [0], 0, ""),
        (0, [0, 1, 2], 0, "burst"),
        (5, [0, 1], 0.1, "too soon"),
        (60, [0, 1], 0.5, ""),
        (60, [0, 0, 0], 0.3, ""),
        (60, [0, 1, 2, 3], 3, ""),
        (3600, [0, 1, 2, 3], 0.5, "burst"),
    ],
)
def test_a_scanner_that_looks_like_a_browser_is_known_by_its_timing(send, clock, after, links, gap, machine):
    sent = send(after=after)
    sent.open()
    for link in links:
        sent.click(link)
        clock.advance(seconds=gap)
    assert {why for _, _, why in sent.counted()} == {machine}


def test_browsers_mail_apps_and_image_proxies_are_people():
    agents = {
        SAFARI: "",
        "Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 Chrome/120.0 Mobile Safari/537.36": "",
        "Mozilla/5.0 (Windows NT 5.1; rv:11.0) Gecko Firefox/11.0 (via ggpht.com GoogleImageProxy)": "",
        "YahooMailProxy; https://help.yahoo.com/kb/yahoo-mail-proxy-SLN28749.html": "",
        "Mozilla/4.0 (compatible; ms-office; MSOffice 16)": "",
        "Mozilla/5.0": "prefetch",
        "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)": "scanner",
        "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 HeadlessChrome/120.0 Safari/537.36": "scanner",
        "python-requests/2.32": "scanner",
        "": "scanner",
    }
    assert {agent: by_request("GET", agent, "") for agent in agents} == agents
    assert by_request("GET", SAFARI, "prefetch;prerender") == "prefetch"


def test_a_persons_click_resolves_unknown_and_nothing_less_does(send, sending):
    sent = send(replies=lambda address: State.UNKNOWN)
    sent.click()
    sent.open(GRACE, headers=APPLE)
    sent.click(address=GRACE, headers=SCANNER)
    count_hits(sent.yard)
    states = {address: one.state for address, one in sending.deliveries(sent.id).items()}
    assert states == {ADA: State.SENT, GRACE: State.UNKNOWN}
    assert (sending.counts(sent.id).sent, sending.counts(sent.id).unknown) == (1, 1)
    sent.heard.clear()
    for link in (1, 2):  # Just after the ledger's entry changed, which is not when the message went.
        sent.click(link)
    assert sent.counted() == [("clicked", "b", ""), ("clicked", "c", "")]


def test_a_link_needs_no_store_and_its_click_waits_for_the_bus(send, yard, monkeypatch):
    sent = send()
    with monkeypatch.context() as patch:
        for database in {type(one) for one in yard.stores.table_groups.values()}:
            patch.setattr(database, "read", down)
            patch.setattr(database, "write", down)
        assert sent.click().headers["location"] == "https://shop.example/a"
        assert sent.open().status_code == 200
        assert sent.visit("/c/1damaged/x").status_code == 404
        with pytest.raises(Unavailable):
            yard.tracking.hits.flush()
    assert sent.counted() == CLICK_AND_OPEN


def test_past_its_room_a_click_goes_uncounted_but_still_leads_on(send, monkeypatch):
    sent = send()
    monkeypatch.setattr(waiting, "MAX_WAITING", 1)
    assert [sent.click(link).status_code for link in (0, 1)] == [302, 302]
    assert sent.counted() == CLICK_AND_OPEN


def test_a_repeat_from_the_bus_or_a_crash_in_counting_counts_once(send, yard, monkeypatch):
    sent, published, publish = send(), [], yard.stores.bus.publish
    monkeypatch.setattr(yard.stores.bus, "publish", lambda some: (published.extend(some), publish(some)))
    sent.click()
    with monkeypatch.context() as patch, pytest.raises(Unavailable):  # noqa: PT012
        patch.setattr(yard.reactions, "record", down)
        count_hits(yard)
    assert sent.counted() == CLICK_AND_OPEN
    publish([one for one in published if one.topic == waiting.TOPIC])
    assert sent.counted() == CLICK_AND_OPEN


def test_a_damaged_link_leads_nowhere_and_a_cut_one_counts_for_nobody(send):
    sent = send()
    link, pixel = links_of(sent.html())[0], pixel_of(sent.html())
    start, _, reader = link.rpartition("/")
    for broken in (
        f"{start[:-4]}/{reader}",
        pixel.replace("/o/", "/c/"),
        "/c/https:%2F%2Fevil.example",
        "/c/é",
    ):
        answer = sent.visit(broken)
        assert (answer.status_code, answer.headers.get("location")) == (404, None)
    assert "Go back to the email" in text_of(sent.visit(start[:-4]))
    for cut in (start, link[:-3], f"{start}/é?url=https://evil.example"):
        assert sent.visit(cut).headers["location"] == "https://shop.example/a"
    assert sent.counted() == []


def test_a_link_outlives_the_years_and_its_process(send, app, settings, clock, resolver):
    sent = send()
    clock.advance(days=3650)
    with closing(Yard(settings, clock, resolver)) as later:
        app.state.yard = later
        assert sent.click().headers["location"] == "https://shop.example/a"
        count_hits(later)
        assert later.runs.reactions(sent.run_id)["clicked"] == 1


def test_a_web_role_that_stops_hands_on_its_last_clicks(send, yard):
    sent = send()
    with role.serving(yard):
        sent.click()
    assert yard.stores.bus.backlog()[waiting.TOPIC].waiting == 1


def test_a_flush_is_wanted_only_while_a_hit_waits(send, yard):
    sent, hits = send(), yard.tracking.hits
    for _ in range(2):
        assert not hits.flush_wanted.is_set()
        sent.click()
        assert hits.flush_wanted.is_set()
        hits.flush()
