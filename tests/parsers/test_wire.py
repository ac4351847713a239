"""What strangers send: envelopes, header fields, DNS records, reports and providers' events."""

import gzip
import json
import quopri
from base64 import b64encode
from email.header import Header
from email.utils import encode_rfc2231, formataddr, getaddresses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailyard.domains import checks
from mailyard.domains.findings import Status
from mailyard.errors import Invalid, TooLarge
from mailyard.mail import utf7
from mailyard.mail.authentication.dmarc import read_record
from mailyard.mail.feedback.dmarc_reports import read_aggregate
from mailyard.mail.inlined_styles import with_inlined_styles
from mailyard.mail.mime import transfer
from mailyard.mail.mime.parameters import read_parameters
from mailyard.mail.mime.people import read_people
from mailyard.mail.mime.words import decode_words
from mailyard.mail.mta_sts import parse_policy
from mailyard.mail.safe_html.clean import safe_html
from mailyard.mail.safe_html.text import text_of
from mailyard.mailboxes.reception.model import Refused
from mailyard.providers.email.sendgrid_events import read_events
from mailyard.providers.email.ses_events import read_event
from mailyard_smtp import proxy
from mailyard_smtp.inbound.paths import parse_recipient, parse_sender
from tests.mail.feedback.test_dmarc_reports import XML, zipped
from tests.support.mangling import mangled, readings

WORDS = st.lists(st.text(st.characters(categories=["Lu", "Ll", "Nd"]), min_size=1), min_size=1).map(" ".join)
few = settings(max_examples=40)


def is_storable(value):
    """PostgreSQL takes no NUL, and no store takes half of a surrogate pair."""
    return "\\x00" not in repr(value) and "\\ud" not in repr(value).replace("\\\\", "")


def test_a_damaged_envelope_gives_a_printable_address_or_an_smtp_refusal():
    senders = mangled(
        'FROM:<@relay.example:"a b"@example.com> SIZE=10 BODY=8BITMIME',
        "from: a@b.example SIZE=1",
        "FROM:<> SIZE=" + "9" * 5000,
    )
    assert all(one.address.isprintable() for _, one in readings(parse_sender, senders, Refused))
    recipients = mangled('TO:<"a\\"b"@example.com>', "to:ada@[192.0.2.1]")
    assert all(one.isprintable() for _, one in readings(parse_recipient, recipients, Refused))


def behind(stream):
    header = b""
    while more := proxy.missing(header):
        if len(header) + more > len(stream):
            raise proxy.BadHeader("the connection closed")
        header = stream[: len(header) + more]
    return proxy.source(header), stream[len(header) :]


def proxy_headers(address):
    version_1 = f"PROXY TCP{address.version} {address} {address} 1 25\r\n".encode()
    rest = address.packed * 2 + bytes(4)
    family = b"\x11" if address.version == 4 else b"\x21"
    return version_1, b"\r\n\r\n\0\r\nQUIT\n\x21" + family + len(rest).to_bytes(2) + rest


@few
@given(st.ip_addresses(), st.binary())
def test_a_proxy_header_names_its_client_and_takes_nothing_that_follows(address, rest):
    for header in proxy_headers(address):
        assert behind(header + rest) == (proxy.plain_address(address.packed), rest)


def test_a_damaged_proxy_header_is_read_or_refused():
    streams = mangled(*proxy_headers(proxy.plain_address("2001:db8::1")))
    assert all(stream.endswith(rest) for stream, (_, rest) in readings(behind, streams, proxy.BadHeader))


@few
@given(WORDS)
def test_fields_that_the_standard_library_writes_are_read_as_they_were_meant(text):
    assert decode_words(Header(text, "utf-8").encode().replace("\n", "")) == text
    field = f"{formataddr((text, 'ada@example.com'))}, bo@example.com"
    assert [one.address for one in read_people(field)] == [address for _, address in getaddresses([field])]
    _, parameters = read_parameters(f"attachment; filename*={encode_rfc2231(text, 'utf-8')}".encode())
    assert parameters["filename"].decode() == text


@few
@given(st.binary(max_size=300))
def test_transfer_encodings_agree_with_the_standard_library(content):
    for name, raw in (
        ("base64", b64encode(content)),
        ("quoted-printable", quopri.encodestring(content, True)),
    ):
        expected = content if name == "base64" else quopri.decodestring(raw)
        assert transfer.decode(raw, 0, len(raw), name) == expected


def test_damaged_fields_are_still_read():
    people = mangled('Team: "Love, Ada" (first) <ada@example.com>, =?utf-8?q?B=C3=B8?= <bo@example.com>;')
    assert all(
        one.address or one.name
        for _, some in readings(lambda text: [*read_people(text)], people)
        for one in some
    )
    words = mangled("=?utf-8?b?w6k=?= =?iso-8859-1*en?q?a_=E9?= =?utf-16?B?//5hAA==?=")
    assert all(text.encode() is not None for _, text in readings(decode_words, words))
    types = mangled(b'text/plain; name*0*=utf-8\'\'%C3%A9; name*1="a\\"b"; charset=utf-8 (note)')
    assert all(
        isinstance(value, bytes)
        for _, (_, some) in readings(read_parameters, types)
        for value in some.values()
    )


def test_a_folder_name_that_is_read_is_written_and_read_alike():
    for _, name in readings(utf7.decode, mangled(b"Entw&APw-rfe &- &2D3eAA-/&U,BTFw-")):
        assert name is None or utf7.decode(utf7.encode(name)) == name


def test_a_damaged_policy_is_none_or_within_its_bounds():
    records = mangled("v=DMARC1; p=reject; sp=none; np=quarantine; pct=50; adkim=s; rua=mailto:a@example.com")
    assert all(0 <= one.percentage <= 100 for _, one in readings(read_record, records) if one)
    policies = mangled(b"version: STSv1\r\nmode: enforce\r\nmx: *.example.com\r\nmax_age: 86400\r\n")
    assert {bool(one) for _, one in readings(parse_policy, policies)} == {True, False}


def test_a_tenants_damaged_record_is_judged(resolver):
    def judge(record):
        resolver.txt_records = {"example.com": [record], "_dmarc.example.com": [record]}
        checks.report_addresses(record)
        return {check(resolver, "example.com").status for check in (checks.check_spf, checks.check_dmarc)}

    records = mangled(
        "v=spf1 ip4:192.0.2.0/24 a:b.example/24//64 include:%{d2}.example.net -all",
        "v=DMARC1; p=reject; pct=50; rua=mailto:a@example.com!10m,mailto:b@example.com",
    )
    found = [statuses for _, statuses in readings(judge, records)]
    assert Status.WRONG in set().union(*found) - found[0] - found[1]


def test_damaged_html_and_styles_never_lose_the_text_before_them():
    def shown(html):
        html = f"<p>First</p>{html}"
        return (
            text_of(html),
            with_inlined_styles(html),
            safe_html(html, {}, remote_images=False, fold_quotes=True).html,
        )

    sample = '<style>@media (max-width:9px){p.a>b{color:red}} li{width:9px}</style><ol start="3"><li>'
    more = '<table><td colspan=2 style="font-size:9px"><a href="https://a.example:80">&#233;</a><img>'
    assert all(
        "First" in one for _, forms in readings(shown, mangled(sample, more, count=150)) for one in forms
    )


@pytest.mark.parametrize(
    "sample", [XML, gzip.compress(XML, mtime=0), zipped(XML)], ids=["xml", "gzip", "zip"]
)
def test_a_damaged_dmarc_report_can_be_stored_or_is_refused(sample):
    for _, report in readings(read_aggregate, mangled(sample, sample, count=600), (Invalid, TooLarge)):
        assert is_storable(report)
        assert all(0 <= row.count < 2**63 for row in report.rows)


def test_a_damaged_event_from_a_provider_can_be_stored_or_is_left_out():
    recipient = {"emailAddress": "a@example.net", "status": "5.1.1", "diagnosticCode": "550 No such user"}
    bounce = {
        "bounceType": "Permanent",
        "bouncedRecipients": [recipient],
        "timestamp": "2027-01-04T09:00:00Z",
    }
    ses = json.dumps({"eventType": "Bounce", "bounce": bounce, "mail": {"messageId": "1\u0001"}})
    event = {"event": "bounce", "email": "a@example.net", "timestamp": 1799053200, "reason": "550 \u0001"}
    for found in (
        readings(lambda text: read_event(text, "1"), mangled(ses, count=600)),
        readings(
            lambda raw: [one for one, _ in read_events(raw)], mangled(json.dumps([event]).encode()), Invalid
        ),
    ):
        assert found[0][1]
        assert all(is_storable(reports) for _, reports in found)
