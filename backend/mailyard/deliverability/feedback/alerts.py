"""Telling a workspace's owners, by mail, what the guard has found."""

import hashlib
from html import escape

import structlog
from sqlalchemy import select

from mailyard.accounts.roles import Role
from mailyard.accounts.tables import memberships, users
from mailyard.campaigns.guard import Level, RunGuard, Untold
from mailyard.campaigns.runs import Runs
from mailyard.delivery.letters import Letters
from mailyard.errors import Invalid
from mailyard.mail.addresses import NamedAddress
from mailyard.stores.database import Database

log = structlog.get_logger()


class Alerts:
    def __init__(
        self, database: Database, guard: RunGuard, runs: Runs, letters: Letters, base_url: str
    ) -> None:
        self._database = database
        self._guard = guard
        self._runs = runs
        self._letters = letters
        self._base_url = base_url

    def send_due(self) -> None:
        """A repeat writes the same letters, which go once."""
        for untold in self._guard.untold():
            try:
                self._send(untold)
            except Invalid as error:
                log.warning("the owner cannot be told of an alert", run=untold.run_id, cause=error.cause)
            self._guard.told(untold)

    def _send(self, untold: Untold) -> None:
        run = self._runs.get(untold.tenant_id, untold.run_id)
        paused = untold.alert.level is not Level.WARNED
        subject = f"“{run.campaign_name}” {'has been paused' if paused else 'needs a look'}"
        paragraphs = [f"{subject}.", untold.alert.text]
        if paused:
            paragraphs.append("Nothing more is sent until you resume it.")
        url = f"{self._base_url}/campaigns/{run.campaign_id}?run={run.id}"
        html = "".join(f"<p>{escape(one)}</p>" for one in paragraphs) + f'<p><a href="{url}">{url}</a></p>'
        owners = select(users.c.email).join(memberships).filter_by(tenant_id=run.tenant_id, role=Role.OWNER)
        with self._database.read() as connection:
            addresses = connection.scalars(owners).all()
        for address in addresses:
            self._letters.send(
                run.tenant_id,
                sender=NamedAddress(f"postmaster@{run.content.sender.domain}", "Mailyard"),
                to=NamedAddress(address),
                subject=subject,
                html=html,
                text="\n\n".join([*paragraphs, url]) + "\n",
                letter_id=untold.id[:17] + hashlib.sha256(f"{untold.id} {address}".encode()).hexdigest()[:14],
            )
