from mailyard.accounts.allowance import Allowance
from mailyard.clock import Clock
from mailyard.delivery.gates import Senders
from mailyard.notifications.devices.devices import Devices
from mailyard.notifications.history.history import History
from mailyard.notifications.people.people import People
from mailyard.notifications.routing.acceptor import Acceptor
from mailyard.notifications.routing.agenda import Agenda
from mailyard.notifications.routing.router import Router
from mailyard.notifications.routing.submissions import Submission
from mailyard.notifications.routing.wording import Wording
from mailyard.stores.adapters import Stores
from mailyard.templates.variants import Variants

__all__ = ["Acceptor", "Routing", "Submission"]


class Routing:
    def __init__(
        self,
        stores: Stores,
        people: People,
        devices: Devices,
        history: History,
        variants: Variants,
        senders: Senders,
        allowance: Allowance,
        clock: Clock,
    ) -> None:
        self.agenda = agenda = Agenda(stores.database, stores.bus, clock)
        self.router = Router(stores, agenda, people, devices, history, Wording(variants, people), clock)
        self.acceptor = Acceptor(agenda, self.router, stores, people, variants, senders, allowance, clock)
