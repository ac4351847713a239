"""The hold on sending after a restore."""

from mailyard.errors import Conflict
from mailyard.http.site import Html, PageRequest, get, post


@get("/recovery")
def show(request: PageRequest) -> Html:
    return request.render("operator/recovery.html", waiting=request.yard.recovery.waiting())


@post("/recovery/release")
def release(request: PageRequest) -> Html:
    try:
        request.yard.recovery.release(nothing_lost=bool(request.fields["nothing_lost"]))
    except Conflict as refusal:
        return request.redirect("/operator/recovery", refusal.cause, "warn")
    return request.redirect("/operator/recovery", "Sending is released.")


ROUTES = [show, release]
