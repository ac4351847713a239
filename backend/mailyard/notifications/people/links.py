"""Links to the preference page. They are in mail for good, so a format that was sent must stay readable."""

from typing import NamedTuple

from mailyard.stores.ciphers import Cipher
from mailyard.stores.vault import Vault

FORMAT = "2"


class Holder(NamedTuple):
    """Whom a link was given to, and with what. Any but the tenant may be empty."""

    tenant_id: str
    user_id: str
    email: str
    category: str


class PreferenceLinks:
    def __init__(self, vault: Vault, base_url: str) -> None:
        self._cipher = Cipher(vault, "preference links", "unsubscribe link", FORMAT)
        self._start = f"{base_url}/u/"

    def url(self, holder: Holder) -> str:
        return self._start + self._cipher.token("\n".join(holder).encode())

    def read(self, token: str) -> Holder:
        return Holder(*self._cipher.read(token).decode().split("\n", 3))
