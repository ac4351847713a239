"""The Resend routes as OpenAPI paths. The API's own document leaves them out."""

from mailyard.http.resend.fields import Email

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def _exactly(**fields):
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def _many(**fields):
    return {"type": "array", "items": _exactly(**fields)}


def _json(schema):
    return {"description": "", "content": {"application/json": {"schema": schema}}}


_ERROR = _exactly(statusCode={"type": "integer"}, name=_TEXT, message=_TEXT)
_BATCH = _exactly(data=_many(id=_TEXT), errors=_many(index={"type": "integer"}, message=_TEXT))
_EVENTS = "scheduled queued delivery_delayed sent delivered bounced failed suppressed canceled"
_SHOWN = _exactly(
    **dict.fromkeys(("object", "id", "message_id", "from", "subject", "html", "text", "created_at"), _TEXT),
    **dict.fromkeys(("to", "cc", "bcc", "reply_to"), _TEXTS),
    tags=_many(name=_TEXT, value=_TEXT),
    scheduled_at={"type": ["string", "null"]},
    last_event={"enum": _EVENTS.split()},
)
_ID = {"name": "email_id", "in": "path", "required": True, "schema": _TEXT}
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": _TEXT}
_VALIDATION = {"name": "x-batch-validation", "in": "header", "schema": {"enum": ["strict", "permissive"]}}


def _operation(answer, *parameters, body=None):
    responses = {"4XX": _json(_ERROR)} | ({"200": _json(answer)} if answer else {})
    taken = {"requestBody": _json(body) | {"required": True}} if body else {}
    return {"parameters": [*parameters], "responses": responses} | taken


def with_resend(document):
    email = Email.model_json_schema(ref_template="#/components/schemas/Resend{model}")
    content = email["$defs"]["Attachment"]["properties"]
    content["content"] = {
        "anyOf": [_TEXT | {"format": "byte"}, {"type": "array", "items": {"type": "integer"}}]
    }
    document["components"]["schemas"] |= {f"Resend{name}": one for name, one in email.pop("$defs").items()}
    batch = {"type": "array", "items": email, "minItems": 1}
    document["paths"] |= {
        "/emails": {"get": _operation(None), "post": _operation(_exactly(id=_TEXT), _KEY, body=email)},
        "/emails/batch": {"post": _operation(_BATCH | {"required": ["data"]}, _KEY, _VALIDATION, body=batch)},
        "/emails/{email_id}": {"get": _operation(_SHOWN, _ID), "patch": _operation(None, _ID, body=email)},
        "/emails/{email_id}/cancel": {"post": _operation(_SHOWN, _ID)},
    }
    return document
