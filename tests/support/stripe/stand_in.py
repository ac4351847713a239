"""A stand-in for Stripe on loopback: the API that we call, signed webhooks, Checkout and the portal.

stripe.books                          its objects, and what happens on Stripe's side
stripe.lose_answer("meter_events")    the next such call takes effect, but its caller never hears
stripe.down = True                    every call fails, with no effect
stripe.deliver(client)                posts the webhooks that are waiting
"""

import hmac
import json
import re
import threading
import time
from importlib import import_module

from tests.support.endpoint import HANG_UP, Answer, Endpoint
from tests.support.stripe.books import Books
from tests.support.stripe.forms import Refused, check, parse

KEY = "sk_test_stand_in"
WEBHOOK_SECRET = "whsec_stand_in"
_PRICES = ("starter", "pro", "pro.overage")
_ID = r"([^/]+)"
_API = [
    ("POST customers", Books.create_customer, "CustomerCreate"),
    (f"GET customers/{_ID}", Books.get_customer, "CustomerRetrieve"),
    ("POST checkout/sessions", Books.create_session, "checkout.SessionCreate"),
    ("GET checkout/sessions", Books.list_sessions, "checkout.SessionList"),
    (f"GET checkout/sessions/{_ID}", Books.get_session, "checkout.SessionRetrieve"),
    (f"POST checkout/sessions/{_ID}/expire", Books.expire_session, "checkout.SessionExpire"),
    ("POST billing_portal/sessions", Books.create_portal, "billing_portal.SessionCreate"),
    ("GET subscriptions", Books.list_subscriptions, "SubscriptionList"),
    (f"POST subscriptions/{_ID}", Books.update_subscription, "SubscriptionUpdate"),
    (f"DELETE subscriptions/{_ID}", Books.cancel_subscription, "SubscriptionCancel"),
    (f"GET billing/meters/{_ID}", Books.get_meter, "billing.MeterRetrieve"),
    (f"GET billing/meters/{_ID}/event_summaries", Books.list_summaries, "billing.MeterEventSummaryList"),
    ("POST billing/meter_events", Books.create_meter_event, "billing.MeterEventCreate"),
]


def signed(body, secret=WEBHOOK_SECRET, age=0):
    """The SDK judges a signature's age by the real clock."""
    at = int(time.time()) - age
    signature = hmac.new(secret.encode(), b"%d.%s" % (at, body), "sha256").hexdigest()
    return {"Stripe-Signature": f"t={at},v1={signature}", "Content-Type": "application/json"}


class StandIn:
    def __init__(self, clock):
        self.endpoint = Endpoint()
        self.endpoint.default = self._answer
        self.url = self.endpoint.url
        self.books = Books(clock, self.url)
        for name in _PRICES:
            self.books.add_price(_price(name), metered=name.endswith(".overage"))
        self.settings = {
            "stripe_key": KEY,
            "stripe_webhook_secret": WEBHOOK_SECRET,
            "stripe_url": self.url,
            "plan_prices": ",".join(f"{name}={_price(name)}" for name in _PRICES),
        }
        self.down = False
        self._before, self._lost = {}, set()
        self._lock = threading.RLock()

    def lose_answer(self, path_end):
        self._lost.add(path_end)

    def before(self, path_end, action):
        """Just before the next such call takes effect. The action may raise Refused."""
        self._before[path_end] = action

    def deliver(self, client, events=None):
        if events is None:
            with self._lock:
                events, self.books.events = self.books.events, []
        for event in events:
            body = json.dumps(event).encode()
            answer = client.post("/webhooks/stripe", content=body, headers=signed(body))
            assert answer.status_code == 200, answer.text

    def _answer(self, request):
        path, _, query = request.path.partition("?")
        last = path.rpartition("/")[2]
        with self._lock:
            try:
                if not path.startswith("/v1/"):
                    return self._page(request, *path[1:].split("/"))
                self._before.pop(last, lambda: None)()
                body = json.dumps(self._call(request, path, parse(query or request.body.decode())))
            except Refused as refusal:
                return Answer(refusal.status, refusal.body)
            if last in self._lost:
                self._lost.remove(last)
                return HANG_UP
        return Answer(200, body, {"Request-Id": "req_1"})

    def _call(self, request, path, form):
        if self.down:
            raise Refused("Something went wrong on Stripe's end.", 503, "api_error")
        if request.headers.get("authorization") != f"Bearer {KEY}":
            raise Refused("Invalid API Key provided: sk_test_***", 401)
        for pattern, handler, shape in _API:
            if found := re.fullmatch(pattern, f"{request.method} {path.removeprefix('/v1/')}"):
                module, _, name = f"stripe.params.{shape}Params".rpartition(".")
                check(form, getattr(import_module(module), name))
                return handler(self.books, form, *found.groups())
        raise Refused(f"Unrecognized request URL ({request.method}: {path}).", 404)

    def _page(self, request, kind, page_id=""):
        books = self.books
        if kind == "pay":
            session = books.get_session({}, page_id)
            if request.method == "GET":
                return _html("Checkout", "Subscribe", session["cancel_url"])
            books.pay(page_id)
            return Answer(303, headers={"Location": session["success_url"]})
        if kind == "portal":
            portal = books.portals[page_id]
            if request.method == "GET":
                return _html("Customer portal", "Pay with a new card", portal["return_url"])
            books.card_works = True
            for subscription in books.list_subscriptions(portal)["data"]:
                books.collect(subscription)
            return Answer(303, headers={"Location": portal["return_url"]})
        return Answer(404)


def _price(name):
    return f"price_{name.replace('.', '_')}"


def _html(title, button, back):
    page = f'<h1>{title}</h1><form method="post" action="?"><button>{button}</button></form>'
    head = f'<!doctype html><title>{title}</title><link rel="icon" href="data:,">'
    return Answer(200, f'{head}{page}<a href="{back}">Back</a>', {"Content-Type": "text/html"})
