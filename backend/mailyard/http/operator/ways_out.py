"""The pools of source addresses, and the providers with their breakers."""

from mailyard.delivery.providers.kinds import LABELS
from mailyard.http.site import Html, PageRequest, get, post


@get("/pools")
def pools(request: PageRequest) -> Html:
    return _pools_page(request)


@post("/pools")
def warm(request: PageRequest) -> Html:
    with request.on_refusal(_pools_page):
        ramp = request.yard.console.ways_out.warm(request.fields["address"], warm="warm" in request.fields)
    done = "has no daily limit now" if ramp.warm else f"may send {ramp.limit:,} messages today"
    return request.redirect("/operator/pools", f"{ramp.name} {done}.")


@get("/providers")
def providers(request: PageRequest) -> Html:
    ways_out = request.yard.console.ways_out
    page = ways_out.providers(request.paging(), failing=bool(request.query("failing")))
    return request.render("operator/providers.html", page=page, failing=ways_out.failing(), labels=LABELS)


def _pools_page(request: PageRequest) -> Html:
    ways_out = request.yard.console.ways_out
    return request.render("operator/pools.html", sources=ways_out.sources(), throttles=ways_out.throttles())


ROUTES = [pools, warm, providers]
