"""What people type, and the tokens that come back to us in links."""

from datetime import UTC, datetime
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailyard.campaigns.links import Addressee, UnsubscribeLinks
from mailyard.campaigns.schedule import Recurring
from mailyard.campaigns.tracking.seals import Seals, Target
from mailyard.domains.names import read_name
from mailyard.errors import Invalid, NotFound
from mailyard.mail.addresses import BadAddress, normalise, parse_named_address
from mailyard.mail.trail import Tokens
from mailyard.mailboxes.search.query import Asker, read_query
from mailyard.paging import Paging, cursor_after
from mailyard.signup.links import ConfirmLinks
from mailyard.templates.start_tags import Kind, tokens
from tests.support.mangling import mangled, readings

NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)
RUN = "run_" + "1" * 27


def test_a_damaged_search_is_answered_or_refused(stores, ada):
    asker = Asker(stores.mail.state(ada.id), ada.address, UTC)
    queries = mangled(
        'from:me -subject:"a b" OR has:attachment is:unread in:inbox word*',
        "after:2027/01/04 before:2027-02-01 older_than:2d newer_than:1y larger:5M smaller:100",
        count=1500,
    )
    assert (
        len({repr(query) for _, query in readings(lambda text: read_query(text, asker), queries, Invalid)})
        > 100
    )


def test_a_damaged_cron_expression_is_refused_or_comes_due_later():
    def first(text):
        return Recurring.parse(text, "Europe/Berlin").first(NOW)

    crons = mangled("*/15 9-17 1,L JAN-MAR MON", "0 9 * * 5#2", "@daily")
    assert all(time > NOW for _, time in readings(first, crons, Invalid))


@pytest.mark.parametrize(
    ("read", "refusal", "sample"),
    [
        (read_name, Invalid, "https://www.Bücher.example.com/shop"),
        (normalise, BadAddress, "O'Brien+tag@Bücher.example.com"),
        (lambda text: parse_named_address(text).address, BadAddress, '"Love, Ada" <ada@example.com>'),
    ],
)
def test_a_name_that_is_accepted_stays_as_it_is_when_read_again(read, refusal, sample):
    assert all(read(name) == name for _, name in readings(read, mangled(sample), refusal))


@settings(max_examples=40)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
def test_a_cursor_gives_back_its_key(key):
    assert Paging(cursor=cursor_after(key)).after == key


def test_a_damaged_cursor_is_a_key_that_can_be_stored_or_is_refused():
    cursors = mangled(cursor_after("2027-01-04 é"))
    assert all(
        b"\0" not in key.encode()
        for _, key in readings(lambda one: Paging(1, one).after or "", cursors, Invalid)
    )


def test_a_damaged_token_means_what_it_meant_or_nothing(stores):
    seals, trails = Seals(stores.vault), Tokens(bytes(32))
    leaving, joining = UnsubscribeLinks(stores.vault, ""), ConfirmLinks(stores.vault, "")
    target, addressee = (
        Target("0a0b0c0d", RUN, "01020304", "https://é.example/"),
        Addressee("t", RUN, "a b@c"),
    )
    for read, token, meaning in [
        (seals.unseal, seals.seal(target), target),
        (lambda token: seals.reader(RUN, token), seals.sign(RUN, 7, 499), (7, 499)),
        (leaving.read, leaving.url(addressee).rpartition("/")[2], addressee),
        (joining.read, joining.token("sup_1"), "sup_1"),
        (trails.read, trails.sign(f"{RUN}.0000007", 499), (f"{RUN}.0000007", 499)),
    ]:
        assert {one for _, one in readings(read, mangled(token, token), NotFound)} - {None} == {meaning}


def test_tags_are_found_in_order_in_damaged_html_and_where_the_standard_library_finds_them():
    sample = "<!doctype html><p a='>' b=c>x<!-- <i> --><style>a>b{}</style><A href=\"/\"/></p>"
    for html, found in readings(lambda html: list(tokens(html)), mangled(sample)):
        edges = [0, *(edge for one in found for edge in (one.start, one.end)), len(html)]
        assert edges == sorted(edges)
    names, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, _: names.append(name)
    parser.feed(sample)
    assert [one.name for one in tokens(sample) if one.kind is Kind.START] == names


def test_a_damaged_template_is_shown_or_refused(api):
    html = "{% for n in range(3) if n > 1 %}{{ contact.first_name[:2] | default('a') ~ 7 // 2 }}{% endfor %}"
    more = "{% set a = {'b': [1.5, 2]} %}{% if a.b[0] in a.b %}{{ 1.55 | round(1) }}{% endif %}"
    answers = [
        api.post("/v1/templates", json={"name": "A", "subject": "A", "html": one})
        for one in mangled(html, more, count=80)
    ]
    assert {one.status_code for one in answers} - {413} == {201, 422}
