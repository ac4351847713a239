"""The page of someone's second factor and sessions. The dashboard and webmail each mount these routes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from litestar.params import FromPath
from litestar.types import ControllerRouterHandler
from markupsafe import Markup

from mailyard.accounts.devices import SignIn
from mailyard.accounts.factors import codes
from mailyard.accounts.factors.factors import Holder
from mailyard.http.routing import get, post
from mailyard.http.site.request import Html, PageRequest


class Subject(ABC):
    """Whose page it is: a person's, or a mailbox's."""

    template: str
    path: str
    issuer: str
    """What the authenticator app lists it under."""
    holder: Holder
    session_id: str
    asks_password: bool = True
    guarded_by: Holder | None = None
    """Someone else, whose second factor guards it in place of its own."""

    @abstractmethod
    def confirm(self, password: str) -> None:
        """Refuse unless its holder is at the keyboard, and not merely someone who found it signed in."""

    @abstractmethod
    def sessions(self) -> list[SignIn]: ...

    @abstractmethod
    def revoke(self, session_id: str) -> None: ...

    @abstractmethod
    def revoke_others(self) -> None: ...


def security_routes(path: str, subject_of: Callable[[Any], Subject]) -> list[ControllerRouterHandler]:
    @get(path)
    def security(request: PageRequest) -> Html:
        return _page(request, subject_of(request))

    @get(f"{path}/two-step")
    def two_step_form(request: PageRequest) -> Html:
        subject = subject_of(request)
        if not subject.asks_password:
            with request.on_refusal(_page, subject):  # Now, and not after they have scanned a key.
                subject.confirm("")
        return _set_up_page(request, subject)

    @post(f"{path}/two-step")
    def turn_on_two_step(request: PageRequest) -> Html:
        """Answers with the page, not a redirect: the recovery codes are never stored."""
        subject, fields, factors = subject_of(request), request.fields, request.yard.factors
        if subject.guarded_by:
            return request.redirect(subject.path)
        with request.on_refusal(_set_up_page, subject):
            subject.confirm(fields["current_password"])
            made = factors.turn_on(subject.holder, fields["secret"], fields["code"], keep=subject.session_id)
        return _page(request, subject, made)

    @post(f"{path}/two-step/off")
    def turn_off_two_step(request: PageRequest) -> Html:
        subject = subject_of(request)
        with request.on_refusal(_page, subject):
            subject.confirm(request.fields["current_password"])
            request.yard.factors.turn_off(subject.holder, request.fields["code"], keep=subject.session_id)
        return request.redirect(subject.path, "Two-step sign-in is off.")

    @post(f"{path}/recovery-codes")
    def renew_recovery_codes(request: PageRequest) -> Html:
        subject = subject_of(request)
        with request.on_refusal(_page, subject):
            subject.confirm(request.fields["current_password"])
            made = request.yard.factors.renew_recovery_codes(subject.holder, request.fields["code"])
        return _page(request, subject, made)

    @post(f"{path}/sessions/{{session_id:str}}/revoke")
    def revoke_session(request: PageRequest, session_id: FromPath[str]) -> Html:
        subject = subject_of(request)
        subject.revoke(session_id)
        return request.redirect(subject.path, "That session is signed out.")

    @post(f"{path}/sessions/revoke-others")
    def revoke_other_sessions(request: PageRequest) -> Html:
        subject = subject_of(request)
        subject.revoke_others()
        return request.redirect(subject.path, "You are signed out everywhere else.")

    factor_routes = [two_step_form, turn_on_two_step, turn_off_two_step, renew_recovery_codes]
    return [security, *factor_routes, revoke_session, revoke_other_sessions]


def _page(request: PageRequest, subject: Subject, recovery_codes: Sequence[str] = ()) -> Html:
    return request.render(
        subject.template,
        subject=subject,
        part="security/overview.html",
        factor=request.yard.factors.of(subject.holder.id),
        recovery_codes=recovery_codes,
        sessions=subject.sessions(),
    )


def _set_up_page(request: PageRequest, subject: Subject) -> Html:
    """The form carries the secret, so nothing is stored until a code proves that the app has it."""
    import segno

    if subject.guarded_by or request.yard.factors.of(subject.holder.id):
        return _page(request, subject)
    secret = request.fields["secret"] if codes.is_secret(request.fields["secret"]) else codes.new_secret()
    uri = codes.set_up_uri(secret, subject.holder.address, subject.issuer)
    picture = segno.make_qr(uri).svg_inline(omitsize=True, light="#fff")
    return request.render(
        subject.template,
        subject=subject,
        part="security/set_up.html",
        secret=secret,
        uri=uri,
        qr=Markup(picture),
    )
