"""The parts of usage, wired together."""

from mailyard.accounts.system_mail import SystemMail
from mailyard.clock import Clock
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.usage.alerts import Alerts
from mailyard.usage.commitments import drop_spent
from mailyard.usage.letters import OwnersMail
from mailyard.usage.limiter import Limiter
from mailyard.usage.meter import Meter
from mailyard.usage.plans import load_plans
from mailyard.usage.standings import Standings
from mailyard.usage.statements import Statements
from mailyard.usage.stock import Stock
from mailyard.usage.suspensions import Suspensions


class Usage:
    def __init__(self, stores: Stores, system_mail: SystemMail, settings: Settings, clock: Clock) -> None:
        self._database = database = stores.database
        self.stock = stock = Stock(stores, clock)
        mail = OwnersMail(system_mail)
        self.plans = plans = load_plans(settings)
        self.standings = Standings(database, plans, mail, clock)
        self.meter = Meter(database, plans)
        self.limiter = Limiter(database, plans, stock, settings, clock)
        self.statements = Statements(database, self.standings, self.meter, stock, clock)
        self.alerts = Alerts(database, self.standings, self.meter, stock, mail, clock)
        self.suspensions = Suspensions(database, clock)
        self.standings.observers += [self.limiter.forget, self.suspensions.forget]

    def sweep(self) -> None:
        drop_spent(self._database)
        self.suspensions.sweep()
        self.alerts.sweep()
