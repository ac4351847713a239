"""The team's parts, wired together."""

from collections.abc import Sequence

from mailyard.accounts.allowance import Allowance
from mailyard.accounts.limits import RateLimits
from mailyard.accounts.sessions import Sessions
from mailyard.accounts.system_mail import SystemMail
from mailyard.accounts.tenants import Enrol, Tenants
from mailyard.clock import Clock
from mailyard.settings import Settings
from mailyard.stores.adapters import Stores
from mailyard.team.grants import Grants
from mailyard.team.holdings import Holdings
from mailyard.team.invitation_mail import InvitationMail
from mailyard.team.invitations import Invitations
from mailyard.team.joining import Joining
from mailyard.team.members import Members
from mailyard.team.workspaces import Workspaces


class Team:
    def __init__(
        self,
        stores: Stores,
        holdings: Holdings,
        mail: SystemMail,
        limits: RateLimits,
        allowance: Allowance,
        enrolments: Sequence[Enrol],
        settings: Settings,
        clock: Clock,
    ) -> None:
        database = stores.database
        sessions = Sessions(database, clock)
        self.holdings = holdings
        self.grants = Grants(database, clock)
        self.members = Members(database, holdings, self.grants, clock)
        self.invitations = Invitations(
            database, InvitationMail(database, mail, limits, allowance), allowance, clock
        )
        self.joining = Joining(database, sessions, holdings, allowance, clock)
        self.workspaces = Workspaces(
            database, Tenants(database, clock), sessions, enrolments, settings.most_workspaces, clock
        )
