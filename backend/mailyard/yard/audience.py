"""Whom mail is for, and what it says."""

from functools import partial

from mailyard.audience.bulk import BulkEdits
from mailyard.audience.changes import Changer
from mailyard.audience.contacts import Contacts
from mailyard.audience.exports import Exports
from mailyard.audience.imports.imports import Imports
from mailyard.audience.intake import Intake
from mailyard.audience.lists import Lists
from mailyard.audience.members import Members
from mailyard.audience.search import Search
from mailyard.audience.segments.census import Census
from mailyard.audience.segments.segments import Segments
from mailyard.audience.suppression_list import SuppressionList
from mailyard.campaigns.catalogue import Catalogue
from mailyard.clock import Clock
from mailyard.mail.dns import Resolver
from mailyard.reports.turnover import count_members
from mailyard.settings import Settings
from mailyard.templates.autosave.copies import WorkingCopies
from mailyard.templates.brand import Brands
from mailyard.templates.design.gallery import Gallery
from mailyard.templates.images.library import Images
from mailyard.templates.templates import Templates
from mailyard.templates.variants import Variants
from mailyard.yard.accounts import WithAccounts


class WithAudience(WithAccounts):
    def __init__(self, settings: Settings, clock: Clock, resolver: Resolver | None) -> None:
        super().__init__(settings, clock, resolver)
        stores, database = self.stores, self.stores.database

        # Audience
        self.lists = Lists(database, stores.jobs, clock)
        self.segments = Segments(database, self.lists, Catalogue(database).name_of, clock)
        self.lists.guards.append(self.segments.refuse_if_list_is_needed)
        self.census = Census(database, stores.suppressions, self.segments, clock)
        self.members = Members(database, stores.suppressions, clock)
        self._intake = intake = Intake(database, stores.suppressions, self.allowance, clock)
        intake.observers.append(partial(count_members, database, clock))
        self.contacts = Contacts(database, stores.suppressions, intake, self.lists, clock)
        self.search = Search(database, stores.suppressions, self.lists, self.census)
        changer = Changer(database, intake, self.lists, clock)
        self.bulk_edits = BulkEdits(database, stores.jobs, self.search, changer, clock)
        self.exports = Exports(self.search, self.members)
        self.suppression_list = SuppressionList(
            stores.suppressions, self.lists, self.events, self.audit, clock
        )
        self.imports = Imports(database, stores.blobs, stores.jobs, self.lists, clock)

        # Templates
        self.images = Images(database, stores.blobs, settings.public_url, clock)
        self.brands = Brands(database, self.images)
        self.templates = Templates(database, clock)
        self.gallery = Gallery(self.templates, self.brands, self.images)
        self.working_copies = WorkingCopies(database, clock)
        self.variants = Variants(self.templates, clock)
