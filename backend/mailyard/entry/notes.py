"""The messages. None holds text that a stranger typed, or it could carry spam."""

from mailyard.accounts.system_mail import Note
from mailyard.mail.addresses import readable

_IGNORE = "If this was not you, ignore this message. Nothing has changed."
_ALARM = "If this was not you, tell whoever runs this server at once."


def sign_up(url: str) -> Note:
    text = "Confirm your address to create your Mailyard workspace. The link works once, within 24 hours."
    return Note("Confirm your address", [text], "Create my workspace", url, _IGNORE)


def has_account(url: str) -> Note:
    text = (
        "Someone gave this address for a Mailyard account, but it has one already. "
        "If you have forgotten your password, you can reset it from the sign-in page."
    )
    return Note("You already have an account", [text], "Sign in", url, _IGNORE)


def reset(url: str) -> Note:
    text = (
        "Someone asked to reset the password of your Mailyard account. The link works once, within an hour."
    )
    return Note("Reset your password", [text], "Choose a new password", url, _IGNORE)


def reset_withheld() -> Note:
    why = (
        "Someone asked to reset the password of your Mailyard account. This message has no link, because "
        "those who manage this domain's mailboxes could read it, and your account has access that they lack."
    )
    remedy = (
        "Ask whoever runs this server for a sign-in link. "
        "Once you have turned on two-step sign-in, you can reset your password by mail."
    )
    return Note("Your password cannot be reset by mail", [why, remedy], foot=_IGNORE)


def was_reset() -> Note:
    text = (
        "Your Mailyard password was reset with a link sent to this address. You were signed out everywhere."
    )
    return Note("Your password was changed", [text], foot=_ALARM)


def new_address(url: str) -> Note:
    text = "Confirm this address to sign in to Mailyard with it. The link works once, within 24 hours."
    return Note("Confirm your new address", [text], "Use this address", url, _IGNORE)


def address_changed(new: str) -> Note:
    text = f"Your Mailyard account now signs in as {readable(new)}, and no longer with this address."
    return Note("Your address was changed", [text], foot=_ALARM)


def connected(provider: str) -> Note:
    text = f"Your Mailyard account can now be opened with {provider}, which vouched for this address."
    return Note("A new way to sign in", [text], foot=_ALARM)
