"""A sequence as the API spells it."""

from datetime import datetime
from typing import Any, Literal, Self

import msgspec
from pydantic import Field, StrictInt

from mailyard.campaigns.model import header_address
from mailyard.errors import Invalid
from mailyard.http.api.campaign_bodies import Version
from mailyard.http.rest import Body, Out
from mailyard.sequences.model import MAX_STEPS, Exits, Plan, Sequence, Start, Status, Trigger, at_step
from mailyard.sequences.pauses import Overdue
from mailyard.sequences.steps import Condition, Email, Outcome, Step, Test, Wait


class TriggerBody(Body):
    type: Start = Field(
        Start.JOINED, description="`joined` is by any way, and `form` only by a sign-up form."
    )
    form_id: str | None = Field(None, description="For `form`. With none, any form.")
    tag: str | None = Field(None, description="For `tag`.")
    event: str | None = Field(None, description="For `event`: the name to post to /v1/events.")
    include_imports: bool = Field(False, description="For `joined` and `tag`: imports start it too.")


class ExitsBody(Body):
    """Unsubscribing, a bounce and leaving the list always end it."""

    reply: bool = True
    tags: list[str] = Field([], description="Whoever has or gains one leaves.")
    events: list[str] = Field([], description="Names that are posted to /v1/events.")
    segment_id: str | None = None


class StepBody(Body):
    id: str = Field(
        description="Your own name for it. Nobody is sent a step twice, so keep it through edits."
    )
    type: Literal["email", "wait", "condition"]
    template_id: str | None = Field(None, description="For `email`.")
    template_version: Version | None = Field(None, description="For `email`. Null pins the latest.")
    minutes: StrictInt | None = Field(None, description="For `wait`.")
    until: str | None = Field(None, description="For `wait`: then until HH:MM in the person's own zone.")
    test: Test | None = Field(None, description="For `condition`.")
    step_id: str | None = Field(None, description="For `opened` and `clicked`: an earlier email.")
    segment_id: str | None = Field(None, description="For `in_segment`.")
    if_yes: Outcome | None = Field(None, description="By default `go_on`. `skip` passes the next email by.")
    if_no: Outcome | None = Field(None, description="By default `leave`.")

    def step(self) -> Step:
        given = self.model_dump(exclude_none=True, exclude={"type"})
        kinds: dict[str, type[Step]] = {"email": Email, "wait": Wait, "condition": Condition}
        kind = kinds[self.type]
        for name in given:
            if name not in kind.__struct_fields__:
                raise Invalid(f"A step of type {self.type} does not take this.", field=name)
        for field in msgspec.structs.fields(kind):
            if field.required and field.name not in given:
                raise Invalid(f"A step of type {self.type} needs this.", field=field.name)
        return kind(**given)


class NewSequence(Body):
    name: str
    list_id: str = Field(description="Only its confirmed members enter, and unsubscribing leaves it.")
    sender: str = Field(alias="from", examples=["Example News <news@example.com>"])
    reply_to: str | None = Field(None, description="Name a hosted mailbox, and replies are heard.")
    track: bool = True
    cap_exempt: bool = Field(False, description="The frequency cap counts its emails, but never stops one.")
    timezone: str = Field("UTC", description="For people who have none.")
    trigger: TriggerBody = TriggerBody()
    exits: ExitsBody = ExitsBody()
    steps: list[StepBody] = Field([], max_length=MAX_STEPS)

    def plan(self) -> Plan:
        steps = []
        for index, one in enumerate(self.steps):
            with at_step(index):
                steps.append(one.step())
        return Plan(
            name=self.name,
            list_id=self.list_id,
            sender=header_address(self.sender, "from"),
            reply_to=header_address(self.reply_to, "reply_to") if self.reply_to else None,
            track=self.track,
            cap_exempt=self.cap_exempt,
            timezone=self.timezone,
            trigger=msgspec.convert(self.trigger.model_dump(), Trigger),
            exits=msgspec.convert(self.exits.model_dump(), Exits),
            steps=tuple(steps),
        )


class SequenceChanges(Body):
    """Only the fields that are given change. Each is replaced whole."""

    name: str | None = None
    list_id: str | None = Field(None, description="Only in a draft.")
    sender: str | None = Field(None, alias="from")
    reply_to: str | None = None
    track: bool | None = None
    cap_exempt: bool | None = None
    timezone: str | None = None
    trigger: TriggerBody | None = None
    exits: ExitsBody | None = None
    steps: list[StepBody] | None = Field(None, max_length=MAX_STEPS)
    revision: StrictInt | None = Field(
        None, description="The one that you read. If it has changed since: 409."
    )

    def applied_to(self, plan: Plan) -> Plan:
        given = {name: getattr(self, name) for name in self.model_fields_set - {"revision"}}
        for name, value in given.items():
            if value is None and name != "reply_to":
                raise Invalid("This cannot be null.", field=NewSequence.model_fields[name].alias or name)
        return NewSequence.model_validate(_spelt(plan)).model_copy(update=given).plan()


class ResumeIn(Body):
    overdue: Overdue = Field(
        Overdue.SHIFT,
        description="`shift`: waits stood still during the pause. `skip`: what fell due in it is not sent.",
    )


class SequenceOut(Out):
    id: str
    status: Status
    revision: int
    name: str
    list_id: str
    sender: str = Field(alias="from")
    reply_to: str | None
    track: bool
    cap_exempt: bool
    timezone: str
    trigger: TriggerBody
    exits: ExitsBody
    steps: list[StepBody]
    notice: str | None = Field(description="Why the guard has paused it.")
    created_at: datetime

    @classmethod
    def build(cls, sequence: Sequence) -> Self:
        own = {name: getattr(sequence, name) for name in ("id", "status", "revision", "created_at")}
        return cls.model_validate(_spelt(sequence.plan) | own | {"notice": sequence.notice or None})


def _spelt(plan: Plan) -> dict[str, Any]:
    spelt: dict[str, Any] = msgspec.to_builtins(plan)
    del spelt["sender"]
    return spelt | {"from": str(plan.sender), "reply_to": plan.reply_to and str(plan.reply_to)}
