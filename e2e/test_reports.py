from playwright.sync_api import expect

from mailyard.cli.demo import reports
from tests.support.browser import assert_accessible, navigate


def test_a_report_leads_from_the_comparison_to_one_persons_timeline(signed_in_page, yard, tenant_id):
    page = signed_in_page
    yard.domains.add(tenant_id, "roastery.example", verified=True)
    reports.fill(yard, tenant_id)
    navigate(page, "Marketing", "Reports")
    for name in ("Cupping night", "First pick"):
        page.get_by_label(f"Choose {name}").check()
    page.get_by_role("button", name="Compare those chosen").click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    assert_accessible(page)

    page.get_by_role("link", name="First pick").click()
    page.locator(".chart-step").first.hover()
    expect(page.locator(".chart-tip:visible")).to_contain_text("Sat 09:00")  # In Berlin.
    assert_accessible(page)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Mailbox providers").click()
    assert "Gmail," in download.value.path().read_text()

    page.get_by_role("link", name="coffees/new").click()
    page.locator("td.address a").first.click()
    expect(page.locator(".timeline")).to_contain_text("Clicked in First pick of the Kenyan lots")
    page.locator(".timeline").get_by_role("link", name="Coffee club").first.click()
    page.get_by_role("link", name="Growth").click()
    expect(page.get_by_role("table", name="By list")).to_contain_text("Coffee club")
    assert_accessible(page)
