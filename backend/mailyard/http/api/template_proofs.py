"""A template's preview and test send."""

from typing import Annotated

from litestar import Response, Router
from litestar.exceptions import PermissionDeniedException
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from pydantic import Field

from mailyard.accounts.scopes import covers
from mailyard.delivery.letters import Letter
from mailyard.http import proofs
from mailyard.http.rest import ApiRequest, Body, Once, Out, Scope, get, post
from mailyard.providers.model import Channel
from mailyard.stores.ledger.deliveries import State
from mailyard.templates.locales import checked_locale
from mailyard.templates.model import TemplateVersion
from mailyard.templates.parts import Part, Sources
from mailyard.templates.variants import choose

_CONTACT = "Whose data to use, which needs `audience:read`. By default, a made-up contact's."
_LOCALE = "Which variant. By default, the one that a campaign would choose for the contact."
_VERSION = "By default, the newest."


class TestWanted(Body):
    sender: str = Field(alias="from", examples=["Acme <news@example.com>"])
    to: str
    contact_email: str | None = Field(None, description=_CONTACT)
    version: int | None = Field(None, description=_VERSION)
    locale: str | None = Field(None, description=_LOCALE)


class FaultOut(Out):
    part: Part
    line: int | None
    cause: str


class PreviewOut(Out):
    subject: str
    preheader: str
    html: str
    text: str
    size: int = Field(description="Of the HTML in bytes, encoded and with tracking's links.")
    errors: list[FaultOut] = Field(description="Unknown variables, which scheduling refuses.")
    warnings: list[FaultOut] = Field(
        description="Gmail's clipping, empty links, missing alt text, no postal address, unknown attributes."
    )


class TestOut(Out):
    id: str
    to: str
    state: State
    reply: str = Field(description="The server's reply, or why the message has not been sent.")


@get("/preview", scope=Scope.TEMPLATES_READ)
def preview_template(
    request: ApiRequest,
    template_id: FromPath[str],
    contact_email: Annotated[str | None, QueryParameter(description=_CONTACT)] = None,
    version: Annotated[int | None, QueryParameter(description=_VERSION)] = None,
    channel: FromQuery[Channel] = Channel.EMAIL,
    locale: Annotated[str | None, QueryParameter(description=_LOCALE)] = None,
) -> PreviewOut:
    """A value of a notification's `data` shows as its name in brackets."""
    _check_scope(request, contact_email)
    stored = request.yard.templates.version(request.tenant_id, template_id, version)
    shown = proofs.show(request.yard, request.tenant_id, _chosen(stored, channel, locale), contact_email)
    return PreviewOut(
        subject=shown.message.subject,
        preheader=shown.preheader,
        size=shown.size,
        html=shown.message.html,
        text=shown.message.text,
        errors=[FaultOut.of(fault) for fault in shown.errors],
        warnings=[FaultOut.of(fault) for fault in shown.warnings],
    )


@post("/tests", scope=Scope.TEMPLATES_WRITE, status_code=202)
def send_test(
    request: ApiRequest, template_id: FromPath[str], data: JSONBody[TestWanted], once: Once
) -> Response[TestOut]:
    """Send the template to one address, with `[Test]` before its subject."""

    def send(new: str) -> TestOut:
        _check_scope(request, data.contact_email)
        version = request.yard.templates.version(request.tenant_id, template_id, data.version)
        letter = proofs.send_test(
            request.yard,
            request.tenant_id,
            _chosen(version, Channel.EMAIL, data.locale),
            data.contact_email,
            sender=data.sender,
            to=data.to,
            letter_id=new,
        )
        return _out(letter)

    return once(data, "ltr", send)


@get("/tests/{test_id:str}", scope=Scope.TEMPLATES_READ)
def get_test(request: ApiRequest, template_id: FromPath[str], test_id: FromPath[str]) -> TestOut:
    request.yard.templates.get(request.tenant_id, template_id)
    return _out(request.yard.letters.get(request.tenant_id, test_id))


def _chosen(version: TemplateVersion, channel: Channel, locale: str | None) -> Sources:
    if channel is Channel.EMAIL and version.html and not locale:
        return version
    return choose(version, channel, checked_locale(locale) if locale else None)


def _check_scope(request: ApiRequest, contact_email: str | None) -> None:
    if contact_email and not covers(request.key.scopes, Scope.AUDIENCE_READ):
        raise PermissionDeniedException(f"To use a contact's data, this API key needs {Scope.AUDIENCE_READ}.")


def _out(letter: Letter) -> TestOut:
    return TestOut(id=letter.id, to=letter.to.address, state=letter.state, reply=letter.reply)


ROUTES = [
    Router(
        "/templates/{template_id:str}",
        tags=["Templates"],
        route_handlers=[preview_template, send_test, get_test],
    )
]
