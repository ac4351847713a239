"""A campaign as the API spells it."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt

from mailyard.campaigns.model import (
    DEFAULT_GRACE,
    MAX_GRACE,
    Campaign,
    Content,
    Counts,
    Definition,
    Priority,
    Status,
    header_address,
)
from mailyard.campaigns.runs import Aside, Run
from mailyard.campaigns.schedule import IfPassed
from mailyard.deliverability.outlook import Outlook
from mailyard.errors import Invalid
from mailyard.http.api.ab_tests import AbTestBody
from mailyard.http.api.campaign_timing import KINDS, Timing, spelt_timing
from mailyard.http.api.tracking import UtmBody
from mailyard.http.rest import Body, Out

_MINUTE = timedelta(minutes=1)
_Grace = Annotated[StrictInt, Field(ge=1, le=MAX_GRACE // _MINUTE)]
Version = Annotated[StrictInt, Field(ge=1, lt=2**31)]


class NewCampaign(Timing):
    name: str
    sender: str = Field(alias="from", examples=["Example News <news@example.com>"])
    template_id: str
    list_id: str | None = None
    list_ids: list[str] = Field([], description="Several lists. Someone on more than one gets one message.")
    exclude_list_ids: list[str] = Field([], description="Whoever is on one of these is left out.")
    segment_ids: list[str] = Field([], description="Beside the lists, or in their place.")
    exclude_segment_ids: list[str] = Field([], description="Whoever matches one of these is left out.")
    template_version: Version | None = Field(None, description="By default the latest, when it is scheduled.")
    reply_to: str | None = None
    priority: Priority = Priority.NORMAL
    rate_per_minute: StrictInt | None = None
    grace_minutes: _Grace = Field(DEFAULT_GRACE // _MINUTE, description="A later fire is `held` for you.")
    track: bool = Field(True, description="Count opens and clicks, if the workspace does.")
    utm: UtmBody = UtmBody()
    ab_test: AbTestBody | None = None
    cap_exempt: bool = Field(False, description="The marketing frequency cap counts it, but never stops it.")

    def definition(self) -> Definition:
        content = Content(
            sender=header_address(self.sender, "from"),
            template_id=self.template_id,
            list_ids=tuple(dict.fromkeys(filter(None, [self.list_id, *self.list_ids]))),
            exclude_list_ids=tuple(dict.fromkeys(self.exclude_list_ids)),
            segment_ids=tuple(dict.fromkeys(self.segment_ids)),
            exclude_segment_ids=tuple(dict.fromkeys(self.exclude_segment_ids)),
            template_version=self.template_version,
            reply_to=header_address(self.reply_to, "reply_to") if self.reply_to else None,
            track=self.track,
            utm=self.utm.utm(),
            ab_test=self.ab_test.test() if self.ab_test else None,
            cap_exempt=self.cap_exempt,
        )
        return Definition(
            self.name, content, self.priority, self.rate_per_minute, self.grace_minutes * _MINUTE
        )


class CampaignChanges(Timing):
    """Only the fields that are given change. Null clears one that may be empty."""

    name: str | None = None
    sender: str | None = Field(None, alias="from")
    template_id: str | None = None
    list_id: str | None = None
    list_ids: list[str] | None = None
    exclude_list_ids: list[str] | None = None
    segment_ids: list[str] | None = None
    exclude_segment_ids: list[str] | None = None
    template_version: Version | None = Field(None, description="Null pins the latest anew.")
    reply_to: str | None = None
    priority: Priority | None = None
    rate_per_minute: StrictInt | None = None
    grace_minutes: _Grace | None = None
    track: bool | None = None
    utm: UtmBody | None = Field(None, description="It is replaced as a whole.")
    ab_test: AbTestBody | None = Field(None, description="It is replaced as a whole.")
    cap_exempt: bool | None = None

    def applied_to(self, campaign: Campaign) -> NewCampaign:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        for name, value in given.items():
            field = NewCampaign.model_fields[name]
            if value is None and field.default is not None:
                raise Invalid("This cannot be null.", field=field.alias or name)
        displaced: dict[str, Any] = {}
        if "list_id" in given:
            displaced["list_ids"] = []
        if given.get("template_id") not in (None, campaign.definition.content.template_id):
            displaced["template_version"] = None
        if any(given.get(kind) for kind in KINDS):
            displaced |= dict.fromkeys(KINDS)
        if (displaced | given).get("local_at", True) is None:
            displaced["if_passed"] = None
        return NewCampaign.model_construct(**(_spelt(campaign) | displaced | given))


class RetryIn(Body):
    states: list[Literal["failed", "unknown"]] = Field(min_length=1)
    run: str | None = None


class CountsOut(Out):
    total: int
    queued: int = Field(description="With those being sent.")
    deferred: int
    sent: int
    failed: int
    suppressed: int
    unknown: int = Field(description="Handed over, but no answer was recorded. They may have it.")
    cancelled: int


class CampaignOut(Out):
    id: str
    name: str
    status: Status
    notice: str | None = Field(description="Why it is held or delayed.")
    warning: str | None = Field(description="Why it does not fit its provider's quota. Null in a listing.")
    finishes_at: datetime | None = Field(
        description="When its last day begins, if warm-up spreads it over several. Null in a listing."
    )
    counts: CountsOut
    dormant: int = Field(description="Of the `queued`: those who await their local time or a test's winner.")
    capped: int = Field(description="Of the `suppressed`: those whom the marketing frequency cap stopped.")
    run_id: str | None = Field(description="The run that `counts` are of.")
    sender: str = Field(alias="from")
    reply_to: str | None
    reply_mailbox_ids: list[str] | None = Field(
        None, description="The mailboxes in which replies land and are counted. Null in a listing."
    )
    template_id: str
    template_version: int | None
    list_id: str | None = Field(description="The first of `list_ids`.")
    list_ids: list[str]
    exclude_list_ids: list[str]
    segment_ids: list[str]
    exclude_segment_ids: list[str]
    scheduled_at: datetime | None
    cron: str | None
    local_at: datetime | None
    local_cron: str | None
    timezone: str | None
    if_passed: IfPassed | None
    next_fire_at: datetime | None = Field(description="In local time: when the first zone on earth is due.")
    priority: Priority
    rate_per_minute: int | None
    grace_minutes: int
    track: bool
    utm: UtmBody
    ab_test: AbTestBody | None
    cap_exempt: bool
    created_at: datetime

    @classmethod
    def build(
        cls, campaign: Campaign, run: Run | None, counts: Counts | None, aside: Aside, outlook: Outlook
    ) -> Self:
        return cls(
            **_spelt(campaign),
            id=campaign.id,
            status=campaign.status,
            notice=campaign.notice or (run.notice if run else None) or None,
            warning=outlook.warning,
            finishes_at=outlook.finishes_at,
            counts=CountsOut.of(counts or Counts()),
            dormant=aside.dormant,
            capped=aside.capped,
            run_id=run.id if run else None,
            list_id=next(iter(campaign.definition.content.list_ids), None),
            next_fire_at=campaign.next_fire_at,
            created_at=campaign.created_at,
        )


class RetryOut(CampaignOut):
    requeued: int


def _spelt(campaign: Campaign) -> dict[str, Any]:
    """The fields that a request sets and an answer shows."""
    definition, content = campaign.definition, campaign.definition.content
    return {
        "name": definition.name,
        "sender": str(content.sender),
        "reply_to": str(content.reply_to) if content.reply_to else None,
        "template_id": content.template_id,
        "template_version": content.template_version,
        "list_ids": list(content.list_ids),
        "exclude_list_ids": list(content.exclude_list_ids),
        "segment_ids": list(content.segment_ids),
        "exclude_segment_ids": list(content.exclude_segment_ids),
        **spelt_timing(campaign.schedule),
        "priority": definition.priority,
        "rate_per_minute": definition.rate_per_minute,
        "grace_minutes": definition.grace // _MINUTE,
        "track": content.track,
        "utm": UtmBody.of(content.utm),
        "ab_test": AbTestBody.of(content.ab_test) if content.ab_test else None,
        "cap_exempt": content.cap_exempt,
    }
