import pytest
from playwright.sync_api import expect

from mailyard.settings import Settings
from tests.support.browser import assert_accessible, navigate

OURS = "mail.example.net"


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "data", database_url=None, base_url=f"http://{OURS}")


def test_tags_are_switched_on_and_a_link_domain_is_seen_to_work(signed_in_page, sending, resolver):
    page = signed_in_page
    navigate(page, "Marketing", "Tracking")
    page.get_by_label("Add UTM tags to links").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    expect(page.get_by_label("Add UTM tags to links")).to_be_checked()

    page.get_by_label("Name").fill("links.example.com")
    page.get_by_role("button", name="Add link domain").click()
    expect(page.locator("#link-status")).to_have_text("Missing")
    assert_accessible(page)
    resolver.alias_records["links.example.com"] = [OURS]
    page.reload()
    expect(page.locator("#link-status")).to_have_text("In use")
    expect(page.get_by_text("New mail links to links.example.com.")).to_be_visible()
