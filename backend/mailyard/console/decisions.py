"""What the operator decides about a tenant. The rules are those of `usage`; this puts each on the record."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from mailyard.accounts.allowance import Measure
from mailyard.accounts.audit.log import AuditLog
from mailyard.console.quotas import read_quota
from mailyard.console.roll import Roll
from mailyard.delivery.warm_up.warm_up import WarmUp
from mailyard.errors import Conflict
from mailyard.usage.standings import Standings


@dataclass(frozen=True, eq=False)
class Decisions:
    roll: Roll
    standings: Standings
    warm_up: WarmUp
    audit: AuditLog

    def suspend(self, tenant_id: str, reason: str) -> None:
        self.standings.suspend(tenant_id, reason)
        self._record(tenant_id, "workspace.suspended", reason=reason.strip())

    def restore(self, tenant_id: str) -> None:
        self._refuse_if_deleting(tenant_id)
        self.standings.restore(tenant_id)
        self._record(tenant_id, "workspace.restored")

    def approve(self, tenant_id: str) -> None:
        self._refuse_if_deleting(tenant_id)
        self.standings.approve(tenant_id)
        self._record(tenant_id, "workspace.approved")

    def refuse(self, tenant_id: str, reason: str) -> None:
        self.standings.refuse(tenant_id, reason)
        self._record(tenant_id, "workspace.refused", reason=reason.strip())

    def change_quotas(self, tenant_id: str, typed: Mapping[Measure, str]) -> None:
        """Those that are not named stay as they are."""
        changes = {measure.value: read_quota(measure, text) for measure, text in typed.items()}
        quotas = replace(self.standings.get(tenant_id).quotas, **changes)
        self.standings.set_quotas(tenant_id, quotas)
        self._record(tenant_id, "quotas.changed", **asdict(quotas))

    def assign_plan(self, tenant_id: str, plan: str | None) -> None:
        """None leaves it to what the tenant pays for."""
        self.standings.assign_plan(tenant_id, plan)
        self._record(tenant_id, "plan.assigned" if plan else "plan.unassigned", plan=plan)

    def warm(
        self, tenant_id: str, domain: str | None = None, *, warm: bool, daily_limit: int | None = None
    ) -> None:
        """With no domain, all of them, also those that it adds later."""
        if domain:
            self.warm_up.set_domain(tenant_id, domain, warm=warm, daily_limit=daily_limit, operator=True)
        else:
            self.warm_up.set_tenant(self.roll.get(tenant_id).tenant.id, warm=warm)
        action = "warm_up.stopped" if warm else "warm_up.started"
        self._record(tenant_id, action, domain=domain, daily_limit=daily_limit)

    def _refuse_if_deleting(self, tenant_id: str) -> None:
        """Its suspension is what keeps it from sending until it is erased."""
        if self.roll.get(tenant_id).deleting:
            raise Conflict("This workspace is being deleted.")

    def _record(self, tenant_id: str, action: str, **details: object) -> None:
        self.audit.write(
            tenant_id, action, self.roll.names([tenant_id]).get(tenant_id), target_id=tenant_id, **details
        )
