"""Where someone is signed in, as their list of sessions shows it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

# In order: most browsers also give the names of those that they descend from.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "SamsungBrowser/": "Samsung Internet",
    "Thunderbird/": "Thunderbird",
    "Firefox/": "Firefox",
    "FxiOS/": "Firefox",
    "CriOS/": "Chrome",
    "Chrome/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "CrOS": "ChromeOS",
    "Windows": "Windows",
    "Macintosh": "macOS",
    "Linux": "Linux",
}
_MAX_NAME = 40
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class SignIn:
    """A time or an address is None if the session is older than their recording."""

    id: str
    device: str
    ip: str | None
    created_at: datetime | None
    seen_at: datetime | None
    current: bool
    kind: str = "browser"
    app_password: str | None = None
    """The name of the one that opened it."""


def device_of(user_agent: str | None) -> str:
    """Such as “Firefox on Linux”. A program that is no browser goes by the first name that it gives."""
    said = user_agent or ""
    browser = next((name for sign, name in _BROWSERS.items() if sign in said), None)
    system = next((name for sign, name in _SYSTEMS.items() if sign in said), None)
    first = said.partition("/")[0].strip()[:_MAX_NAME]
    program = browser or ("Browser" if first == "Mozilla" else first) or "Unknown device"
    return f"{program} on {system}" if system else program


def latest_first(sign_ins: Iterable[SignIn]) -> list[SignIn]:
    """After the current one."""
    return sorted(sign_ins, key=lambda one: (one.current, one.seen_at or _NEVER, one.id), reverse=True)
