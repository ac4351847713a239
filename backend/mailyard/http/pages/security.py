"""A person's second factor and sessions, and the second step of their sign-in."""

from functools import partial

from mailyard.accounts.devices import SignIn
from mailyard.accounts.factors.factors import Holder
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.http.site.entering import keep_session
from mailyard.http.site.request import SESSION_COOKIE
from mailyard.http.site.second_step import second_step
from mailyard.http.site.security import Subject, security_routes


class _Person(Subject):
    template = "account/security.html"
    path = "/account/security"
    issuer = "Mailyard"

    def __init__(self, request: PageRequest) -> None:
        self._yard, self._own, self._client = request.yard, request.member, request.client_address
        self.holder = Holder(self._own.user_id, self._own.email)
        self.session_id = self._own.digest
        self.asks_password = not self._own.may_reset_password

    def confirm(self, password: str) -> None:
        self._yard.users.confirm(self._own, password, self._client)

    def sessions(self) -> list[SignIn]:
        return self._yard.session_list.all(self._own)

    def revoke(self, session_id: str) -> None:
        self._yard.session_list.revoke(self._own, session_id)

    def revoke_others(self) -> None:
        self._yard.session_list.revoke_others(self._own)


@get("/sign-in/code")
def code_form(request: PageRequest) -> Html:
    return _second_step(request)


@post("/sign-in/code")
def give_code(request: PageRequest) -> Html:
    return _second_step(request)


def _second_step(request: PageRequest) -> Html:
    return second_step(request, request.yard.sessions, SESSION_COOKIE, partial(keep_session, request))


ROUTES = security_routes(_Person.path, _Person)
VISITOR_ROUTES = [code_form, give_code]
