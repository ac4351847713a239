"""The first half of a double opt-in: note the request, and write to the address.

It gives no result and touches no contact. Subscribers and strangers take the same path.
"""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import select

from mailyard.accounts.allowance import Allowance
from mailyard.audience import fields
from mailyard.audience.consent_erasure import letter_id_of
from mailyard.audience.consent_tables import sign_ups
from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.delivery.letters import Letters
from mailyard.errors import Barred, Conflict, Invalid, OverLimit
from mailyard.ids import new_id
from mailyard.mail.addresses import NamedAddress, parse_named_address
from mailyard.signup.answers import Submission, chosen_lists, details_of
from mailyard.signup.forms import Forms
from mailyard.signup.letter import letter_html, letter_text
from mailyard.signup.limits import INBOX_WINDOW, SourceLimits, inbox_is_full, inbox_of
from mailyard.signup.links import ConfirmLinks
from mailyard.signup.model import Form, Terms, Visitor
from mailyard.signup.rejoining import is_blocked, last_left
from mailyard.stores.adapters import Stores
from mailyard.stores.ledger.suppressions import EMAIL
from mailyard.templates.brand import Brands

CLOSED = "This form is not taking sign-ups."
_DOUBLE_CLICK = timedelta(seconds=30)
_SAME = ("form_id", "address", "details", "terms", "blocked", "left_at")


class SignUpRequests:
    def __init__(
        self,
        stores: Stores,
        forms: Forms,
        brands: Brands,
        senders: Senders,
        letters: Letters,
        links: ConfirmLinks,
        limits: SourceLimits,
        allowance: Allowance,
        clock: Clock,
    ) -> None:
        self._database = stores.database
        self._suppressions = stores.suppressions
        self._forms = forms
        self._brands = brands
        self._senders = senders
        self._letters = letters
        self._links = links
        self._limits = limits
        self._allowance = allowance
        self._clock = clock

    def submit(
        self, form: Form, submission: Submission, visitor: Visitor, sign_up_id: str | None = None
    ) -> None:
        """A trapped request, and one past the address's limit, end as quietly as any other."""
        tenant_id, definition = form.tenant_id, form.definition
        offered, sender = self._forms.lists_of(form), parse_named_address(definition.sender)
        if not (definition.open and offered and self.can_send(form)):
            raise Conflict(CLOSED)
        address = fields.named_address(submission.email).address
        details = details_of(definition, submission, visitor)
        lists = chosen_lists(definition, offered, submission)
        self._limits.count_source(tenant_id, visitor)
        try:
            self._allowance.require_sends(tenant_id, 1)
        except (OverLimit, Barred):  # A visitor is not told of the workspace's standing.
            raise Conflict(CLOSED) from None
        if submission.trap:
            return
        self._limits.count_tenant(tenant_id)

        brand = self._brands.get(tenant_id)
        wording = definition.wording.of(brand.name)
        labels = {one.name: one.label for one in definition.fields}
        terms = Terms(
            form.name, lists, definition.tags, labels, wording, definition.confirmed_url, definition.locale
        )
        entries = self._suppressions.find(tenant_id, EMAIL, [address]).get(address, [])
        row = {
            "id": sign_up_id or new_id("sup"),
            "tenant_id": tenant_id,
            "form_id": form.id,
            "address": address,
            "inbox": inbox_of(address),
            "details": msgspec.json.decode(msgspec.json.encode(details)),
            "terms": msgspec.json.decode(msgspec.json.encode(terms)),
            "blocked": is_blocked(entries),
            "left_at": last_left(entries),
            "requested_at": self._clock(),
            "requested_ip": visitor.address,
            "requested_agent": visitor.agent,
            "page": visitor.page,
        }
        if (noted := self._note(row)) and not row["blocked"]:
            url = self._links.url(noted)
            self._letters.send(
                tenant_id,
                sender=replace(sender, name=sender.name or brand.name),
                to=NamedAddress(address),
                subject=wording.email_subject,
                html=letter_html(wording, brand, url, definition.locale),
                text=letter_text(wording, brand, url),
                letter_id=letter_id_of(noted),
                metered=True,
            )

    def can_send(self, form: Form) -> bool:
        try:
            self._senders.require(form.tenant_id, parse_named_address(form.definition.sender))
        except Invalid:
            return False
        return True

    def void_rejoining(self, tenant_id: str, address: str) -> None:
        """For someone who unsubscribes again. Their entry keeps its first time, so it would not show."""
        theirs = sign_ups.c.tenant_id == tenant_id, sign_ups.c.address == address
        waiting = *theirs, sign_ups.c.left_at.is_not(None), sign_ups.c.confirmed_at.is_(None)
        with self._database.read() as connection:
            found = connection.scalar(select(sign_ups.c.id).where(*waiting).limit(1))
        if found:
            with self._database.write() as connection:
                connection.execute(sign_ups.update().where(*waiting).values(left_at=None))

    def _note(self, row: dict[str, Any]) -> str | None:
        """Gives the sign-up whose letter is to go. For a repeat that is the first, which goes only once."""
        now = row["requested_at"]
        recent = select(sign_ups).where(
            sign_ups.c.inbox == row["inbox"],
            sign_ups.c.requested_at > now - INBOX_WINDOW,
            sign_ups.c.confirmed_at.is_(None),
        )
        with self._database.write() as connection:
            self._database.lock(connection, f"sign-up {row['inbox']}")
            unanswered = connection.execute(recent).mappings().all()
            for one in unanswered:
                is_twin = now - one["requested_at"] < _DOUBLE_CLICK and all(one[c] == row[c] for c in _SAME)
                if is_twin or one["id"] == row["id"]:
                    return str(one["id"])
            asked = [(one["tenant_id"], one["requested_at"]) for one in unanswered]
            if inbox_is_full(row["tenant_id"], asked, now):
                return None
            connection.execute(self._database.insert(sign_ups).values(row).on_conflict_do_nothing())
        return str(row["id"])
