"""Hides a template's tags from tools that read HTML, MJML or CSS, and puts them back as they were.

Each tag becomes a word of lower-case letters and digits, which no tool escapes. Where a bare word would be
moved or would change what stands beside it, it is dressed as a comment or as an attribute.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from mailyard.templates.start_tags import Kind, Token, patched, tokens
from mailyard.templates.syntax import tag_spans

_BARE, _COMMENT, _CSS_COMMENT = ("", ""), ("<!--", "-->"), ("/*", "*/")
_CSS_LITERAL = re.compile(
    r"""/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|url\([^"')]*+""",
    re.DOTALL | re.IGNORECASE,
)
_ROWS = {"table", "thead", "tbody", "tfoot", "tr", "colgroup"}
# After these a parser moves text elsewhere (HTML 13.2.6.1, foster parenting), or starts the body.
_NO_TEXT_AFTER = {
    Kind.START: {*_ROWS, "col", "html", "head", "meta", "link"},
    Kind.END: {*(_ROWS - {"table"}), "td", "th", "caption", "title", "style", "head"},
}


class Tag(NamedTuple):
    text: str
    line: int
    prints: bool
    """It is `{{ … }}`, and no statement or comment."""


class Shield:
    def __init__(self, source: str) -> None:
        """The source must be free of syntax errors."""
        self._prefix = "zq" + sha256(source.encode(errors="replace")).hexdigest()[:10]
        self._word = re.compile(rf"{self._prefix}(\d+)x")
        self.tags: list[Tag] = []
        changes, line, counted = [], 1, 0
        for start, end in tag_spans(source):
            line, counted = line + source.count("\n", counted, start), start
            changes.append((start, end, self.word(len(self.tags))))
            self.tags.append(Tag(source[start:end], line, source.startswith("{{", start)))
        self.words = patched(source, changes)
        """With bare words alone, for a source that is not markup."""
        self._spans = [found.span() for found in self._word.finditer(self.words)]
        self._dresses = [_BARE] * len(self.tags)
        if self.tags:
            self._dress()
        dressed = zip(self._spans, self._dresses, strict=True)
        self.text = patched(self.words, [(*at, self.words[slice(*at)].join(dress)) for at, dress in dressed])
        breaks = [found.start() for found in re.finditer("\n", self.text)]
        for found in self._word.finditer(self.text):
            breaks += [found.start()] * self.tags[int(found[1])].text.count("\n")
        self._breaks = sorted(breaks)

    def word(self, number: int) -> str:
        return f"{self._prefix}{number}x"

    def numbers(self, fragment: str) -> list[int]:
        """Of the tags in it, in their order there."""
        return list(map(int, self._word.findall(fragment)))

    def holds_tag(self, fragment: str) -> bool:
        return self._prefix in fragment

    def holds_statement(self, fragment: str) -> bool:
        return any(not self.tags[number].prints for number in self.numbers(fragment))

    def line(self, offset: int) -> int:
        """The author's line, for an offset in `text`."""
        return 1 + bisect_left(self._breaks, offset)

    def restore(self, text: str) -> str:
        """For `text` or any piece of it, as it is or as a tool has left it."""
        changes, done = [], 0
        for found in self._word.finditer(text):
            (start, end), number = found.span(), int(found[1])
            before, after = self._dresses[number]
            if text.endswith(before, done, start):
                start -= len(before)
            # A serialiser drops the space before a tag's closing bracket.
            end += next((len(one) for one in (after, after.rstrip()) if text.startswith(one, end)), 0)
            changes.append((start, end, self.tags[number].text))
            done = end
        return patched(text, changes)

    def _dress(self) -> None:
        at, takes_text = 0, True
        for token in tokens(self.words):
            self._dress_text(at, token.start, takes_text)
            if token.kind is Kind.START:
                self._dress_start_tag(token)
            elif token.kind is Kind.RAW_TEXT and token.name.endswith("style"):
                self._dress_sheet(token)
            if token.kind in _NO_TEXT_AFTER:
                takes_text = token.name.partition(self._prefix)[0] not in _NO_TEXT_AFTER[token.kind]
            at = token.end
        self._dress_text(at, len(self.words), takes_text)

    def _within(self, start: int, end: int) -> range:
        return range(bisect_left(self._spans, (start, 0)), bisect_right(self._spans, (end, 0)))

    def _outside(self, token: Token, spans: list[tuple[int, int]]) -> Iterator[int]:
        inside = {number for span in spans for number in self._within(*span)}
        return (number for number in self._within(token.start, token.end) if number not in inside)

    def _dress_text(self, start: int, end: int, takes_text: bool) -> None:
        for number in self._within(start, end):
            if not (takes_text and self.tags[number].prints):
                self._dresses[number] = _COMMENT

    def _dress_sheet(self, sheet: Token) -> None:
        literals = [found.span() for found in _CSS_LITERAL.finditer(self.words, sheet.start, sheet.end)]
        for number in self._outside(sheet, literals):
            if not self.tags[number].prints:
                self._dresses[number] = _CSS_COMMENT

    def _dress_start_tag(self, tag: Token) -> None:
        if not self._within(tag.start, tag.end):
            return
        kept = [(one.start, one.end) for one in tag.attributes()]
        if tag.name.startswith(self._prefix):
            kept.append((tag.start, tag.after_name))
        padded_to = 0
        for number in self._outside(tag, kept):
            start, end = self._spans[number]
            before, after = self.words[start - 1], self.words[end : end + 1]
            begins = before in " \t\n\"'" or start == padded_to
            ends = after in " \t\n/>" or self.words.startswith(self._prefix, end)
            if after == "=" or (self.tags[number].prints and not (begins and ends)):  # It is part of a name.
                continue
            lead = "" if before.isspace() or start == padded_to else " "
            self._dresses[number] = lead, '=""' if after in " \t\n>" else '="" '
            padded_to = end
