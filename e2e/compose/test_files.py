import base64

from playwright.sync_api import expect

from mailyard.mailboxes.model import MAX_ATTACHMENT_BYTES
from mailyard.stores.mailboxes.records import Role
from tests.support.browser import assert_accessible
from tests.support.composer import PNG, TRANSFER, hold
from tests.support.mailboxes import deliver, in_folder, raw_message


def test_a_forward_carries_the_files_that_are_not_removed(writer, yard, ada):
    deliver(yard, ada, raw_message("Papers", attachments=[("a.bin", b"one"), ("b.bin", b"two")]))
    writer.page.get_by_role("link", name="Papers").click()
    writer.page.get_by_role("button", name="Forward").click()
    expect(writer.to).to_be_focused()
    writer.page.keyboard.type("cy@example.net")
    writer.button("Remove a.bin").click()
    sent = writer.send()
    assert (sent.subject, [one.read() for one in sent.attachments]) == ("Fwd: Papers", [b"two"])
    assert "Hi there." in sent.text


def test_images_go_inline_and_show_again_in_the_draft(writer, yard, ada):
    writer.begin()
    writer.text.evaluate(TRANSFER, ["paste", {}, [["dot.png", "image/png", PNG]]])
    embedded = {"text/html": f'Two <img src="data:image/png;base64,{PNG}">', "text/plain": "Two"}
    writer.text.evaluate(TRANSFER, ["paste", embedded, []])
    expect(writer.text.locator("img")).to_have_count(2)
    writer.button("Save and close").click()
    expect(writer.form).to_have_count(0)
    writer.open(f"draft={in_folder(yard, ada, Role.DRAFTS)[0].id}")
    for image in writer.text.locator("img[src*='/compose/uploads/']").all():
        expect(image).to_have_js_property("naturalWidth", 1)
    writer.text.locator("img[src*='/compose/uploads/']").nth(1).evaluate("image => image.remove()")
    sent = writer.send()
    [image] = sent.attachments
    assert image.inline
    assert image.read() == base64.b64decode(PNG)
    assert f"cid:{image.content_id}" in sent.html


def test_send_waits_for_uploads_and_a_failed_one_says_why(writer):
    writer.begin()
    held = hold(writer.page, "uploads")
    writer.attach("cancelled.txt", b"no")
    expect(writer.form.get_by_role("progressbar", name="Uploading cancelled.txt")).to_be_visible()
    writer.button("Cancel cancelled.txt").click()
    writer.text.evaluate(TRANSFER, ["drop", {}, [["dropped.png", "image/png", PNG]]])
    writer.button("Send").click()
    expect(writer.status).to_have_text("Waiting for files…")
    writer.until(lambda: len(held) == 2)
    held[1].abort()
    expect(writer.form.get_by_role("listitem")).to_contain_text("cannot be reached")
    expect(writer.form).to_contain_text("Not sent. A file is not attached.")
    assert_accessible(writer.page)
    writer.button("Try again").click()
    writer.button("Send").click()
    writer.until(lambda: len(held) == 3)
    held[2].continue_()
    assert [(one.filename, one.inline) for one in writer.sent().attachments] == [("dropped.png", False)]


def test_25_mib_fits_and_more_is_refused_before_it_uploads(writer, tmp_path):
    writer.begin()
    uploads, path = [], tmp_path / "full.bin"
    writer.page.on("request", lambda one: one.url.endswith("/uploads") and uploads.append(one))
    path.write_bytes(bytes(range(256)) * (MAX_ATTACHMENT_BYTES // 256))
    writer.form.locator("#compose-pick-files").set_input_files(path)
    writer.attach("extra.txt", b"x")
    expect(writer.form).to_contain_text("does not fit with the others. A message can carry 25 MB.")
    writer.button("Remove extra.txt").click()
    [attachment] = writer.send().attachments
    assert attachment.read() == path.read_bytes()
    assert len(uploads) == 1
