"""Requests with `{kind}` wherever an id goes, made from a route, its sample and the API's own description."""

import json
import re
from dataclasses import dataclass, replace

from tests.http.walk.routes import Route
from tests.http.walk.samples import FIELDS, IN_PATHS, NO_IDS, SAMPLES

PLACE = re.compile(r"\{(\w+)\}")
_LIKE_AN_ID = re.compile(r"(^|[._])ids?$")
_ROW = re.compile(r"\.\d+\.")


class Unknown(Exception):
    """The walk cannot try this route until samples.py says more."""


@dataclass(frozen=True)
class Probe:
    route: Route
    path: str
    query: dict
    body: dict | None

    @property
    def text(self):
        return json.dumps([self.path, self.query, self.body])

    def places(self):
        """Each as (its number, its kind, the field that it is in)."""
        fields = [("", self.path), *_leaves(self.query), *_leaves(self.body or {})]
        found = [(kind, name) for name, text in fields for kind in PLACE.findall(str(text))]
        return [(number, kind, name) for number, (kind, name) in enumerate(found)]

    def fields(self):
        return {in_any_row(name) for *_, name in self.places()}

    def filled(self, ids, swaps):
        """The path, the query and the body. `swaps` gives other values, by the number of their place."""
        values = iter(swaps.get(number, ids[kind]) for number, kind, _ in self.places())
        return json.loads(PLACE.sub(lambda _: next(values), self.text))

    def adding(self, name, *, in_query):
        kind = _choose(FIELDS, name, self.route)
        value = [f"{{{kind}}}"] if name.endswith("ids") else f"{{{kind}}}"
        if "." in name and self.route.path.startswith("/v1/"):
            raise Unknown(f"{name} is in no sample")
        if in_query:
            return replace(self, query=self.query | {name: value})
        return replace(self, body=(self.body or {}) | {name: value})


def probes_of(route, preferred=()):
    path = PLACE.sub(lambda match: _choose(IN_PATHS, match[1], route), route.path)
    samples = (preferred if str(route) in preferred else SAMPLES).get(str(route), {})
    return [
        Probe(
            route,
            path.replace(*sample.get("/", "=").split("=")),
            {name[1:]: value for name, value in sample.items() if name.startswith("?")},
            None
            if route.method in ("GET", "DELETE")
            else {n: v for n, v in sample.items() if n[0] not in "?/"},
        )
        for sample in (samples if isinstance(samples, list) else [samples])
    ]


def in_any_row(name):
    return _ROW.sub(".", name)


def holds_an_id(name, route):
    if name in FIELDS:
        return _choose(FIELDS, name, route) is not None
    return name not in NO_IDS and bool(_LIKE_AN_ID.search(name))


def described_fields(document, route):
    """Those that OpenAPI gives the route, each as (its name, whether it is in the query)."""
    operation = document["paths"].get(route.path, {}).get(route.method.lower(), {})
    found = {(one["name"], True) for one in operation.get("parameters", ()) if one["in"] == "query"}

    def walk(schema, name, seen):
        if reference := schema.get("$ref"):
            if reference not in seen:
                walk(
                    document["components"]["schemas"][reference.rpartition("/")[2]], name, {*seen, reference}
                )
            return
        for inner in filter(None, (*schema.get("oneOf", ()), *schema.get("anyOf", ()), schema.get("items"))):
            walk(inner, name, seen)
        for key, inner in schema.get("properties", {}).items():
            found.add((f"{name}{key}", False))
            walk(inner, f"{name}{key}.", seen)

    for content in operation.get("requestBody", {}).get("content", {}).values():
        walk(content["schema"], "", set())
    return found


def _choose(table, name, route):
    """An entry is one answer, or answers by a part of the path, of which the first that fits is taken."""
    entry = table.get(name, {})
    choices = entry if isinstance(entry, dict) else {"": entry}
    for part, choice in choices.items():
        if part in str(route):
            return choice
    raise Unknown(f"no real id is known for {name}")


def _leaves(value, name=""):
    if isinstance(value, dict):
        return [leaf for key, one in value.items() for leaf in _leaves(one, f"{name}.{key}".lstrip("."))]
    if isinstance(value, list):
        return [leaf for one in value for leaf in _leaves(one, name)]
    return [(name, value)]
