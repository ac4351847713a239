"""No route takes another tenant's id, wherever in a request it is put.

Each place for an id is tried with the caller's own, and with the other tenant's. The second must be answered
as an id that does not exist is, and the first must not: so the request did reach the check.
"""

import re
from contextlib import closing
from dataclasses import dataclass, field
from html import unescape
from itertools import takewhile
from operator import eq
from urllib.parse import quote, unquote

import pytest

from mailyard.http.site.forms import Fields
from mailyard.http.site.request import PageRequest
from tests.http.walk.probes import Unknown, described_fields, holds_an_id, in_any_row, probes_of
from tests.http.walk.routes import Door, behind, every_route
from tests.http.walk.samples import MAY_STORE_ANY_ID, NO_IDS, NOT_LOOKED_UP, SAMPLES, SHOW_NOTHING
from tests.http.walk.snapshot import Snapshot
from tests.support.mail_api import once
from tests.support.web import Dashboard
from tests.support.workspace import Workspace
from tests.support.yard import on_adapters

OPAQUE = r"[a-z]{3}_[0-9a-f]{27}"
_ECHOES = {"idempotency_keys"}
_RANDOM = re.compile(rf"{OPAQUE}|[0-9a-f]{{8,}}")
# How a page passes an id on: in a link, a field or a choice.
PASSED_ON = re.compile(
    rf'[?&]([\w.]+)={OPAQUE}|name="([\w.]+)"[^>]* value="{OPAQUE}"'
    rf'|<select[^>]* name="([\w.]+)"(?:(?!</select).)*? value="{OPAQUE}"',
    re.DOTALL,
)


@dataclass(frozen=True)
class Answer:
    status: int
    said: str = field(repr=False)
    wrote: frozenset


class Walk:
    def __init__(self, ours, theirs, their_rows, clients, snapshot):
        self.ours, self.theirs, self.clients, self.snapshot = ours, theirs, clients, snapshot
        self.their_rows = their_rows
        self.their_ids = {one for _, row in their_rows for one in re.findall(OPAQUE, str(row))}
        self.document = clients[Door.KEY].get("/v1/openapi.json").json()
        self.faults, self.tried, self.read, self.passed_on = [], 0, set(), set()
        self.fields_tried = set()

    def noting(self, read, in_query):
        """A page declares no fields, so they are learned as it reads them."""

        def noted(owner, name):
            self.read.add((in_any_row(name), in_query))
            return read(owner, name)

        return noted

    def visit(self, route):
        self.read.clear()
        probes = probes_of(route)
        for probe in probes:
            self._try(probe, probe.places())
        done = set().union(*(probe.fields() for probe in probes))
        described = described_fields(self.document, route)
        while left := {one for one in self.read | described if one[0] not in done}:
            name, in_query = min(left)
            if (in_query or route.method != "GET") and holds_an_id(name, route):
                done.add(name)
                probe = probes[0].adding(name, in_query=in_query)
                self._try(probe, [place for place in probe.places() if place[2] == name])
            described.discard((name, in_query))
            self.read.discard((name, in_query))

    def _try(self, probe, places):
        own = self._ask(probe, {})
        for number, kind, name in places:
            where, real = f"{probe.route} {name or kind}", self.theirs.ids[kind]
            self.tried += 1
            self.fields_tried.add(in_any_row(name))
            foreign = self._ask(probe, {number: real})
            if foreign.status == 404 != own.status and not foreign.wrote:
                continue
            unknown = self._ask(probe, {number: self._made_up(real)})
            if foreign != unknown:
                same = len(list(takewhile(bool, map(eq, foreign.said, unknown.said))))
                told = [(one, one.said[max(0, same - 60) : same + 40]) for one in (foreign, unknown)]
                self.faults.append(f"{where}: theirs gets {told[0]}, but one that does not exist {told[1]}")
            elif (
                not name and foreign.status < 400 and re.fullmatch(OPAQUE, real) and where not in SHOW_NOTHING
            ):
                self.faults.append(f"{where}: theirs is not refused, but gets {foreign}")
            elif where not in NOT_LOOKED_UP and self._plain(own, self.ours.ids[kind]) == unknown:
                self.faults.append(f"{where}: our own id gets no further: {own} {_gist(own.said)}")

    def _ask(self, probe, swaps):
        route, (path, query, body) = probe.route, probe.filled(self.ours.ids, swaps)
        client = self.clients[route.door]
        cookies, form = list(client.cookies.jar), route.door in (Door.DASHBOARD, Door.WEBMAIL)
        options = {"data": body} if form else {"json": body, "headers": once()}
        if body and "file" in body:
            options = {"files": {"file": ("file.csv", body.pop("file"))}, "data": body}
        response = client.request(route.method, quote(path), params=query, follow_redirects=False, **options)
        client.cookies.clear()
        for cookie in cookies:
            client.cookies.jar.set_cookie(cookie)
        gone, come = self.snapshot.restore()
        headers = (response.headers.get(name, "") for name in ("location", "hx-redirect", "set-cookie"))
        said = unquote(unescape(" ".join([*headers, response.text])))
        answer = Answer(response.status_code, said, frozenset(table for table, _ in come | gone) - _ECHOES)
        for sent in swaps.values():
            answer = self._plain(answer, sent)
            said = said.replace(sent, "")
        self.passed_on.update(*PASSED_ON.findall(said))
        for fault, found in {
            "crashes": response.status_code == 500,
            "shows their data": self.theirs.mark in said.lower() or self._their_ids_in(said),
            "changes their data": {table for table, _ in gone & self.their_rows},
            "stores their id": str(route) not in MAY_STORE_ANY_ID
            and {table for table, row in come if self._their_ids_in(str(row))} - _ECHOES,
        }.items():
            if found:
                self.faults.append(f"{route} with {path} {query} {body} {fault}: {found}")
        return answer

    def _their_ids_in(self, text):
        return self.their_ids.intersection(re.findall(OPAQUE, text))

    def _made_up(self, real):
        if self.theirs.mark in real:
            return real.replace(self.theirs.mark, "wombit")
        return real[:-2] + ("11" if real.endswith("00") else "00")

    @staticmethod
    def _plain(answer, sent):
        """Without the id that it was asked about, and those that it has just made."""
        return Answer(answer.status, _RANDOM.sub("ID", answer.said.replace(sent, "ID")), answer.wrote)


def _gist(said):
    return " ".join(re.findall(r'(?:class="[^"]*(?:error|notice)[^>]*>|"detail":|flash=)(.{1,160})', said))[
        :300
    ]


@pytest.fixture
def walk(yard, app, visitor, open_client, webmail_for, monkeypatch):
    theirs = Workspace(yard, visitor, "wombat")
    with closing(Snapshot(yard.settings.data_dir)) as snapshot:
        their_rows = {row for row in snapshot.rows() if re.search(OPAQUE, str(row))}
    ours = Workspace(yard, visitor, "quokka")
    clients = {door: open_client(Dashboard(app)) for door in (Door.KEY, Door.TOKEN, Door.DASHBOARD)}
    clients[Door.KEY].headers["Authorization"] = f"Bearer {ours.key}"
    clients[Door.TOKEN].headers["Authorization"] = f"Bearer {ours.token}"
    clients[Door.DASHBOARD].sign_in(yard, ours.owner)
    clients[Door.WEBMAIL] = webmail_for(ours.mailbox)
    for client in clients.values():
        client.event_hooks["response"].clear()  # It keeps the CSRF token that it has.
    monkeypatch.setattr(yard.stores.blobs, "unpin", lambda *_, **__: None)  # The snapshot has no files.
    with closing(Snapshot(yard.settings.data_dir)) as snapshot:
        walk = Walk(ours, theirs, their_rows & snapshot.rows(), clients, snapshot)
        for owner, method in ((Fields, "__getitem__"), (Fields, "all"), (PageRequest, "query")):
            monkeypatch.setattr(owner, method, walk.noting(getattr(owner, method), owner is PageRequest))
        yield walk


@on_adapters("sqlite")
def test_no_route_takes_shows_or_changes_what_is_another_tenants(walk):
    for route in behind(Door.KEY, Door.TOKEN, Door.DASHBOARD, Door.WEBMAIL):
        try:
            walk.visit(route)
        except Unknown as unknown:
            walk.faults.append(f"{route}: {unknown}")
    strange = set(map(in_any_row, walk.passed_on)) - walk.fields_tried - NO_IDS
    walk.faults += [
        f"a page puts an id in the field {name}, which the walk has not tried" for name in strange
    ]
    if walk.faults:
        pytest.fail("\n".join(walk.faults), pytrace=False)
    assert walk.tried > 500


def test_each_sample_is_of_a_route_that_exists():
    assert {*SAMPLES, *(one.rpartition(" ")[0] for one in NOT_LOOKED_UP)} <= set(map(str, every_route()))
