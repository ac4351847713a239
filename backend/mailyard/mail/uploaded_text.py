"""The encoding of a text file that someone has uploaded."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch


def read_as(data: bytes, legacy: str = "cp1252") -> "CharsetMatch | None":
    """As the first of UTF-8, UTF-16 and `legacy` that fits, whatever the text says of itself."""
    from charset_normalizer import from_bytes

    order = ["utf_8", "utf_16", legacy]
    matches = from_bytes(data, cp_isolation=order, threshold=1.0, preemptive_behaviour=False)
    # Not `best()`, which ranks by how much like prose the text is, and garbles a short UTF-8 "Z€".
    return min(matches, key=lambda match: order.index(match.encoding), default=None)
