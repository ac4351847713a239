"""What it takes to judge a sender: whom it writes to, where it got them, and what it means to send."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience.lists import Lists, MailingList
from mailyard.audience.tables import imports, memberships
from mailyard.campaigns.catalogue import Catalogue
from mailyard.campaigns.model import Campaign, Status
from mailyard.campaigns.reach import Estimate
from mailyard.campaigns.specimens import Specimen, Specimens
from mailyard.errors import NotFound
from mailyard.paging import Paging
from mailyard.stores.database import Database

MAX_SHOWN = 10
SAMPLE = 1000
"""Of a list's members, so many are asked where they came from."""
_URGENCY = (Status.HELD, Status.SCHEDULED, Status.SENDING, Status.PAUSED, Status.DRAFT)


@dataclass(frozen=True, slots=True)
class ListOrigin:
    list: MailingList
    sources: Mapping[str, int]
    """The consent that was recorded for a sample of its members, the commonest first."""


@dataclass(frozen=True, slots=True)
class Upload:
    filename: str
    added: int
    rejected: int
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Dossier:
    lists: Sequence[ListOrigin]
    """The largest."""
    uploads: Sequence[Upload]
    campaigns: Sequence[Campaign]
    """Those that wait come first."""


@dataclass(frozen=True, slots=True)
class Preview:
    campaign: Campaign
    reach: Estimate
    variants: Sequence[Specimen]


@dataclass(frozen=True, eq=False)
class Dossiers:
    database: Database
    lists: Lists
    catalogue: Catalogue

    specimens: Specimens
    audit: AuditLog

    def of(self, tenant_id: str) -> Dossier:
        largest = sorted(self.lists.all(tenant_id), key=lambda one: -one.size)[:MAX_SHOWN]
        sources = select(memberships.c.consent_source).limit(SAMPLE)
        latest = select(*imports.c["filename", "added", "rejected", "created_at"]).filter_by(
            tenant_id=tenant_id
        )
        with self.database.read() as connection:
            counted = [Counter(connection.scalars(sources.filter_by(list_id=one.id))) for one in largest]
            uploads = connection.execute(latest.order_by(imports.c.id.desc()).limit(MAX_SHOWN)).all()
        pages = (
            self.catalogue.page(tenant_id, Paging(MAX_SHOWN), status)
            for status in (*_URGENCY, Status.COMPLETED)
        )
        return Dossier(
            [
                ListOrigin(one, dict(count.most_common(4)))
                for one, count in zip(largest, counted, strict=True)
            ],
            [Upload(*row) for row in uploads],
            [campaign for page in pages for campaign in page.items][:MAX_SHOWN],
        )

    def preview(self, tenant_id: str, campaign_id: str) -> Preview:
        campaign = self.catalogue.get(tenant_id, campaign_id)
        content = campaign.definition.content
        variants = [
            self.specimens.of(tenant_id, content, number) for number in range(len(content.variants()))
        ]
        return Preview(campaign, self.specimens.reach.estimate(tenant_id, content), variants)

    def message(self, tenant_id: str, campaign_id: str, variant: int) -> str:
        """Its HTML. The workspace's audit log records that it was read."""
        definition = self.catalogue.get(tenant_id, campaign_id).definition
        if not 0 <= variant < len(definition.content.variants()):
            raise NotFound("variant")
        shown = self.specimens.of(tenant_id, definition.content, variant).message
        self.audit.write(tenant_id, "campaign.previewed", definition.name, target_id=campaign_id)
        return shown.html if shown else ""
