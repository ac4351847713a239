"""A campaign's message as its first recipient gets it."""

from dataclasses import dataclass

from mailyard.audience.members import Members
from mailyard.campaigns.model import Content
from mailyard.campaigns.press import Press
from mailyard.campaigns.proofreading import Proofreader, Remarks
from mailyard.campaigns.reach import Reach
from mailyard.errors import Invalid, NotFound
from mailyard.templates.localised import wording_for
from mailyard.templates.preview import SAMPLE_CONTACT
from mailyard.templates.rendering import Rendered
from mailyard.templates.templates import Templates


@dataclass(frozen=True, slots=True)
class Specimen:
    to: str
    message: Rendered | None
    fault: str
    remarks: Remarks | None = None


@dataclass(frozen=True, eq=False)
class Specimens:
    templates: Templates
    press: Press
    members: Members
    reach: Reach

    def of(self, tenant_id: str, content: Content, variant: int, *, proofread: bool = False) -> Specimen:
        contact = self.reach.first_contact(tenant_id, content) or SAMPLE_CONTACT
        reader = Proofreader(self.press, self.members, tenant_id)
        try:
            version = content.variants()[variant].version_in(self.templates, tenant_id)
            shown = reader.preview(wording_for(version, contact), contact, tracked=False)
        except NotFound:
            return Specimen(
                contact["email"], None, "Its template was deleted. Edit the campaign to choose another."
            )
        except Invalid as refusal:
            return Specimen(contact["email"], None, refusal.cause)
        remarks = reader.remarks(content, contact) if proofread else None
        faults = " ".join(map(str, (remarks or shown).errors))
        return Specimen(contact["email"], shown.message, faults, remarks)
