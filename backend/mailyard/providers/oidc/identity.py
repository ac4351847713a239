"""What goes to a provider, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mailyard.errors import Unavailable


@dataclass(frozen=True, slots=True)
class Registration:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    redirect_uri: str


@dataclass(frozen=True, slots=True)
class Challenge:
    """Random for each sign-in. They tie the answer, the ID token and the code to it, in that order."""

    state: str
    nonce: str
    verifier: str


@dataclass(frozen=True, slots=True)
class Identity:
    subject: str
    verified_email: str | None


class ProviderFault(Unavailable):
    """`detail` is for the operator's log, since it may describe their network."""

    def __init__(self, detail: str) -> None:
        super().__init__("Signing in through your provider did not work. The server's log says why.")
        self.detail = detail


def verified_email(claims: Mapping[str, object]) -> str | None:
    """Some providers send the flag as text. Microsoft Entra has a claim of its own for it."""
    email, flag = claims.get("email"), claims.get("email_verified", claims.get("xms_edov"))
    return email if isinstance(email, str) and (flag is True or flag == "true") else None
