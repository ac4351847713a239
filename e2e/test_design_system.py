"""Every macro on one page, and the shared script's behaviours."""

import pytest
from playwright.sync_api import expect

from mailyard.errors import Conflict, Invalid
from mailyard.http.app import create_app
from mailyard.http.site import Html, PageRequest, get, mail_frame, post
from mailyard.http.site.gate import page_routers
from mailyard.http.site.permissions import ANY_MEMBER, needing
from mailyard.http.site.templates import templates
from tests.support.browser import assert_accessible

GALLERY = templates.from_string("""
{% extends "base.html" %}{% block title %}Gallery{% endblock %}
{% block content %}
{% call ui.page_header("January offers", "To Newsletter", [("Campaigns", "/campaigns")], "sending") %}
  {% call ui.menu() %}{{ ui.post_button("Duplicate", "/gallery", icon="copy") }}{% endcall %}
  {{ ui.button("Fail", kind="danger", hx_post="/gallery/fail", hx_confirm="Really fail?") }}
{% endcall %}
{% for tone in ("info", "warn", "bad", "good") %}{{ ui.notice("The relay is slow.", tone) }}{% endfor %}
<div class="stats">{{ ui.stat("Sent", 1204311, "82%", "#", "good") }}
{{ ui.stat("Failed", 12, tone="bad") }}</div>
{{ ui.progress(3, 4) }}{{ ui.meter([("sent", 60, "good"), ("failed", 5, "bad")], 100) }}
{{ ui.tabs([("All", "#all", 1200), ("Failed", "#failed", 12)], "#all") }}
{{ ui.search("/gallery") }}
{% call ui.table(["Address", "State", ("Attempts", "number")]) %}
  {% for state in ("sent", "queued", "deferred", "failed", "draft") %}
  <tr><td><a href="#">{{ "long" * 9 }}@example.com</a></td>
  <td>{{ ui.badge(state) }}</td><td class="number">2</td></tr>
  {% endfor %}
{% endcall %}
<div class="split">
  {% call ui.card("Settings") %}{% include form %}{% endcall %}
  {% call ui.card("Timeline") %}
    <ol class="timeline">{{ ui.event("Queued") }}{{ ui.event("Sent", none, "good", "250 OK") }}</ol>
    {{ ui.details([("From", ui.copyable("news@example.com", "sender"))]) }}
    {{ ui.mail_frame("/gallery/mail") }}
  {% endcall %}
</div>
{% endblock %}""")

FORM = templates.from_string("""
{% call ui.form("/gallery", upload=true, hx_post="/gallery", hx_swap="outerHTML") %}
  {{ ui.input("title", "Title", hint="Only you see it.") }}{{ ui.textarea("note", "Note", optional=true) }}
  {{ ui.file("file", "File", max_bytes=2**20) }}
  {{ ui.checkbox("track", "Track opens", hint="With an image.") }}
  {{ ui.checkboxes("lists", "Lists", [("a", "Newsletter"), ("b", "Customers")], ["a"]) }}
  <div class="actions">{{ ui.button("Save", kind="primary", confirm="Save it?") }}
  {{ ui.time(request.yard.clock()) }}</div>
{% endcall %}""")

MAIL = '<p style="color: rgb(200, 0, 0)">Hello</p><script>document.body.append("ran")</script>'


@get("/gallery")
def gallery(request: PageRequest) -> Html:
    return request.render(GALLERY, form=FORM)


@post("/gallery")
def refuse_title(request: PageRequest) -> Html:
    with request.on_refusal(lambda request: request.render(FORM)):
        raise Invalid("That title is taken.", field="title")


@post("/gallery/fail")
def fail() -> Html:
    raise Conflict("It is already sending.")


@get("/gallery/mail")
def mail(request: PageRequest) -> Html:
    return mail_frame(MAIL if request.query("script") else MAIL.partition("<script>")[0])


@pytest.fixture
def app(yard):
    app = create_app(yard)
    app.register(page_routers(needing(ANY_MEMBER, [gallery, refuse_title, fail, mail]), [], [])[0])
    return app


@pytest.fixture
def gallery_page(signed_in_page):
    signed_in_page.goto("/gallery")
    return signed_in_page


def test_every_component_is_accessible_and_fits_a_phone(gallery_page):
    assert_accessible(gallery_page)


def test_a_form_sent_by_htmx_asks_first_and_comes_back_with_its_refusal_and_local_times(gallery_page):
    page = gallery_page
    page.get_by_label("Title").fill("Offers")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("dialog", name="Save it?").get_by_role("button", name="Save").click()
    expect(page.get_by_label("Title")).to_have_accessible_description("That title is taken. Only you see it.")
    expect(page.get_by_label("Title")).to_have_value("Offers")
    expect(page.locator("form time")).to_have_text("4 Jan 2027, 10:00")


def test_a_failed_htmx_request_shows_its_cause(gallery_page):
    page = gallery_page
    page.get_by_role("button", name="Fail").click()
    page.get_by_role("dialog").get_by_role("button", name="Fail").click()
    expect(page.get_by_role("status")).to_have_text("It is already sending.")


def test_a_file_past_the_limit_is_refused_before_it_is_uploaded(gallery_page):
    field = gallery_page.get_by_label("File")
    field.set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": bytes(2**20 + 1)})
    expect(field).to_have_js_property("validationMessage", "The file is larger than the limit of 1 MB.")


def test_mail_keeps_its_styles_and_runs_no_script_even_outside_its_frame(gallery_page):
    expect(gallery_page.frame_locator("iframe").get_by_text("Hello")).to_have_css("color", "rgb(200, 0, 0)")
    tab = gallery_page.context.new_page()
    tab.goto("/gallery/mail?script=1")
    assert tab.locator("body").inner_text() == "Hello"
