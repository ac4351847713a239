import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from mailyard.accounts.devices import device_of
from mailyard.accounts.factors import codes
from mailyard.accounts.factors.tables import factors
from mailyard.accounts.limits import TooMany
from mailyard.errors import Conflict, Invalid, NotFound
from tests.support.factors import Authenticator, guard, logged
from tests.support.system_mail import system_mail
from tests.support.yard import on_both_databases


@pytest.fixture
def owner(yard, tenant_id):
    return yard.factors.person("owner@example.com")


def test_codes_are_those_of_rfc_6238():
    secret = base64.b32encode(b"12345678901234567890").decode()
    for seconds, code in ((59, "287082"), (1111111109, "081 804"), (2000000000, "279037")):
        assert codes.step_of(secret, code, datetime.fromtimestamp(seconds, UTC)) == seconds // 30


def test_a_code_works_once_and_only_near_its_time(yard, owner, clock):
    app = guard(yard, owner)
    with pytest.raises(Invalid, match="has been used"):
        yard.factors.check(owner, app.code())
    clock.advance(minutes=10)
    for wrong in (app.code(-2), app.code(2), "", "é" * 6):
        with pytest.raises(Invalid, match="is wrong"):
            yard.factors.check(owner, wrong)
    assert [yard.factors.check(owner, app.code(steps)) for steps in (-1, 1)] == ["app", "app"]
    with pytest.raises(Invalid, match="has been used"):
        yard.factors.check(owner, app.code())


@on_both_databases
def test_a_code_given_many_times_at_once_works_once(yard, owner):
    code = guard(yard, owner).next_code()

    def give(_):
        with suppress(Invalid):
            return yard.factors.check(owner, code)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(give, range(4))).count("app") == 1


def test_wrong_codes_bring_longer_waits_which_a_recovery_code_ends(yard, owner, clock):
    app, waits = guard(yard, owner), []
    while len(waits) < 8:
        with pytest.raises((Invalid, TooMany)) as refused:
            yard.factors.check(owner, "wrong")
        if refused.type is TooMany:
            waits.append(refused.value.retry_after)
            clock.advance(seconds=waits[-1])
    assert waits == [60, 120, 240, 480, 960, 1920, 3600, 3600]
    clock.advance(minutes=-1)
    with pytest.raises(TooMany):
        yard.factors.check(owner, app.code())
    assert yard.factors.check(owner, app.recovery_codes[0]) == "recovery_code"
    assert yard.factors.check(owner, app.code()) == "app"


def test_a_recovery_code_works_once_however_it_is_typed_until_they_are_renewed(yard, owner):
    first, second, third = guard(yard, owner).recovery_codes[:3]
    yard.factors.check(owner, f" {first.upper().replace('-', ' ')} ")
    assert yard.factors.of(owner.id).recovery_codes_left == 9
    with pytest.raises(Invalid):
        yard.factors.check(owner, first)
    renewed = yard.factors.renew_recovery_codes(owner, second)
    with pytest.raises(Invalid):
        yard.factors.check(owner, third)
    assert len(set(renewed)) == 10
    assert yard.factors.check(owner, renewed[0]) == "recovery_code"


def test_neither_the_secret_nor_a_recovery_code_is_stored_readable(yard, owner):
    app = guard(yard, owner)
    with yard.stores.database.read() as connection:
        stored = repr(connection.execute(factors.select()).one())
    assert app.secret not in stored
    assert app.recovery_codes[0].replace("-", "") not in stored.replace("-", "")


def test_a_factor_cannot_be_replaced_without_its_code(yard, owner, clock):
    app, other = guard(yard, owner), Authenticator(clock, "A" * 32)
    with pytest.raises(Conflict):
        yard.factors.turn_on(owner, other.secret, other.code())
    with pytest.raises(Invalid):
        yard.factors.turn_off(owner, other.next_code())
    assert yard.factors.check(owner, app.code()) == "app"


def test_a_reset_signs_out_and_is_recorded_and_told(yard, owner, tenant_id):
    guard(yard, owner)
    token = yard.sessions.admit(yard.sessions.open(owner.id, way="sso"), "app")
    assert yard.sessions.find(token)
    yard.factors.reset(owner)
    assert yard.sessions.find(token) is None
    assert yard.sessions.find(yard.sessions.open(owner.id, way="sso"))
    changes = [entry.action for entry in logged(yard, tenant_id, "two_factor")]
    assert changes == ["two_factor.turned_on", "two_factor.reset"]
    told = [(note.to, note.subject) for note in system_mail(yard)]
    assert told[-1] == (owner.address, "Two-step sign-in was reset")
    with pytest.raises(Conflict):
        yard.factors.reset(owner)


def test_a_session_that_awaits_its_code_opens_nothing_and_soon_ends(yard, owner, clock):
    guard(yard, owner)
    token = yard.sessions.open(owner.id, way="reset")
    assert (yard.sessions.find(token), yard.sessions.awaiting(token)) == (None, owner)
    clock.advance(minutes=10)
    with pytest.raises(NotFound):
        yard.sessions.admit(token, "app")


def test_a_device_is_named_by_its_browser_and_system():
    webkit = "AppleWebKit/537.36 (KHTML, like Gecko)"
    named = {
        f"Mozilla/5.0 (Windows NT 10.0) {webkit} Chrome/140.0 Safari/537.36 Edg/140.0": "Edge on Windows",
        f"Mozilla/5.0 (Linux; Android 10; K) {webkit} Chrome/140.0 Safari/537.36": "Chrome on Android",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Safari/604.1": "Safari on iPhone",
        "curl/8.5.0": "curl",
        None: "Unknown device",
    }
    assert {agent: device_of(agent) for agent in named} == named
