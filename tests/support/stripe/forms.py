"""Stripe's request bodies and errors.

Bodies are held against the SDK's types of parameters, which are generated from Stripe's OpenAPI description.
"""

import re
import sys
from urllib.parse import parse_qsl

from typing_extensions import is_typeddict


class Refused(Exception):
    def __init__(self, message, status=400, kind="invalid_request_error", code=None):
        self.status = status
        self.body = {"error": {"type": kind, "message": message} | ({"code": code} if code else {})}


def require(condition, message):
    if not condition:
        raise Refused(message)


def find(objects, what, object_id):
    if object_id not in objects:
        raise Refused(f"No such {what}: '{object_id}'", 404, code="resource_missing")
    return objects[object_id]


def parse(text):
    """`items[0][price]=x` becomes {"items": [{"price": "x"}]}."""
    tree = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        *path, last = re.findall(r"[^\[\]]+", name)
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        node[last] = value
    return _with_lists(tree)


def _with_lists(node):
    if not isinstance(node, dict):
        return node
    node = {name: _with_lists(value) for name, value in node.items()}
    return list(node.values()) if node and all(map(str.isdigit, node)) else node


def check(values, shape):
    for name in shape.__required_keys__:
        require(name in values, f"Missing required param: {name}.")
    for name, value in values.items():
        require(name in shape.__annotations__, f"Received unknown parameter: {name}")
        written = str(shape.__annotations__[name])
        if choices := re.findall(r"Literal\[(.*?)\]", written):
            free = re.search(r"\bint\b", written) and str(value).isdigit()
            require(free or not isinstance(value, str) or value in _words(choices), f"Invalid {name}")
        names = vars(sys.modules[shape.__module__])
        for inner in filter(is_typeddict, map(names.get, re.findall(r"\w+", written))):
            for one in value if isinstance(value, list) else [value]:
                check(one, inner)


def _words(choices):
    return [word.strip(" '\\") for word in ",".join(choices).split(",")]
