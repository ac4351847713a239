import pytest

from tests.support.composer import Writer


@pytest.fixture
def writer(mail_page, yard, ada, bob, clock):
    return Writer(mail_page, yard, ada, clock)
