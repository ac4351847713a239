"""The sample workspace of `serve --demo`. Once it is filled, the real roles do the rest."""

from ipaddress import ip_network

from mailyard.cli.demo import (
    campaigns,
    deliverability,
    mailboxes,
    notifications,
    reports,
    segments,
    sequences,
    sign_up,
    smart_sending,
    team,
)
from mailyard.settings import CAPTURE, EMBEDDED, Settings
from mailyard.yard import Yard

OWNER = "owner@roastery.example"


def demo_settings(settings: Settings) -> Settings:
    """Whatever is configured, the demo touches no real data and sends only by providers added to it.

    It takes mail from this machine at once and with no look-up, so it also works offline.
    """
    own = {**EMBEDDED, "data_dir": settings.data_dir / "demo", "secret_key": None, "clamd_url": None}
    trusted = (*settings.trusted_networks, ip_network("127.0.0.0/8"), ip_network("::1"))
    edge = {"trusted_networks": trusted, "authenticate_senders": False}
    return settings.model_copy(update={**own, **edge, "delivery_url": CAPTURE})


def prepare_demo(yard: Yard) -> list[str]:
    """Fill the workspace if it is new, and say how to get in."""
    if not yard.tenants.any():
        tenant_id = yard.tenants.create(campaigns.WORKSPACE, OWNER).id
        yard.console.operators.grant(OWNER)
        yard.domains.add(tenant_id, OWNER.rpartition("@")[2], verified=True)
        sign_up.fill(yard, tenant_id)
        reports.fill(yard, tenant_id)
        campaigns.fill(yard, tenant_id)
        smart_sending.fill(yard, tenant_id)
        segments.fill(yard, tenant_id)
        sequences.fill(yard, tenant_id)
        mailboxes.fill(yard, tenant_id)
        team.fill(yard, tenant_id, OWNER)
        notifications.fill(yard, tenant_id)
        deliverability.fill(yard, tenant_id)
        yard.gallery.start(tenant_id, "newsletter", "Monthly letter")  # Last, so that it heads the list.
    url, reader = yard.settings.public_url, yard.directory.at(mailboxes.READER)
    webmail = (
        [f"Webmail of {reader.address}: {url}/mail/sign-in/{yard.mail_sessions.link(reader)}"]
        if reader
        else []
    )
    return [*webmail, f"Sign in to the demo: {url}{yard.sign_in_links.for_user(OWNER)}"]
