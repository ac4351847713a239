"""The front of this part, which wires the rest."""

from collections.abc import Sequence
from functools import partial

from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.limits import RateLimits
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Enrol, Tenants
from mailyard.accounts.users import Users
from mailyard.clock import Clock
from mailyard.delivery.services import install_http
from mailyard.entry.addresses import Addresses
from mailyard.entry.admission import Admission
from mailyard.entry.identities import Identities
from mailyard.entry.limits import EntryLimits
from mailyard.entry.proofs import Proofs
from mailyard.entry.resets import Resets
from mailyard.entry.sign_on import CALLBACK, SignOn
from mailyard.entry.sign_ups import SignUps
from mailyard.providers.oidc.identity import Registration
from mailyard.providers.oidc.provider import Provider
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores

_PROVIDER_SECONDS = 10


class Entry:
    def __init__(
        self,
        stores: Stores,
        tenants: Tenants,
        users: Users,
        sessions: Sessions,
        mail: SystemMail,
        rate_limits: RateLimits,
        enrolments: Sequence[Enrol],
        settings: Settings,
        clock: Clock,
    ) -> None:
        database, limits = stores.database, EntryLimits(rate_limits)
        audit = AuditLog(database, clock)
        self.proofs = proofs = Proofs(database, clock)
        self.identities = identities = Identities(database, settings.oidc_issuer, audit, clock)
        wanted = settings.sign_up == "open"
        self.sign_ups = SignUps(
            database, tenants, sessions, proofs, identities, mail, limits, audit, enrolments, wanted=wanted
        )
        self.resets = Resets(database, sessions, proofs, mail, limits, audit)
        self.addresses = Addresses(database, users, proofs, mail, limits, audit)
        self.sign_on: SignOn | None = None
        if settings.oidc_issuer and settings.oidc_client_id and settings.oidc_client_secret:
            client = settings.oidc_client_id, settings.oidc_client_secret
            registration = Registration(settings.oidc_issuer, *client, settings.public_url + CALLBACK)
            provider = Provider(
                registration, partial(install_http, settings, clock, _PROVIDER_SECONDS), clock
            )
            admission = Admission(
                database, sessions, identities, self.sign_ups, proofs, mail, settings.oidc_name, clock
            )
            self.sign_on = SignOn(provider, admission, limits, stores.vault, clock)
