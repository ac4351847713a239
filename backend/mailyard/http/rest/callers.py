"""Bearer secrets (RFC 6750): a workspace's API key, or a mailbox's access token."""

from enum import Enum
from typing import Any

from litestar.connection import ASGIConnection
from litestar.exceptions import NotAuthorizedException

from mailyard.mailboxes.access.tokens import PREFIXES, Kind

MAILBOX_HEADER = "Mailyard-Mailbox"


class Credential(Enum):
    """Each has its name in the OpenAPI document, the start of its secrets, and its name in a sentence."""

    API_KEY = ("apiKey", "myk_", "an API key")
    ACCESS_TOKEN = ("mailboxToken", PREFIXES[Kind.ACCESS], "a mailbox's access token")
    REFRESH_TOKEN = ("", PREFIXES[Kind.REFRESH], "a refresh token")

    def __init__(self, openapi_name: str, prefix: str, words: str) -> None:
        self.openapi_name = openapi_name
        self.prefix = prefix
        self.words = words

    def sent_in(self, connection: ASGIConnection[Any, Any, Any, Any]) -> str:
        scheme, _, secret = connection.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            cause = f"Send {self.words} in the header “Authorization: Bearer …”."
            raise NotAuthorizedException(cause, headers={"WWW-Authenticate": "Bearer"})
        return secret.strip()

    def refusal_of(self, secret: str) -> NotAuthorizedException:
        given = next((kind for kind in Credential if secret.startswith(kind.prefix)), self)
        if given is not self:
            cause = f"This is {given.words}, and this address takes {self.words}."
        elif self is Credential.API_KEY:
            cause = "This API key is unknown, or has been revoked."
        else:
            cause = "This access token is unknown, expired or revoked. Get another from POST /v1/auth/token."
        return NotAuthorizedException(cause, headers={"WWW-Authenticate": 'Bearer error="invalid_token"'})
