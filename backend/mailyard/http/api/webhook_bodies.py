"""A webhook and its deliveries as the API spells them."""

from datetime import datetime
from typing import Any

from pydantic import Field

from mailyard.delivery.events import EventType
from mailyard.events.endpoints import MAX_OVERLAP_HOURS, OVERLAP_HOURS
from mailyard.events.model import PostState, Status
from mailyard.events.posts import MAX_REPLAYED
from mailyard.http.rest import (
    Body,
    Out,
    Time,
)


class NewWebhook(Body):
    url: str = Field(examples=["https://example.com/hooks/mailyard"])
    types: list[EventType]
    description: str = ""


class WebhookChange(Body):
    url: str | None = None
    types: list[EventType] | None = None
    description: str | None = None
    enabled: bool | None = None


class WebhookRotation(Body):
    overlap_hours: int = Field(
        OVERLAP_HOURS, description=f"How long the old secret signs too, from 0 to {MAX_OVERLAP_HOURS}."
    )


class WebhookReplay(Body):
    since: Time = Field(description="Compared with each delivery's `created_at`.")


class WebhookOut(Out):
    id: str
    url: str
    description: str
    types: list[EventType]
    status: Status = Field(description="`failing` while its breaker is open.")
    disabled_reason: str | None
    cause: str | None = Field(description="Its last failure, until a call works.")
    failing_since: datetime | None
    overlap_until: datetime | None = Field(description="When the last rotation's old secret stops signing.")
    created_at: datetime


class WebhookWithSecretOut(WebhookOut):
    secret: str | None = Field(description="Shown only here. Null in a repeated answer after a rotation.")


class WebhookReplyOut(Out):
    at: datetime
    accepted: bool
    text: str


class WebhookDeliveryOut(Out):
    id: str = Field(description="The `webhook-id` header.")
    type: str
    state: PostState
    attempts: int
    payload: dict[str, Any]
    replies: list[WebhookReplyOut] = Field(description="Oldest first.")
    retry_at: datetime | None
    created_at: datetime


class WebhookReplayedOut(Out):
    replayed: int
    has_more: bool = Field(description=f"One call replays at most {MAX_REPLAYED:,}.")
