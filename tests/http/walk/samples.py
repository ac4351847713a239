"""What the walk cannot work out for itself. `{kind}` stands for an id in `Workspace.ids`."""

IN_PATHS = {
    "account_id": "{provider}",
    "action": "move",
    "address": {"/suppressions": "{suppressed}", "": "{reader}"},
    "alias_id": "{alias}",
    "app_password_id": "{app_password}",
    "attachment_id": "{upload}",
    "campaign_id": "{campaign}",
    "cap_id": "{cap}",
    "channel": "push",
    "contact_id": "{contact}",
    "dead_letter_id": "{notice}",
    "delivery_id": "{post}",
    "device_id": {"/users/": "{device}", "": "{mailbox_device}"},
    "domain": "{domain_name}",
    "domain_id": "{domain}",
    "draft_id": "{draft}",
    "edit_id": "{bulk_edit}",
    "email_id": "{email}",
    "endpoint_id": "{webhook}",
    "export_id": {"/workspace/": "{export}"},
    "feedback_id": "{feedback}",
    "folder_id": "{folder}",
    "form_id": "{form}",
    "held_id": "{held}",
    "image_id": "{image}",
    "import_id": {"/mail": "{mail_import}", "": "{import}"},
    "item_id": {"/feed": "{feed_item}", "/quarantine": "{quarantined}"},
    "key": {"/variants/": "sms"},
    "key_id": "{key}",
    "kind": {"/providers/": "smtp"},
    "letter_id": "{letter}",
    "list_id": "{list}",
    "mailbox_id": "{mailbox}",
    "member_id": "{member}",
    "invitation_id": "{invitation}",
    "message_id": {
        "/outbox": "{captured}",
        "take-back": "{scheduled}",
        "/sent/": "{sent}",
        "/delivery": "{sent}",
        "": "{message}",
    },
    "name": {"/categories/": "{category}", "/routes/": "bulk"},
    "notification_id": "{notification}",
    "number": {"/versions/": "1"},
    "part": "2",
    "phone": "{phone}",
    "post_id": "{post}",
    "provider_id": "{provider}",
    "quarantined_id": "{quarantined}",
    "request_id": "{privacy_request}",
    "report_id": "{dmarc_report}",
    "rule_id": "{rule}",
    "segment_id": "{segment}",
    "sequence_id": "{sequence}",
    "session_id": {"/account/": "{session}", "": "{mailbox_session}"},
    "sign_up_id": "{sign_up}",
    "slug": "{folder}",
    "starter_id": "newsletter",
    "stream": "bulk",
    "template_id": "{template}",
    "test_id": "{letter}",
    "thread_id": "{thread}",
    "token": {"/account/address/": "{address_link}"},
    "upload_id": "{upload}",
    "user_id": {"/users/": "{user}"},
    "webhook_id": "{webhook}",
}

FIELDS = {
    "attachment_ids": "upload",
    "campaign": "campaign",
    "campaign_id": "campaign",
    "contact_email": "reader",
    "contact_id": "contact",
    "contact_ids": "contact",
    "domain": "domain_name",
    "draft": {"/mail/": "draft", "/templates": None},
    "id": {"/v1/drafts/": "draft"},
    "draft_id": "draft",
    "editing": "sequence",
    "exclude_list_ids": "list",
    "exclude_segment_ids": "segment",
    "exits.segment_id": "segment",
    "folder": "folder",
    "folder_id": "folder",
    "form_id": "form",
    "forwards": "message",
    "ids": {"/dead-letters": "notice", "/mail/": "message"},
    "in_reply_to": "message",
    "list": {"/reports": "list", "/senders": None},
    "list_id": "list",
    "list_ids": "list",
    "logo_id": "image",
    "mailbox": {"/privacy": None, "": "mailbox"},
    "mailbox_id": "mailbox",
    "mailbox_ids": "mailbox",
    "hand_mailbox_to": "owner",
    "member_id": "owner",
    "member_ids": "mailbox",
    "message": "message",
    "message_id": "sent",
    "message_ids": "message",
    "only": "notice",
    "provider_ids": "provider",
    "run": "run",
    "segment_id": "segment",
    "segment_ids": "segment",
    "sequence_id": "sequence",
    "template_id": "template",
    "tenant_id": "tenant",
    "thread": "thread",
    "thread_id": "thread",
    "thread_ids": "thread",
    "trigger.form_id": "form",
    "up_to": "held",
    "user_id": "user",
}
"""The fields of queries and bodies that hold an id, and its kind."""

NO_IDS = {
    "attachments.content_id",
    "notifications.attachments.content_id",
    "steps.id",
    "steps.step_id",
    "step_id",
}
"""They only look like it: each names a part of the request itself."""

NOT_LOOKED_UP = {
    # A name of the caller's choosing, for something that need not exist yet.
    "PUT /v1/users/{user_id} user",
    "PUT /v1/categories/{name} category",
    "POST /users/categories/{name} category",
    "POST /v1/privacy/exports user_id",
    "POST /v1/privacy/erasures user_id",
    # It is only passed on, to the next page or back to the form.
    "GET /users/{user_id} user",
    "POST /campaigns/new segment_id",
    "POST /forms/new list_id",
    "POST /campaigns/{campaign_id}/edit campaign_id",
    "POST /campaigns/{campaign_id}/edit segment_id",
    "POST /sequences/{sequence_id}/edit sequence_id",
    *(f"POST /mail/{{mailbox_id}}/compose/restore {name}" for name in ("draft_id", "message_id")),
    *(f"POST /mail/{{mailbox_id}}/compose/restore {name}" for name in ("forwards", "in_reply_to")),
    "POST /mail/{mailbox_id}/compose/save message_id",
    "PUT /v1/drafts/{draft_id} id",
    "PUT /v1/drafts/{draft_id} thread_id",
    # The route refuses every request.
    "PATCH /emails/{email_id} email",
    "PATCH /v1/emails/{email_id} email",
}
"""Places where the caller's own id is answered like any other. Another tenant's is still tried in each."""

SHOW_NOTHING = {
    "GET /mail/{mailbox_id}/compose/sent/{message_id} sent",
    "GET /mail/{mailbox_id}/messages/{message_id}/delivery sent",
}
"""Fragments that a page polls for. With an id that is not the caller's they are empty, and not 404."""

MAY_STORE_ANY_ID = {
    "POST /v1/messages/snooze",
    "POST /mail/{mailbox_id}/compose/save",
    "POST /mail/{mailbox_id}/compose/send",
}
"""They keep an id as they were given it, and only ever look for it in the caller's own mailbox."""

_FROM = {"from": "news@quokka.example.com"}
_NAMED = {"name": "New"}
_EMAIL = {"email": "new@example.net"}
_LATER = "2027-01-05T09:00:00Z"
_CAMPAIGN = {**_NAMED, **_FROM, "template_id": "{template}", "list_id": "{list}"}
_DRAFT = {"/": "{campaign}={draft_campaign}"}
_VARIANTS = {"ab_test": {"variants": [{"subject": "A"}, {"subject": "B", "template_id": "{template}"}]}}
_CAMPAIGN_FORM = _CAMPAIGN | {"when": "draft", "priority": "normal"}
_VARIANTS_FORM = {
    "ab_test.variants": "2",
    "ab_test.variants.1.subject": "B",
    "ab_test.variants.1.template_id": "{template}",
    "ab_test.metric": "opens",
    "ab_test.if_unclear": "first",
    "ab_test.sample_percent": "20",
    "ab_test.wait_minutes": "60",
}
_CONDITIONS = [
    {"field": "list", "op": "is_on", "list_id": "{list}"},
    {"field": "opened", "op": "ever", "campaign_id": "{campaign}"},
]
_RULES = {"rules": {"conditions": _CONDITIONS}}
_STEPS = [
    {
        "id": "a",
        "type": "condition",
        "test": "in_segment",
        "segment_id": "{segment}",
        "if_yes": "go_on",
        "if_no": "leave",
    },
    {"id": "b", "type": "email", "template_id": "{template}"},
]
_SEQUENCE = {
    **_NAMED,
    **_FROM,
    "list_id": "{list}",
    "timezone": "UTC",
    "trigger": {"type": "form", "form_id": "{form}"},
    "exits": {"segment_id": "{segment}"},
    "steps": _STEPS,
}
_NOTIFICATION = {**_FROM, "user_id": "{user}", "template_id": "{template}", "channels": ["email"]}
_LETTER = {"to": ["grace@example.net"], "subject": "Hi"}
_COMPOSED = _LETTER | {"draft_id": "{draft}", "message_id": "msg_" + "0" * 27}
_FORM = {**_NAMED, **_FROM, "list_ids": ["{list}"]}
_DEVICE = {"platform": "apns", "token": "ab" * 32}
_ADDRESS = {"address": "new", "domain": "{domain_name}"}
_SES = {"/": "{provider}={ses}"}
_BULK = {"contact_ids": ["{contact}"], "action": "add_to_list", "list_id": "{list}"}


def _as_form(value, name=""):
    """With nested names joined by dots, as the editors' fields have them."""
    if not isinstance(value, dict | list):
        return {name: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {n: v for key, one in parts for n, v in _as_form(one, f"{name}.{key}".lstrip(".")).items()}


SAMPLES = {
    # Audience
    "PATCH /v1/lists/{list_id}": _NAMED,
    "PUT /v1/lists/{list_id}/append": {"contacts": [_EMAIL]},
    "POST /v1/lists/{list_id}/imports": {"file": "email\nnew@example.net"},
    "POST /v1/segments": _NAMED | _RULES,
    "POST /v1/segments/count": _RULES,
    "PATCH /v1/segments/{segment_id}": _RULES,
    "POST /v1/bulk-edits": [
        {"contact_ids": ["{contact}"], "action": "remove_from_list", "list_id": "{list}"},
        {"matching": {"list_id": "{list}"}, "action": "tag", "tag": "new"},
    ],
    "POST /v1/suppressions": {"address": "new@example.net", "reason": "unsubscribed"},
    "POST /v1/forms": _FORM,
    "POST /v1/forms/{form_id}/sign-ups": _EMAIL,
    "POST /contacts": _BULK,
    "POST /lists/{list_id}": _BULK,
    "POST /contacts/{contact_id}/lists": {"action": "remove_from_list", "list_id": "{list}"},
    "POST /segments/new": _NAMED | _as_form(_RULES),
    "POST /segments/{segment_id}": _NAMED | _as_form(_RULES),
    "POST /segments/rules": _as_form(_RULES),
    "POST /segments/matches": _as_form(_RULES),
    "POST /imports/new": {"file": "email\nnew@example.net", "list_id": "{list}"},
    "GET /reports": {"?campaign": "{campaign}"},
    "GET /reports/export": {"?campaign": "{campaign}"},
    "POST /quarantine/empty": {"newest": "{quarantined}"},
    "GET /mail/{mailbox_id}/compose": [{}, {"?answer": "reply", "?message": "{message}"}],
    "POST /forms/new": _FORM,
    "POST /forms/{form_id}/edit": _FORM,
    # Templates and campaigns
    "PATCH /v1/images/{image_id}": _NAMED,
    "POST /v1/templates/{template_id}/tests": _FROM | {"to": "grace@example.net"},
    "POST /v1/campaigns": _CAMPAIGN | _VARIANTS,
    "PATCH /v1/campaigns/{campaign_id}": _DRAFT | _VARIANTS,
    "POST /v1/campaigns/{campaign_id}/schedule": {"scheduled_at": _LATER},
    "POST /v1/campaigns/{campaign_id}/retry": {"states": ["failed"]},
    "POST /v1/campaigns/{campaign_id}/ab-test/winner": {"variant": "A"},
    "POST /v1/sequences": _SEQUENCE,
    "PATCH /v1/sequences/{sequence_id}": _SEQUENCE,
    "POST /v1/sequences/{sequence_id}/people": _EMAIL,
    "POST /v1/sequences/{sequence_id}/people/remove": _EMAIL,
    "POST /campaigns/new": _CAMPAIGN_FORM | _VARIANTS_FORM | {"campaign_id": "cam_" + "0" * 27},
    "POST /campaigns/{campaign_id}/edit": _DRAFT | _CAMPAIGN_FORM | _VARIANTS_FORM,
    "POST /sequences/new": _as_form(_SEQUENCE) | {"sequence_id": "seq_" + "0" * 27},
    "POST /sequences/{sequence_id}/edit": _as_form(_SEQUENCE),
    "POST /sequences/steps": _as_form({"steps": _STEPS}),
    "PUT /v1/warm-up/{domain}": {"warm": True},
    "POST /providers/routes/{name}": {"choice": "own", "place0": "{provider}", "place1": "{ses}"},
    # Notifications
    "POST /v1/notifications": _NOTIFICATION,
    "POST /v1/notifications/batch": {"notifications": [_NOTIFICATION]},
    "POST /v1/users/{user_id}/opt-outs": {"channel": "sms"},
    "POST /v1/users/{user_id}/devices": _DEVICE,
    "PATCH /v1/users/{user_id}/feed": {"is_read": True},
    "PATCH /v1/users/{user_id}/feed/{item_id}": {"is_read": True},
    "POST /v1/dead-letters/replay": {"ids": ["{notice}"]},
    "POST /v1/webhooks/{webhook_id}/replay": {"since": _LATER},
    "GET /v1/providers/{provider_id}/set-up": _SES,
    "POST /v1/providers/{provider_id}/test-bounce": _SES,
    "GET /providers/{account_id}/set-up": _SES,
    "GET /providers/{account_id}/set-up/steps": _SES,
    "POST /providers/{account_id}/set-up": _SES,
    # People
    "POST /v1/mailboxes/{mailbox_id}/hand-on": {"member_id": "{owner}"},
    "POST /v1/invitations": _EMAIL | {"role": "analyst"},
    "POST /members/invitations": _EMAIL | {"role": "analyst"},
    "POST /members/{member_id}": {"role": "analyst"},
    # Mailboxes
    "POST /v1/mailboxes": {"address": "new@{domain_name}", "shared": True},
    "PATCH /v1/mailboxes/{mailbox_id}": {"/": "{mailbox}={shared_mailbox}"},
    "POST /v1/aliases": {"address": "new@{domain_name}", "mailbox_ids": ["{mailbox}"]},
    "PATCH /v1/aliases/{alias_id}": {"mailbox_ids": ["{mailbox}"]},
    "POST /v1/held-messages/release": {"mailbox_id": "{mailbox}"},
    "POST /v1/held-messages/discard": {"mailbox_id": "{mailbox}"},
    "POST /mailboxes/shared": _ADDRESS,
    "POST /mailboxes": _ADDRESS | {"password": "correct horse"},
    "POST /mailboxes/{mailbox_id}/members": {"/": "{mailbox}={shared_mailbox}"},
    "POST /aliases": _ADDRESS | {"mailbox_ids": ["{mailbox}"]},
    "POST /aliases/catch-all": {"domain": "{domain_name}", "mailbox_ids": ["{mailbox}"]},
    "PATCH /v1/folders/{folder_id}": _NAMED,
    "PATCH /v1/messages": [{"is_read": True}, {"folder_id": "{folder}", "message_ids": ["{message}"]}],
    "POST /v1/messages": _LETTER,
    "POST /v1/messages/{message_id}/snooze": {"until": _LATER},
    "POST /v1/messages/snooze": {"until": _LATER},
    "POST /v1/messages/{message_id}/drafts": {"answer": "reply"},
    "POST /mail/{mailbox_id}/actions/{action}": {"ids": "{message}", "folder": "{inbox}", "to": "{folder}"},
    "POST /mail/{mailbox_id}/compose/restore": _COMPOSED,
    "POST /mail/{mailbox_id}/compose/save": _COMPOSED,
    "POST /mail/{mailbox_id}/compose/discard": _COMPOSED,
    "POST /mail/{mailbox_id}/compose/send": _COMPOSED,
    "POST /mail/{mailbox_id}/settings/rules": {"subject": "Hi"},
    "POST /mail/{mailbox_id}/settings/rules/{rule_id}": {"subject": "Hi"},
    "GET /mail/{mailbox_id}/conversation": {"?thread": "{thread}"},
}
"""What a request needs before its ids are looked at. A name that starts with `?` is in the query, and `/`
puts another kind in the path. Any other field that holds an id is added to the first sample, one at a time.
"""
