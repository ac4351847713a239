"""A call to a mailbox, once its token is known."""

from typing import Any

from litestar.concurrency import sync_to_thread
from litestar.connection import ASGIConnection
from litestar.enums import ScopeType
from litestar.exceptions import PermissionDeniedException

from mailyard.accounts.audit.actors import identify
from mailyard.http.rest.callers import MAILBOX_HEADER, Credential
from mailyard.http.rest.request import RestRequest
from mailyard.mailboxes.access.sign_in_log import actor_of
from mailyard.mailboxes.model import Access, Mailbox
from mailyard.stores.mailboxes.records import Folder, Role
from mailyard.yard import Yard

_ROLES = {role.value: role for role in Role}


class MailApiRequest(RestRequest):
    credential = Credential.ACCESS_TOKEN
    access: Access

    @property
    def mailbox(self) -> Mailbox:
        return self.access.mailbox

    async def admit(self) -> None:
        self.access = await sync_to_thread(self._counted_access)
        identify(actor_of(self.access.user))
        # Not the token, which a refresh may change between a request and its retry.
        self.caller = f"{self.mailbox.id} {self.access.user.id}"

    def owner(self) -> Mailbox:
        """The user, by their own password. Or a stolen app password could make another, or sign them out."""
        if self.yard.mail_sessions.app_password_of(Credential.ACCESS_TOKEN.sent_in(self)):
            raise PermissionDeniedException(
                "For this, sign in with the mailbox's own password, or use webmail."
            )
        return self.access.user

    def folder(self, which: str) -> Folder:
        """By its id, or by a role such as `inbox`."""
        return self.yard.reader.folder(self.mailbox, _ROLES.get(which, which))

    def _counted_access(self) -> Access:
        access = access_by(self.yard, self, Credential.ACCESS_TOKEN.sent_in(self))
        self.yard.limits.api_call(access.user.id, self.client_address, "mailbox")
        return access


def access_by(yard: Yard, connection: ASGIConnection[Any, Any, Any, Any], token: str) -> Access:
    """To the token's own mailbox, or to the shared one that the request names."""
    user = yard.mail_sessions.find_in_app(token, seen=connection.scope["type"] == ScopeType.HTTP)
    if user is None:
        raise Credential.ACCESS_TOKEN.refusal_of(token)
    yard.regions.require(user.tenant_id)
    wanted = connection.headers.get(MAILBOX_HEADER) or connection.query_params.get("mailbox")
    return yard.mail_sessions.access(user, wanted or user.id)
