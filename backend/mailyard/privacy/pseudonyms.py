"""The keyed hash that outlasts an erasure, and the aliases that hide it.

Both keys are stored in the vault, so they outlast a change of the secret key.
"""

import base64
import hmac
import os

from mailyard.errors import NotFound
from mailyard.stores.ciphers import Cipher
from mailyard.stores.ledger.erased import ALIAS_DOMAIN
from mailyard.stores.vault import Vault

_HASH_BYTES = 16
_NONCE_BYTES = 3


class Pseudonyms:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._cipher = Cipher(vault, "erased people's aliases", "alias")

    def hash(self, tenant_id: str, address: str) -> str:
        """It differs from one tenant to the next."""
        digest = hmac.digest(self._vault.key("erased people"), f"{tenant_id} {address}".encode(), "sha256")
        return digest[:_HASH_BYTES].hex()

    def alias(self, tenant_id: str, address: str) -> str:
        """A new one each time, so that no reader can tell two messages to have been one person's.

        It holds the hash, encrypted, so that a late complaint about the message still counts.
        """
        plain = os.urandom(_NONCE_BYTES) + bytes.fromhex(self.hash(tenant_id, address))
        return base64.b32encode(self._cipher.encrypt(plain)).decode().lower() + ALIAS_DOMAIN

    def hash_behind(self, alias: str) -> str | None:
        try:
            sealed = base64.b32decode(alias.removesuffix(ALIAS_DOMAIN), casefold=True)
            return self._cipher.decrypt(sealed)[_NONCE_BYTES:].hex()
        except (ValueError, NotFound):
            return None
