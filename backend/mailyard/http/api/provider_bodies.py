"""A provider as the API spells it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from mailyard.delivery.providers.model import Failover
from mailyard.http.rest import Body, Out
from mailyard.providers.email.ses_setup import State
from mailyard.providers.model import Channel

_FAILOVER = "Whether it takes over from those before it by itself, or once a switch is approved."
_FIRST = "Try it before the others of its channel."


class NewProvider(Body):
    kind: str = Field(examples=["twilio"])
    settings: dict[str, str] = Field({}, description="The kind's fields, as /v1/providers/kinds lists them.")
    name: str = ""
    failover: Failover = Field(Failover.AUTOMATIC, description=_FAILOVER)
    first: bool = Field(False, description=_FIRST)


class ProviderChange(Body):
    settings: dict[str, str] = Field({}, description="Those that are left out stay as they are.")
    name: str | None = None
    failover: Failover | None = Field(None, description=_FAILOVER)
    first: bool = Field(False, description=_FIRST)


class ProviderFieldOut(Out):
    name: str
    label: str
    hint: str
    secret: bool
    required: bool


class ProviderKindOut(Out):
    name: str
    label: str
    channel: Channel
    fields: list[ProviderFieldOut]


class QuotaOut(Out):
    per_day: int | None = Field(description="In any 24 hours. Null if there is no limit.")
    sent: int
    per_second: float
    sandbox: bool
    enabled: bool
    room_for_campaigns: int | None = Field(description="What is left, less the part kept for other mail.")
    read_at: datetime


class SetUpRecordOut(Out):
    type: str
    name: str
    value: str


class SetUpStepOut(Out):
    task: str
    state: State
    words: str = Field(description="What to do, or what is in place.")
    records: list[SetUpRecordOut] = Field([], description="To publish in DNS.")


class ProviderOut(Out):
    id: str
    kind: str
    channel: Channel
    name: str
    settings: dict[str, str] = Field(
        description="Without the secrets. A signing secret needs providers:write."
    )
    secrets: list[str] = Field(description="The names of those that are set.")
    callback_url: str | None
    failover: Failover
    switch: Literal["offered", "approved"] | None = Field(description="For one that takes over on approval.")
    health: Literal["up", "failing", "down"] = Field(description="`down` while its breaker is open.")
    cause: str | None = Field(description="Its last failure, until a call works.")
    down_since: datetime | None
    quota: QuotaOut | None = Field(description="SES's, once it has been read.")


class ProviderTestOut(Out):
    ok: bool
    problem: str | None
