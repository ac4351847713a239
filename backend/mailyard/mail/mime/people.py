"""Address lists (RFC 5322 3.4), with their obsolete forms and the usual mistakes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mailyard.mail.addresses import MAX_ADDRESS, MAX_NAME, BadAddress, NamedAddress, normalise
from mailyard.mail.characters import CONTROLS
from mailyard.mail.mime.words import decode_words, undisguised

# An encoded word is taken whole, since mailers leave commas in it, and is decoded only as a name:
# otherwise a name could pass for the address.
_TOKEN = re.compile(
    r"""(?P<space>\s++)|(?<!\\)"(?P<quoted>(?:[^"\\]|\\.)*+)"|<(?P<angle>(?:"[^"<]*+"|[^<>])*+)>?
    |(?P<word>=\?[^?\s"<@]{1,60}\?[bBqQ]\?[^?<@]*+\?=|\[[^\[\]\s]*+\]|[^\s"<>(),;:]++)|.""",
    re.VERBOSE | re.DOTALL,
)
_PARENTHESIS = re.compile(r"\\.|[()]", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ROUTE = re.compile(r"\A(?:[\s,]*+@[^:]*+|mailto):", re.IGNORECASE)
_PADDED_DOT = re.compile(r" ?([.@]) ?")
_NEEDLESS_QUOTES = re.compile(r'\A"([\w.+-]++)"(?=@)')


@dataclass(slots=True)
class _Mailbox:
    phrase: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """The phrase with its quotes."""
    comment: str = ""
    angle: str | None = None
    bare_address: bool = False

    def person(self) -> NamedAddress | None:
        name, address = "".join(self.phrase), self.angle
        if address is not None:
            address = "".join(text for kind, text, _ in tokens(address) if kind != "comment")
            address = _closed_up(_ROUTE.sub("", address))
        elif self.bare_address:
            name, address = "", _closed_up("".join(self.written))
            if '"' not in address.rpartition(" ")[2]:
                name, _, address = address.rpartition(" ")
                if "@" not in address:
                    name, address = "", f"{name} {address}"
                name = name.strip('"')
        elif len(name.split()) == 1 and "=?" not in name:
            name, address = "", name.strip()  # MAILER-DAEMON
        name = undisguised(" ".join(decode_words(name.strip() or self.comment).split()))
        if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"":
            name = name[1:-1]
        return NamedAddress(_normal(address or ""), name[:MAX_NAME]) if name or address else None


def read_people(value: str) -> Iterator[NamedAddress]:
    """The members of groups are among them. Someone who is only a name has an empty address."""
    for mailbox in _mailboxes(value):
        words = "".join(mailbox.written).split()
        if mailbox.angle is None and len(words) > 1 and all("@" in word[1:-1] for word in words):
            yield from (NamedAddress(_normal(word)) for word in words)  # The commas were left out.
        elif person := mailbox.person():
            yield person


def _mailboxes(value: str) -> Iterator[_Mailbox]:
    mailbox, held = _Mailbox(), None
    for kind, written, text in (*tokens(value), ("mark", ";", ";")):
        if kind == "comment":
            if mailbox.angle is None and not mailbox.bare_address and mailbox.phrase[-1:] == [" "]:
                mailbox.phrase.append(written)
            mailbox.comment = mailbox.comment or text
        elif kind == "angle":
            if mailbox.angle is None or "@" not in mailbox.angle:
                mailbox.angle = text
        elif kind == "mark" and text in ",;":
            lone_name = mailbox.angle is None and not mailbox.bare_address
            if held and mailbox.angle is not None and "".join(mailbox.phrase).strip():
                mailbox.phrase[:0] = [*held.phrase, ","]  # Lovelace, Ada <ada@example.com>
            elif held:
                yield held
            held = mailbox if lone_name and text == "," and "".join(mailbox.phrase).strip() else None
            if not held:
                yield mailbox
            mailbox = _Mailbox()
        elif kind == "mark" and text == ":" and mailbox.angle is None and not mailbox.bare_address:
            mailbox = _Mailbox()  # That was a group's name.
        elif mailbox.angle is None and (kind != "mark" or text == ":"):
            mailbox.phrase.append(text)
            mailbox.written.append(written)
            mailbox.bare_address |= kind == "word" and "@" in text


def tokens(value: str) -> Iterator[tuple[str, str, str]]:
    """Each token's kind, how it is written, and what it says."""
    at, closable = 0, True
    while token := _TOKEN.match(value, at):
        start, at = token.span()
        if token[0] == "(" and closable:
            end = _comment_end(value, start)
            if closable := end > 0:
                at = end
                yield "comment", value[start:end], _ESCAPE.sub(r"\1", value[start + 1 : end - 1])
        elif token["space"]:
            yield "space", " ", " "
        elif token["quoted"] is not None:
            yield "quoted", token[0], _ESCAPE.sub(r"\1", token["quoted"])
        elif token["angle"] is not None:
            yield "angle", token[0], token["angle"]
        else:
            yield "word" if token["word"] else "mark", token[0], token[0]


def _comment_end(value: str, start: int) -> int:
    depth = 0
    for mark in _PARENTHESIS.finditer(value, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if not depth:
            return mark.end()
    return -1


def _closed_up(address: str) -> str:
    return _PADDED_DOT.sub(r"\1", " ".join(address.split()))


def _normal(address: str) -> str:
    address = undisguised(CONTROLS.sub("", address))
    try:
        return normalise(_NEEDLESS_QUOTES.sub(r"\1", address))
    except BadAddress:
        return address[:MAX_ADDRESS]
