"""SMS: paused templates, and numbers that get no texts."""

from datetime import datetime
from typing import Annotated, Literal

from litestar import Response
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from pydantic import Field

from mailyard.http.rest import ApiRequest, Body, Collection, Once, Out, Paged, Scope, delete, get, post
from mailyard.stores.ledger.suppressions import Suppression

Why = Literal["manual", "unsubscribed", "bounced"]


class SmsPauseOut(Out):
    template_id: str
    template_name: str
    reason: str
    paused_at: datetime


class SmsSuppressionIn(Body):
    phone: str
    reason: Why = Field("manual", description="The person's START lifts `unsubscribed`, and no other.")


class SmsSuppressionOut(Out):
    phone: str
    reason: str = Field(description="`unsubscribed` for a STOP, `bounced` for a dead number, or `manual`.")
    user_id: str | None = Field(description="Set if it comes from a user's opt-out, and is lifted with that.")
    source: str
    created_at: datetime


@get("/sms/pauses", scope=Scope.NOTIFICATIONS_READ)
def list_sms_pauses(request: ApiRequest, paging: Paged) -> Collection[SmsPauseOut]:
    """The templates whose SMS is paused because carriers kept filtering it."""
    pauses = request.yard.sms_pauses.all(request.tenant_id)
    return Collection.page(paging.among(pauses, lambda pause: pause.template_id), SmsPauseOut.of)


@delete("/sms/pauses/{template_id:str}", scope=Scope.NOTIFICATIONS_WRITE)
def resume_sms(request: ApiRequest, template_id: FromPath[str]) -> None:
    """Resumes the template's SMS. Change its words first, or it will be paused again."""
    request.yard.sms_pauses.resume(request.tenant_id, template_id)


@post("/sms/suppressions", scope=Scope.NOTIFICATIONS_WRITE)
def suppress_number(
    request: ApiRequest, data: JSONBody[SmsSuppressionIn], once: Once
) -> Response[SmsSuppressionOut]:
    """Stops every SMS to the number, `critical` ones too."""

    def add(_: str) -> SmsSuppressionOut:
        numbers = request.yard.sms_callbacks.numbers
        return _out(numbers.add(request.tenant_id, data.phone, data.reason, _who(request)))

    return once(data, "sup", add)


@get("/sms/suppressions", scope=Scope.NOTIFICATIONS_READ)
def list_suppressed_numbers(
    request: ApiRequest,
    paging: Paged,
    q: Annotated[str, QueryParameter(description="A number, or its start.")] = "",
    reason: FromQuery[Why | None] = None,
) -> Collection[SmsSuppressionOut]:
    """In order of number. A number has one entry for each reason."""
    page = request.yard.sms_callbacks.numbers.page(request.tenant_id, paging, start=q, reason=reason)
    return Collection.page(page, _out)


@delete("/sms/suppressions/{phone:str}", scope=Scope.NOTIFICATIONS_WRITE)
def remove_suppressed_number(
    request: ApiRequest,
    phone: FromPath[str],
    note: Annotated[str, QueryParameter(description="Why, for the record.")] = "Removed through the API",
    reason: FromQuery[Why | None] = None,
) -> None:
    """Lifts the number's entries, or only the one with this `reason`, and records it."""
    numbers = request.yard.sms_callbacks.numbers
    numbers.remove(request.tenant_id, phone, by=_who(request), note=note, reason=reason)


def _out(entry: Suppression) -> SmsSuppressionOut:
    return SmsSuppressionOut(
        phone=entry.address,
        reason=entry.reason,
        user_id=entry.scope.partition(":")[2] or None,
        source=entry.source,
        created_at=entry.created_at,
    )


def _who(request: ApiRequest) -> str:
    return f"API key {request.key.name}"


ROUTES = [list_sms_pauses, resume_sms, suppress_number, list_suppressed_numbers, remove_suppressed_number]
