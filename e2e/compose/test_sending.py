from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from mailyard.stores.mailboxes.records import Role
from tests.support.browser import PHONE, assert_accessible
from tests.support.mailboxes import in_folder


def test_undo_reopens_the_message_and_a_lost_answer_does_not_send_it_twice(writer):
    page = writer.page
    writer.begin()
    writer.text.fill("Too hasty")
    writer.button("Send").dblclick()
    page.get_by_role("button", name="Undo").click()
    expect(writer.text).to_have_text("Too hasty")
    writer.text.fill("Considered")
    page.route("**/compose/send", lambda route: (route.fetch(), route.abort()), times=1)
    writer.button("Send").click()
    expect(writer.form).to_contain_text("It may not have been sent.")
    assert writer.send().text.strip() == "Considered"
    assert writer.drafts() == []
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The message has already gone.")).to_be_visible()
    expect(page.locator("#toasts").get_by_text("Sent.")).to_be_visible(timeout=15_000)


@pytest.mark.parametrize(
    ("choice", "at"),
    [
        ("Monday morning", datetime(2027, 1, 11, 7, tzinfo=UTC)),
        ("Schedule", datetime(2027, 7, 1, 7, 30, tzinfo=UTC)),
    ],
)
def test_send_later_is_in_the_readers_zone(writer, yard, ada, clock, choice, at):
    writer.page.clock.set_fixed_time(clock())
    writer.page.set_viewport_size(PHONE)
    writer.begin()
    assert writer.form.bounding_box()["width"] == PHONE["width"]
    writer.button("Send later").click()
    writer.form.get_by_label("Another time").fill("2027-01-04T09:30")
    writer.button("Schedule").click()
    expect(writer.form.get_by_label("Another time")).to_be_focused()
    writer.form.get_by_label("Another time").fill("2027-07-01T09:30")
    assert_accessible(writer.page)
    writer.button(choice).click()
    expect(writer.page.get_by_text("Scheduled for")).to_be_visible()
    [waiting] = in_folder(yard, ada, Role.SCHEDULED)
    assert yard.sending.outbox.progress(ada, [waiting.id])[waiting.id].send_at == at
