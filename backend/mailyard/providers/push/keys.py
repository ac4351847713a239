"""Keys, and the JSON Web Tokens that all three services take (RFC 7519)."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Mapping
from typing import TypeGuard

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_private_key

CURVE = ec.SECP256R1()


def base64url(raw: bytes) -> str:
    return urlsafe_b64encode(raw).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    """In either alphabet, padded or not. Raises ValueError."""
    text = text.rstrip("=")
    return b64decode(text + "=" * (-len(text) % 4), "-_", validate=True)


def point_of(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def is_p256(key: object) -> TypeGuard[ec.EllipticCurvePrivateKey]:
    return isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == CURVE.name


def read_pem(text: str) -> object:
    """A private key, or None. Pasting may have lost its line ends, or left them written as \\n."""
    parts = text.replace("\\n", " ").split("-----")
    try:
        return load_der_private_key(from_base64("".join(parts[len(parts) // 2].split())), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def jwt(
    key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey, claims: Mapping[str, object], kid: str = ""
) -> str:
    from joserfc.jwk import ECKey, RSAKey
    from joserfc.jwt import encode

    header = {"kid": kid} if kid else {}
    if isinstance(key, rsa.RSAPrivateKey):
        return encode({"alg": "RS256", **header}, dict(claims), RSAKey.import_key(key))
    return encode({"alg": "ES256", **header}, dict(claims), ECKey.import_key(key))
