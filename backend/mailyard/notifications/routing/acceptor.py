"""The one door for notifications. What can be known to be wrong is refused here, and the rest is stored."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import BinaryIO

from msgspec import structs

from mailyard import tracing
from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.errors import Barred, Invalid, NotFound, OverLimit, TooLarge, Unavailable
from mailyard.mail.addresses import BadAddress, parse_named_address
from mailyard.notifications.model import File, Notification, Person, Status
from mailyard.notifications.people.people import People
from mailyard.notifications.routing.agenda import Agenda
from mailyard.notifications.routing.reach import emails_of
from mailyard.notifications.routing.router import Router
from mailyard.notifications.routing.submissions import (
    MAX_BATCH,
    Rejected,
    Submission,
    check,
    checked_file_type,
    times_of,
)
from mailyard.notifications.routing.wording import Wording
from mailyard.providers.model import Channel
from mailyard.stores.adapters import Stores
from mailyard.templates.variants import Variants


class Acceptor:
    def __init__(
        self,
        agenda: Agenda,
        router: Router,
        stores: Stores,
        people: People,
        variants: Variants,
        senders: Senders,
        allowance: Allowance,
        clock: Clock,
    ) -> None:
        self._agenda = agenda
        self._router = router
        self._blobs = stores.blobs
        self._ledger = stores.deliveries
        self._people = people
        self._variants = variants
        self._wording = Wording(variants, people)
        self._senders = senders
        self._allowance = allowance
        self._require_sender = lru_cache(1024)(self._check_sender)
        self._clock = clock

    def attach(
        self,
        tenant_id: str,
        notification_id: str,
        filename: str,
        content_type: str,
        content: BinaryIO,
        content_id: str | None = None,
    ) -> File:
        """An empty `content_type` is guessed from the name."""
        content_type = checked_file_type(filename, content_type, content_id)
        blob = self._blobs.put(tenant_id, content, pin=notification_id)
        return File(filename, content_type, blob.digest, blob.size, content_id)

    def detach(self, tenant_id: str, notification_id: str, files: Iterable[File]) -> None:
        """For a notification that was refused. `accept` does this for those that it is given."""
        for file in files:
            self._blobs.unpin(tenant_id, file.digest, pin=notification_id)

    def accept(
        self, tenant_id: str, submissions: Sequence[Submission], *, ledger_is_up: bool = False
    ) -> list[Notification]:
        """All or none. Safe to repeat with the same ids. Raises Rejected, which says which is at fault."""
        if len(submissions) > MAX_BATCH:
            raise Invalid(f"A batch can have {MAX_BATCH} notifications.", field="notifications")
        # While the ledger is down nothing can be sent, and the caller should know.
        if submissions and not ledger_is_up:
            self._ledger.read(submissions[0].id)
        try:
            notifications = self._checked(tenant_id, submissions)
            self._allowance.require_sends(tenant_id, sum(emails_of(one.request) for one in notifications))
        except (Rejected, OverLimit, Barred):
            # An earlier try stored them and died before it answered. They are on their way, so say that.
            if stored := self._agenda.stored(tenant_id, [one.id for one in submissions]):
                return stored
            for one in submissions:
                self.detach(tenant_id, one.id, one.request.envelope.files if one.request.envelope else ())
            raise
        self._agenda.add(notifications, {one.id for one in submissions if one.expires_at is None})
        return notifications

    def cancel(self, tenant_id: str, notification_id: str) -> None:
        """Whatever of it has not gone yet. Raises Conflict if nothing is left."""
        self._agenda.cancel(tenant_id, notification_id)
        with suppress(Unavailable):  # It is on the agenda, so the router would come to it too.
            self._router.settle([notification_id])

    def _checked(self, tenant_id: str, submissions: Sequence[Submission]) -> list[Notification]:
        user_ids = {user_id for one in submissions if (user_id := one.request.person.id) is not None}
        users = self._people.find(tenant_id, user_ids) if user_ids else {}
        latest = cache(partial(self._variants.latest, tenant_id))
        now, notifications = self._clock(), []
        for index, submission in enumerate(submissions):
            try:
                person = self._person(submission, users)
                request = structs.replace(submission.request, person=person, trace=tracing.current())
                check(request)
                send_at, expires_at = times_of(submission, now)
                if request.template_id is not None:
                    request = structs.replace(request, template_version=latest(request.template_id))
                if request.envelope and Channel.EMAIL in request.channels:
                    self._require_sender(tenant_id, request.envelope.sender, int(now.timestamp()))
                for channel in request.channels:
                    self._wording.write(tenant_id, request, channel)
            except (Invalid, NotFound, TooLarge) as refusal:
                raise Rejected(index, refusal) from refusal
            notifications.append(
                Notification(
                    submission.id,
                    tenant_id,
                    request.person.id,
                    Status.ACCEPTED,
                    now,
                    send_at,
                    expires_at,
                    request,
                )
            )
        return notifications

    def _person(self, submission: Submission, users: Mapping[str, Person]) -> Person:
        person = submission.request.person
        if person.id is None:
            try:
                return self._people.checked(person)
            except Invalid as error:
                raise Invalid(error.cause, field=f"to.{error.field}" if error.field else "to") from None
        if person.id not in users:
            raise NotFound("user", field="user_id")
        return users[person.id]

    def _check_sender(self, tenant_id: str, sender: str, _second: int) -> None:
        """A proof is trusted for the rest of its second. The lane asks again before it sends."""
        try:
            self._senders.require(tenant_id, parse_named_address(sender))
        except BadAddress as error:
            raise Invalid(str(error), field="from") from None
