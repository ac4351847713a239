from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, navigate


def test_the_first_owner_sets_up_signs_out_and_comes_back_to_where_they_were_going(page, yard):
    page.goto(yard.sign_in_links.first_owner())
    page.get_by_label("Workspace name").fill("Northwind Books")
    page.get_by_label("Email").fill("ada@example")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.locator(".field-error")).to_contain_text("@-sign")
    expect(page.get_by_label("Email")).to_be_focused()
    expect(page.get_by_label("Workspace name")).to_have_value("Northwind Books")
    assert_accessible(page)
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/setup" not in url)

    page.goto("/account")
    assert_accessible(page)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    page.goto("/keys")
    assert_accessible(page)
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("API keys")


def test_a_key_is_created_copied_and_revoked_after_asking(signed_in_page, yard, tenant_id):
    page = signed_in_page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/keys")
    page.get_by_role("button", name="New key").click()
    page.get_by_label("Name").fill("Shop")
    expect(page.get_by_label("Audience")).to_be_hidden()
    page.get_by_label("Custom").check()
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.get_by_text("at least one area")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Audience").select_option("Read")
    page.get_by_role("button", name="Create", exact=True).click()
    page.get_by_role("button", name="Copy the new key").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    secret = page.evaluate("navigator.clipboard.readText()")
    assert_accessible(page)

    page.reload()
    assert [key.scopes for key in yard.api_keys.all(tenant_id)] == [["audience:read"]]
    page.get_by_role("button", name="Revoke Shop").click()
    page.get_by_role("button", name="Go back").click()
    assert yard.api_keys.authenticate(secret)
    page.get_by_role("button", name="Revoke Shop").click()
    page.get_by_role("dialog", name="Revoke “Shop”?").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_have_text("Key revoked.")
    assert yard.api_keys.authenticate(secret) is None


def test_the_menu_and_the_workspace_switcher_work_on_a_phone(signed_in_page, yard):
    page = signed_in_page
    yard.tenants.create("Globex", "owner@example.com")
    page.set_viewport_size(PHONE)
    page.goto("/account")
    expect(page.get_by_role("link", name="Home")).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    navigate(page, "Setup", "API keys")
    page.get_by_title("Switch workspace").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Globex").click()
    page.goto("/account")
    expect(page.get_by_label("Workspace name")).to_have_value("Globex")


def test_the_api_reference_loads_from_this_server_alone(page, live_url):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/v1/docs")
    page.locator(".opblock-tag", has_text="Templates").click()
    page.locator(".opblock-post", has_text="Create template").get_by_role("button").first.click()
    expect(page.get_by_text("Idempotency-Key", exact=True).last).to_be_visible()
    assert [url for url in asked if not url.startswith((live_url, "data:"))] == []
