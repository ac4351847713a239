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
from tests.support.factors import Authenticator
from tests.support.notifications import route
from tests.support.sending import Sending, people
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
    own = {"sign_up": "open", "http_port": reserved_port(), "review_allowance": 20}
    own |= {"oidc_issuer": f"http://127.0.0.1:{reserved_port()}", "oidc_name": "Okta"}
    own |= {"oidc_client_id": "tour", "oidc_client_secret": "tour"}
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


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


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
    crawl.open_dialogs("/mail, composing")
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


def test_steps(crawl, page, yard, tenant_id, clock):
    """Pages that only a form leads to."""
    page.goto("/sign-in")
    crawl.look("/sign-in")
    crawl.see("/sign-on/callback?error=access_denied")
    sign_in(page, yard.sign_in_links.for_user("owner@example.com"))
    page.goto("/imports/new")
    rows = b"E-mail,Vorname,Company,Joined,Tags\nada@example.org,Ada,Engines,2026-03-01,vip\ntypo@,Bo,,,\n"
    page.get_by_label("File").set_input_files({"name": "shop.csv", "mimeType": "text/csv", "buffer": rows})
    press(page, "Upload and preview")
    crawl.look("/imports, mapping")

    page.goto("/account/security/two-step")
    app = Authenticator(clock, page.locator("[name=secret]").input_value())
    for code, outcome in (("000000", "refused"), (app.code(), "recovery codes")):
        page.locator("[name=code]").fill(code)
        press(page, "Turn on")
        crawl.look(f"/account/security/two-step, {outcome}")
    crawl.see("/account/security")
    page.context.clear_cookies()
    page.goto(yard.sign_in_links.for_user("owner@example.com"))
    press(page, "Sign in")
    crawl.look("/sign-in/code")
    crawl.finish()


def test_review(crawl, page, yard, tenant_id):
    """A new sender's campaign waits, and the operator looks."""
    with yard.stores.database.write() as connection:
        yard.allowance.enrol(connection, tenant_id)
    yard.domains.add(tenant_id, "example.com", verified=True)
    sending = Sending(yard, tenant_id)
    campaign_id = sending.schedule(sending.make_list([{"email": one} for one in people(21)], "Leads"))
    sending.tick()
    yard.console.operators.grant("owner@example.com")
    sign_in(page, yard.sign_in_links.for_user("owner@example.com"))
    for url in ("/", f"/campaigns/{campaign_id}", "/usage"):
        crawl.see(url)
    crawl.follow(*routes(Door.CONSOLE)[:1], skipping=routes(Door.DASHBOARD, Door.WEBMAIL))
    crawl.finish()
