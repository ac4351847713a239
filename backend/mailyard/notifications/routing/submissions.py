"""What is handed to the acceptor, and the rules for it that need no store."""

import mimetypes
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec import json

from mailyard.errors import Invalid, Refusal
from mailyard.mail.mime.attachments import MAX_FILENAME
from mailyard.notifications.model import Request
from mailyard.notifications.people.names import checked_category
from mailyard.notifications.routing.reach import NAMES, addresses_of
from mailyard.providers.model import Channel

LIFETIME = timedelta(hours=24)
"""The default expiry. It runs from `send_at`, or from the end of a hold of ours."""
MAX_LIFETIME = timedelta(days=30)
MAX_AHEAD = timedelta(days=366)
MAX_BATCH = 500
MAX_DIGEST_SECONDS = 7 * 86_400
MAX_DATA_BYTES = 64 * 2**10
MAX_FILES = 20
MAX_FILE_BYTES = 20 * 2**20
MAX_TAGS = 50
MAX_TAG = 256

_TOKEN = r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}"  # RFC 6838 4.2
_CONTENT_ID = re.compile(r"[!-;=?-~]{1,200}")


@dataclass(frozen=True, slots=True)
class Submission:
    id: str
    """`new_id("ntf")`."""
    request: Request
    """A person with an id is looked up."""
    send_at: datetime | None = None
    expires_at: datetime | None = None


class Rejected(Invalid):
    """`index` is that of the submission at fault."""

    def __init__(self, index: int, refusal: Refusal) -> None:
        super().__init__(refusal.cause, field=refusal.field)
        self.index = index


def ids_from(first: str, count: int) -> list[str]:
    """A batch's ids, in order. They follow from the one that its idempotency key has fixed."""
    kind, _, digits = first.partition("_")
    return [f"{kind}_{int(digits, 16) + step:0{len(digits)}x}" for step in range(count)]


def times_of(submission: Submission, now: datetime) -> tuple[datetime, datetime]:
    """When it may go, and when it expires."""
    send_at = max(submission.send_at or now, now)
    if send_at > now + MAX_AHEAD:
        raise Invalid("It can be at most a year from now.", field="send_at")
    expires_at = submission.expires_at or send_at + LIFETIME
    if expires_at <= send_at:
        raise Invalid("It must be in the future, and after send_at.", field="expires_at")
    if expires_at > send_at + MAX_LIFETIME:
        raise Invalid(f"It can be at most {MAX_LIFETIME.days} days after sending.", field="expires_at")
    return send_at, expires_at


def check(request: Request) -> None:
    if not request.channels:
        raise Invalid("Name at least one channel.", field="channels")
    if len(set(request.channels)) < len(request.channels):
        raise Invalid("Name each channel once.", field="channels")
    if (size := len(json.encode(request.data))) > MAX_DATA_BYTES:
        raise Invalid(f"It has {size:,} bytes as JSON, and can have {MAX_DATA_BYTES:,}.", field="data")
    if len(request.tags) > MAX_TAGS or any(
        len(text) > MAX_TAG for tag in request.tags.items() for text in tag
    ):
        cause = f"There can be {MAX_TAGS} tags, with {MAX_TAG} characters in each name and value."
        raise Invalid(cause, field="tags")
    if Channel.EMAIL in request.channels and request.envelope is None:
        raise Invalid("An email needs a sender.", field="from")
    files = request.envelope.files if request.envelope and not request.envelope.as_written else ()
    if len(files) > MAX_FILES or sum(file.size for file in files) > MAX_FILE_BYTES:
        cause = f"An email can carry {MAX_FILES} files, with {MAX_FILE_BYTES // 2**20} MB in all."
        raise Invalid(cause, field="attachments")
    if request.digest and files:
        raise Invalid("A notification with attachments cannot be folded into a digest.", field="digest")
    if request.category is not None:
        checked_category(request.category)
    if request.person.id is None:
        _check_inline(request)


def _check_inline(request: Request) -> None:
    for channel in request.channels:
        if addresses_of(request, channel):
            continue
        if channel in (Channel.PUSH, Channel.IN_APP):
            raise Invalid(f"Only a stored user has {NAMES[channel]}. Give user_id.", field="channels")
        field = {Channel.EMAIL: "email", Channel.SMS: "phone"}.get(channel, "webhook_url")
        raise Invalid(f"This field is required for {NAMES[channel]}.", field=f"to.{field}")


def checked_file_type(filename: str, content_type: str, content_id: str | None) -> str:
    """The bare type, which the name gives if nothing else does. All three end up in a header."""
    if not (filename.strip() and filename.isprintable() and len(filename) <= MAX_FILENAME):
        cause = f"A file's name has from 1 to {MAX_FILENAME} printable characters."
        raise Invalid(cause, field="attachments")
    if content_id is not None and not _CONTENT_ID.fullmatch(content_id):
        cause = "A content id has from 1 to 200 ASCII characters, with no space or angle bracket."
        raise Invalid(cause, field="attachments")
    bare = content_type.partition(";")[0].strip().lower()
    if not bare:
        guess, packing = mimetypes.guess_type(f"/{filename}")
        bare = guess if guess and not packing else "application/octet-stream"
    if not re.fullmatch(f"{_TOKEN}/{_TOKEN}", bare):
        raise Invalid("A content type looks like application/pdf.", field="attachments")
    return bare
