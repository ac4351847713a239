from datetime import UTC, datetime

import dkim
import pytest
import yaml

from mailyard.mail.authentication.results import Dmarc, Policy, Result
from tests.support.keys import DKIM_RECORD, PRIVATE_PEM
from tests.support.mangling import mangled, readings
from tests.support.needs import corpus

MESSAGE = b"From: ada@example.com\r\nTo: list@example.net\r\nSubject: [list] Lunch\r\n\r\nAt noon?\r\n"
PASSED = "dmarc=pass header.from=example.com"
REJECTED = Dmarc(Result.FAIL, "example.com", Policy.REJECT)


@pytest.fixture
def seal(resolver):
    resolver.txt_records["_dmarc.example.com"] = ["v=DMARC1; p=reject"]

    def seal(raw, recorded=PASSED, domain="example.net"):
        resolver.txt_records[f"arc._domainkey.{domain}"] = [DKIM_RECORD]
        raw = f"Authentication-Results: {domain}; {recorded}\r\n".encode() + raw
        name = domain.encode()
        fields = dkim.arc_sign(raw, b"arc", name, PRIVATE_PEM, name, include_headers=[b"from", b"subject"])
        return b"".join(fields) + raw

    return seal


def test_every_case_of_the_validation_suite_gets_its_result(check, resolver):
    suite = corpus("dkim") / "arc_test_suite" / "arc-draft-validation-tests.yml"
    wrong, cases = {}, 0
    for scenario in yaml.safe_load_all(suite.read_bytes()):
        resolver.txt_records = {name: [value] for name, value in scenario["txt-records"].items()}
        for name, case in scenario["tests"].items():
            cases += 1
            # The draft gave no result to a chain with cv=fail in it. RFC 8617 5.2 calls that a fail.
            expected = case["cv"].lower() or "fail"
            if (found := check(case["message"].replace("\n", "\r\n").encode()).arc) != expected:
                wrong[name] = found
    assert (cases, wrong) == (171, {})


@pytest.mark.parametrize("name", ["001.txt", "002.txt"])
def test_each_public_sample_passes_and_fails_once_altered(check, sample, clock, name):
    clock.now = datetime.fromtimestamp(1667843664, UTC)
    raw = sample(corpus("dkim") / "mail-auth" / "arc" / name)
    assert check(raw).arc == "pass"
    assert "pass" in [signature.result for signature in check(raw).dkim]
    assert check(raw + b"P.S.\r\n").arc == "fail"
    assert check(raw.replace(b"\r\nSubject: ", b"\r\nSubject: Re: ")).arc == "fail"
    assert check(raw.replace(b"dkim=pass", b"dkim=fail")).arc == "fail"


def test_a_trusted_sealer_that_saw_dmarc_pass_lifts_the_policy(check, seal):
    found = check(seal(MESSAGE), trusted=["Example.NET"])
    assert (found.arc, found.dmarc) == ("pass", Dmarc(Result.FAIL, "example.com", sealer="example.net"))
    assert check(seal(MESSAGE)).dmarc == REJECTED


def test_a_trusted_sealer_also_speaks_for_a_domain_whose_policy_is_gone(check, seal, resolver):
    del resolver.txt_records["_dmarc.example.com"]
    assert check(seal(MESSAGE), trusted=["example.net"]).dmarc.sealer == "example.net"


@pytest.mark.parametrize(
    "recorded",
    [
        "dmarc=fail header.from=example.com",
        "dmarc=pass header.from=example.org",
        "spf=pass (x; dmarc=pass) smtp.mailfrom=example.org",
        'spf=pass reason="x; dmarc=pass y" smtp.mailfrom=example.org',
    ],
)
def test_a_sealer_that_saw_no_pass_for_this_domain_lifts_nothing(check, seal, recorded):
    found = check(seal(MESSAGE, recorded), trusted=["example.net"])
    assert (found.arc, found.dmarc) == ("pass", REJECTED)


def test_only_the_last_sealer_counts(check, seal):
    raw = seal(seal(MESSAGE).replace(b"noon", b"one"), f"arc=pass; {PASSED}", "example.org")
    assert check(raw, trusted=["example.net"]).dmarc == REJECTED
    assert check(raw, trusted=["example.org"]).dmarc.disposition == "none"


def test_what_was_changed_after_sealing_is_not_vouched_for(check, seal):
    for altered in (seal(MESSAGE) + b"P.S.\r\n", b"From: boss@example.com\r\n" + seal(MESSAGE)):
        assert check(altered, trusted=["example.net"]).dmarc == REJECTED


def test_a_dns_failure_defers_the_message_only_if_the_chain_could_have_saved_it(check, seal, resolver):
    resolver.failing_names.add("arc._domainkey.example.net")
    found = check(seal(MESSAGE), trusted=["example.net"])
    assert (found.arc, found.dmarc) == ("temperror", Dmarc(Result.TEMPERROR, "example.com"))
    assert check(seal(MESSAGE)).dmarc == REJECTED


def test_a_damaged_set_gets_a_result_and_vouches_only_if_what_it_sealed_is_whole(check, seal):
    fields, mark, rest = seal(MESSAGE).rpartition(b"Authentication-Results")
    found = readings(
        lambda one: check(one + mark + rest, trusted=["example.net"]), mangled(fields, count=150)
    )
    assert {one.arc for _, one in found} == {"pass", "fail"}
    assert all(
        PASSED.replace(" ", "").encode() in b"".join(raw.split()) for raw, one in found if one.dmarc.sealer
    )


def test_a_damaged_key_record_gets_a_result(check, seal, resolver):
    raw = seal(MESSAGE)

    def under(record):
        resolver.txt_records["arc._domainkey.example.net"] = [record]
        return check(raw).arc

    records = mangled(DKIM_RECORD, f"h=sha1:sha256; s=email; t=y:s; {DKIM_RECORD}", count=100)
    assert {result for _, result in readings(under, records)} == {"pass", "fail"}
