"""Attachments, drafts and outgoing mail as the API spells them."""

from litestar.datastructures import UploadFile
from pydantic import Field

from mailyard.http.rest import Body, Out, Time
from mailyard.mailboxes.sending.model import Answer, Composition


class UploadIn(Body):
    file: UploadFile
    inline: bool = Field(False, description="Give it a `content_id`, for the HTML to show it by `cid:`.")


class UploadOut(Out):
    id: str = Field(description="For a message's `attachment_ids`.")
    filename: str
    content_type: str
    size: int
    content_id: str | None


class DraftIn(Body):
    sender: str | None = Field(None, alias="from", description="One of the mailbox's identities.")
    to: list[str] | None = Field(None, description="Each is `ada@example.com` or `Ada <ada@example.com>`.")
    cc: list[str] | None = None
    bcc: list[str] | None = None
    subject: str | None = None
    text: str | None = None
    html: str | None = None
    attachment_ids: list[str] | None = None
    in_reply_to: str | None = Field(None, description="The `id` of the message that it answers.")
    forwards: str | None = Field(None, description="The `id` of the message that it forwards.")

    def composition(self) -> Composition:
        fields = self.model_dump(include=set(DraftIn.model_fields), exclude_none=True)
        return Composition(**fields)


class ReplacementIn(DraftIn):
    """So that a draft can be put back as it was read."""

    id: str | None = Field(None, description="Ignored.")
    thread_id: str | None = Field(None, description="Ignored.")


class SendIn(Body):
    send_at: Time | None = Field(None, description="Until then it waits, and can be taken back.")


class MessageIn(SendIn, DraftIn): ...


class AnswerIn(Body):
    answer: Answer


class DraftOut(Out):
    id: str
    thread_id: str
    sender: str = Field(alias="from")
    to: list[str]
    cc: list[str]
    bcc: list[str]
    subject: str
    text: str | None
    html: str | None
    attachment_ids: list[str]
    in_reply_to: str | None
    forwards: str | None


class AcceptedOut(Out):
    message_id: str = Field(description="Of the writer's own copy, which shows each recipient's state.")
    thread_id: str
