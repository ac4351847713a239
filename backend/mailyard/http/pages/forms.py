"""Sign-up forms, and the record of who signed up."""

from litestar.params import FromPath
from litestar.response import Stream
from msgspec.structs import replace

from mailyard.http.downloads import csv_download
from mailyard.http.site import Html, PageRequest, get, mail_frame, post
from mailyard.signup import embedding
from mailyard.signup.consents import Among
from mailyard.signup.letter import letter_html
from mailyard.signup.model import Status


@get("/forms")
def forms(request: PageRequest) -> Html:
    yard, tenant_id = request.yard, request.tenant_id
    found = yard.forms.all(tenant_id)
    return request.render(
        "signup/forms.html",
        forms=found,
        tallies=yard.consents.tallies([form.id for form in found]),
        list_names=yard.lists.names(tenant_id),
    )


@get("/forms/sign-ups")
def sign_ups(request: PageRequest) -> Html:
    with request.on_refusal(_sign_ups_page, None):
        return _sign_ups_page(request, _among(request))


@get("/forms/sign-ups/export")
def export_sign_ups(request: PageRequest) -> Stream:
    return csv_download("sign-ups", request.yard.consents.export(request.tenant_id, _among(request)))


@get("/forms/sign-ups/{sign_up_id:str}")
def sign_up(request: PageRequest, sign_up_id: FromPath[str]) -> Html:
    found = request.yard.consents.get(request.tenant_id, sign_up_id)
    return request.render("signup/sign_up.html", sign_up=found)


@get("/forms/{form_id:str}")
def form(request: PageRequest, form_id: FromPath[str]) -> Html:
    return _form_page(request, form_id)


@get("/forms/{form_id:str}/message")
def confirmation_message(request: PageRequest, form_id: FromPath[str]) -> Html:
    found = request.yard.forms.get(request.tenant_id, form_id)
    brand, definition = request.yard.brands.get(request.tenant_id), found.definition
    return mail_frame(letter_html(definition.wording.of(brand.name), brand, found.url, definition.locale))


@post("/forms/{form_id:str}/open")
def open_or_close(request: PageRequest, form_id: FromPath[str]) -> Html:
    found, is_open = request.yard.forms.get(request.tenant_id, form_id), bool(request.fields["open"])
    with request.on_refusal(_form_page, form_id):
        request.yard.forms.update(request.tenant_id, form_id, replace(found.definition, open=is_open))
    return request.redirect(f"/forms/{form_id}", "The form is open." if is_open else "The form is closed.")


@post("/forms/{form_id:str}/delete")
def delete_form(request: PageRequest, form_id: FromPath[str]) -> Html:
    with request.on_refusal(_form_page, form_id):
        request.yard.forms.delete(request.tenant_id, form_id)
    return request.redirect("/forms", "Form deleted.")


def _form_page(request: PageRequest, form_id: str) -> Html:
    yard, found = request.yard, request.yard.forms.get(request.tenant_id, form_id)
    brand, lists = yard.brands.get(request.tenant_id), yard.forms.lists_of(found)
    return request.render(
        "signup/form.html",
        form=found,
        lists=lists,
        code=embedding.code(found, brand, lists),
        subject=found.definition.wording.of(brand.name).email_subject,
        tally=yard.consents.tallies([form_id])[form_id],
        can_send=yard.sign_up_requests.can_send(found),
    )


def _among(request: PageRequest) -> Among:
    status = next((one for one in Status if one == request.query("status")), None)
    return Among(request.query("form_id"), request.query("contact_id"), request.query("email"), status)


def _sign_ups_page(request: PageRequest, among: Among | None) -> Html:
    page = among and request.yard.consents.page(request.tenant_id, request.paging(), among)
    found = request.yard.forms.all(request.tenant_id)
    return request.render("signup/sign_ups.html", page=page, forms=found, statuses=list(Status))


ROUTES = [forms, sign_ups, export_sign_ups, sign_up, form, confirmation_message, open_or_close, delete_form]
