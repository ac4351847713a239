"""`make tour`: every page, for a visitor, in an empty workspace, in the demo and in a workspace in trouble.

Pytest collects this file only when it is named.
"""

import re
from contextlib import closing

import pytest

from e2e.tour.crawl import Crawl
from mailyard.cli.demo import OWNER, prepare_demo
from mailyard.clock import system_clock
from mailyard.settings import Settings
from tests.http.walk.routes import Door, behind
from tests.support.browser import serving, sign_in
from tests.support.notifications import route
from tests.support.server import reserved_port
from tests.support.stripe.stand_in import StandIn
from tests.support.system_mail import system_mail
from tests.support.workspace import Workspace, run_jobs

pytestmark = pytest.mark.timeout(3600)
_SIGNED_IN = (Door.DASHBOARD, Door.WEBMAIL, Door.CONSOLE)


@pytest.fixture
def clock(clock):
    """The browser words times by the real one."""
    clock.now = system_clock()
    return clock


@pytest.fixture
def settings(settings, clock):
    stripe = StandIn(clock)
    own = {"sign_up": "open", "http_port": reserved_port()}
    with closing(stripe.endpoint):
        yield Settings(**settings.model_dump(exclude_unset=True) | stripe.settings | own)


@pytest.fixture
def live_url(app, settings):
    """At the public address, by which previews name their images."""
    with serving(app, settings.http_port) as url:
        yield url


@pytest.fixture
def crawl(request, page, app):
    return Crawl(page, app, request.node.name.removeprefix("test_"))


def routes(*doors):
    return [one.path for one in behind(*doors) if one.method == "GET"]


def without_ids(mailbox_id="{mailbox_id}"):
    """The pages that need no link to be found."""
    paths = [path.replace("/mail/{mailbox_id}", f"/mail/{mailbox_id}") for path in routes(*_SIGNED_IN)]
    return [path for path in paths if "{" not in path]


def last_link(yard):
    return re.sub(r"^https?://[^/]+", "", system_mail(yard)[-1].link)


def test_visitor(crawl, page, yard, visitor):
    crawl.see(yard.sign_in_links.first_owner())
    full = Workspace(yard, visitor, "northwind")
    invitation = last_link(yard)
    yard.entry.sign_ups.ask("ada@example.org", None)
    sign_up = last_link(yard)
    yard.entry.resets.ask(full.owner, None)
    reset = last_link(yard)
    unsubscribe = re.search(r"/u/[\w.~-]+", "".join(full.emails[full.reader].html))[0]
    links = (
        yard.sign_in_links.for_user(full.owner),
        f"/mail/sign-in/{yard.mail_sessions.link(full.mailbox)}",
    )
    form = f"/f/{full.ids['form']}"
    crawl.follow(
        "/sign-in", "/mail/sign-in", "/sign-up", *links, invitation, sign_up, reset, form, unsubscribe
    )
    for lost in ("/nowhere", "/sign-up/spent", "/invitations/spent", "/u/cut", "/f/gone", "/confirm/cut"):
        crawl.see(lost)
    for url in ("/sign-up", form):
        page.goto(url)
        page.get_by_label("Email").fill("grace@example.org")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        crawl.look(f"{url}, sent")
    crawl.finish()


def test_empty(crawl, page, yard, tenant_id):
    sign_in(page, yard.sign_in_links.for_user("owner@example.com"))
    crawl.follow("/", *without_ids())
    crawl.see("/campaigns/gone")
    crawl.finish()


def test_demo(crawl, page, yard):
    prepare_demo(yard)
    run_jobs(yard)
    route(yard)
    sign_in(page, yard.sign_in_links.for_user(OWNER))
    page.goto("/mail/own")
    mailbox_id = page.url.split("/")[4]
    page.get_by_role("link", name="Spring lots from Huila").click()
    page.wait_for_selector(".conversation")
    crawl.look("/mail, a conversation")
    page.get_by_role("button", name="Compose").click()
    page.get_by_label("Subject", exact=True).wait_for()
    crawl.look("/mail, composing")
    crawl.follow("/", *without_ids(mailbox_id))
    crawl.finish()


def test_trouble(crawl, page, yard, visitor):
    """Held and quarantined mail, dead letters, providers and the rest that the demo lacks."""
    full = Workspace(yard, visitor, "northwind")
    yard.console.operators.grant(full.owner)
    sign_in(page, yard.sign_in_links.for_user(full.owner))
    lists = "held-mail quarantine dead-letters providers event-webhooks privacy workspace outbox imports"
    wanted = re.compile(f"/(operator/(review|dead-letters|providers)|{'|'.join(lists.split())})")
    skipping = [path for path in routes(*_SIGNED_IN) if not wanted.match(path)]
    crawl.follow(*without_ids(), skipping=skipping)
    crawl.finish()
