"""An HTML or MJML file, as an editor or another service saved it."""

import re
from dataclasses import dataclass
from html import unescape
from pathlib import PureWindowsPath
from typing import IO

from mailyard.errors import Invalid, TooLarge
from mailyard.mail.uploaded_text import read_as
from mailyard.templates.parts import MAX_SOURCE, MAX_SUBJECT
from mailyard.templates.source import Format, Source
from mailyard.templates.start_tags import Kind, Token, patched, tokens
from mailyard.templates.templates import MAX_NAME

MAX_FILE = 4 * MAX_SOURCE

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_NOT_HTML = "This is not an HTML or MJML file. Unpack a ZIP first, and save a document or a message as HTML."
_OTHER_KINDS = re.compile(r"\{\\rtf|%PDF|(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:", re.IGNORECASE)
_TITLES = ("title", "mj-title")


@dataclass(frozen=True, slots=True)
class TemplateFile:
    name: str
    subject: str
    """Its title, or else its name."""
    source: Source


def read_file(file: IO[bytes], filename: str) -> TemplateFile:
    """Its tags are not checked, so that an editor can show a fault in them."""
    data = file.read(MAX_FILE + 1)
    text = _decoded(data) if len(data) <= MAX_FILE else ""
    if len(data) > MAX_FILE or len(text) > MAX_SOURCE:
        raise TooLarge(f"The file is longer than {MAX_SOURCE:,} characters.", field="file")
    found = list(tokens(text))
    first = next((one for one in found if one.kind is Kind.START), None)
    if first is None or "\0" in text or _OTHER_KINDS.match(text):
        raise Invalid(_NOT_HTML, field="file")
    # Whatever it was saved in, it is sent in UTF-8.
    markup = patched(text, [(*one.span(1), "utf-8") for one in _charsets(found) if one[1].lower() != "utf-8"])
    name = " ".join(PureWindowsPath(filename).stem.split())[:MAX_NAME] or "Imported"
    title = next((one.text for one in found if one.kind is Kind.RAW_TEXT and one.name in _TITLES), "")
    subject = " ".join(unescape(title).split())
    if not subject or len(subject) > MAX_SUBJECT or re.search(r"\{\{\W*subject\b|MC:SUBJECT", subject):
        subject = name
    return TemplateFile(name, subject, Source(markup, Format.MJML if first.name == "mjml" else Format.HTML))


def _decoded(data: bytes) -> str:
    """Editors save in UTF-8 and leave an older `<meta charset>` standing, so that comes second."""
    from charset_normalizer.utils import any_specified_encoding

    declared = any_specified_encoding(data)
    # Browsers read ASCII and Latin-1 as Windows-1252 (WHATWG Encoding 4.2), and files rely on it.
    legacy = "cp1252" if declared in (None, "ascii", "latin_1", "utf_8", "utf_16") else str(declared)
    if (match := read_as(data, legacy)) is None:
        raise Invalid(_NOT_HTML, field="file")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _charsets(found: list[Token]) -> list[re.Match[str]]:
    metas = (one for one in found if one.kind is Kind.START and one.name == "meta")
    return list(filter(None, (_CHARSET.search(one.html, one.start, one.end) for one in metas)))
