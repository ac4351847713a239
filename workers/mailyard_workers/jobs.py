"""Jobs: imports, bulk edits and upkeep. A job whose process dies is started again from its checkpoint."""

import threading

from mailyard.yard import Yard
from mailyard_workers.repeat import lead

_SURVEY_MINUTES = 5
"""Between two of the 256 parts of the blobs, so a round takes about a day."""


def run(yard: Yard, stop: threading.Event) -> None:
    yard.stores.jobs.work(yard.job_handlers, stop)


def read_quotas(yard: Yard, stop: threading.Event) -> None:
    """Apart from upkeep, since it waits for Amazon. It looks often, so that a new account is soon read."""
    lead(yard.stores, "quotas", 5, lambda _: yard.providers.quotas.refresh(), stop)


def upkeep(yard: Yard, stop: threading.Event) -> None:
    def sweep(_: int) -> None:
        for holder in (
            yard.stores.idempotency_keys,
            yard.stores.signals,
            yard.sessions,
            yard.team.invitations,
            yard.system_letters,
            yard.entry.proofs,
            yard.imports,
            yard.consents,
            yard.copy_erasure,
            yard.outbox,
            yard.marketing_cap,
            yard.stores.mail,
            yard.mail_sessions,
            yard.screening,
            yard.sending,
            yard.responder,
            yard.devices,
            yard.history,
            yard.channels,
            yard.providers.routes,
            yard.sms_callbacks,
            yard.events,
            yard.usage,
            yard.domains.keyring,
            yard.privacy,
            yard.tenancy,
        ):
            holder.sweep()
        part, minute = divmod(int(yard.clock().timestamp()) // 60, _SURVEY_MINUTES)
        if not minute and yard.regions.all_mail_is_in_sight():
            yard.collector.survey(part)
        if yard.payments:
            yard.payments.sweep()
        yard.stores.blobs.sweep()  # Last, since it fails while S3 is down.

    lead(yard.stores, "upkeep", 60, sweep, stop)
