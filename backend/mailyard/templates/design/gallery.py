"""The starters in a tenant's brand: to look at, and to make a template from."""

import io
from base64 import b64encode

from mailyard.errors import NotFound
from mailyard.paging import Paging
from mailyard.templates.brand import Brands
from mailyard.templates.design.artwork import picture
from mailyard.templates.design.layout import to_html, to_source
from mailyard.templates.design.starters import STARTERS, Starter
from mailyard.templates.images.library import Images
from mailyard.templates.model import Template
from mailyard.templates.parts import Part
from mailyard.templates.preview import SAMPLE_CONTACT
from mailyard.templates.program import Program
from mailyard.templates.templates import Templates

_STAND_IN = "https://artwork.invalid/"


class Gallery:
    def __init__(self, templates: Templates, brands: Brands, images: Images) -> None:
        self._templates = templates
        self._brands = brands
        self._images = images

    def sample(self, tenant_id: str, starter_id: str) -> str:
        """As a made-up contact would get it. Its pictures are embedded, so that looking stores nothing."""
        brand, scenes = self._brands.get(tenant_id), set()

        def stand_in(scene: str) -> str:
            scenes.add(scene)
            return _STAND_IN + scene

        program = Program(Part.HTML, to_html(_starter(starter_id).design(stand_in), brand))
        variables = {"contact": dict(SAMPLE_CONTACT), "postal_address": brand.address_line, "view_url": "#"}
        html = "".join(program.run(variables)[0])
        for scene in scenes:
            embedded = b64encode(picture(scene, brand.accent)).decode()
            html = html.replace(_STAND_IN + scene, f"data:image/png;base64,{embedded}")
        return html

    def start(
        self, tenant_id: str, starter_id: str, name: str | None = None, template_id: str | None = None
    ) -> Template:
        """Its pictures join the image library, once for each colour."""
        starter, brand = _starter(starter_id), self._brands.get(tenant_id)

        def stored(scene: str) -> str:
            title = f"{scene.capitalize()} in {brand.accent}"
            for image in self._images.page(tenant_id, Paging(1), title).items:
                return image.url
            return self._images.add(tenant_id, title, io.BytesIO(picture(scene, brand.accent))).url

        source = to_source(starter.design(stored), brand, starter.preheader)
        name = starter.name if name is None else name
        return self._templates.create(tenant_id, name, starter.subject, source, template_id=template_id)


def _starter(starter_id: str) -> Starter:
    if starter_id not in STARTERS:
        raise NotFound("starter")
    return STARTERS[starter_id]
