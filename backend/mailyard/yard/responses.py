"""What comes back from the world: sign-ups, bounces, complaints and replies."""

from mailyard.clock import Clock
from mailyard.deliverability.feedback.feedback import Feedback
from mailyard.deliverability.outlook import Outlooks
from mailyard.deliverability.preflight.preflight import Preflight
from mailyard.deliverability.ses_set_up import SesSetUp
from mailyard.mail.dns import Resolver
from mailyard.replies.replies import Replies
from mailyard.settings import Settings
from mailyard.signup.confirming import SignUps
from mailyard.signup.consents import Consents
from mailyard.signup.forms import Forms
from mailyard.signup.limits import SourceLimits
from mailyard.signup.links import ConfirmLinks
from mailyard.signup.rejoining import Rejoining
from mailyard.signup.requests import SignUpRequests
from mailyard.yard.notifications import WithNotifications


class WithResponses(WithNotifications):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database, events = self.stores, self.stores.database, self.events
        contents, providers = self.contents, self.providers

        # Sign-up
        self.forms = Forms(database, self.lists, self.senders, settings.public_url, clock)
        self.lists.guards.append(self.forms.refuse_if_list_is_needed)
        self.consents = Consents(database, clock)
        confirm_links = ConfirmLinks(stores.vault, settings.public_url)
        sources = SourceLimits(stores.signals, settings.trusted_networks, clock)
        self.sign_up_requests = SignUpRequests(
            stores,
            self.forms,
            self.brands,
            self.senders,
            self.letters,
            confirm_links,
            sources,
            self.allowance,
            clock,
        )
        self.unsubscribes.observers.append(self.sign_up_requests.void_rejoining)
        rejoining = Rejoining(stores, self.lists, self.people.categories, clock)
        self.sign_ups = SignUps(stores, self._intake, self.consents, rejoining, confirm_links, events, clock)

        # Deliverability
        self.feedback = Feedback(
            stores,
            self.runs,
            self._chunks,
            self.run_guard,
            self.unsubscribes,
            self.letters,
            contents,
            events,
            settings,
            clock,
        )
        ties, doubts = self.feedback.ties, self.feedback.doubts
        self.replies = Replies(
            stores, ties, doubts, self.runs, self.reactions, self.copies, contents, self.routes
        )
        self.ingest.listeners.append(self.replies.hear)
        self.outlooks = Outlooks(providers, self.warm_up, self.reach)
        self.ses_set_up = SesSetUp(
            database, providers, self.domains, self.letters, self.feedback.evidence, settings.public_url
        )
        self.preflight = Preflight(self.domains, providers.routes, self.resolver, settings, clock)
