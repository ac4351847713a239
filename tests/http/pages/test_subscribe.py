import re

from litestar.routes import HTTPRoute

from mailyard.paging import Paging
from mailyard.signup.model import Question, Wording
from mailyard.stores.ledger.suppressions import Reason
from tests.http.walk.routes import PUBLIC
from tests.support.sign_up import ADA
from tests.support.web import text_of

JSON = {"Accept": "application/json"}


def test_a_post_from_another_site_is_mailed_and_only_a_post_confirms(
    joining, sending, visitor, yard, tenant_id
):
    elsewhere = {"Sec-Fetch-Site": "cross-site", "Referer": "https://example.org/a?secret=1"}
    headers = elsewhere | {"Accept-Language": "de-AT,de;q=0.9"}
    sent = visitor.post(f"/f/{joining.form().id}", data={"email": ADA}, headers=headers)
    assert "Check your inbox" in text_of(sent)
    sending.send_all()
    assert [one.recipient for one in yard.outbox.page(tenant_id, Paging(9)).items] == [ADA]

    [link], before = joining.links(), joining.sign_ups()
    assert "I agree to get email from Acme" in text_of(visitor.get(link))
    assert visitor.head(link).status_code == 200
    assert (joining.sign_ups(), yard.contacts.any(tenant_id)) == (before, False)
    assert "You are subscribed" in text_of(visitor.post(link, data={"timezone": "Europe/Vienna"}))
    assert (joining.contact().timezone, joining.contact().attributes) == (
        "Europe/Vienna",
        {"locale": "de-AT"},
    )
    assert before[0].page == "https://example.org/a"
    assert not visitor.cookies


def test_the_answer_is_the_same_whoever_the_address_is(joining, visitor, api, yard, tenant_id):
    form = joining.form()
    joining.join(form, "member@example.net")
    for reason in Reason:
        yard.suppression_list.add(tenant_id, f"{reason}@example.net", reason)
    for _ in range(3):
        joining.ask(form, "flooded@example.net")
    for ask in (
        lambda email, trap: visitor.post(f"/f/{form.id}", data={"email": email, "homepage": trap}),
        lambda email, trap: visitor.post(
            f"/f/{form.id}", data={"email": email, "homepage": trap}, headers=JSON
        ),
        lambda email, trap: api.post(f"/v1/forms/{form.id}/sign-ups", json={"email": email, "trap": trap}),
    ):
        answers = [ask(f"{who}@example.net", "") for who in ("new", "member", "flooded", *Reason)]
        answers.append(ask("trapped@example.net", "x"))
        assert answers[0].is_success
        assert len({(one.status_code, one.text, str(one.headers.raw)) for one in answers}) == 1
    written_to = {one.recipient.partition("@")[0] for one in joining.letters()}
    assert written_to == {"new", "member", "flooded", "unsubscribed"}


def test_every_way_to_post_a_form_has_the_trap_and_shares_the_limits(joining, visitor):
    path = f"/f/{joining.form().id}"
    ways = [(url, headers) for url in (path, f"{path}/frame") for headers in ({}, JSON)]
    for url, headers in ways:
        visitor.post(url, data={"email": "trapped@example.net", "homepage": "x"}, headers=headers)
    for number, (url, headers) in enumerate(ways * 4):
        assert visitor.post(url, data={"email": f"ada+{number}@example.net"}, headers=headers).is_success
    for url, headers in ways:
        refused = visitor.post(url, data={"email": "bob@example.net"}, headers=headers)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "3600")
    visitor.get(path, params={"email": "bob@example.net"})
    assert [one.recipient for one in joining.letters()] == [f"ada+{n}@example.net" for n in range(3)]


def test_the_posts_that_anyone_can_make_are_those_known_to_be_safe(app):
    """Before adding one, see that it cannot cause mail, or give it the limits of `signup/limits.py`."""
    open_to_all = {
        route.path_format.lower().split("/")[1]
        for route in app.routes
        if isinstance(route, HTTPRoute) and route.path_format in PUBLIC and "POST" in route.methods
    }
    assert open_to_all == {"f", "confirm", "u", "autodiscover", "v1"}  # The last gives tokens.


def test_a_refusal_keeps_the_typing_and_all_text_stays_text(joining, visitor):
    form = joining.form(fields=(Question("first_name", "<i>Name"),), wording=Wording(heading="<i>{{ 7*7 }}"))
    typed = {"email": "ada@", "first_name": '"><i>'}
    page = visitor.post(f"/f/{form.id}", data=typed)
    assert page.status_code == 422
    assert 'id="email-error"' in page.text
    assert 'value="&#34;&gt;&lt;i&gt;"' in page.text
    assert "&lt;i&gt;{{ 7*7 }}" in page.text
    visitor.post(f"/f/{form.id}", data=typed | {"email": ADA})
    assert "<i>" not in page.text + visitor.get(joining.links()[0]).text


def test_a_script_on_another_site_can_read_a_refusal(joining, visitor):
    path = f"/f/{joining.form().id}"
    refused = visitor.post(path, data={"email": "ada@"}, headers=JSON)
    assert refused.json()["errors"][0]["field"] == "email"
    assert refused.headers["access-control-allow-origin"] == "*"
    assert visitor.post(path, json={"email": ADA}, headers=JSON).status_code == 415


def test_only_the_frame_can_be_framed_and_only_by_the_sites_named(joining, visitor):
    def framers(path):
        headers = visitor.get(path).headers
        return headers["content-security-policy"].partition("frame-ancestors ")[2], headers.get(
            "x-frame-options"
        )

    anywhere, limited = joining.form(), joining.form(sites=("Example.com/", "http://*.example.org:81"))
    joining.ask(anywhere)
    assert framers(f"/f/{anywhere.id}/frame") == ("*", None)
    assert framers(f"/f/{limited.id}/frame") == ("'self' https://example.com http://*.example.org:81", None)
    assert framers(f"/f/{anywhere.id}") == framers(joining.links()[0]) == ("'none'", "DENY")


def test_people_are_sent_on_only_to_the_owners_pages(joining, visitor):
    form = joining.form(sent_url="https://example.com/späte", confirmed_url="https://example.com/hello")
    data = {"email": ADA, "sent_url": "https://example.org", "next": "https://example.org"}
    sent = visitor.post(f"/f/{form.id}", data=data, follow_redirects=False)
    assert sent.headers["location"] == "https://example.com/sp%C3%A4te"
    assert visitor.post(f"/f/{form.id}/frame", data=data, follow_redirects=False).status_code == 200
    assert visitor.post(joining.links()[0], follow_redirects=False).headers["location"].endswith("/hello")


def test_what_is_closed_gone_or_stale_says_so(joining, visitor, clock):
    closed = f"/f/{joining.form(open=False).id}"
    assert "not taking sign-ups" in text_of(visitor.get(closed))
    assert visitor.post(closed, data={"email": ADA}).status_code == 409
    assert visitor.get("/f/frm_1").status_code == visitor.post("/confirm/x-y").status_code == 404
    joining.ask(form := joining.form())
    clock.advance(days=4)
    [link] = joining.links()
    stale = visitor.get(link)
    assert stale.status_code == 410
    assert f'href="/f/{form.id}"' in stale.text


def test_the_form_has_the_brands_colours(joining, visitor, yard, tenant_id):
    yard.brands.update(tenant_id, accent="#fc0")
    sheet = re.search(r"/f/colours/\w+", visitor.get(f"/f/{joining.form().id}").text)[0]
    assert "--accent: #ffcc00; --on-accent: #000000" in visitor.get(sheet).text
    assert visitor.get(f"{sheet}0").status_code == 404
