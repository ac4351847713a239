"""A tenant's own SES and SendGrid: sending, hooks, quota and set-up."""

import json
from base64 import b64decode

import pytest

from mailyard.accounts.system_mail import Note
from mailyard.http.hooks import email as hooks
from mailyard.mail.addresses import NamedAddress
from mailyard.mail.trail import Stream
from mailyard.privacy.retention.policies import Policy
from mailyard.stores.ledger.deliveries import State
from mailyard.stores.ledger.suppressions import EMAIL
from tests.support import email_services as services
from tests.support.dispatching import EVERYONE, ONE
from tests.support.endpoint import Answer
from tests.support.feedback import learn
from tests.support.needs import corpus
from tests.support.privacy import upkeep
from tests.support.sending import SENDER
from tests.support.web import text_of


class Amazon:
    def __init__(self, endpoint):
        self.account, self.sent = services.ses_account(), []
        endpoint.default = self.answer

    def answer(self, request):
        if request.path.endswith("/outbound-emails"):
            self.sent.append(json.loads(request.body))
            return Answer(200, {"MessageId": f"ses-{len(self.sent)}"})
        if request.path.endswith("/account"):
            return self.account
        return (
            services.as_sns(request)
            if ".pem" in request.path
            else services.ses_error(404, "NotFoundException")
        )


@pytest.fixture
def amazon(endpoint):
    hooks._sns.cache_clear()
    return Amazon(endpoint)


@pytest.fixture
def ses(yard, tenant_id, endpoint, amazon):
    return yard.providers.accounts.create(
        tenant_id, "ses", services.tenant_ses(endpoint, topic=services.TOPIC)
    )


def test_scheduling_past_the_quota_warns_and_the_rest_is_kept_for_transactional_mail(
    sending, yard, clock, api, dashboard, amazon, ses, route
):
    amazon.account = services.ses_account(per_day=100, sent=85)
    route(ses)
    route(ses, stream=Stream.TRANSACTIONAL)
    draft = yard.campaigns.create(sending.tenant_id, sending.define(sending.make_list(EVERYONE)), None).id
    yard.providers.quotas.refresh()
    assert api.get(f"/v1/providers/{ses.id}").json()["quota"]["room_for_campaigns"] == 5
    assert "85 of 100 sent in 24 hours" in text_of(dashboard.get(f"/providers/{ses.id}"))
    assert "room for 5 of these 12" in dashboard.get(f"/campaigns/{draft}").text.partition("<dialog")[2]
    assert "room for 5 of these 12" in api.post(f"/v1/campaigns/{draft}/schedule", json={}).json()["warning"]
    sending.send_all(connections=1)
    assert (len(amazon.sent), "kept for transactional" in sending.run(draft).notice) == (5, True)
    words = {"subject": "Reset", "html": "Hi", "text": "Hi"}
    letter = yard.letters.send(sending.tenant_id, sender=SENDER, to=NamedAddress(ONE), **words)
    sending.send_all()
    assert yard.letters.get(sending.tenant_id, letter.id).state is State.SENT
    assert b"DKIM-Signature" in b64decode(amazon.sent[-1]["Content"]["Raw"]["Data"])


@pytest.mark.parametrize("options", [{"delivery_url": "ses://eu-west-1"}])
def test_the_installs_quota_is_read_every_five_minutes(
    sending, yard, clock, api, amazon, install, campaign_id
):
    def warning():
        yard.providers.quotas.refresh()
        return api.get(f"/v1/campaigns/{campaign_id}").json()["warning"]

    assert warning() is None
    amazon.account = services.ses_account(production=False)
    assert warning() is None
    clock.advance(minutes=5)
    assert "sandbox" in warning()
    amazon.account = services.ses_error(403, "AccessDeniedException")
    clock.advance(minutes=5)
    assert (warning(), "ses:GetAccount" in yard.providers.quotas.of(install).problem) == (None, True)


def test_the_checklist_ends_with_a_bounce_arriving(
    sending, yard, api, other_api, dashboard, visitor, amazon, ses
):
    def states():
        return [step["state"] for step in api.get(f"/v1/providers/{ses.id}/set-up").json()["data"]]

    page = f"/providers/{ses.id}/set-up"
    assert states() == ["to_do"] * 4 + ["done", "to_do"]
    assert "Create an identity for example.com" in text_of(dashboard.get(f"{page}/steps"))
    assert other_api.get(f"/v1{page}").status_code == 404
    assert api.get(f"/v1{page}?domain=example.net").status_code == 422
    for number in (1, 2):  # It is on no route, and the first bounce must not suppress the second test.
        assert api.post(f"/v1/providers/{ses.id}/test-bounce").status_code == 202
        sending.send_all()
        assert (len(amazon.sent), states()[-1]) == (number, "waiting")
        event = json.loads((corpus("providers") / "aws/ses-events/bounce-record.json").read_text())
        event["mail"]["messageId"] = f"ses-{number}"
        call = services.sns_call(Message=json.dumps(event), MessageId=f"sns-{number}")
        assert visitor.post("/webhooks/ses", json=call).status_code == 403
        assert visitor.post(f"/webhooks/ses/{ses.id}", json=call).status_code == 200
        learn(yard)
        assert "The bounce has arrived" in text_of(dashboard.get(page))

    yard.privacy.retention.put(ses.tenant_id, Policy(delivery_days=30))
    upkeep(yard, days=31)
    assert states()[-1] == "to_do"


def test_a_tenants_sendgrid_speaks_for_that_tenant_alone(
    sending, yard, visitor, endpoint, route, campaign_id, other_tenant_id
):
    endpoint.default = Answer(202)
    values = {"api_key": "SG.a.b", "webhook_key": services.WEBHOOK_KEY, "base_url": endpoint.url}
    ours, theirs = (
        yard.providers.accounts.create(one, "sendgrid", values)
        for one in (sending.tenant_id, other_tenant_id)
    )
    route(ours)
    sending.send_all()
    sent = json.loads(next(one.body for one in endpoint.requests if ONE.encode() in one.body))
    token = sent.get("custom_args") or sent["personalizations"][0]["custom_args"]
    body = json.dumps(
        [{"event": "spamreport", "email": ONE, "sg_event_id": "1", "timestamp": 1, **token}]
    ).encode()

    def suppressed(path):
        status = visitor.post(
            f"/webhooks/{path}", content=body, headers=services.sendgrid_headers(body)
        ).status_code
        learn(yard)
        return status, bool(yard.stores.suppressions.find(sending.tenant_id, EMAIL, [ONE]))

    assert suppressed(f"ses/{ours.id}") == suppressed("sendgrid/prv_0") == (404, False)
    assert suppressed(f"sendgrid/{theirs.id}") == (200, False)
    assert suppressed(f"sendgrid/{ours.id}") == (200, True)


def test_a_test_tries_the_credentials(api, amazon, ses):
    assert api.post(f"/v1/providers/{ses.id}/test").json()["ok"]
    amazon.account = services.ses_error(403, "UnrecognizedClientException")
    assert "refused" in api.post(f"/v1/providers/{ses.id}/test").json()["problem"]


@pytest.mark.parametrize("options", [{"delivery_url": "ses://eu-west-1", "system_from": "mail@example.com"}])
def test_system_mail_takes_the_installs_ses_and_no_tenants_relay(sending, yard, amazon, relay, route):
    own = relay()
    route(own.account, stream=Stream.TRANSACTIONAL)
    with yard.stores.database.write() as connection:
        yard.system_mail.send(connection, ONE, Note("Reset", ["Hello."]))
    sending.send_all()
    [sent] = amazon.sent
    assert (sent["Destination"]["ToAddresses"], own.recipients) == ([ONE], [])
    assert b"DKIM-Signature" in b64decode(sent["Content"]["Raw"]["Data"])
