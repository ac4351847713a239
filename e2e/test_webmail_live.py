"""Webmail follows its mailbox, whatever happens to the connection."""

import smtplib

import pytest
from playwright.sync_api import expect

from mailyard.mailboxes.writer import Edit
from mailyard.stores.mailboxes.records import Role
from tests.support.browser import sign_in, watched_page
from tests.support.mailboxes import PASSWORD, arrival, in_folder, raw_message
from tests.support.webmail import link_for, row_of, subjects


@pytest.fixture
def flood(yard, ada, clock):
    def flood(count, name="Number"):
        for number in range(count):
            clock.advance(seconds=1)
            yard.ingest.handle([arrival(yard, ada, raw_message(f"{name} {number}")).message()])

    return flood


def test_mail_sent_to_the_smtp_port_appears_in_two_tabs_and_outlasts_a_restart(serve, browser):
    server = serve(trusted_networks="127.0.0.0/8", authenticate_senders="false").start()
    server.mailbox(server.workspace(), "ada@example.com")

    def send(subject, text):
        with smtplib.SMTP("127.0.0.1", server.settings["smtp_port"], "example.net") as smtp:
            smtp.sendmail("grace@example.net", "ada@example.com", raw_message(subject, text))

    with watched_page(browser, server.url, expected=["WebSocket connection to"]) as first:
        first.goto("/mail")
        first.get_by_label("Email").fill("ada@example.com")
        first.get_by_label("Password").fill(PASSWORD)
        first.get_by_role("button", name="Sign in").click()
        expect(first.get_by_text("Your inbox is empty")).to_be_visible()
        second = first.context.new_page()
        second.goto("/mail")

        send("Compilers", "A crème brûlée for the first bug.")
        for tab in (first, second):
            expect(subjects(tab)).to_have_text(["Compilers"])
            expect(tab).to_have_title("(1) Inbox · ada@example.com")
        first.get_by_role("searchbox").fill("from:grace brulee")
        first.keyboard.press("Enter")
        expect(first.locator(".row-subject .tag")).to_have_text("Inbox")
        row_of(first, "Compilers").click()
        expect(second).to_have_title("Inbox · ada@example.com")

        server.kill()
        expect(second.get_by_text("Offline.")).to_be_visible()
        server.start()
        send("After the crash", "Still here.")
        expect(subjects(second)).to_have_text(["After the crash", "Compilers"], timeout=40_000)
        expect(second.get_by_text("Offline.")).to_be_hidden(timeout=40_000)


def test_changes_leave_scroll_selection_focus_and_the_open_message_alone(mail_page, flood, arrive, yard, ada):
    arrive("Old", html="<p>In a frame</p>", message_id="<old@x>")
    flood(120)
    mail_page.reload()
    expect(subjects(mail_page)).to_have_count(50)
    for count in (100, 121):
        subjects(mail_page).last.scroll_into_view_if_needed()
        expect(subjects(mail_page)).to_have_count(count)
    row_of(mail_page, "Old").click()
    frame = mail_page.frame_locator(".message-frame").get_by_text("In a frame")
    frame.evaluate("p => p.textContent += ', untouched'")
    box = mail_page.get_by_label("Select: Number 60", exact=True)
    box.check()
    place = box.bounding_box()

    arrive("Newest")
    yard.writer.change(ada, [one.id for one in in_folder(yard, ada)[5:10]], Edit(folder=Role.ARCHIVE))
    arrive("Re: Old", "A late answer.", in_reply_to="<old@x>")
    expect(mail_page.locator(".message-text")).to_have_text("A late answer.")
    expect(subjects(mail_page)).to_have_count(117)
    assert subjects(mail_page).all_text_contents()[:3] == ["Old", "Newest", "Number 119"]
    expect(box).to_be_checked()
    expect(box).to_be_focused()
    expect(frame).to_have_text("In a frame, untouched")
    assert box.bounding_box() == pytest.approx(place, abs=2)


def test_a_page_catches_up_after_a_dropped_socket_however_far_behind(mail_page, flood, arrive, yard, ada):
    gone = arrive("Archived meanwhile")
    sockets = []
    mail_page.route_web_socket("**/socket*", sockets.append)  # It opens, and nothing comes through.
    mail_page.reload()
    expect(subjects(mail_page)).to_have_text(["Archived meanwhile"])
    mail_page.context.set_offline(True)
    expect(mail_page.get_by_text("Offline.")).to_be_visible()
    yard.writer.change(ada, [gone.id], Edit(folder=Role.ARCHIVE))
    flood(210)
    sockets[0].close()
    mail_page.context.set_offline(False)
    expect(subjects(mail_page).first).to_have_text("Number 209")
    expect(row_of(mail_page, "Archived meanwhile")).to_have_count(0)
    expect(mail_page.get_by_text("Offline.")).to_be_hidden()
    assert len(sockets) > 1


def test_a_page_that_has_slept_gets_a_new_socket(mail_page, arrive):
    sockets = []
    mail_page.route_web_socket(
        "**/socket*", lambda one: sockets.append(one) or (sockets[1:] and one.connect_to_server())
    )
    mail_page.clock.install()
    mail_page.reload()
    arrive("While asleep")
    mail_page.clock.fast_forward(60_000)
    expect(subjects(mail_page)).to_have_text(["While asleep"])


def test_a_burst_of_frames_shares_its_requests(mail_page, arrive):
    sockets, asked = [], []
    mail_page.route_web_socket("**/socket*", sockets.append)
    mail_page.clock.install()
    mail_page.reload()
    mail_page.on("request", lambda request: "/changes" in request.url and asked.append(request.url))
    mail_page.clock.pause_at(mail_page.evaluate("Date.now()") / 1000 + 3)
    for number in range(20):
        message = arrive(f"Number {number}")
        sockets[-1].send(f'{{"event": "NEW_EMAIL", "change_seq": {message.change_seq}}}')
    mail_page.clock.resume()
    expect(subjects(mail_page)).to_have_count(20)
    assert len(asked) <= 3


def test_threads_that_join_become_one_row_and_the_open_one_follows(mail_page, arrive):
    arrive("Left", message_id="<left@x>")
    arrive("Right", message_id="<right@x>")
    row_of(mail_page, "Right").click()
    expect(mail_page.locator(".subject")).to_have_text("Right")
    arrive("Both", references="<left@x> <right@x>")
    expect(mail_page.locator(".message")).to_have_count(3)
    expect(subjects(mail_page)).to_have_text(["Left"])


def test_signing_out_in_one_tab_clears_the_other(browser, live_url, yard, ada):
    with watched_page(browser, live_url, expected=["WebSocket connection to"]) as first:
        sign_in(first, link_for(yard, ada))
        second = first.context.new_page()
        second.goto("/mail")
        first.get_by_role("button", name="Sign out").click()
        second.wait_for_url("**/mail/sign-in?next=*")
