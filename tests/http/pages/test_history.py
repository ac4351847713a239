import html
import os
import re
import subprocess
from datetime import timedelta

from mailyard.accounts.scopes import ALL_SCOPES
from mailyard.notifications.history.search import Query
from mailyard.notifications.model import Content, Person
from mailyard.paging import Paging
from tests.support.history import attempt
from tests.support.needs import program
from tests.support.notifications import notify
from tests.support.web import text_of


def test_the_empty_pages_examples_work_as_they_are_shown(dashboard, yard, tenant_id, live_url):
    program("curl")
    variables = {
        "PATH": os.environ["PATH"],
        "API_KEY": yard.api_keys.issue(tenant_id, "Trial", ALL_SCOPES).secret,
        "TEMPLATE_ID": yard.templates.create(tenant_id, "Note", "Hello", "<p>Hello</p>").id,
    }
    for example in re.findall("<pre>(.*?)</pre>", dashboard.get("/notifications").text, re.DOTALL):
        command = html.unescape(example).replace(yard.settings.public_url, live_url)
        assert command.startswith(f"curl {live_url}/")
        assert b"ntf_" in subprocess.run(["sh", "-c", command], env=variables, capture_output=True).stdout
    assert len(yard.history.page(tenant_id, Query(), Paging()).items) == 2


def test_the_list_is_searched_filtered_and_exported_alike(dashboard, yard, tenant_id):
    yard.people.put(tenant_id, Person("grace", "grace@example.org"))
    hers = notify(yard, tenant_id, "grace", content=Content("<b>For Grace</b>", "Hi"))
    adas = notify(yard, tenant_id, channels=("sms",), content=Content(text="For Ada"))
    attempt(yard, adas, "sms", "failed", "No route")
    for query, wanted in (
        ("user_id=grace", hers),
        ("q=415+555+0123", adas),
        ("channel=sms&state=failed", adas),
    ):
        page = dashboard.get(f"/notifications?{query}").text
        export = dashboard.get(html.unescape(re.search('href="(/notifications/export[^"]*)', page)[1])).text
        assert re.findall(r"ntf_\w+", page) == re.findall(r"ntf_\w+", export) == [wanted.id]
        assert "<b>" not in page
    assert "No match" in text_of(dashboard.get("/notifications?q=nobody"))


def test_a_page_says_what_happened_and_why_and_is_live_until_that_is_over(
    dashboard, api, yard, clock, tenant_id
):
    yard.people.put(tenant_id, Person("grace", "grace@example.org", "+14155550123"))
    api.post("/v1/users/grace/opt-outs", json={"channel": "sms"})
    sent = notify(yard, tenant_id, "grace", ("email", "sms", "push"))
    attempt(yard, sent, state="deferred", reply="451 <i>Greylisted</i>")
    page = dashboard.get(f"/notifications/{sent.id}")
    for words in ("451 <i>Greylisted</i>", "Next attempt", "opted out", "no registered device", "version 1"):
        assert words in text_of(page)
    assert "hx-trigger" in page.text
    frame = dashboard.get(f"/notifications/{sent.id}/html")
    assert ("Your order is here." in frame.text, "sandbox" in frame.headers["content-security-policy"]) == (
        True,
        True,
    )
    attempt(yard, sent)
    clock.advance(minutes=5)
    assert "hx-trigger" not in dashboard.get(f"/notifications/{sent.id}").text


def test_one_with_no_subject_to_show_goes_by_its_template(dashboard, yard, tenant_id):
    template = yard.templates.create(tenant_id, "Sign-in code", "It is 4711", "<p>4711</p>")
    sent = notify(yard, tenant_id, template_id=template.id, sensitive=True)
    assert "Sign-in code sensitive" in text_of(dashboard.get("/notifications"))
    assert "<h1>Sign-in code</h1>" in dashboard.get(f"/notifications/{sent.id}").text


def test_the_sandboxs_banner_owns_up_to_a_relay(dashboard, yard, tenant_id):
    assert "Mail is only captured" in dashboard.get("/notifications").text
    yard.providers.accounts.create(tenant_id, "smtp", {"host": "smtp.example.com"})
    assert "your own provider is sent" in dashboard.get("/notifications").text


def test_only_its_own_tenant_sees_or_cancels_it(dashboard, other_dashboard, yard, clock, tenant_id):
    path = f"/notifications/{notify(yard, tenant_id, send_at=clock() + timedelta(days=1)).id}"
    answers = (
        other_dashboard.get(path),
        other_dashboard.get(f"{path}/html"),
        other_dashboard.post(f"{path}/cancel"),
    )
    assert {answer.status_code for answer in answers} == {404}
    assert f"{path}/cancel" in dashboard.get(path).text
    after = dashboard.post(f"{path}/cancel")
    assert ("The sender cancelled it." in text_of(after), f"{path}/cancel" in after.text) == (True, False)
