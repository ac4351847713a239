"""What lets a link carry all that its page needs, so that it has no stored row and shows no id or address.

AES-SIV encrypts and authenticates with no nonce, so the same contents always give the same link.
Links are in mail for good: neither a purpose nor the spelling may ever change.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import cached_property

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from mailyard.errors import NotFound
from mailyard.stores.vault import Vault


class Cipher:
    """`purpose` names its key in the vault, and `noun` what was not found if a token is not ours."""

    def __init__(self, vault: Vault, purpose: str, noun: str, prefix: str = "") -> None:
        self._vault = vault
        self._purpose = purpose
        self._noun = noun
        self._prefix = prefix

    def prepare(self) -> None:
        """Load the key, so that nothing else here touches a store."""
        self._siv  # noqa: B018

    def token(self, plain: bytes) -> str:
        return self._prefix + urlsafe_b64encode(self.encrypt(plain)).decode().rstrip("=")

    def read(self, token: str) -> bytes:
        if not token.startswith(self._prefix):
            raise NotFound(self._noun)
        try:
            sealed = urlsafe_b64decode(token.removeprefix(self._prefix) + "==")
        except ValueError:
            raise NotFound(self._noun) from None
        return self.decrypt(sealed)

    def encrypt(self, plain: bytes) -> bytes:
        return self._siv.encrypt(plain, None)

    def decrypt(self, sealed: bytes) -> bytes:
        try:
            return self._siv.decrypt(sealed, None)
        except (ValueError, InvalidTag):
            raise NotFound(self._noun) from None

    @cached_property
    def _siv(self) -> AESSIV:
        return AESSIV(self._vault.key(self._purpose))
