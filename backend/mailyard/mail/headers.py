"""Header values (RFC 5322, RFC 2047). Whatever text goes in, one well-formed field comes out."""

import binascii
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import lru_cache, partial
from urllib.parse import quote

from mailyard.mail.addresses import NamedAddress
from mailyard.mail.characters import CONTROLS

FOLD = "\r\n "
_WIDTH = 66  # With the longest field name before it, a line stays within 78.
_WORD_BYTES = 39  # In base64 and its frame that is 64 characters, and RFC 2047 allows lines of 76.
_LINES = re.compile(rf"\S.{{0,{_WIDTH - 1}}}(?= |$)")
_ATOMS = re.compile(r"[A-Za-z0-9' -]+")
_NEXT_ADDRESS = f",{FOLD}"
_MESSAGE_ID = re.compile(r"[!-;=?-~]{1,900}")
_SECTION = 60
_PLAIN_FILE_NAME = re.compile(rf"[ !#-\[\]-~]{{1,{_SECTION}}}")


def unstructured(text: str) -> str:
    text = _one_line(text)
    if text.isascii() and "=?" not in text:
        if len(text) <= _WIDTH:
            return text
        lines = _LINES.findall(text)
        if " ".join(lines) == text:  # Else there is a word too long to fold.
            return FOLD.join(lines)
    return _encoded_words(text)


def named_address(who: NamedAddress) -> str:
    name = _one_line(who.name)
    if not name:
        return who.address
    if not name.isascii() or "=?" in name or len(name) > _WIDTH * 3:
        name = _encoded_words(name)
    elif not _ATOMS.fullmatch(name):
        name = '"{}"'.format(name.replace("\\", "\\\\").replace('"', '\\"'))
    gap = " " if len(name) + len(who.address) < _WIDTH - 2 else FOLD
    return f"{name}{gap}<{who.address}>"


def address_list(people: Iterable[NamedAddress]) -> str:
    return _NEXT_ADDRESS.join(map(named_address, people))


def without_international(addresses: str) -> str:
    """An `address_list` for a server without SMTPUTF8. An address that is not ASCII becomes the name of
    an empty group (RFC 6857 3.1.8)."""
    return _NEXT_ADDRESS.join(
        one if one.isascii() else f"{_encoded_words(one.rpartition('<')[2].removesuffix('>'))} :;"
        for one in addresses.split(_NEXT_ADDRESS)
    )


def message_ids(ids: Iterable[str]) -> str:
    """Strangers choose them, so one that cannot be written is left out."""
    return FOLD.join(f"<{one}>" for one in ids if _MESSAGE_ID.fullmatch(one))


def file_name(name: str) -> tuple[str, str]:
    """As the `name` of Content-Type, which Outlook reads, and the `filename` of Content-Disposition."""
    if _PLAIN_FILE_NAME.fullmatch(name) and "=?" not in name:
        return f'name="{name}"', f'filename="{name}"'
    sections = ["utf-8''"]  # RFC 2231 4.1. Some readers decode each alone, so no character is split.
    for character in map(partial(quote, safe=""), name):
        if len(sections[-1]) + len(character) > _SECTION:
            sections.append("")
        sections[-1] += character
    numbered = f";{FOLD}".join(f"filename*{number}*={section}" for number, section in enumerate(sections))
    return f'name="{_encoded_words(name)}"', numbered if sections[1:] else f"filename*={sections[0]}"


@lru_cache(maxsize=2)
def date(seconds: int) -> str:
    return format_datetime(datetime.fromtimestamp(seconds, UTC))


def _one_line(text: str) -> str:
    if not text.isprintable():
        text = CONTROLS.sub(" ", text)
    return " ".join(filter(None, text.split(" ")))


def _encoded_words(text: str) -> str:
    data = text.encode()
    words = []
    while data:
        end = _WORD_BYTES
        while end < len(data) and data[end] & 0xC0 == 0x80:  # RFC 2047 5: never split a character.
            end -= 1
        words.append(f"=?utf-8?b?{binascii.b2a_base64(data[:end], newline=False).decode()}?=")
        data = data[end:]
    return FOLD.join(words)
