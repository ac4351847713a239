"""Following links from page to page, and seeing one page of each kind."""

import os
import re
from collections import Counter, deque
from urllib.parse import parse_qs, urlsplit

from litestar.exceptions import HTTPException

from e2e.tour.checks import faults_of
from e2e.tour.sheets import Sheets
from tests.http.walk.routes import every_route

ONLY = re.compile(os.environ.get("ONLY", ""))
_NOT_PAGES = ("/v1/", "/static/", "/emails", "/sign-on")
_SHOWN = {
    "/campaigns/{campaign_id}": 4,
    "/templates/{template_id}": 2,
    "/mail/{mailbox_id}/folders/{slug}": 3,
}
"""Pages that look different for different things. Of any other, one is enough."""
_DIALOGS = """() => [...document.querySelectorAll("dialog:not(#confirm)")]
  .map(one => [one.id, one.querySelector("form")?.getAttribute("action") ?? ""])"""


class Crawl:
    """`faults` gains a line for each thing that is wrong."""

    def __init__(self, page, app, name):
        self._page, self._app, self._sheets = page, app, Sheets(name)
        self._paths = {(one.handler.handler_id, one.path.count("/")): one.path for one in every_route()}
        self._tried, self._kinds, self._opened = set(), Counter(), set()
        self.faults, self.reached = [], set()

    def follow(self, *starts, skipping=()):
        """Every link that is found must work. Routes in `skipping` are left to another crawl."""
        waiting = deque((url, None) for url in starts)
        while waiting:
            url, source = waiting.popleft()
            parts = urlsplit(url)
            route, query = self._route_of(parts.path), tuple(sorted(parse_qs(parts.query)))
            if url in self._tried or url.startswith(_NOT_PAGES) or route in skipping:
                continue
            if self._kinds[route, query] >= (1 if query else _SHOWN.get(route, 1)):
                continue
            self._tried.add(url)
            answer = self._page.request.get(url, max_redirects=0)
            self._kinds[route, query] += answer.ok or not source
            if answer.status >= (400 if source else 500):
                self.faults.append(f"{source or 'The route table'} leads to {url}: {answer.status}")
            elif answer.headers.get("location", "").startswith("/"):
                self.reached.add(route)
                waiting.appendleft((answer.headers["location"], url))
            elif answer.ok:
                is_first = route not in self.reached
                self.reached.add(route)
                if _is_page(answer):
                    waiting.extend((link, url) for link in _links(answer.text()))
                    if is_first or not query:
                        self.see(url, answer.text().count("<dialog") > 1)

    def see(self, url, has_dialogs=True):
        if ONLY.search(url) or (ONLY.search("dialog") and has_dialogs):
            self._page.goto(url)
            self.look(url)
            self.open_dialogs(url)

    def open_dialogs(self, label):
        """Each of the page's that no earlier page had."""
        for name, action in self._page.evaluate(_DIALOGS):
            if (kind := re.sub(r"\w{24,}|\d", "", name + action)) not in self._opened:
                self._opened.add(kind)
                self._page.evaluate("name => document.getElementById(name).showModal()", name)
                self.look(f"{label}, dialog {name}")
                self._page.keyboard.press("Escape")

    def look(self, label):
        """At the page as it is now."""
        if ONLY.search(label):
            self.faults += [f"{label}: {fault}" for fault in faults_of(self._page, self._sheets, label)]
            print(label, flush=True)

    def finish(self):
        self._sheets.save()
        assert not self.faults, "\n".join(self.faults)

    def _route_of(self, path):
        try:
            handler = self._app.asgi_router.handle_routing(path, "GET")[1]
        except HTTPException:
            return path
        return self._paths.get((handler.handler_id, path.count("/")), path)


def _is_page(answer):
    """Not a fragment, a download or a framed message."""
    return answer.headers.get("content-type", "").startswith("text/html") and "<main" in answer.text()


def _links(html):
    return [one.replace("&amp;", "&") for one in re.findall(r'<a [^>]*href="(/(?!/)[^"#]*)', html)]
