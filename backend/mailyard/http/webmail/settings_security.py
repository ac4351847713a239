"""The user's second factor and sessions, whichever mailbox is open."""

from mailyard.accounts.devices import SignIn
from mailyard.http.site.security import Subject, security_routes
from mailyard.http.webmail.request import MAIL_COOKIE, MailRequest
from mailyard.mailboxes.access.guards import holder_of


class _User(Subject):
    template = "webmail/settings/security.html"
    issuer = "Mailyard webmail"

    def __init__(self, request: MailRequest) -> None:
        self._all, self._user = request.yard.mail_sessions, request.access.user
        self._client = request.client_address
        self.path = f"{request.root}/settings/security"
        self.holder = holder_of(self._user)
        self.session_id = self._all.sign_in_of(request.cookies[MAIL_COOKIE])
        guard = self._all.guard_of(self._user)
        self.guarded_by = None if guard == self.holder else guard

    def confirm(self, password: str) -> None:
        self._all.confirm(self._user, password, self._client)

    def sessions(self) -> list[SignIn]:
        return self._all.listed.all(self._user, self.session_id)

    def revoke(self, session_id: str) -> None:
        self._all.listed.revoke(self._user, session_id)

    def revoke_others(self) -> None:
        self._all.listed.revoke_others(self._user, self.session_id)


ROUTES = security_routes("/settings/security", _User)
