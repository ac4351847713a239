"""Tracked URLs. They are in mail for good, so a format that was ever sent must stay readable.

    /c/TARGET/READER    a click
    /o/TARGET/READER    an open, whose target has no link

The target holds the run and the destination, compressed and then encrypted with AES-SIV. So a redirect
needs no store, and nobody can read or change where it leads. A run's messages share it. The reader is a
place in one of the run's chunks, with a signature, and is the only part made for each message.
"""

import hmac
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from mailyard.stores.ciphers import Cipher
from mailyard.stores.vault import Vault

_FORMAT = "1"
_USUAL_RUN = re.compile("run_([0-9a-f]{27})")
_WINDOW = -11
# Deflate refers back to this text, so it must never change.
_COMMON = (
    b".html.php.pdf/unsubscribe/account/product/collections/products/articles/events/news/blog/?id=&ref="
    b"%40gmail.comhttps://www.youtube.com/watch?v=https://www.linkedin.com/https://www.instagram.com/"
    b"https://www.facebook.com/http://www..org/.net/.co.uk/&utm_term=&utm_content=https://www..com/"
    b"?utm_source=newsletter&utm_medium=email&utm_campaign="
)


class Target(NamedTuple):
    owner: str
    """The `key_of` the tenant's id."""
    run_id: str
    link_key: str = ""
    """The `key_of` the link as its template spells it."""
    url: str = ""


def key_of(text: str) -> str:
    return blake2b(text.encode(), digest_size=4).hexdigest()


class Seals:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._cipher = Cipher(vault, "tracked links", "link", _FORMAT)
        self.ready = False

    def prepare(self) -> None:
        """Load the keys, so that nothing else here touches a store."""
        self._cipher.prepare()
        self._key  # noqa: B018
        self.ready = True

    def seal(self, target: Target) -> str:
        usual, run = _USUAL_RUN.fullmatch(target.run_id), target.run_id.encode()
        plain = bytes.fromhex(target.owner)
        plain += bytes.fromhex(f"000{usual[1]}") if usual else bytes([len(run)]) + run
        if target.url:
            deflate = zlib.compressobj(9, wbits=_WINDOW, memLevel=4, zdict=_COMMON)
            plain += bytes.fromhex(target.link_key) + deflate.compress(target.url.encode()) + deflate.flush()
        return self._cipher.token(plain)

    def unseal(self, token: str) -> Target:
        plain = self._cipher.read(token)
        end = 5 + (plain[4] or 14)
        run_id = plain[5:end].decode() if plain[4] else f"run_{plain[5:end].hex()[1:]}"
        url = zlib.decompressobj(_WINDOW, _COMMON).decompress(plain[end + 4 :])
        return Target(plain[:4].hex(), run_id, plain[end : end + 4].hex(), url.decode())

    def sign(self, run_id: str, chunk: int, position: int) -> str:
        place = chunk.to_bytes(3) + position.to_bytes(2)
        signature = blake2b(place + run_id.encode(), key=self._key, digest_size=7).digest()
        return urlsafe_b64encode(place + signature).decode()

    def reader(self, run_id: str, token: str) -> tuple[int, int] | None:
        """The chunk and the position, if we signed them for this run."""
        try:
            place = urlsafe_b64decode(token + "==")
        except ValueError:
            return None
        chunk, position = int.from_bytes(place[:3]), int.from_bytes(place[3:5])
        return (chunk, position) if hmac.compare_digest(self.sign(run_id, chunk, position), token) else None

    @cached_property
    def _key(self) -> bytes:
        return self._vault.key("tracked readers")
