"""Time-based codes (RFC 6238), with the parameters that every authenticator app takes, and recovery codes."""

import re
import secrets
from datetime import datetime

import pyotp
from pyotp.utils import strings_equal

from mailyard.accounts.tokens import digest

RECOVERY_CODES = 10
_DRIFT = 1  # In steps, either way: a phone's clock may be off, and typing takes time (RFC 6238 5.2).
_LETTERS, _GROUPS, _GROUP = "abcdefghjkmnpqrstuvwxyz23456789", 4, 4  # 79 bits, so a fast hash is enough.


def new_secret() -> str:
    return pyotp.random_base32()


def is_secret(text: str) -> bool:
    return re.fullmatch(r"[A-Z2-7]{32}", text) is not None


def set_up_uri(secret: str, address: str, issuer: str) -> str:
    return pyotp.TOTP(secret).provisioning_uri(address, issuer_name=issuer)


def step_of(secret: str, typed: str, now: datetime) -> int | None:
    """The time step that this is the code of."""
    totp, code = pyotp.TOTP(secret), _plain(typed)
    for drift in range(_DRIFT, -_DRIFT - 1, -1):
        if strings_equal(totp.at(now, counter_offset=drift), code):
            return totp.timecode(now) + drift
    return None


def new_recovery_code() -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(_GROUP)) for _ in range(_GROUPS))


def recovery_digest(holder_id: str, typed: str) -> str:
    return digest(f"{holder_id} {_plain(typed)}")


def _plain(typed: str) -> str:
    """However it was typed."""
    return "".join(typed.replace("-", " ").split()).lower()
