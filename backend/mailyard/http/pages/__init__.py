"""The dashboard's routes, by who may reach them."""

from litestar.types import ControllerRouterHandler

from mailyard.http.pages import (
    ab_tests,
    account,
    address,
    aliases,
    audit_log,
    billing,
    brand,
    browser_view,
    campaign_actions,
    campaign_editor,
    campaign_report,
    campaigns,
    contacts,
    dead_letters,
    deliverability,
    dmarc,
    domains,
    form_editor,
    forms,
    held_mail,
    history,
    home,
    images,
    imports,
    keys,
    lists,
    mailboxes,
    marketing_cap,
    outbox,
    privacy,
    providers,
    quarantine,
    recipients,
    replies,
    reports,
    reset,
    routes,
    security,
    segments,
    sequences,
    sign_in,
    sign_on,
    sign_up,
    sms,
    subscribe,
    suppressions,
    template_proofs,
    templates,
    tracking,
    unsubscribe,
    usage,
    users,
    warm_up,
    webhooks,
    workspace_data,
)
from mailyard.http.site import ANY_MEMBER, Scope
from mailyard.http.site.permissions import needing

ROUTES: list[ControllerRouterHandler] = [
    *needing(ANY_MEMBER, account.ROUTES),
    *needing(ANY_MEMBER, address.ROUTES),
    *needing(ANY_MEMBER, security.ROUTES),
    *needing(Scope.AUDIT_READ, audit_log.ROUTES),
    *needing(Scope.USAGE_READ, usage.ROUTES),
    *needing(Scope.KEYS_WRITE, keys.ROUTES),
    *needing(Scope.OWNER, workspace_data.ROUTES),
    *needing(Scope.BILLING_WRITE, billing.ROUTES),
    # Audience
    *needing(Scope.AUDIENCE_WRITE, lists.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, contacts.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, segments.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, imports.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, suppressions.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, forms.ROUTES),
    *needing(Scope.AUDIENCE_WRITE, form_editor.ROUTES),
    # Domains and templates
    *needing(Scope.DOMAINS_WRITE, domains.ROUTES),
    *needing(Scope.TEMPLATES_WRITE, templates.ROUTES),
    *needing(Scope.TEMPLATES_WRITE, template_proofs.ROUTES),
    *needing(Scope.TEMPLATES_WRITE, brand.ROUTES),
    *needing(Scope.TEMPLATES_WRITE, images.ROUTES),
    # Mailboxes
    *needing(Scope.MAILBOXES_WRITE, mailboxes.ROUTES),
    *needing(Scope.MAILBOXES_WRITE, aliases.ROUTES),
    *needing(Scope.MAILBOXES_WRITE, quarantine.ROUTES),
    *needing(Scope.MAILBOXES_WRITE, held_mail.ROUTES),
    # Notifications
    *needing(Scope.NOTIFICATIONS_WRITE, history.ROUTES),
    *needing(Scope.NOTIFICATIONS_WRITE, users.ROUTES),
    *needing(Scope.PROVIDERS_WRITE, providers.ROUTES),
    *needing(Scope.NOTIFICATIONS_WRITE, dead_letters.ROUTES),
    *needing(Scope.WEBHOOKS_WRITE, webhooks.ROUTES),
    *needing(Scope.NOTIFICATIONS_WRITE, sms.ROUTES),
    # Deliverability
    *needing(Scope.DELIVERABILITY_WRITE, deliverability.ROUTES),
    *needing(Scope.DELIVERABILITY_WRITE, dmarc.ROUTES),
    *needing(Scope.PROVIDERS_WRITE, routes.ROUTES),
    *needing(Scope.DOMAINS_WRITE, warm_up.ROUTES),
    # Campaigns
    *needing(Scope.CAMPAIGNS_WRITE, home.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, campaigns.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, sequences.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, ab_tests.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, marketing_cap.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, campaign_editor.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, campaign_actions.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, recipients.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, campaign_report.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, reports.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, replies.ROUTES),
    *needing(Scope.CAMPAIGNS_WRITE, tracking.ROUTES),
    *needing(Scope.MAILBOXES_WRITE, outbox.ROUTES),  # It also holds what mailboxes have sent.
    *needing(Scope.PRIVACY_WRITE, privacy.ROUTES),
]
"""These need a session, a role with the scope, and a CSRF token to change anything."""

VISITOR_ROUTES: list[ControllerRouterHandler] = [
    *sign_in.ROUTES,
    *sign_up.ROUTES,
    *sign_on.ROUTES,
    *security.VISITOR_ROUTES,
    *reset.ROUTES,
]
"""These need only the CSRF token."""

PUBLIC_ROUTES: list[ControllerRouterHandler] = [
    *unsubscribe.ROUTES,
    *subscribe.ROUTES,
    *images.PUBLIC_ROUTES,
    *browser_view.ROUTES,
]
"""These need neither, and set no cookie."""
