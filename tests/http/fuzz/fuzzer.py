"""Sends what schemathesis generates, and has it judge the answers by the API's own description.

Random ids would end at 404, and a body that is wrong in every field at its first check. So each case is given
a workspace's real ids, and is also sent one field at a time, on top of a request that succeeds.
"""

import json
import re
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from random import Random
from traceback import format_exc
from urllib.parse import quote

import httpx
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from tests.http.fuzz.odd import oddities
from tests.http.fuzz.resend import with_resend
from tests.http.fuzz.samples import FILES, IN_A_LIST, SAMPLES
from tests.http.walk.probes import probes_of
from tests.http.walk.routes import Door, every_route
from tests.http.walk.samples import FIELDS
from tests.support.mail_api import once

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
MOST_ODD = 300
"""For one operation. An object whose keys are free has fields without end."""
JSON, FORM, UPLOAD = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"


@dataclass(frozen=True)
class Call:
    path: str
    query: dict
    body: object
    headers: dict


class Fuzzer:
    def __init__(self, client, workspace, snapshot, lot):
        self.client, self.workspace, self.snapshot, self.lot = client, workspace, snapshot, lot
        self.schema = schemathesis.openapi.from_dict(with_resend(client.get("/v1/openapi.json").json()))
        self.operations = {one.ok().label: one.ok() for one in self.schema.get_all_operations()}
        self.routes = {str(route): route for route in every_route()}
        self.faults, self.succeeded, self.sent = {}, 0, 0
        self._random, self._tried = Random(lot), set()
        self._taken = defaultdict(list)

    @contextmanager
    def trying(self, label):
        """An exception is one operation's fault, and does not end the run."""
        try:
            yield
        except Exception as error:
            self.blame(label, repr(error), format_exc(-3))
            self.snapshot.restore()

    def try_sample(self, label):
        return self._send(label, self._sample(label))

    def try_random(self, label, mode, examples):
        cases = []

        @seed(f"{self.lot} {label}")
        @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(self.operations[label].as_strategy(mode))
        def collect(case):
            cases.append(case)

        with suppress(Unsatisfiable):  # Some operations take nothing that could be wrong.
            collect()
        self._try(label, cases)

    def try_boundaries(self, label):
        operation = self.operations[label]
        cases = self.schema.iter_coverage_cases(
            operation, generation_modes=list(GenerationMode), generation_config=self.schema.config.generation
        )
        self._try(label, [case for case in cases if case.method.upper() == operation.method.upper()])

    def try_odd_values(self, label):
        """Each in each field of the requests that have succeeded so far, once."""
        calls, sample = {}, self._sample(label)
        for call in [sample, *self._taken.pop(label, ())]:
            for part in ("query", "body"):
                for change, one in oddities(getattr(call, part), part):
                    calls.setdefault(change, replace(call, **{part: one}))
        real = dict(zip(label.split()[1].split("/"), sample.path.split("/"), strict=True))
        for change, odd in oddities({name: one for name, one in real.items() if "{" in name}):
            steps = (quote(one, "@", errors="surrogatepass") for one in (real | odd).values())
            calls[change] = replace(sample, path="/".join(steps))
        for call in list(calls.values())[:MOST_ODD]:
            self._send(label, call)

    def blame(self, label, fault, evidence):
        """The first of each kind is kept, and shown at once, since a long run may be cut short."""
        if (label, fault) not in self.faults:
            self.faults[label, fault] = f"{label}: {fault}. {' '.join(evidence.split()):.900}"
            print("Fault in", self.faults[label, fault], flush=True)

    def _try(self, label, cases):
        sample = self._sample(label)
        calls = [call for case in cases for call in self._calls(case, sample)]
        # Every route reads its path and its headers in much the same way, so a few of those will do.
        edges = [call for case in cases for call in self._calls_with_other_edges(case, sample)]
        for call in calls + self._random.sample(edges, min(len(edges), 2)):
            if (key := (label, repr(call))) not in self._tried:
                self._tried.add(key)
                self._send(label, call)

    def _calls(self, case, sample):
        query = self._with_real_ids(dict(case.query or {}))
        is_json = isinstance(case.body, dict | list | str | int | float | None)
        body = self._with_real_ids(case.body) if is_json else sample.body
        if case.meta.phase.name.value != "coverage" or not isinstance(
            body, dict
        ):  # Those differ in one field.
            yield Call(sample.path, query, body, {})
        yield from (replace(sample, query=one) for one in _grafts(sample.query, query))
        yield from (replace(sample, body=one) for one in _grafts(sample.body, body))

    def _calls_with_other_edges(self, case, sample):
        if case.headers:
            yield replace(sample, headers=dict(case.headers))
        real = dict(zip(case.path.split("/"), sample.path.split("/"), strict=True))
        for name, value in (case.path_parameters or {}).items():
            if str(value).strip(".") and not re.search("(?i)/|%2f", str(value)):  # Else it is another route.
                yield replace(sample, path="/".join((real | {f"{{{name}}}": str(value)}).values()))

    def _with_real_ids(self, value, name=""):
        if isinstance(value, dict):
            return {key: self._with_real_ids(one, key) for key, one in value.items()}
        if isinstance(value, list):
            return [self._with_real_ids(one, name) for one in value]
        kind = FIELDS.get(name)
        if isinstance(value, str) and isinstance(kind, str) and self._random.random() < 0.8:
            return self.workspace.ids[kind]
        return value

    def _sample(self, label):
        probe = probes_of(self.routes[label], SAMPLES)[0]
        path, query, body = probe.filled(self.workspace.ids, {})
        return Call(path, query, [body] if label in IN_A_LIST else body, {})

    def _send(self, label, call):
        response = self._judged(label, call)
        if response and response.is_success:
            self._taken[label].append(call)
            if not label.startswith("GET "):
                self._read_back(label, call, response)
        self.snapshot.restore()
        return response

    def _read_back(self, label, call, response):
        """What was accepted must not break the routes that show it."""
        route, path = label.split()[1], call.path
        if made := re.match(r'\{"id":"(\w+)"', response.text):
            for other in filter(re.compile(rf"GET {re.escape(route)}/{{\w+}}").fullmatch, self.operations):
                self._judged(other, Call(f"{path}/{made[1]}", {}, None, {}), after=call)
        for _ in range(2):
            if f"GET {route}" in self.operations:
                self._judged(f"GET {route}", Call(path, {}, None, {}), after=call)
            route, path = route.rpartition("/")[0], path.rpartition("/")[0]

    def _judged(self, label, call, after=None):
        operation = self.operations[label]
        try:
            request = self._request(label, call)
        except (TypeError, UnicodeError, httpx.InvalidURL):  # HTTP or JSON cannot carry it.
            return None
        request.read()  # Schemathesis looks at the body, which for an upload is a stream.
        response = self.client.send(request, follow_redirects=False)
        self.sent += 1
        self.succeeded += response.is_success
        try:
            operation.Case(
                path_parameters={one.name: 1 for one in operation.path_parameters}
            ).validate_response(response, CHECKS)
        except FailureGroup as failures:
            first = failures.exceptions[0]
            self.blame(
                label, f"{response.status_code} {first.title}", f"{first.message:.200} {after or call!a}"
            )
        return response

    def _request(self, label, call):
        operation, door = self.operations[label], self.routes[label].door
        secret = self.workspace.token if door is Door.TOKEN else self.workspace.key
        headers = once() | call.headers | {"Authorization": f"Bearer {secret}"}
        kind = next((body.media_type for body in operation.body), JSON)
        if call.body is None:
            content = {}
        elif kind == JSON or not isinstance(call.body, dict):
            content, headers["Content-Type"] = {"content": json.dumps(call.body)}, kind
        elif kind == FORM:
            content = {"data": call.body}
        else:
            content = {"files": {name: _part(name, value) for name, value in call.body.items()}}
        method = operation.method.upper()
        return self.client.build_request(method, call.path, params=call.query, headers=headers, **content)


def _part(name, value):
    content = value if isinstance(value, str | bytes) else json.dumps(value)
    return ("file.csv" if name == "file" else None, FILES.get(content, content))


def _grafts(stock, scion):
    """`stock`, each time with one part of `scion` in the place of its own."""
    if isinstance(stock, dict) and isinstance(scion, dict):
        for name, value in scion.items():
            yield stock | {name: value}
            yield from (stock | {name: one} for one in _grafts(stock.get(name), value))
    elif isinstance(stock, list) and isinstance(scion, list) and stock and scion:
        yield from ([one, *stock[1:]] for one in _grafts(stock[0], scion[0]))
