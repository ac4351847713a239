"""Getting and revoking a mailbox's tokens, as in OAuth 2 (RFC 6749, RFC 7009)."""

from urllib.parse import parse_qsl

from litestar.enums import RequestEncodingType
from litestar.exceptions import ClientException
from pydantic import BaseModel, Field

from mailyard.http.rest import Out, post
from mailyard.http.rest.request import RestRequest
from mailyard.mailboxes.access.credentials import BadGrant
from mailyard.mailboxes.access.sessions import TokenPair
from mailyard.mailboxes.access.tokens import LIFETIMES, Kind

MAX_FORM = 16 * 2**10


class FormRequest(RestRequest):
    """It proves itself by what its form holds."""

    fields: dict[str, str]

    async def admit(self) -> None:
        if self.content_type[0] != RequestEncodingType.URL_ENCODED:
            raise _refused("invalid_request", "Send this request as application/x-www-form-urlencoded.")
        try:  # Litestar's own parser would keep the password in a cache.
            pairs = parse_qsl((await self.body()).decode(), errors="strict")
        except ValueError:
            raise _refused("invalid_request", "The form is not UTF-8.") from None
        self.fields = dict(pairs)
        if len(self.fields) < len(pairs):  # RFC 6749 3.2
            raise _refused("invalid_request", "Give each parameter once.")


# These are no `Body`: an unknown parameter, such as `client_id`, must be ignored (RFC 6749 3.2).
class GrantIn(BaseModel):
    grant_type: str = Field("", description="`password` or `refresh_token`.")
    username: str = Field("", description="The mailbox's address.")
    password: str = Field(
        "", description="One of its app passwords or, without two-step sign-in, its own password."
    )
    refresh_token: str = ""


class RevocationIn(BaseModel):
    token: str = Field("", description="An access token or a refresh token.")


class TokensOut(Out):
    access_token: str
    refresh_token: str = Field(description="It works once, within 90 days. A second use ends the sign-in.")
    token_type: str = "Bearer"
    expires_in: int = Field(
        int(LIFETIMES[Kind.ACCESS].total_seconds()), description="Seconds for which the access token works."
    )


@post("/auth/token", status_code=200, form=GrantIn)
def get_tokens(request: FormRequest) -> TokensOut:
    """A refusal is a 400 whose `error` is one of RFC 6749's, such as `invalid_grant`."""
    try:
        return TokensOut.of(_grant(request, GrantIn.model_validate(request.fields)))
    except BadGrant as refusal:
        raise _refused("invalid_grant", refusal.cause) from None


@post("/auth/revoke", status_code=200, form=RevocationIn)
def revoke_tokens(request: FormRequest) -> dict[str, str]:
    """Ends the sign-in that the token belongs to. An unknown token is no error."""
    data = RevocationIn.model_validate(request.fields)
    _require(token=data.token)
    request.yard.mail_sessions.end(data.token)
    return {}


def _grant(request: FormRequest, data: GrantIn) -> TokenPair:
    sessions = request.yard.mail_sessions
    match data.grant_type or ("refresh_token" if data.refresh_token else ""):
        case "password":
            _require(username=data.username, password=data.password)
            proved = request.yard.credentials.for_api(data.username, data.password, request.client_address)
            return sessions.open_in_app(proved.user, proved.app_password_id)
        case "refresh_token":
            _require(refresh_token=data.refresh_token)
            return sessions.refresh(data.refresh_token)
    _require(grant_type=data.grant_type)
    raise _refused("unsupported_grant_type", "grant_type: Give password or refresh_token.")


def _require(**parameters: str) -> None:
    for name, value in parameters.items():
        if not value:
            raise _refused("invalid_request", f"{name}: This field is required.")


def _refused(code: str, cause: str) -> ClientException:
    return ClientException(cause, extra={"error": code, "error_description": cause})


ROUTES = [get_tokens, revoke_tokens]
