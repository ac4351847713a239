"""What every answer has, and the routes that serve no feature. tests/http/walk tries each route."""

import re

import pytest

from mailyard.errors import Unavailable


@pytest.mark.parametrize("url", ["/sign-in", "/nowhere", "/v1/nowhere", "/static/app.js"])
def test_every_answer_has_the_security_headers(visitor, url):
    headers = visitor.get(url).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["x-content-type-options"], headers["x-frame-options"]) == ("nosniff", "DENY")


def test_a_static_file_is_kept_under_a_digest_and_nothing_else_is_served(visitor):
    page = visitor.get("/sign-in")
    script = visitor.get(re.search(r"/static/app\.js\?v=\w+", page.text)[0])
    assert "javascript" in script.headers["content-type"]
    assert ("immutable" in script.headers["cache-control"], page.headers["cache-control"]) == (
        True,
        "no-store",
    )
    for name in ("..%2fpackage.json", "css", "%00", "x" * 300):
        assert visitor.get(f"/static/{name}").status_code == 404


def test_readiness_follows_the_stores_and_liveness_does_not(visitor, stores, monkeypatch):
    def down():
        raise Unavailable("Down.")

    assert visitor.get("/readyz").status_code == visitor.head("/readyz").status_code == 200
    monkeypatch.setattr(stores.database, "ping", down)
    not_ready = visitor.get("/readyz")
    assert (not_ready.status_code, not_ready.headers["retry-after"]) == (503, "5")
    assert visitor.get("/healthz").status_code == 200
