"""Encoded words (RFC 2047), wherever they stand: mailers put them in quotes and inside words too."""

import binascii
import re

from mailyard.mail.characters import CONTROLS
from mailyard.mail.mime import charsets
from mailyard.mail.mime.transfer import from_base64

_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*+)\?=")
_DIRECTION_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")


def decode_words(value: str) -> str:
    """On one line, with no control character."""
    if "=?" in value:
        value = _decoded(value)
    return (value if value.isprintable() else CONTROLS.sub(" ", value)).strip()


def undisguised(name: str) -> str:
    """Without the marks that make `fdp.exe` read as `exe.pdf`."""
    return _DIRECTION_OVERRIDES.sub("", name)


def _decoded(value: str) -> str:
    pieces: list[str] = []
    # Neighbours are joined as bytes, because a character is often split between two words.
    pending, label, at = bytearray(), "", 0
    for word in _WORD.finditer(value):
        between, charset = value[at : word.start()], word[1].partition("*")[0].lower()
        if at and not between.strip():
            between = ""
        if between or charset != label:
            pieces += charsets.decode(bytes(pending), label), between
            pending.clear()
        text = word[3].encode()
        pending += from_base64(text) if word[2] in "bB" else binascii.a2b_qp(text, header=True)
        label, at = charset, word.end()
    return "".join([*pieces, charsets.decode(bytes(pending), label), value[at:]])
