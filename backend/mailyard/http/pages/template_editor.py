"""The editor's page, for a template or one of its variants."""

from typing import Any, get_args

from mailyard.audience.search import Selection
from mailyard.errors import Conflict
from mailyard.http.headers import PAGE_POLICY
from mailyard.http.pages.template_drafts import desk_of, open_desk
from mailyard.http.pages.template_form import Values, based_on, colours
from mailyard.http.pages.template_proofs import default_sender
from mailyard.http.site import Html, PageRequest
from mailyard.notifications.people.names import CHANNEL_LABELS
from mailyard.paging import Paging
from mailyard.templates.autosave.copies import NEW
from mailyard.templates.brand import COLOURS
from mailyard.templates.design.layout import is_outdated
from mailyard.templates.design.model import MAX_BLOCKS, Block
from mailyard.templates.model import TemplateVersion
from mailyard.templates.source import Format, Source
from mailyard.templates.variables import insertable

# The canvas shows a design's images, wherever they are.
_POLICY = PAGE_POLICY.replace("img-src 'self' data:", "img-src 'self' data: http: https:")
_BLANKS = {kind().type: kind().model_dump() for kind in get_args(Block)}


def editor_page(
    request: PageRequest,
    stored: Values,
    latest: TemplateVersion | None = None,
    key: str = "",
    saved: Source | None = None,
) -> Html:
    """`key` is the variant's, and `saved` is what a version holds of this wording."""
    yard, tenant_id = request.yard, request.tenant_id
    desk = desk_of(request, latest.template_id, key) if latest else desk_of(request, NEW, stored["format"])
    opened = open_desk(
        request,
        desk,
        stored,
        lambda seen: not latest or based_on(request, latest, key, seen) == latest.number,
    )
    page = request.render(
        "templates/editor.html",
        template=latest and yard.templates.get(tenant_id, latest.template_id),
        latest=latest,
        key=key,
        is_stored=saved is not None,
        opened=opened,
        unsaved=yard.working_copies.unsaved(tenant_id, desk.user_id),
        channels=CHANNEL_LABELS,
        overtaken=isinstance(request.refusal, Conflict),
        insertable=insertable(yard.members.attribute_names(tenant_id)),
        contact_email=first_contact(request),
        sender=default_sender(request),
        canvas=_canvas(request, opened.values, saved) if opened.values["format"] == Format.BLOCKS else None,
    )
    page.headers["Content-Security-Policy"] = _POLICY
    return page


def first_contact(request: PageRequest) -> str:
    first = request.yard.search.page(request.tenant_id, Selection(), Paging(1), stretches=1).items
    return first[0].email if first else ""


def _canvas(request: PageRequest, values: Values, saved: Source | None) -> dict[str, Any]:
    brand = request.yard.brands.get(request.tenant_id)
    return {
        "blanks": _BLANKS,
        "maxBlocks": MAX_BLOCKS,
        "palette": colours(brand, values["design"]),
        "brand": {colour: getattr(brand, colour) for colour in COLOURS}
        | {"name": brand.name, "logo": brand.logo and brand.logo.path, "address": brand.address_line},
        "library": f"{request.yard.settings.public_url}/i/",
        "outdated": saved is not None and is_outdated(saved, brand),
    }
