from types import SimpleNamespace

import pytest

from mailyard.errors import NotFound
from mailyard.stores.ciphers import Cipher

VAULT = SimpleNamespace(key=lambda purpose: purpose.encode().ljust(32))
TOKEN = "1YwhPaOrl5hzNu3JfK7R1yGqHBKcwEzmV4Jnjta8rNxjFIs8uDJQkItRijw"


def test_a_token_is_spelt_as_in_the_mail_that_has_been_sent():
    cipher = Cipher(VAULT, "links", "link", "1")
    assert (cipher.token(b"ten_1 run_1 ada@example.org"), cipher.read(TOKEN)) == (
        TOKEN,
        b"ten_1 run_1 ada@example.org",
    )


@pytest.mark.parametrize("token", ["", "1", "1A", "1é", TOKEN[1:], "2" + TOKEN[1:], TOKEN[:-2], TOKEN + "AA"])
def test_any_other_token_is_not_found(token):
    with pytest.raises(NotFound, match="link"):
        Cipher(VAULT, "links", "link", "1").read(token)


def test_a_token_opens_only_for_its_own_purpose():
    with pytest.raises(NotFound):
        Cipher(VAULT, "downloads", "download", "1").read(TOKEN)
