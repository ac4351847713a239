"""Well-formed samples, damaged by a seeded lot. Random text would stop at a parser's first check."""

import os
import re
from random import Random

DEPTH = int(os.environ.get("MAILYARD_TEST_FUZZ", 1))
_ODD = [
    *"\0\t\r\n \"'\\/<>()[]{}@:;,.=?#%&*+-_|^$",
    *("", "\r\n", "%00", "%ff", "é", "ß", "İ", "²", "٣", "℀", "\u2028", "\ufeff", "😀", "=?", "?=", "&#0;"),
    *("0", "-1", "00", "13", "32", "61", "9999", "65536", "1e999", "nan", "null", "true", "[]", "{}"),
    *("9" * 12, "9" * 20, "9" * 400, "9" * 5000, "a" * 300),
]
_PIECES = re.compile(r"[A-Za-z]+|[0-9]+|.", re.DOTALL)


def mangled(*samples, count=300):
    """The samples, and then `count` damaged ones. They are all text or all bytes."""
    yield from samples
    lot = Random(os.environ.get("MAILYARD_TEST_SEED", "0"))
    is_text = isinstance(samples[0], str)
    odd = _ODD if is_text else [*(one.encode().decode("latin-1") for one in _ODD), "\xff", "\x80"]
    wholes = [_PIECES.findall(one if is_text else one.decode("latin-1")) for one in samples]
    for _ in range(count * DEPTH):
        pieces = list(lot.choice(wholes))
        for _ in range(lot.choice([1, 1, 2, 4])):
            at = lot.randrange(len(pieces) + 1)
            new = lot.choice(odd if lot.random() < 0.7 else lot.choice(wholes))
            pieces[at : at + lot.choice([0, 1, 1, 1, 1, 2, 8])] = [new]
        yield "".join(pieces) if is_text else "".join(pieces).encode("latin-1")


def readings(read, inputs, refusal=()):
    """Each input that `read` takes, with what it gives. It may raise only `refusal`."""
    taken = []
    for one in inputs:
        try:
            taken.append((one, read(one)))
        except refusal:
            continue
        except Exception as error:
            error.add_note("It was given " + re.sub(r"(.)\1{30,}", r"\1\1\1…", repr(one))[:1500])
            raise
    assert len(taken) > 1, "the samples themselves are refused"
    return taken
