"""Reports and sequences, which both follow what the other features observe."""

from mailyard.clock import Clock
from mailyard.mail.dns import Resolver
from mailyard.reports.reports import Reports
from mailyard.sequences.checks import SequenceChecks
from mailyard.sequences.guard import SequenceGuard
from mailyard.sequences.people import Enrolled
from mailyard.sequences.sequences import Sequences
from mailyard.sequences.stepper import Stepper
from mailyard.sequences.triggers import Triggers
from mailyard.settings import Settings
from mailyard.yard.responses import WithResponses


class WithReports(WithResponses):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        database, facts, intake = self.stores.database, self._facts, self._intake

        # Reports
        triggers = Triggers(database, clock)
        self.enrolments = Enrolled(database, triggers, facts, clock)
        self.reports = Reports(
            self.stores,
            self.lists,
            self.consents,
            self.runs,
            self.recipients,
            self.tracking,
            self.enrolments,
            self.history,
            settings,
            clock,
        )
        intake.observers.append(self.reports.addresses.observe)
        self.feedback.observers.append(self.reports.tallies.count_facts)
        self.feedback.observers.append(self.usage.meter.count)
        self.reactions.observers.append(self.reports.tallies.count_reactions)

        # Sequences. Their observers come last, since their lock does.
        tracked = self.tracking.preferences
        sequence_checks = SequenceChecks(self._checks, self.lists, self.segments, self.forms, tracked)
        self.sequences = Sequences(database, sequence_checks, self.templates, clock)
        self.stepper = Stepper(
            database,
            facts,
            SequenceGuard(database, self.run_guard, clock),
            self._window,
            self.allowance,
            clock,
        )
        intake.observers.append(triggers.on_audience)
        self.sign_ups.observers.append(triggers.on_sign_up)
        self.reactions.observers.append(triggers.on_reactions)
        self.lists.guards.append(self.sequences.refuse_if_needed)
        self.segments.guards.append(self.sequences.refuse_if_needed)
        self.forms.guards.append(self.sequences.refuse_if_form_is_needed)
