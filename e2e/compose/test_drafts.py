import pytest
from playwright.sync_api import expect

from mailyard.stores.mailboxes.records import Role
from tests.support.browser import sign_in
from tests.support.composer import hold
from tests.support.mailboxes import deliver, in_folder, raw_message
from tests.support.webmail import link_for


def test_a_draft_is_saved_only_once_changed_and_saves_never_overlap(writer, yard, ada):
    original = deliver(yard, ada, raw_message())
    writer.open(f"answer=reply&message={original.id}")
    writer.frame.get_by_role("button", name="Show quoted text").click()
    writer.page.keyboard.press("Escape")
    expect(writer.form).to_have_count(0)
    assert writer.drafts() == []

    held = hold(writer.page, "save")
    writer.begin("One")
    writer.until(lambda: held)
    writer.subject.fill("Two")
    writer.subject.press("Control+s")
    writer.page.wait_for_timeout(300)
    assert len(held) == 1
    held[0].continue_()
    writer.until(lambda: len(held) == 2)
    held[1].continue_()
    expect(writer.status).to_have_text("Saved")
    assert [draft.subject for draft in writer.drafts()] == ["Two"]


@pytest.mark.parametrize("answered", [True, False])
def test_sending_during_the_first_save_sends_the_last_words_and_leaves_no_draft(writer, answered):
    page = writer.page
    held = hold(page, "save")
    writer.begin()
    page.keyboard.press("Control+s")
    [save] = writer.until(lambda: held)
    page.keyboard.type("Last words")
    writer.button("Send").click()
    expect(writer.status).to_have_text("Sending…")
    late = {"headers": save.request.headers, "data": save.request.post_data}
    save.continue_() if answered else save.abort()
    assert "Last words" in writer.sent().text
    assert page.request.post(save.request.url, **late).status == 404
    assert writer.drafts() == []


def test_leaving_while_send_waits_for_a_save_asks_first(writer):
    page, asked = writer.page, []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    held = hold(page, "save")
    writer.begin()
    page.keyboard.press("Control+s")
    [save] = writer.until(lambda: held)
    writer.button("Send").click()
    page.evaluate("location.assign('/healthz')")
    writer.until(lambda: asked or "/healthz" in page.url)
    assert asked == ["beforeunload"]
    save.continue_()
    assert writer.sent().subject == "Lunch"


def test_opening_another_or_leaving_the_page_saves_the_draft(writer):
    writer.begin("First")
    writer.page.get_by_role("link", name="Archive").first.click()
    writer.page.wait_for_url("**/archive")
    writer.button("Minimise").click()
    expect(writer.subject).to_be_hidden()
    expect(writer.form).to_have_accessible_name("First")
    writer.page.get_by_role("button", name="Compose").first.click()
    expect(writer.subject).to_have_value("")
    writer.subject.fill("Second")
    writer.page.goto("about:blank")
    writer.until(lambda: sorted(draft.subject for draft in writer.drafts()) == ["First", "Second"])


def test_a_save_that_fails_offline_keeps_the_composer_until_it_works(writer):
    writer.begin()
    writer.page.context.set_offline(True)
    writer.text.fill("Written on a train")
    writer.button("Save and close").click()
    expect(writer.form.get_by_role("alert")).to_contain_text("This draft is not saved.")
    writer.page.context.set_offline(False)
    expect(writer.status).to_have_text("Saved")
    assert "Written on a train" in writer.drafts()[0].html


@pytest.mark.parametrize("same_tab", [False, True])
def test_being_signed_out_loses_nothing(writer, yard, ada, same_tab):
    page = writer.page
    page.on("dialog", lambda dialog: dialog.accept())
    writer.begin()
    page.context.clear_cookies()
    writer.text.fill("Precious")
    if not same_tab:
        expect(writer.form.get_by_role("alert")).to_contain_text("You have been signed out.", timeout=15_000)
    sign_in(page if same_tab else page.context.new_page(), link_for(yard, ada))
    expect(writer.status).to_have_text("Saved", timeout=15_000)
    assert ["Precious" in draft.html for draft in writer.drafts()] == [True]


def test_a_writer_who_stays_when_signed_out_is_asked_once_and_gets_mail_after_signing_in(writer, yard, ada):
    page, asked = writer.page, []
    page.on("dialog", lambda dialog: asked.append(dialog.type) or dialog.dismiss())
    writer.begin()
    page.context.clear_cookies()
    writer.text.fill("Precious")
    expect(writer.form.get_by_role("alert")).to_contain_text("You have been signed out.")
    page.evaluate("void webmail.live.sync()")
    expect(page.get_by_text("Offline.")).to_be_visible()
    sign_in(page.context.new_page(), link_for(yard, ada))
    deliver(yard, ada, raw_message("Welcome back"))
    expect(page.get_by_role("link", name="Welcome back")).to_be_visible()
    assert asked == ["beforeunload"]


def test_a_draft_deleted_elsewhere_can_be_kept_and_discarding_asks_first(writer, yard, ada):
    writer.begin()
    expect(writer.status).to_have_text("Saved")
    yard.writer.remove(ada, [in_folder(yard, ada, Role.DRAFTS)[0].id])
    writer.subject.fill("Still wanted")
    writer.button("Keep as a new draft").click()
    expect(writer.status).to_have_text("Saved")
    assert [draft.subject for draft in writer.drafts()] == ["Still wanted"]
    writer.button("Discard draft").click()
    writer.page.locator("#confirm").get_by_role("button", name="Discard draft").click()
    expect(writer.page.get_by_text("Draft discarded.")).to_be_visible()
    assert writer.drafts() == []
