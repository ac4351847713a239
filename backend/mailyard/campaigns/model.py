"""What a campaign is."""

from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Self

import msgspec

from mailyard.audience.walk import Audience, Snapshot
from mailyard.campaigns.ab.design import AbTest
from mailyard.campaigns.schedule import Schedule
from mailyard.campaigns.tracking.utm import TENANTS, Utm
from mailyard.errors import Invalid
from mailyard.mail.addresses import BadAddress, NamedAddress, parse_named_address
from mailyard.templates.model import TemplateVersion
from mailyard.templates.templates import Templates

MAX_NAME = 200
MAX_LISTS = 50
MAX_SEGMENTS = 10
MAX_RATE = 10_000_000
DEFAULT_GRACE = timedelta(hours=6)
MAX_GRACE = timedelta(days=30)


class Priority(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"

    @property
    def weight(self) -> int:
        """Its share, beside the same tenant's other running campaigns."""
        return {Priority.LOW: 1, Priority.NORMAL: 4, Priority.HIGH: 16}[self]


class Mode(StrEnum):
    """What is stored. An active campaign's status follows from its runs and its next fire."""

    DRAFT = "draft"
    ACTIVE = "active"
    HELD = "held"
    PAUSED = "paused"
    CANCELLED = "cancelled"


class Status(StrEnum):
    DRAFT = "draft"
    SCHEDULED = "scheduled"
    HELD = "held"
    SENDING = "sending"
    PAUSED = "paused"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Content:
    """Who is sent what. Each run keeps a copy, so an edit never changes one under way."""

    sender: NamedAddress
    template_id: str
    list_ids: tuple[str, ...]
    exclude_list_ids: tuple[str, ...] = ()
    template_version: int | None = None
    """None until scheduling pins the latest."""
    reply_to: NamedAddress | None = None
    track: bool = True
    utm: Utm = TENANTS
    ab_test: AbTest | None = None
    subject: str = ""
    """In place of the template's. Only a variant of an A/B test has one."""
    cap_exempt: bool = False
    """The marketing frequency cap counts it, but never stops it."""
    segment_ids: tuple[str, ...] = ()
    exclude_segment_ids: tuple[str, ...] = ()
    snapshot: Snapshot | None = None
    """Only in a run's copy: its segments' rules when it fired."""
    sequence_id: str | None = None
    """It is a step of this sequence, which says who is still to get it, and with what `data`."""

    def __post_init__(self) -> None:
        if self.ab_test and not self.track:
            raise Invalid("An A/B test is judged by opens or clicks, so it needs tracking.", field="track")
        if not (self.list_ids or self.segment_ids):
            raise Invalid("Choose a list or a segment to send to.", field="list_id")
        if len(self.list_ids) + len(self.exclude_list_ids) > MAX_LISTS:
            raise Invalid(f"A campaign can name at most {MAX_LISTS} lists.", field="list_ids")
        if set(self.list_ids) & set(self.exclude_list_ids):
            raise Invalid("A list cannot be both sent to and left out.", field="exclude_list_ids")
        if len(self.segment_ids) + len(self.exclude_segment_ids) > MAX_SEGMENTS:
            raise Invalid(f"A campaign can name at most {MAX_SEGMENTS} segments.", field="segment_ids")
        if set(self.segment_ids) & set(self.exclude_segment_ids):
            raise Invalid("A segment cannot be both sent to and left out.", field="exclude_segment_ids")

    @property
    def audience(self) -> Audience:
        segment_ids = self.segment_ids, self.exclude_segment_ids
        return Audience(self.list_ids, self.exclude_list_ids, *segment_ids, self.snapshot)

    @property
    def lists_to_leave(self) -> tuple[str, ...]:
        """What an unsubscribe covers. None means all marketing, as a segment draws on every list."""
        return () if self.segment_ids else self.list_ids

    def variants(self) -> list[Self]:
        """What each variant of its A/B test sends. With no test, itself."""
        if not self.ab_test:
            return [self]
        return [
            replace(
                self,
                ab_test=None,
                subject=one.subject,
                template_id=one.template_id or self.template_id,
                template_version=one.template_version if one.template_id else self.template_version,
            )
            for one in self.ab_test.variants
        ]

    def version_in(self, templates: Templates, tenant_id: str) -> TemplateVersion:
        """The version that it sends, with its own subject. Raises NotFound."""
        version = templates.version(tenant_id, self.template_id, self.template_version)
        return replace(version, subject=self.subject or version.subject)

    def unpinned(self) -> Self:
        """It follows the latest version of each of its templates."""
        return replace(self, template_version=None, ab_test=self.ab_test and self.ab_test.unpinned())

    def stored(self) -> Any:
        return msgspec.to_builtins(self)

    @classmethod
    def load(cls, stored: object) -> Self:
        return msgspec.convert(stored, cls)


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    content: Content
    priority: Priority = Priority.NORMAL
    rate_per_minute: int | None = None
    grace: timedelta = DEFAULT_GRACE
    """A fire that is later than this waits for the owner."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise Invalid("Give the campaign a name.", field="name")
        if len(self.name) > MAX_NAME:
            raise Invalid(f"The name is longer than {MAX_NAME} characters.", field="name")
        if self.rate_per_minute is not None and not 1 <= self.rate_per_minute <= MAX_RATE:
            raise Invalid(f"The rate must be between 1 and {MAX_RATE:,} a minute.", field="rate_per_minute")
        if not timedelta(minutes=1) <= self.grace <= MAX_GRACE:
            raise Invalid("The grace period must be between 1 minute and 30 days.", field="grace_minutes")


@dataclass(frozen=True, slots=True)
class Campaign:
    id: str
    tenant_id: str
    definition: Definition
    schedule: Schedule | None
    status: Status
    next_fire_at: datetime | None
    notice: str
    """Why a fire that is due has not happened, or why the guard has paused it."""
    has_runs: bool
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Counts:
    queued: int = 0
    """With those being sent."""
    deferred: int = 0
    sent: int = 0
    failed: int = 0
    suppressed: int = 0
    unknown: int = 0
    cancelled: int = 0

    @property
    def total(self) -> int:
        return self.open + self.sent + self.not_sent

    @property
    def open(self) -> int:
        return self.queued + self.deferred

    @property
    def not_sent(self) -> int:
        return self.failed + self.suppressed + self.unknown + self.cancelled

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))


def header_address(text: str, field: str) -> NamedAddress:
    """A typed From or Reply-To."""
    try:
        named = parse_named_address(text)
    except BadAddress as error:
        raise Invalid(str(error), field=field) from None
    if not named.address.isascii():  # Every recipient's server would need SMTPUTF8.
        raise Invalid("The part before the @-sign must be ASCII here.", field=field)
    return named
