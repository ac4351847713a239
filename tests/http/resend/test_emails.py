"""The official SDK, with only its address and key changed."""

import base64
import json
from datetime import timedelta

import pytest
import resend
from jsonschema import Draft202012Validator
from resend import exceptions

from mailyard.accounts.scopes import ALL_SCOPES, Scope
from mailyard.notifications.history.search import Query
from mailyard.notifications.model import Content
from mailyard.paging import Paging
from mailyard.stores.ledger.deliveries import Event
from tests.support.history import attempt
from tests.support.needs import corpus
from tests.support.notifications import notify

EMAIL = {"from": "Acme <hello@example.com>", "to": "Ada@example.org", "subject": "Hi", "html": "<p>Hello</p>"}
FILE = {"filename": "a.txt", "content": "aGk="}


@pytest.fixture(autouse=True)
def sdk(live_url, yard, tenant_id, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr(resend, "api_url", live_url)
    monkeypatch.setattr(resend, "api_key", yard.api_keys.issue(tenant_id, "SDK", ALL_SCOPES).secret)


@pytest.fixture
def stored(yard, tenant_id):
    return lambda: [one.notification for one in yard.history.page(tenant_id, Query(), Paging(200)).items][
        ::-1
    ]


def refusal(call, *arguments):
    with pytest.raises(exceptions.ResendError) as raised:
        call(*arguments)
    return raised.value


@pytest.mark.parametrize("prefix", ["", "/v1"])
def test_an_email_is_sent_and_its_status_follows_it(prefix, yard, clock, stored):
    resend.api_url += prefix
    sent = resend.Emails.send(EMAIL | {"cc": ["bob@example.org"], "tags": [{"name": "a", "value": "b"}]})
    assert [(one.id, one.request.priority) for one in stored()] == [(sent["id"], "critical")]
    email = resend.Emails.get(sent["id"])
    assert (email["to"], email["cc"], email["text"]) == (["ada@example.org"], ["bob@example.org"], "Hello")
    assert (email["from"], email["tags"]) == (EMAIL["from"], [{"name": "a", "value": "b"}])
    events = [email["last_event"]]
    for state in ("deferred", "sent"):
        notice = attempt(yard, sent["id"], state=state)
        events.append(resend.Emails.get(sent["id"])["last_event"])
    yard.stores.deliveries.note(notice.id, "ada@example.org", Event(clock(), "delivered"))
    events.append(resend.Emails.get(sent["id"])["last_event"])
    assert events == ["queued", "delivery_delayed", "sent", "delivered"]


def test_a_scheduled_email_can_be_cancelled_and_a_sent_one_cannot(yard, clock):
    later = resend.Emails.send(EMAIL | {"scheduled_at": (clock() + timedelta(hours=1)).isoformat()})["id"]
    email = resend.Emails.get(later)
    assert (email["last_event"], email["scheduled_at"]) == ("scheduled", "2027-01-04T10:00:00Z")
    assert resend.Emails.cancel(later)["id"] == later
    assert resend.Emails.get(later)["last_event"] == "canceled"
    attempt(yard, gone := resend.Emails.send(EMAIL)["id"])
    assert "finished" in refusal(resend.Emails.cancel, gone).message


def test_files_come_as_base64_or_as_a_list_of_over_a_million_numbers(yard, tenant_id, stored):
    large, look_alike = bytes(range(256)) * 4100, '"content": [1, 2]'
    files = [
        {"filename": "large.pdf", "content": list(large)},
        {"filename": "logo.png", "content": base64.encodebytes(b"x" * 99).decode(), "content_id": "logo"},
    ]
    resend.Emails.send(EMAIL | {"attachments": files, "text": look_alike})
    request = stored()[0].request
    pdf, logo = request.envelope.files
    assert (pdf.content_type, logo.size, logo.content_id) == ("application/pdf", 99, "logo")
    with yard.stores.blobs.open(tenant_id, pdf.digest) as blob:
        assert (blob.read(), request.content.text) == (large, look_alike)


def test_what_is_unsupported_or_wrong_is_refused_by_name_and_leaves_nothing(stored, settings):
    unsupported = [
        ("template", {"template": {"id": "welcome"}, "subject": None, "html": None}),
        ("topic_id", {"topic_id": "news"}),
        ("colour", {"colour": "red"}),
        ("attachments.0.path", {"attachments": [{"path": "https://example.com/a.pdf"}]}),
        ("scheduled_at", {"scheduled_at": "in 1 hour"}),
    ]
    wrong = [
        ("to.1", {"to": ["ada@example.org", "nobody"]}),
        ("to", {"to": [f"{number}@example.org" for number in range(51)]}),
        ("from", {"from": "Acme\r\nBcc: eve@example.org <hello@example.com>"}),
        ("subject", {"subject": "Hi\r\nBcc: eve@example.org"}),
        ("headers.X-A", {"headers": {"X-A": "1\nBcc: eve@example.org"}}),
        ("headers.X: A", {"headers": {"X: A": "1"}}),
        ("headers.bCC", {"headers": {"bCC": "eve@example.org"}}),
        ("headers.Content-Type", {"headers": {"Content-Type": "text/html"}}),
        ("headers", {"headers": {"X-A": "1", "x-a": "2"}}),
        ("attachments.0.content", {"attachments": [FILE | {"content": "not base64!"}]}),
        ("attachments.0.content", {"attachments": [FILE | {"content": [1, 256]}]}),
        ("attachments", {"attachments": [FILE, FILE | {"filename": "a\nb"}]}),
        ("scheduled_at", {"scheduled_at": "2031-01-01T00:00:00Z", "attachments": [FILE]}),
        ("scheduled_at", {"scheduled_at": "9999-12-31T23:59:59Z"}),
    ]
    for field, change in unsupported + wrong:
        error = refusal(resend.Emails.send, EMAIL | change)
        assert (type(error), error.message.startswith(f"{field}: ")) == (exceptions.ValidationError, True), (
            error
        )
        assert ("not supported" in error.message) == ((field, change) in unsupported)
    for field in EMAIL:
        error = refusal(resend.Emails.send, EMAIL | {field: None})
        assert (type(error), error.message.partition(":")[0]) == (
            exceptions.MissingRequiredFieldsError,
            field,
        )
    assert "Emails.list is not supported" in refusal(resend.Emails.list).message
    assert "Emails.update is not supported" in refusal(resend.Emails.update, {"id": "1"}).message
    assert (stored(), list(settings.data_dir.glob("blobs/*/*/*/*"))) == ([], [])


def test_a_batch_is_all_or_none_unless_it_is_permissive(stored):
    batch = [EMAIL, EMAIL | {"scheduled_at": "2031-01-01"}, EMAIL | {"subject": "Third"}]
    assert refusal(resend.Batch.send, batch).message.startswith("emails.1.scheduled_at: ")
    assert refusal(resend.Batch.send, [EMAIL, EMAIL, {}]).message.startswith("emails.2.from: ")
    assert "100" in refusal(resend.Batch.send, [EMAIL] * 101).message
    assert stored() == []
    some = resend.Batch.send(batch, {"batch_validation": "permissive"})
    assert [resend.Emails.get(one["id"])["subject"] for one in some["data"]] == ["Hi", "Third"]
    assert [error["index"] for error in some["errors"]] == [1]


def test_a_key_sends_once(stored):
    for send, body in ((resend.Emails.send, EMAIL), (resend.Batch.send, [EMAIL] * 3)):
        first, again = (send(body, {"idempotency_key": "order/7"}) for _ in range(2))
        assert (first.get("id"), first.get("data")) == (again.get("id"), again.get("data"))
    error = refusal(resend.Emails.send, EMAIL | {"subject": "Other"}, {"idempotency_key": "order/7"})
    assert (error.code, error.error_type, len(stored())) == (409, "invalid_idempotent_request", 4)


def test_the_gate_refuses_with_the_sdks_own_exceptions(yard, tenant_id, other_tenant_id, monkeypatch):
    sms = notify(yard, tenant_id, channels=("sms",), content=Content(text="Hi")).id
    theirs = notify(yard, other_tenant_id).id
    for call in (resend.Emails.get, resend.Emails.cancel):
        assert {refusal(call, one).error_type for one in (sms, theirs)} == {"not_found"}
    resend.api_key = "re_123"
    assert type(refusal(resend.Emails.send, EMAIL)) is exceptions.InvalidApiKeyError
    resend.api_key = yard.api_keys.issue(tenant_id, "Reader", {Scope.NOTIFICATIONS_READ}).secret
    assert refusal(resend.Emails.send, EMAIL).error_type == "restricted_api_key"
    monkeypatch.setattr(yard, "limits", type(yard.limits)(yard.stores.signals, yard.clock, 1, ()))
    errors = [refusal(resend.Emails.get, "1") for _ in range(70)]
    assert (type(errors[-1]), int(errors[-1].headers["retry-after"]) > 0) == (exceptions.RateLimitError, True)


def test_answers_pass_resends_openapi_document(api):
    spec = json.loads((corpus("providers/resend") / "resend.json").read_text())

    def checked(method, path, email_id="", **options):
        answer = api.request(method, path.format(email_id=email_id), **options)
        described = spec["paths"][path][method]["responses"][str(answer.status_code)]
        schema = described["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": spec["components"]}).validate(answer.json())
        return answer.json()

    checked("post", "/emails/batch", json=[EMAIL])
    email_id = checked("post", "/emails", json=EMAIL | {"html": None, "text": "Hello"})["id"]
    promised = spec["components"]["schemas"]["Email"]["properties"]
    assert checked("get", "/emails/{email_id}", email_id).keys() >= promised.keys()
    checked("post", "/emails/{email_id}/cancel", email_id)
