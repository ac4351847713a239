"""A request for a page of webmail."""

from datetime import UTC, tzinfo
from functools import cached_property
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from mailyard.accounts.sessions import Session
from mailyard.http.site import PageRequest
from mailyard.http.site.request import SESSION_COOKIE
from mailyard.http.webmail.sidebar import Sidebar
from mailyard.mailboxes.model import Access, Mailbox

HOME = "/mail"
OWN = f"{HOME}/own"
"""Where a member's dashboard session opens their own mailbox."""
MAIL_COOKIE = "mailyard_mail"
ZONE_COOKIE = "mailyard_zone"
_COOKIE_SECONDS = 400 * 86_400  # The most that a browser allows. The session itself ends sooner.


class MailRequest(PageRequest):
    user: Mailbox | None = None
    """Who has signed in, if anyone."""
    access: Access
    """Set for each route under /mail/{mailbox_id}."""

    @property
    def mailbox(self) -> Mailbox:
        return self.access.mailbox

    @property
    def root(self) -> str:
        """Where this mailbox's pages are."""
        return f"{HOME}/{self.mailbox.id}"

    @cached_property
    def zone(self) -> tzinfo:
        """The reader's, as zone.js has reported it."""
        try:
            return ZoneInfo(unquote(self.cookies.get(ZONE_COOKIE, "UTC")))
        except (KeyError, ValueError, OSError):
            return UTC

    @cached_property
    def sidebar(self) -> Sidebar:
        user = self.access.user
        mailboxes = [user, *self.yard.directory.shared_with(user)]
        return Sidebar(self.mailbox, self.yard.reader.state(self.mailbox), mailboxes)

    def sign_in(self, user: Mailbox, way: str = "link", by: Session | None = None) -> None:
        """If the session awaits a code, the gate leads to the page that asks for it."""
        self.keep_session(self.yard.mail_sessions.open_in_browser(user, way, by))

    def keep_session(self, token: str) -> None:
        """The next answer carries it, in place of any that this browser had."""
        self._set_session(token, _COOKIE_SECONDS)

    @cached_property
    def dashboard(self) -> Session | None:
        """This browser's session there, if it has one."""
        token = self.cookies.get(SESSION_COOKIE)
        return self.yard.sessions.find(token) if token else None

    def sign_in_beside(self, session: Session, user: Mailbox) -> None:
        """A sign-in that is open already goes on, since other tabs and pushes rely on it."""
        if self.yard.mail_sessions.find_in_browser(self.cookies.get(MAIL_COOKIE, "")) != user:
            self.sign_in(user, "dashboard", session)

    def sign_out(self) -> None:
        self._set_session("", 0)

    def _set_session(self, token: str, seconds: int) -> None:
        if old := self.cookies.get(MAIL_COOKIE):
            self.yard.mail_sessions.end(old)
        self.new_cookies += (self.cookie(MAIL_COOKIE, token, seconds=seconds, path=HOME),)
