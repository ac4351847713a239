"""The operator's console. To anyone else, nothing is there."""

from litestar import Router
from litestar.exceptions import NotFoundException

from mailyard.accounts.audit.actors import Actor, ActorKind, identify
from mailyard.http.operator import logs, messages, recovery, review, system, tenant_data, tenants, ways_out
from mailyard.http.site import PageRequest
from mailyard.http.site.gate import admit_holder, find_session, gated, session_secret

MAX_FORM = 2**20


def router() -> Router:
    routes = [
        *tenants.ROUTES,
        *tenant_data.ROUTES,
        *review.ROUTES,
        *messages.ROUTES,
        *system.ROUTES,
        *recovery.ROUTES,
        *ways_out.ROUTES,
        *logs.ROUTES,
    ]
    return gated("/operator", routes, PageRequest, _admit_operator, MAX_FORM)


async def _admit_operator(request: PageRequest) -> None:
    await find_session(request)
    session = request.signed_in
    if session is None or not session.is_operator:
        request.state.session = None  # So that the page is that of any unknown address.
        raise NotFoundException
    identify(Actor(ActorKind.OPERATOR, session.user_id, session.email))
    request.state.operator = True
    await admit_holder(request, session_secret(request))
