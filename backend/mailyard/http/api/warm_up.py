"""Warm-up: how far each sending domain is up its ramp."""

from litestar import Router
from litestar.params import FromPath, JSONBody
from pydantic import Field, StrictBool, StrictInt

from mailyard.delivery.warm_up.ramp import STEPS, Ramp
from mailyard.http.rest import ApiRequest, Body, Collection, Out, Paged, Scope, get, put


class WarmUpIn(Body):
    warm: StrictBool = Field(description="True if it is already warm, and false for a ramp.")
    daily_limit: StrictInt | None = Field(None, description="The ramp goes to its highest step within this.")


class WarmUpOut(Out):
    domain: str
    warm: bool
    step: int | None = Field(None, description=f"Of {len(STEPS)}.")
    daily_limit: int | None = None
    sent_today: int | None = Field(None, description="Since midnight UTC, with those being sent.")
    room_for_campaigns: int | None = None
    set_by_operator: bool = Field(False, description="Then only the operator can change it.")


@get("/", scope=Scope.DOMAINS_READ)
def list_warm_ups(request: ApiRequest, paging: Paged) -> Collection[WarmUpOut]:
    ramps = request.yard.warm_up.domains(request.tenant_id)
    return Collection.page(paging.among(ramps, lambda ramp: ramp.name), _out)


@put("/{domain:str}", scope=Scope.DOMAINS_WRITE)
def set_warm_up(request: ApiRequest, domain: FromPath[str], data: JSONBody[WarmUpIn]) -> WarmUpOut:
    warm_up = request.yard.warm_up
    return _out(warm_up.set_domain(request.tenant_id, domain, warm=data.warm, daily_limit=data.daily_limit))


def _out(ramp: Ramp) -> WarmUpOut:
    if ramp.warm:
        return WarmUpOut(domain=ramp.name, warm=True)
    return WarmUpOut(
        domain=ramp.name,
        warm=False,
        step=ramp.step + 1,
        daily_limit=ramp.limit,
        sent_today=ramp.sent,
        room_for_campaigns=ramp.room,
        set_by_operator=ramp.imposed,
    )


ROUTES = [Router("/warm-up", tags=["Domains"], route_handlers=[list_warm_ups, set_warm_up])]
