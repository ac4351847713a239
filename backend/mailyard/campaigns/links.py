"""Unsubscribe links. They are in mail for good, so a format that was ever sent must stay readable."""

from typing import NamedTuple

from mailyard.stores.ciphers import Cipher
from mailyard.stores.vault import Vault

PREVIEW_TOKEN = "preview"
_FORMAT = "1"


class Addressee(NamedTuple):
    tenant_id: str
    run_id: str
    address: str


class UnsubscribeLinks:
    def __init__(self, vault: Vault, base_url: str) -> None:
        self.preview_url = f"{base_url}/u/{PREVIEW_TOKEN}"
        self._cipher = Cipher(vault, "unsubscribe links", "unsubscribe link", _FORMAT)
        self._start = f"{base_url}/u/"

    def prepare(self) -> None:
        """Load the key, so that `url` touches no store."""
        self._cipher.prepare()

    def url(self, addressee: Addressee) -> str:
        return self._start + self._cipher.token(" ".join(addressee).encode())

    def read(self, token: str) -> Addressee:
        return Addressee(*self._cipher.read(token).decode().split(" ", 2))
