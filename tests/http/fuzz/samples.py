"""Requests that succeed, where those of the walk only get as far as their ids. They are written alike."""

from tests.support.mail_api import PNG
from tests.support.mailboxes import PASSWORD
from tests.support.sending import Sending

_NAMED = {"name": "New"}
_READER = {"email": "{reader}"}
_CAP = {"count": 3, "window_seconds": 86_400}
_MESSAGES = {"message_ids": ["{message}"]}
_LATER = "2027-01-05T09:00:00Z"
_TABLE = {"file": "email\nnew@example.net"}
_DRAFT = {"/": "{campaign}={draft_campaign}"}
_RECURRING = {"/": "{campaign}={recurring_campaign}"}
_TESTING = {"/": "{campaign}={testing_campaign}"}
_RUNNING = {"/": "{sequence}={running_sequence}"}
_EMAIL = {"from": "news@{domain_name}", "to": ["{reader}"], "subject": "Hi", "html": "<p>Hello</p>"} | {
    "attachments": [{"filename": "a.txt", "content": "aGk="}],
    "scheduled_at": _LATER,
    "tags": [{"name": "kind", "value": "new"}],
}

IN_A_LIST = {"POST /emails/batch"}
"""Their bodies are lists, of which the sample is the one member."""

FILES = {"image": PNG}
"""An upload that is named here has these bytes."""

SAMPLES = {
    # Audience
    "POST /v1/lists": _NAMED,
    "DELETE /v1/lists/{list_id}": {"/": "{list}={spare_list}"},
    "POST /v1/suppressions/imports": _TABLE,
    "POST /v1/privacy/exports": _READER,
    "POST /v1/privacy/erasures": _READER,
    # Templates and campaigns
    "POST /v1/templates": _NAMED | {"subject": "Hi", "html": "<p>Hello</p>"},
    "POST /v1/templates/imports": _NAMED | {"subject": "Hi", "file": "<p>Hello</p>"},
    "POST /v1/images": {"file": "image"},
    "DELETE /v1/campaigns/{campaign_id}": _DRAFT,
    "POST /v1/campaigns/{campaign_id}/schedule": _DRAFT | {"scheduled_at": _LATER},
    **{
        f"POST /v1/campaigns/{{campaign_id}}/{verb}": _RECURRING
        for verb in ("unschedule", "skip", "pause", "cancel")
    },
    "POST /v1/campaigns/{campaign_id}/resume": {"/": "{campaign}={paused_campaign}"},
    "GET /v1/campaigns/{campaign_id}/ab-test": _TESTING,
    "POST /v1/campaigns/{campaign_id}/ab-test/winner": _TESTING | {"variant": "A"},
    "PUT /v1/marketing-cap": _CAP,
    "PUT /v1/tracking/link-domain": {"name": "go.{domain_name}"},
    "POST /v1/sequences/{sequence_id}/pause": _RUNNING,
    "POST /v1/sequences/{sequence_id}/resume": {"/": "{sequence}={paused_sequence}"},
    "POST /v1/sequences/{sequence_id}/archive": _RUNNING,
    "POST /v1/sequences/{sequence_id}/people": _RUNNING | {"email": "imported.quokka@example.net"},
    "POST /v1/sequences/{sequence_id}/people/remove": _RUNNING | _READER,
    "POST /v1/events": _READER | {"name": "ordered"},
    # Notifications and ways out
    "POST /v1/categories": {"name": "new"},
    "POST /v1/frequency-caps": _CAP,
    "POST /v1/sms/suppressions": {"phone": "+14155550100"},
    "POST /v1/providers": {"kind": "smtp", "name": "New", "settings": {"host": "{domain_name}"}},
    "POST /v1/webhooks": {"url": "https://{domain_name}/new", "types": ["mail.received"]},
    "POST /v1/domains": {"name": "new.example.org"},
    "DELETE /v1/domains/{domain_id}": {"/": "{domain}={spare_domain}"},
    "POST /v1/workspace/deletion": {"name": "Quokka"},
    # Resend
    "POST /emails": _EMAIL,
    "POST /emails/batch": _EMAIL,
    # A mailbox
    "POST /v1/auth/token": {"grant_type": "password", "username": "{mailbox_address}", "password": PASSWORD},
    "POST /v1/auth/revoke": {"token": "unknown"},
    "POST /v1/app-passwords": _NAMED,
    "POST /v1/devices": {"platform": "apns", "token": "ab" * 32},
    "POST /v1/folders": _NAMED,
    "POST /v1/attachments": {"file": "Hello"},
    "PATCH /v1/messages": _MESSAGES | {"is_read": True},
    "POST /v1/messages/delete": _MESSAGES,
    "POST /v1/messages/snooze": _MESSAGES | {"until": _LATER},
    "POST /v1/mail-imports": {"file": "From a@example.net Mon Jan  4 09:00:00 2027\nSubject: Hi\n\nHello\n"},
    "POST /v1/mail-imports/imap": {"host": "{domain_name}", "username": "ada", "secret": "secret"},
}

NEVER_SUCCEED = {
    "GET /v1/ws",  # It takes only a WebSocket.
    "POST /v1/mail-imports/imap",  # It signs in to the other server first.
    "GET /v1/billing",  # It needs Stripe.
    "POST /v1/providers/{provider_id}/switch",  # It needs a provider that has failed.
    "DELETE /v1/mailboxes/{mailbox_id}/two-step",  # It needs an authenticator.
    *("GET /emails", "PATCH /emails/{email_id}"),  # They say what to use instead.
}
"""Only their refusals are judged."""


def furnish(workspace):
    """Things in the states that the samples need."""
    make, call, ids, yard = workspace.make, workspace.call, workspace.ids, workspace.yard
    make("spare_list", "/lists", {"name": "Spare"})
    make("spare_domain", "/domains", {"name": "spare.example.org"})
    make("web_push", "/providers", {"kind": "web_push", "settings": {"contact": workspace.owner}})
    call("PUT", "/tracking/link-domain", {"name": f"links.{workspace.domain}"})
    make("paused_sequence", "/sequences/{running_sequence}/duplicate")
    for verb in ("start", "pause"):
        call("POST", f"/sequences/{{paused_sequence}}/{verb}")
    campaign = _NAMED | {"from": workspace.sender, "list_id": ids["list"], "template_id": ids["template"]}
    for kind in ("recurring_campaign", "paused_campaign"):
        make(kind, "/campaigns", campaign | {"cron": "0 8 * * *", "timezone": "UTC"})
    call("POST", "/campaigns/{paused_campaign}/pause")
    make("large_list", "/lists", {"name": "Large"})
    call(
        "PUT", "/lists/{large_list}/append", {"contacts": [{"email": f"{n}@example.net"} for n in range(20)]}
    )
    test = {"ab_test": {"variants": [{"subject": "A"}, {"subject": "B"}]}, "list_id": ids["large_list"]}
    make("testing_campaign", "/campaigns", campaign | test | {"scheduled_at": yard.clock().isoformat()})
    Sending(yard, workspace.id).tick()
