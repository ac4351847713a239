"""The editor's live preview and test send. Both work on what is typed, saved or not."""

from collections.abc import Callable
from dataclasses import replace

from litestar.params import FromPath

from mailyard.audience.search import Selection
from mailyard.delivery.letters import Letter
from mailyard.errors import Invalid, TooLarge
from mailyard.http import proofs
from mailyard.http.pages.template_form import colours, typed_source, typed_variant
from mailyard.http.site import Html, PageRequest, Scope, get, mail_frame, post
from mailyard.mail.addresses import NamedAddress, readable
from mailyard.paging import Paging
from mailyard.providers.model import Channel
from mailyard.templates import advice
from mailyard.templates import preview as previews
from mailyard.templates.drafts import Draft, Variant, prepare
from mailyard.templates.model import TemplateVersion
from mailyard.templates.parts import Part, Sources
from mailyard.templates.schemes import in_scheme
from mailyard.templates.variants import choose

_UNDETERMINED = "und"
"""A locale for an email whose author has not named one yet (RFC 5646 4.1)."""


@post("/templates/preview", scope=Scope.TEMPLATES_READ)
def preview(request: PageRequest) -> Html:
    if "has_variants" in request.fields and not any(request.fields[part].strip() for part in Part):
        return request.render("templates/only_variants.html")
    return _preview(request, lambda: _draft(request))


@post("/templates/{template_id:str}/variants/preview", scope=Scope.TEMPLATES_READ)
def preview_variant(request: PageRequest, template_id: FromPath[str]) -> Html:
    latest = request.yard.templates.version(request.tenant_id, template_id)
    return _preview(
        request, lambda: _variant(request, latest), notifies="contact_email" not in request.fields
    )


@post("/templates/{template_id:str}/versions/{number:int}/preview", scope=Scope.TEMPLATES_READ)
def preview_version(request: PageRequest, template_id: FromPath[str], number: FromPath[int]) -> Html:
    version = request.yard.templates.version(request.tenant_id, template_id, number)
    if not version.text:
        return request.render("templates/only_variants.html")
    return _preview(request, lambda: version.draft)


@post("/templates/preview/frame", scope=Scope.TEMPLATES_READ)
def preview_frame(request: PageRequest) -> Html:
    """A draft has no address, and `srcdoc` would inherit the page's policy, which forbids mail's styles."""
    return framed(request, request.fields["rendered"], dark=bool(request.fields["dark"]))


@get("/templates/preview/contacts")
def suggest_contacts(request: PageRequest) -> Html:
    selection = Selection(text=" ".join(request.query("contact_email")[:200].split()[:5]))
    page = request.yard.search.page(request.tenant_id, selection, Paging(8), stretches=1)
    return request.render("templates/contact_options.html", contacts=page.items)


@post("/templates/tests")
def send_test(request: PageRequest) -> Html:
    sender, to = request.fields["from"], request.fields["to"]
    with request.on_refusal(_test_form):
        letter = proofs.send_test(
            request.yard, request.tenant_id, _tested(request), _contact_email(request), sender=sender, to=to
        )
    return _test_form(request, letter)


@get("/templates/tests/{letter_id:str}")
def outcome(request: PageRequest, letter_id: FromPath[str]) -> Html:
    return request.render(
        "templates/outcome.html", letter=request.yard.letters.get(request.tenant_id, letter_id)
    )


def framed(request: PageRequest, html: str, *, dark: bool = False) -> Html:
    """The library's images come from the dashboard's own address, which the author is known to reach."""
    return mail_frame(in_scheme(html.replace(f'"{request.yard.settings.public_url}/i/', '"/i/'), dark=dark))


def default_sender(request: PageRequest) -> str:
    """The author's own address, unless only other domains are verified."""
    own = NamedAddress(request.member.email)
    verified = [domain.name for domain in request.yard.domains.all(request.tenant_id) if domain.verified]
    return readable(own.address if own.domain in verified or not verified else f"hello@{verified[0]}")


def _preview(request: PageRequest, typed: Callable[[], Sources], *, notifies: bool = False) -> Html:
    yard, design = request.yard, request.fields["design"]
    shown, refusal = None, None
    try:
        if notifies:
            sample, url = previews.read_sample(request.fields["sample"]), yard.unsubscribes.preview_url
            shown = previews.preview(typed(), previews.SAMPLE_CONTACT, url, (), sample)
        else:
            shown = proofs.show(yard, request.tenant_id, typed(), _contact_email(request))
    except (Invalid, TooLarge) as refused:
        refusal = refused
    palette = design and colours(yard.brands.get(request.tenant_id), design)
    return request.render(
        "templates/preview.html", shown=shown, refusal=refusal, palette=palette, advice=advice
    )


def _draft(request: PageRequest) -> Draft:
    return prepare(request.fields["subject"], typed_source(request), request.fields["text"])


def _variant(request: PageRequest, latest: TemplateVersion) -> Variant:
    variant = typed_variant(request, _UNDETERMINED if request.fields["channel"] == Channel.EMAIL else "")
    return choose(replace(latest, variants=(*latest.variants, variant)), variant.channel, variant.locale)


def _tested(request: PageRequest) -> Sources:
    if "channel" not in request.fields:
        return _draft(request)
    template_id = request.fields["template_id"].replace("\0", "")
    return _variant(request, request.yard.templates.version(request.tenant_id, template_id))


def _contact_email(request: PageRequest) -> str:
    return request.fields["contact_email"].strip()


def _test_form(request: PageRequest, letter: Letter | None = None) -> Html:
    fields = request.fields
    return request.render("templates/test.html", letter=letter, sender=fields["from"], to=fields["to"])


ROUTES = [preview, preview_variant, preview_version, preview_frame, suggest_contacts, send_test, outcome]
