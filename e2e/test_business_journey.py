"""From a stranger's sign-up to a paying workspace and its suspension, against `mailyard serve`."""

import re
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from mailyard.clock import system_clock
from tests.support.browser import assert_accessible, navigate, sign_in, watched_page
from tests.support.server import Workspace, eventually
from tests.support.sink import verifies
from tests.support.stripe.stand_in import StandIn

OWNER, COLLEAGUE, OPERATOR = "ada@example.com", "grace@example.com", "owner@example.net"
READERS = [f"reader{number}@example.org" for number in range(3)]
PLANS = """
free = { name = "Free", price = "$0", sends = 3, seats = 2 }
starter = { name = "Starter", price = "$20", sends = 100, seats = 5 }
pro = { name = "Pro", price = "$90", sends = 1000, overage_rate = "$1 per 1,000" }
"""


@pytest.fixture
def stripe():
    stand_in = StandIn(system_clock)
    with closing(stand_in.endpoint):
        yield stand_in


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def link_mailed_to(sink, address):
    arrival = eventually(lambda: next((one for one in sink.arrivals if one.recipient == address), None))
    return re.search(r"http://\S+", arrival.part("plain"))[0]


def sign_up(page, sink):
    page.goto("/sign-up")
    page.get_by_label("Email").fill(OWNER)
    press(page, "Send the link")
    expect(page.get_by_role("heading", name="Check your mail")).to_be_visible()
    page.goto(link_mailed_to(sink, OWNER))
    page.get_by_label("Workspace name").fill("Northwind")
    page.get_by_label("Password").fill("correct horse")
    press(page, "Create workspace")


def prove_domain(page, dns_server):
    """Gives the DKIM record."""
    page.get_by_role("link", name="Add a domain").first.click()
    press(page, "Add your first domain")
    page.get_by_label("Domain", exact=True).fill("example.com")
    press(page, "Add")
    name, value = (
        page.get_by_label(f"Copy the DKIM record’s {what}").get_attribute("data-copy")
        for what in ("name", "value")
    )
    dns_server.add_txt(name, value)
    press(page, "Check now")
    expect(page.locator("#domain-summary")).to_contain_text("You can send from any address")
    return value


def invite(page, colleague, sink):
    navigate(page, "Workspace", "Members")
    press(page, "Invite")
    page.get_by_label("Email").fill(COLLEAGUE)
    press(page, "Send invitation")
    colleague.goto(link_mailed_to(sink, COLLEAGUE))
    colleague.get_by_label("Choose a password").fill("battery staple")
    press(colleague, "Accept invitation")
    expect(colleague.locator(".workspace")).to_have_text("Northwind")


def write_drafts(page, server):
    """Three campaigns to the same readers. Other journeys do this by hand."""
    page.goto("/keys")
    press(page, "New key")
    page.get_by_label("Name", exact=True).fill("Shop")
    press(page, "Create")
    key = page.get_by_label("Copy the new key").get_attribute("data-copy")
    workspace = Workspace(server.url, None, key, "example.com", None)
    readers = workspace.make_list(READERS)
    return workspace, [workspace.send(readers, scheduled_at=None) for _ in range(3)]


def send_now(page, campaign):
    page.goto(f"/campaigns/{campaign}")
    page.get_by_role("button", name="Send now").first.click()
    press(page.get_by_role("dialog"), "Send now")


def pay(page, stripe, server):
    navigate(page, "Workspace", "Billing")
    assert_accessible(page)
    press(page, "Choose Starter")
    page.wait_for_url(f"{stripe.url}/pay/*")
    press(page, "Subscribe")
    expect(page.get_by_role("region", name="Starter")).to_contain_text("Current plan")
    with httpx.Client(base_url=server.url, trust_env=False) as hooks:
        stripe.deliver(hooks)
    press(page, "Invoices and payment method")
    expect(page.get_by_role("heading")).to_have_text("Customer portal")


def suspend(page):
    page.goto("/operator")
    row = page.get_by_role("row", name="Northwind")
    expect(row).to_contain_text("Starter")

    def all_are_counted():
        page.reload()
        return re.search(r"\b6\s+of 100\b", row.inner_text())

    eventually(all_are_counted, every=0.3)
    row.get_by_role("link", name="Northwind").click()
    expect(page.get_by_role("main")).to_contain_text(COLLEAGUE)
    press(page, "Suspend")
    dialog = page.get_by_role("dialog", name="Suspend Northwind")
    dialog.get_by_label("Reason").fill("The list was bought.")
    press(dialog, "Suspend")
    expect(page.get_by_role("button", name="Restore")).to_be_visible()


def test_a_stranger_signs_up_outgrows_the_free_plan_pays_and_is_suspended(
    browser, serve, sink, dns_server, stripe, tmp_path
):
    (tmp_path / "plans.toml").write_text(PLANS)
    server = serve(
        delivery_url=sink.url,
        dns_server=dns_server.address,
        sign_up="open",
        system_from="Mailyard <no-reply@example.net>",
        plans_file=tmp_path / "plans.toml",
        **stripe.settings,
    ).start()
    server.workspace("Hosting", "example.net")
    server.json("operator", "grant", OPERATOR)
    with watched_page(browser, server.url) as owner, watched_page(browser, server.url) as colleague:
        sign_up(owner, sink)
        dkim_record = prove_domain(owner, dns_server)
        invite(owner, colleague, sink)
        workspace, (first, second, third) = write_drafts(owner, server)

        send_now(colleague, first)
        assert workspace.completed(first)["sent"] == 3
        send_now(colleague, second)
        expect(colleague.get_by_role("dialog")).to_contain_text("The Free plan allows 3 sends a month")
        assert workspace.campaign(second)["status"] == "draft"

        pay(owner, stripe, server)
        send_now(colleague, second)
        assert workspace.completed(second)["sent"] == 3

        with watched_page(browser, server.url) as operator:
            sign_in(operator, server.json("user", "link", OPERATOR)["url"])
            suspend(operator)
        send_now(colleague, third)
        expect(colleague.get_by_role("dialog")).to_contain_text("This workspace is suspended")
        expect(colleague.get_by_role("main")).to_contain_text("The list was bought.")

    campaigns = [one for one in sink.arrivals if one.recipient in READERS]
    assert sorted(one.recipient for one in campaigns) == sorted(READERS * 2)
    assert all(verifies(one.raw, dkim_record) for one in campaigns)
    assert "Traceback" not in server.output
