"""An authenticator app, on the test's clock."""

import pyotp

from mailyard.accounts.audit.entries import Filter


class Authenticator:
    def __init__(self, clock, secret=None):
        self.clock, self.secret = clock, secret or "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"

    def code(self, steps=0):
        return pyotp.TOTP(self.secret).at(self.clock(), counter_offset=steps)

    def next_code(self):
        """Waits for one that has not been used."""
        self.clock.advance(seconds=30)
        return self.code()


def guard(yard, holder):
    """Turns the holder's second factor on, and gives the app, with its `recovery_codes`."""
    app = Authenticator(yard.clock)
    app.recovery_codes = yard.factors.turn_on(holder, app.secret, app.code())
    return app


def logged(yard, tenant_id, action=None):
    """The audit log, oldest first."""
    return list(yard.audit.walk(tenant_id, Filter(action)))[::-1]
