import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, sign_in, watched_page
from tests.support.composer import TRANSFER, Writer, hold
from tests.support.mailboxes import deliver, in_folder, ingest, raw_message
from tests.support.webmail import link_for


def test_a_message_is_written_formatted_and_sent_by_keyboard_alone(writer, yard, ada, bob, tenant_id):
    page, keys = writer.page, writer.page.keyboard
    yard.aliases.create(tenant_id, "press@example.com", [ada.id])
    page.get_by_role("button", name="Compose").first.press("Enter")
    expect(writer.to).to_be_focused()
    keys.type("bo")
    expect(page.get_by_role("option", name="Bob Kahn")).to_have_attribute("aria-selected", "true")
    assert_accessible(page)
    keys.press("Enter")
    keys.press("Shift+Tab")
    keys.press("ArrowDown")
    writer.button("Add Bcc").press("Enter")
    keys.type("cy@example.net,")
    keys.press("Tab")
    keys.type("Lunch\n")
    expect(writer.text).to_be_focused()
    for key, words in (("Control+b", "Noon"), ("Control+b", " at "), ("Control+k", "example.net/menu\n")):
        keys.press(key)
        keys.type(words)
    keys.type(" then\n")
    keys.press("Control+Shift+8")
    keys.type("Soup")
    expect(writer.button("Bulleted list")).to_have_attribute("aria-pressed", "true")
    keys.press("Control+Enter")
    sent = writer.sent()
    assert (sent.sender.address, sent.subject) == ("press@example.com", "Lunch")
    assert [one.address for one in (*sent.to, *sent.bcc)] == ["bob@example.com", "cy@example.net"]
    html = sent.html.replace("&nbsp;", " ").replace("<br>", "")
    assert '<b>Noon</b> at <a href="https://example.net/menu">example.net/menu</a> then' in html
    assert "<ul><li>Soup</li></ul>" in html
    ingest(yard)
    assert len(in_folder(yard, bob)) == 1
    assert writer.drafts() == []


def test_pasted_addresses_become_chips_and_a_refusal_sits_beside_its_field(writer):
    writer.open()
    pasted = (
        '"Hopper, Grace" <grace@example.net>; a@example.net,b@example.net c@example.net\r\n'
        "Kahn, Bob <bob@example.com>\nA@example.net\noops"
    )
    writer.to.evaluate(TRANSFER, ["paste", {"text/plain": pasted}, []])
    names = ["Hopper, Grace", "a@example.net", "b@example.net", "c@example.net", "Kahn, Bob", "oops"]
    expect(writer.form.locator(".chip")).to_have_text(names)
    expect(writer.form.locator(".chip.wrong")).to_have_text(["oops"])
    writer.text.fill("Kept")
    writer.button("Send").click()
    writer.page.get_by_role("dialog", name="Send without a subject?").get_by_text("Send", exact=True).click()
    expect(writer.to).to_have_accessible_description(re.compile("“oops” is not an address"))
    expect(writer.to).to_be_focused()
    assert_accessible(writer.page)
    writer.text.fill("Kept!")
    expect(writer.to).to_have_attribute("aria-invalid", "true")
    writer.to.focus()
    for key in ("Backspace", "Enter", "End", *"@example.net"):
        writer.page.keyboard.press(key)
    writer.subject.fill("Hello")
    sent = writer.send()
    assert (sent.to[0].name, sent.to[-1].address, sent.text.strip()) == (
        names[0],
        "oops@example.net",
        "Kept!",
    )


HOSTILE = """<base href="https://example.net/"><link rel="stylesheet" href="https://example.net/a.css">
<style>@import "https://example.net/b.css";</style><script>top.ran = true</script>
<div class="compose" style="color:#c00;background:url(https://example.net/c.png)">Look <b>here</b></div>
<img src="https://example.net/d.png" srcset="https://example.net/e.png" onerror="top.ran = true" alt="Logo">
<img src="/favicon.ico"><video poster="https://example.net/f.png"></video><iframe src="/favicon.ico"></iframe>
<table background="https://example.net/g.png"><tr><td style="padding:9px">Cell</td></tr></table>
<a href="javascript:top.ran = true">Link</a><form><input autofocus onfocus="top.ran = true"></form>"""


def watch_loads(page):
    loads = []
    page.on("request", lambda one: re.search(r"example\.net|\.ico", one.url) and loads.append(one.url))
    return loads


def test_pasted_html_runs_nothing_and_loads_nothing(browser, live_url, yard, ada, clock):
    # Chromium reports these on merely parsing them, which the cleaner must do to remove them.
    with watched_page(browser, live_url, expected=("inline event handler", "base URI")) as page:
        sign_in(page, link_for(yard, ada))
        writer = Writer(page, yard, ada, clock)
        writer.begin()
        loads = watch_loads(page)
        writer.text.evaluate(TRANSFER, ["paste", {"text/html": HOSTILE, "text/plain": "Look"}, []])
        expect(writer.text.locator("b")).to_have_text("here")
        expect(writer.text.locator("[onerror], [onfocus], [src], [srcset], [href], script")).to_have_count(0)
        html = writer.send().html
        assert not re.search("ran|color|<form|<input|<iframe", html)
        assert "Cell" in html
        assert loads == []
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("unfolded", [False, True])
def test_a_quotation_keeps_its_look_and_loads_nothing(writer, yard, ada, unfolded):
    yard.preferences.set_signature(ada, "Ada L.")
    original = deliver(yard, ada, raw_message("News", html=HOSTILE))
    loads = watch_loads(writer.page)
    writer.open(f"answer=reply&message={original.id}")
    expect(writer.text).to_be_focused()
    writer.page.keyboard.type("Thanks")
    expect(writer.text).not_to_contain_text("Look")
    if unfolded:
        writer.frame.get_by_role("button", name="Show quoted text").click()
        expect(writer.text.get_by_text("Look")).to_have_css("color", "rgb(204, 0, 0)")
        writer.text.get_by_text("Cell").click()
        writer.page.keyboard.press("End")
        writer.page.keyboard.type("ar")
    sent = writer.send()
    assert re.search(rf"Thanks.*Ada L\..*wrote:.*>{'Cellar' if unfolded else 'Cell'}<", sent.html, re.DOTALL)
    assert "padding:9px" in sent.html
    assert 'src="https://example.net/d.png"' in sent.html
    assert loads == []
    assert writer.page.evaluate("window.ran") is None


def test_the_buttons_format_a_selection_and_undo_takes_it_back(writer):
    writer.begin()
    keys, text = writer.page.keyboard, writer.text
    keys.type("Words")
    keys.press("Shift+Home")
    for name in ("Italic", "Underline", "Quote", "Link"):
        writer.button(name).click()
    keys.type("javascript:alert(1)\n")
    expect(writer.form.get_by_label("Web or email address")).to_be_focused()
    writer.form.get_by_label("Web or email address").fill("bob@example.com")
    keys.press("Enter")
    expect(text.locator("blockquote a[href='mailto:bob@example.com']")).to_have_text("Words")
    expect(text.locator("i, u")).to_have_count(2)
    keys.press("Control+a")
    writer.button("Clear formatting").click()
    expect(text.locator("a, i, u, blockquote")).to_have_count(0)
    keys.press("Control+z")
    expect(text.locator("a, i, u, blockquote")).to_have_count(4)


def test_what_is_typed_while_the_editor_loads_is_kept(writer, yard, ada):
    held = hold(writer.page, "editor")
    path = f"/mail/{ada.id}/compose?answer=reply&message={deliver(yard, ada, raw_message()).id}"
    writer.page.evaluate("path => htmx.ajax('GET', path, '#composer')", path)
    writer.until(lambda: held)
    writer.page.keyboard.type("Yes, ")
    held[0].continue_()
    expect(writer.text).to_be_focused()
    writer.page.keyboard.type("gladly")
    assert writer.send().text.startswith("Yes, gladly\n")


def test_the_composers_buttons_leave_selected_conversations_alone(writer, yard, ada):
    page, actions = writer.page, []
    deliver(yard, ada, raw_message("Chosen"))
    page.on("request", lambda request: "/actions/" in request.url and actions.append(request.url))
    page.get_by_label("Select: Chosen").check()
    writer.open()
    writer.button("Add Cc").click()
    expect(page.get_by_label("Select: Chosen")).to_be_checked(timeout=3000)
    assert actions == []


def test_a_mailto_link_in_a_message_opens_the_composer(writer, yard, ada):
    link = "MAILTO:list+leave@example.net?subject=Leave%20now&amp;body=Please"
    deliver(yard, ada, raw_message("News", html=f'<a href="{link}"><b>Unsubscribe</b></a>'))
    writer.page.get_by_role("link", name="News").click()
    writer.page.frame_locator(".message-frame").get_by_text("Unsubscribe").click()
    expect(writer.subject).to_have_value("Leave now")
    expect(writer.form).to_contain_text("list+leave@example.net")
    expect(writer.text).to_have_text("Please")
    assert len(writer.page.context.pages) == 1
