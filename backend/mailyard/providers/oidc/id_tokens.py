"""Checking an ID token (OpenID Connect Core 3.1.3.7). It loads the JOSE libraries, so import it late."""

from datetime import datetime
from typing import Any, cast

from authlib.oauth2.claims import ClaimsOption
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet, KeySetSerialization
from joserfc.jws import JWSRegistry

from mailyard.providers.oidc.identity import ProviderFault, Registration

_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
"""Never `none`, nor one whose key is a shared secret."""
_LEEWAY_SECONDS = 120
_MAX_SUBJECT = 255


def signed(id_token: str, keys: dict[str, Any]) -> jwt.Token:
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        return jwt.decode(id_token, KeySet.import_key_set(cast(KeySetSerialization, keys)), registry=registry)
    except (JoseError, ValueError, KeyError, TypeError) as error:
        raise ProviderFault(f"the ID token's signature does not hold: {error!r}") from None


def checked_claims(
    token: jwt.Token, registration: Registration, nonce: str, access_token: str, now: datetime
) -> dict[str, Any]:
    options = {"iss": ClaimsOption(essential=True, value=registration.issuer)}
    expected = {"client_id": registration.client_id, "nonce": nonce, "access_token": access_token}
    try:
        CodeIDToken(token.claims, token.header, options, expected).validate(
            int(now.timestamp()), _LEEWAY_SECONDS
        )
    except (JoseError, ValueError, TypeError) as error:
        raise ProviderFault(f"the ID token is refused: {error!r}") from None
    audience, subject = token.claims["aud"], token.claims["sub"]
    if registration.client_id not in (audience if isinstance(audience, list) else [audience]):
        raise ProviderFault("the ID token is for another client")
    if not (isinstance(subject, str) and 0 < len(subject) <= _MAX_SUBJECT and subject.isprintable()):
        raise ProviderFault("the ID token has no usable subject")
    return token.claims
