"""Previews and test sends, for the API and the editor. Here templates meet the audience."""

from collections.abc import Mapping
from typing import Any

from mailyard.audience.search import Selection
from mailyard.audience.views import Contact
from mailyard.campaigns.proofreading import Proofreader
from mailyard.delivery.letters import Letter
from mailyard.errors import Invalid
from mailyard.mail.addresses import BadAddress, NamedAddress, parse_named_address
from mailyard.paging import Paging
from mailyard.templates.localised import wording_for
from mailyard.templates.model import TemplateVersion
from mailyard.templates.parts import Sources
from mailyard.templates.preview import SAMPLE_CONTACT, Preview
from mailyard.yard import Yard


def show(yard: Yard, tenant_id: str, sources: Sources, contact_email: str | None) -> Preview:
    """For the contact with that address or, given none, for a made-up one.

    Given a whole version, it shows the wording that a campaign would choose for them.
    """
    contact = _data(_contact(yard, tenant_id, contact_email)) if contact_email else SAMPLE_CONTACT
    if isinstance(sources, TemplateVersion):
        sources = wording_for(sources, contact)
    return Proofreader(yard.press, yard.members, tenant_id).preview(sources, contact)


def send_test(
    yard: Yard,
    tenant_id: str,
    sources: Sources,
    contact_email: str | None,
    *,
    sender: str,
    to: str,
    letter_id: str | None = None,
) -> Letter:
    """It is refused for what scheduling would refuse, and its link unsubscribes no one."""
    sender_mailbox, to_mailbox = _mailbox(sender, "from"), _mailbox(to, "to")
    shown = show(yard, tenant_id, sources, contact_email)
    if shown.errors:
        raise Invalid(" ".join(map(str, shown.errors)), field=shown.errors[0].part.value)
    yard.allowance.require_sends(tenant_id, 1)
    return yard.letters.send(
        tenant_id,
        sender=sender_mailbox,
        to=to_mailbox,
        subject=f"[Test] {shown.message.subject}",
        html=shown.message.html,
        text=shown.message.text,
        letter_id=letter_id,
        metered=True,
    )


def _contact(yard: Yard, tenant_id: str, email: str) -> Contact:
    address = _mailbox(email, "contact_email").address
    for contact in yard.search.page(tenant_id, Selection(email=address), Paging(1)).items:
        return contact
    raise Invalid("No contact has this address.", field="contact_email")


def _data(contact: Contact) -> Mapping[str, Any]:
    return {field: getattr(contact, field) for field in SAMPLE_CONTACT}


def _mailbox(text: str, field: str) -> NamedAddress:
    try:
        return parse_named_address(text)
    except BadAddress as error:
        raise Invalid(str(error), field=field) from None
