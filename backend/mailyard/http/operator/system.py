"""Lanes, workers, leases and regions, and the bus's dead letters."""

from collections.abc import Callable
from typing import TypeVar

import litestar
from litestar.concurrency import sync_to_thread

from mailyard.errors import Invalid, NotFound, Unavailable
from mailyard.http.site import Html, PageRequest, get, post
from mailyard.monitoring.bulletins import ROLES
from mailyard.stores.bus import DeadLetter

T = TypeVar("T")


@litestar.get("/system")
async def system(request: PageRequest) -> Html:
    """It is most needed while a store is down, so it leaves out only what that store holds."""
    down = await request.yard.monitor.stores_down()
    return await sync_to_thread(_system_page, request, down)


@post("/system/reconcile")
def reconcile(request: PageRequest) -> Html:
    return request.redirect("/operator/system", request.yard.console.machinery.reconcile().in_words)


@get("/dead-letters")
def dead_letters(request: PageRequest) -> Html:
    letters = request.yard.console.dead_letters.chosen()
    shown = [one for one in letters if request.query("topic") in ("", one.topic)]
    return request.render(
        "operator/dead_letters.html",
        page=request.paging().among(shown, lambda one: f"{one.failed_at.isoformat()} {one.id}"),
        topics=sorted({one.topic for one in letters}),
        total=len(shown),
    )


@post("/dead-letters")
def settle(request: PageRequest) -> Html:
    office, back = request.yard.console.dead_letters, request.url_with(cursor=None)
    try:
        letters = _chosen(request)
    except (Invalid, NotFound) as refusal:
        return request.redirect(back, refusal.cause, "warn")
    if request.fields["act"] == "discard":
        office.discard(letters)
        return request.redirect(back, f"Discarded {len(letters):,}.")
    office.replay(letters)
    return request.redirect(back, f"Replayed {len(letters):,}.")


def _chosen(request: PageRequest) -> list[DeadLetter]:
    office = request.yard.console.dead_letters
    if request.fields["act"] == "replay_all":
        return office.chosen(topic=request.query("topic") or None)
    if not (ids := request.fields.all("ids")):
        raise Invalid("Tick at least one.")
    return office.chosen(ids)


def _system_page(request: PageRequest, down: list[str]) -> Html:
    machinery = request.yard.console.machinery
    workers = _unless_down(machinery.workers)
    return request.render(
        "operator/system.html",
        stores={name: name not in down for name in request.yard.stores.servers},
        is_disk_full="disk" in down,
        lanes=_unless_down(machinery.lanes),
        overdue=machinery.overdue(),
        workers=workers,
        missing=[role for role in ROLES if workers and not any(role in one.roles for one in workers)],
        leases=_unless_down(machinery.leases),
        regions=_unless_down(machinery.regions),
        parked=machinery.parked(),
    )


def _unless_down(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except Unavailable:
        return None


ROUTES = [system, reconcile, dead_letters, settle]
