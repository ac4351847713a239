"""Tenants and their people, providers and domains."""

from mailyard.accounts.allowance import Allowance
from mailyard.accounts.api_keys import ApiKeys
from mailyard.accounts.audit.log import AuditLog
from mailyard.accounts.factors.factors import Factors
from mailyard.accounts.limits import RateLimits
from mailyard.accounts.links import SignInLinks
from mailyard.accounts.session_list import SessionList, end_sessions
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Tenants
from mailyard.accounts.users import Users
from mailyard.clock import Clock
from mailyard.deliverability.preflight.outlet import outlet_of
from mailyard.delivery.providers.providers import Providers
from mailyard.domains.domains import Domains
from mailyard.mail.dns import Resolver
from mailyard.mailboxes.access.session_list import end_mail_sessions
from mailyard.notifications.channels.waits import Waits
from mailyard.settings import Settings
from mailyard.usage.usage import Usage
from mailyard.yard.foundation import Foundation


class WithAccounts(Foundation):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database = self.stores, self.stores.database

        # Accounts
        self.system_mail = SystemMail(stores.timers, stores.vault, settings, clock)
        self.limits = RateLimits(stores.signals, clock, settings.api_rate_limit, settings.trusted_networks)
        self.tenants = Tenants(database, clock)
        self.usage = Usage(stores, self.system_mail, settings, clock)
        self.allowance: Allowance = self.usage.limiter
        self.audit = AuditLog(database, clock)
        self.factors = Factors(
            database, stores.vault, self.system_mail, [end_sessions, end_mail_sessions], clock
        )
        self.sessions = Sessions(database, clock)
        self.session_list = SessionList(database, clock)
        self.users = Users(database, self.sessions, self.limits, clock)
        self.sign_in_links = SignInLinks(database, self.tenants, self.sessions, clock)
        self.api_keys = ApiKeys(database, clock)

        # Providers and domains
        self._waits = waits = Waits(database, stores.timers, clock)
        self.providers = providers = Providers(stores, waits.wake, self.guard, settings, clock)
        outlet, own_relays = outlet_of(settings), providers.routes.own_relays
        self.domains = Domains(
            database, stores.vault, self.resolver, clock, outlet, own_relays, settings.mail_host
        )
