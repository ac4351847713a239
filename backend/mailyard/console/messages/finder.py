"""From whatever a person has in hand to the messages that it names.

An id that we signed or keyed a row by is read directly. The rest is asked of each workspace and each mailbox
in turn, so a page asks a fixed number of them, and its cursor goes on with the next.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select

from mailyard.accounts.audit.log import LOOKED_UP, AuditLog
from mailyard.accounts.system_mail import SYSTEM
from mailyard.accounts.tables import tenants
from mailyard.console.messages.automated import CampaignMail, LetterMail, NotificationMail
from mailyard.console.messages.hosted import HostedMail
from mailyard.console.messages.model import Sighting
from mailyard.deliverability.feedback.ties import Ties
from mailyard.delivery.trails import tokens_of
from mailyard.errors import Invalid, NotFound
from mailyard.mail.addresses import BadAddress, parse_named_address
from mailyard.mail.trail import split_address
from mailyard.mailboxes.directory.rows import MAILBOXES
from mailyard.mailboxes.directory.tables import mailboxes
from mailyard.mailboxes.model import Mailbox
from mailyard.notifications.history.search import spellings
from mailyard.paging import Page, Paging, cursor_after, every_page
from mailyard.stores.adapters import Stores

MAX_TYPED = 998
TENANTS_A_PAGE = 50
MAILBOXES_A_PAGE = 250
EACH, EACH_IN_ONE_WORKSPACE = 10, 100
"""The newest of an address's messages that each product of a workspace, and each mailbox, gives."""
ENOUGH = 200
"""With so many found, a page asks no further."""
_FIELD_NAME = re.compile(r"^(?:message-id|return-path|x-mailyard-trail):\s*", re.I)
_OUR_ID = re.compile(r"(?:([a-z]{3})_)?([0-9a-f]{27,32})")
_DONE = "-"


@dataclass(frozen=True, eq=False)
class Finder:
    stores: Stores
    ties: Ties
    campaigns: CampaignMail
    notifications: NotificationMail
    letters: LetterMail
    hosted: HostedMail
    audit: AuditLog

    def search(self, typed: str, tenant_id: str | None = None, cursor: str | None = None) -> Page[Sighting]:
        """Each page is newest first. It may be empty and still have a cursor."""
        text, after = _cleaned(typed), Paging(cursor=cursor).after
        self.audit.write(None, LOOKED_UP, text, workspace=tenant_id)
        return self._page(text, tenant_id, after)

    def everywhere(self, typed: str, tenant_id: str | None = None) -> list[Sighting]:
        """All the pages, however long that takes."""
        text = _cleaned(typed)
        self.audit.write(None, LOOKED_UP, text, workspace=tenant_id)
        pages = every_page(lambda paging: self._page(text, tenant_id, paging.after), Paging())
        return _newest_first([one for some in pages for one in some])

    def open(self, key: str) -> Sighting:
        """Its workspace's own audit log records this."""
        name, _, rest = key.partition(" ")
        found = next(iter(self._keyed(name, rest)), None)
        if found is None:
            raise NotFound("message")
        tenant_id = None if found.tenant_id == SYSTEM else found.tenant_id
        self.audit.write(tenant_id, "message.traced", name, product=found.product)
        return found

    def _page(self, text: str, tenant_id: str | None, after: str | None) -> Page[Sighting]:
        if not after and (named := list(self._named(text))):
            return Page(_newest_first(one for one in named if tenant_id in (None, one.tenant_id)), None)
        return self._ask_around(text, tenant_id, after)

    def _keyed(self, name: str, rest: str = "") -> Iterable[Sighting]:
        """`name` is an id, or a batch of the ledger."""
        readers: dict[str, Callable[[], Iterable[Sighting]]] = {
            "run": partial(self.campaigns.one, name.partition(".")[0], rest),
            "ntf": partial(self.notifications.one, name, rest),
            "ntc": partial(self.notifications.of_notice, name),
            "ltr": partial(self.letters.one, name),
            "sys": partial(self.letters.one, name),
            "out": partial(self.hosted.sent, name),
            "mbx": partial(self.hosted.one, name, rest),
            "qua": partial(self.hosted.quarantined, name),
        }
        return readers.get(name.partition("_")[0], tuple)()

    def _named(self, text: str) -> Iterator[Sighting]:
        name = text.rpartition("@")[0] or text
        token = parts[1] if (parts := split_address(text)) else name
        if tie := self.ties.by_token(token):
            yield from self._keyed(tie.origin.batch, tie.address)
        elif spot := tokens_of(self.stores.vault).read(token):  # System mail has no origin.
            yield from self._keyed(spot.batch)
        elif ours := _OUR_ID.fullmatch(name.lower()):
            # A mailbox's Message-ID is its record's id without the prefix. Quarantine keeps an arrival's.
            kind = {None: "out", "msg": "qua"}.get(ours[1], ours[1])
            yield from self._keyed(f"{kind}_{ours[2]}")
        # SES writes its id in front of its own domain, as the Message-ID. SendGrid's events add to theirs.
        for provider_id in dict.fromkeys((text, name, name.partition(".")[0])):
            if len(provider_id) > 8 or provider_id == text:
                for batch, address in self.stores.deliveries.locate(provider_id)[:ENOUGH]:
                    yield from self._keyed(batch, address)

    def _ask_around(self, text: str, tenant_id: str | None, after: str | None) -> Page[Sighting]:
        """A Message-ID looks like an address, so such a text is tried as both."""
        tenant_after, _, mailbox_after = (after or "").partition(" ")
        addresses, count = spellings(text), EACH_IN_ONE_WORKSPACE if tenant_id else EACH
        email = next((one for one in addresses if "@" in one), None)
        found = list(self.letters.to(tenant_id, email, EACH_IN_ONE_WORKSPACE)) if email and not after else []

        ids = self._tenants(tenant_id, tenant_after) if addresses and tenant_after != _DONE else []
        for one in ids[:TENANTS_A_PAGE]:
            for address in addresses:
                found += self.notifications.to(one, address, count)
            if email:
                found += [*self.campaigns.to(one, email, count), *self.hosted.sent_to(one, email, count)]
            tenant_after = one
            if len(found) >= ENOUGH:
                break
        if not ids or tenant_after == ids[-1]:
            tenant_after = _DONE

        is_stored_id = text.startswith("msg_")
        worth_asking = (is_stored_id or "@" in text) and mailbox_after != _DONE
        boxes = self._mailboxes(tenant_id, mailbox_after) if worth_asking else []
        for mailbox in boxes[:MAILBOXES_A_PAGE]:
            found += (self.hosted.with_id if is_stored_id else self.hosted.with_message_id)(mailbox, text)
            if email:
                found += self.hosted.with_address(mailbox, email, count)
            mailbox_after = mailbox.id
            if len(found) >= 2 * ENOUGH:
                break
        if not boxes or mailbox_after == boxes[-1].id:
            mailbox_after = _DONE

        done = tenant_after == mailbox_after == _DONE
        return Page(_newest_first(found), None if done else cursor_after(f"{tenant_after} {mailbox_after}"))

    def _tenants(self, only: str | None, after: str) -> list[str]:
        some = select(tenants.c.id).where(tenants.c.id > after).order_by(tenants.c.id)
        with self.stores.database.read() as connection:
            return list(
                connection.scalars((some.filter_by(id=only) if only else some).limit(TENANTS_A_PAGE + 1))
            )

    def _mailboxes(self, tenant_id: str | None, after: str) -> list[Mailbox]:
        some = MAILBOXES.where(mailboxes.c.id > after).order_by(None).order_by(mailboxes.c.id)
        if tenant_id:
            some = some.where(mailboxes.c.tenant_id == tenant_id)
        with self.stores.database.read() as connection:
            return [Mailbox(*row) for row in connection.execute(some.limit(MAILBOXES_A_PAGE + 1))]


def _cleaned(typed: str) -> str:
    """It may be a whole header field, or an address with a name. A Message-ID keeps its case."""
    if len(typed) > MAX_TYPED or not typed.strip().isprintable():
        raise Invalid(f"Give one line of at most {MAX_TYPED} characters.", field="q")
    text = _FIELD_NAME.sub("", typed.strip())
    if "<" in text[1:]:
        with suppress(BadAddress):
            return parse_named_address(text).address
    if not (text := text.strip("<> ")):
        raise Invalid("Give an id or an address.", field="q")
    return text


def _newest_first(found: Iterable[Sighting]) -> list[Sighting]:
    return sorted({one.key: one for one in found}.values(), key=lambda one: (one.at, one.key), reverse=True)
