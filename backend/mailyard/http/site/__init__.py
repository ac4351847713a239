"""What a page is written with."""

from mailyard.accounts.scopes import Scope
from mailyard.http.routing import get, post
from mailyard.http.site.permissions import ANY_MEMBER
from mailyard.http.site.request import Html, PageRequest, mail_frame

__all__ = ["ANY_MEMBER", "Html", "PageRequest", "Scope", "get", "mail_frame", "post"]
