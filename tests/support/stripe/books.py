"""One Stripe account's objects, and the rules that Stripe's reference gives for them."""

import secrets
from copy import deepcopy

from tests.support.stripe.forms import Refused, find, require

DAY = 24 * 3600
PERIOD = 30 * DAY
DRAFT = 3600
"""A period's invoice takes late usage for so long."""
AGGREGATION = 600
"""Summaries lag behind events."""
METER = {
    "id": "mtr_sends",
    "object": "billing.meter",
    "event_name": "extra_sends",
    "event_time_window": None,
    "default_aggregation": {"formula": "sum"},
    "customer_mapping": {"type": "by_id", "event_payload_key": "stripe_customer_id"},
    "value_settings": {"event_payload_key": "value"},
}


def listing(objects):
    return {"object": "list", "data": list(objects), "has_more": False, "url": ""}


class Books:
    def __init__(self, clock, url):
        self.clock, self.url = clock, url
        self.prices, self.customers, self.sessions, self.subscriptions, self.portals = {}, {}, {}, {}, {}
        self.meters = {METER["id"]: dict(METER)}
        self.meter_events = []
        self.events = []
        """Not yet delivered."""
        self.card_works = True

    @property
    def now(self):
        return int(self.clock().timestamp())

    def add_price(self, price_id, metered=False):
        usage = {
            "usage_type": "metered" if metered else "licensed",
            "meter": METER["id"] if metered else None,
        }
        self.prices[price_id] = {
            "id": price_id,
            "object": "price",
            "recurring": {"interval": "month", **usage},
        }

    # The API

    def create_customer(self, form):
        return self._announce("customer.created", self._add(self.customers, "cus", "customer", **form))

    def get_customer(self, form, customer):
        return find(self.customers, "customer", customer)

    def create_session(self, form):
        self._customer(form["customer"])
        require(form["mode"] == "subscription", "Recurring prices need subscription mode.")
        require("success_url" in form, "Missing required param: success_url.")
        self._items(form["line_items"], 0)
        session = self._add(self.sessions, "cs_test", "checkout.session", status="open", **form)
        session |= {"url": f"{self.url}/pay/{session['id']}#fid=a%2Fb", "subscription": None}
        return session

    def list_sessions(self, form):
        self._customer(form["customer"])
        wanted = (form["customer"], form["status"])
        return listing(one for one in self.sessions.values() if (one["customer"], one["status"]) == wanted)

    def get_session(self, form, session_id):
        return find(self.sessions, "checkout.session", session_id)

    def expire_session(self, form, session_id):
        session = self.get_session(form, session_id)
        require(session["status"] == "open", "Only a session that is open can be expired.")
        session |= {"status": "expired", "url": None}
        return self._announce("checkout.session.expired", session)

    def create_portal(self, form):
        self._customer(form["customer"])
        portal = self._add(self.portals, "bps", "billing_portal.session", **form)
        return portal | {"url": f"{self.url}/portal/{portal['id']}"}

    def list_subscriptions(self, form):
        find(self.customers, "customer", form["customer"])
        theirs = (one for one in reversed(self.subscriptions.values()) if one["customer"] == form["customer"])
        return listing(one for one in theirs if form.get("status") == "all" or one["status"] != "canceled")

    def update_subscription(self, form, subscription_id):
        subscription = self._live(subscription_id)
        items = subscription["items"]["data"]
        end = items[0]["current_period_end"]
        require(not {"cancel_at", "cancel_at_period_end"} <= form.keys(), "Give only one of the two.")
        if changes := form.get("items"):
            gone = [
                find({i["id"]: i for i in items}, "item", one["id"]) for one in changes if "deleted" in one
            ]
            items = [item for item in items if item not in gone]
            items += self._items([one for one in changes if "id" not in one], end - PERIOD)
            require(items, "A subscription must have at least one active plan.")
            require(len({item["price"]["id"] for item in items}) == len(items), "A price is there twice.")
            if not self.card_works and form.get("payment_behavior") == "error_if_incomplete":
                raise Refused("Your card was declined.", 402, "card_error", "card_declined")
            subscription["items"] = listing(items)
        if "cancel_at_period_end" in form:
            flag = form["cancel_at_period_end"] == "true"
            if flag or subscription["cancel_at_period_end"]:
                subscription |= {"cancel_at_period_end": flag, "cancel_at": end if flag else None}
        if "cancel_at" in form:
            subscription["cancel_at"] = int(form["cancel_at"]) if form["cancel_at"] else None
        return self._announce("customer.subscription.updated", subscription)

    def cancel_subscription(self, form, subscription_id, at=None):
        subscription = self._live(subscription_id)
        subscription |= {"status": "canceled", "ended_at": at or self.now}
        return self._announce("customer.subscription.deleted", subscription)

    def get_meter(self, form, meter_id):
        return find(self.meters, "meter", meter_id)

    def create_meter_event(self, form):
        identifier, at, payload = form["identifier"], int(form.get("timestamp", self.now)), form["payload"]
        require(form["event_name"] == METER["event_name"], "No active meter has that event name.")
        require(self.now - 35 * DAY <= at <= self.now + 300, "The timestamp is out of range.")
        remembered = (one["identifier"] for one in self.meter_events if one["created"] > self.now - DAY)
        require(identifier not in remembered, f"An event already exists with identifier {identifier}.")
        event = {"object": "billing.meter_event", **form, "timestamp": at, "created": self.now}
        self.meter_events.append(event | {"billed": self._is_billed(payload["stripe_customer_id"], at)})
        return event

    def list_summaries(self, form, meter_id):
        find(self.meters, "meter", meter_id)
        start, end = int(form["start_time"]), int(form["end_time"])
        require(start < end and not start % 60 and not end % 60, "Times must be aligned with minutes.")
        value = sum(
            int(one["payload"]["value"])
            for one in self.meter_events
            if one["payload"]["stripe_customer_id"] == form["customer"]
            and start <= one["timestamp"] < end
            and one["created"] <= self.now - AGGREGATION
        )
        return listing([{"object": "billing.meter_event_summary", "aggregated_value": float(value)}])

    # What happens on Stripe's side

    def pay(self, session_id):
        session = self.sessions[session_id]
        require(session["status"] == "open", "This session has expired.")
        subscription = self._add(self.subscriptions, "sub", "subscription", customer=session["customer"])
        subscription |= {
            "status": "active",
            "cancel_at": None,
            "cancel_at_period_end": False,
            "ended_at": None,
        }
        subscription["items"] = listing(self._items(session["line_items"], self.now))
        session |= {"status": "complete", "subscription": subscription["id"], "url": None}
        self._announce("customer.subscription.created", subscription)
        self._announce("checkout.session.completed", session)
        return subscription

    def end_period(self, subscription):
        """Renews it, or ends it if it was to be cancelled. Call it once the clock has passed the end."""
        end = subscription["items"]["data"][0]["current_period_end"]
        assert end <= self.now
        if subscription["cancel_at"]:
            self.cancel_subscription({}, subscription["id"], end)
            return
        for item in subscription["items"]["data"]:
            item |= {"current_period_start": end, "current_period_end": end + PERIOD}
        self.collect(subscription)

    def collect(self, subscription):
        subscription["status"] = "active" if self.card_works else "past_due"
        invoice = self._add({}, "in", "invoice", customer=subscription["customer"])
        self._announce("invoice.paid" if self.card_works else "invoice.payment_failed", invoice)
        self._announce("customer.subscription.updated", subscription)

    def delete_customer(self, customer):
        for subscription in self.list_subscriptions({"customer": customer})["data"]:
            self.cancel_subscription({}, subscription["id"])
        self.customers[customer] = {"id": customer, "object": "customer", "deleted": True}

    @property
    def billed(self):
        """The metered usage that is, or will be, on an invoice."""
        return sum(int(one["payload"]["value"]) for one in self.meter_events if one["billed"])

    def _is_billed(self, customer, at):
        for subscription in self.list_subscriptions({"customer": customer, "status": "all"})["data"]:
            for item in subscription["items"]["data"]:
                start, end = item["current_period_start"], subscription["ended_at"]
                in_time = at >= start or self.now < start + DRAFT
                open_still = not end or (at < end and self.now < end + DRAFT)
                if item["price"]["recurring"]["meter"] and at >= item["created"] and in_time and open_still:
                    return True
        return False

    def _items(self, lines, start):
        items = []
        for line in lines:
            price = find(self.prices, "price", line["price"])
            metered = price["recurring"]["usage_type"] == "metered"
            require(("quantity" in line) != metered, "Only a licensed price takes a quantity, and needs one.")
            period = {"current_period_start": start, "current_period_end": start + PERIOD}
            items.append(self._add({}, "si", "subscription_item", price=price, **period))
        return items

    def _customer(self, customer):
        live = {key: one for key, one in self.customers.items() if "deleted" not in one}
        return find(live, "customer", customer)

    def _live(self, subscription_id):
        subscription = find(self.subscriptions, "subscription", subscription_id)
        require(subscription["status"] != "canceled", "A canceled subscription cannot be changed.")
        return subscription

    def _add(self, objects, prefix, kind, **fields):
        made = {"id": f"{prefix}_{secrets.token_hex(8)}", "object": kind, "created": self.now, **fields}
        objects[made["id"]] = made
        return made

    def _announce(self, kind, about):
        self.events.append(self._add({}, "evt", "event", type=kind, data={"object": deepcopy(about)}))
        return about
