from datetime import timedelta
from ipaddress import ip_address

import pytest

from mailyard.accounts.audit.actors import SYSTEM, Actor, ActorKind, acting
from mailyard.accounts.audit.entries import Filter
from mailyard.audience.changes import Action, Change
from mailyard.errors import Conflict
from mailyard.mail.trail import Stream
from mailyard.mailboxes.directory.directory import Changes
from mailyard.paging import Paging
from mailyard.stores.ledger.suppressions import Reason
from tests.support.audience import Audience
from tests.support.factors import logged
from tests.support.yard import on_both_databases

ANN, HERE = Actor(ActorKind.PERSON, "usr_ann", "ann@example.com"), ip_address("192.0.2.7")


@on_both_databases
def test_entries_are_paged_filtered_erased_and_expired_within_their_tenant(yard, clock):
    audit, start = yard.audit, clock()
    for tenant in ("one", "other", None):
        with acting(ANN, HERE):
            audit.write(tenant, "domain.added", "100%.example")
            audit.write(tenant, "domains.counted", "bob@example.com")
    clock.advance(days=1)
    audit.write("one", "domain.removed", "ann@example.com")

    def found(**wanted):
        return [entry.action for entry in audit.walk("one", Filter(**wanted))]

    first = audit.page("one", Filter(), Paging(2))
    rest = audit.page("one", Filter(), Paging(2, first.next_cursor))
    assert [one.action for one in (*first.items, *rest.items)] == found()
    assert found() == ["domain.removed", "domains.counted", "domain.added"]
    assert rest.next_cursor is None
    assert audit.actions("one") == sorted(found())
    assert len(audit.actions(None)) == 2
    assert found(action="domain") == ["domain.removed", "domain.added"]
    assert found(text="%") == found(action="domain.added") == ["domain.added"]
    assert found(text="192.0.2.7") == found(until=clock()) == ["domains.counted", "domain.added"]
    assert found(since=clock()) == found(actor_kind=ActorKind.SYSTEM) == ["domain.removed"]

    assert audit.erase("one", "Ann@example.com") == 3
    assert found(text="ann@") == found(text="192.0.2.7") == []
    assert found(text="BOB") == ["domains.counted"]
    assert audit.expire("one", start + timedelta(hours=1)) == 2
    assert found() == ["domain.removed"]
    assert [(one.actor, one.ip) for one in logged(yard, "other")] == [(ANN, "192.0.2.7")] * 2


def test_a_change_that_is_refused_or_changes_nothing_leaves_no_entry(yard, tenant_id, other_tenant_id):
    yard.domains.add(other_tenant_id, "example.net", verified=True)
    with pytest.raises(Conflict):
        yard.domains.add(tenant_id, "example.net", verified=True)
    key = yard.api_keys.issue(tenant_id, "Shop").key
    for _ in range(2):
        yard.api_keys.revoke(tenant_id, key.id)
        yard.suppression_list.add(tenant_id, "ann@example.com", Reason.MANUAL)
    entries = logged(yard, tenant_id)
    assert [one.action for one in entries] == ["api_key.created", "api_key.revoked", "suppression.added"]
    assert {one.actor for one in entries} == {SYSTEM}


def test_changes_to_domains_and_credentials_are_recorded_without_their_secrets(yard, tenant_id, ada):
    domain = yard.domains.add(tenant_id, "example.net")
    yard.domains.keyring.rotate(tenant_id, domain.id)
    yard.domains.keyring.vouch(tenant_id, domain.id)
    yard.domains.delete(tenant_id, domain.id)
    accounts, relay = yard.providers.accounts, {"host": "smtp.example.com", "username": "u"}
    account = accounts.create(tenant_id, "smtp", relay | {"password": "hush-1"})
    accounts.update(tenant_id, account.id, {"password": "hush-2"})
    accounts.delete(tenant_id, account.id)
    endpoint = yard.events.endpoints.create(tenant_id, "https://example.com/hush", ["delivery.sent"])
    yard.events.endpoints.rotate(tenant_id, endpoint.id)
    made, secret = yard.app_passwords.create(ada, "Phone")
    yard.app_passwords.revoke(ada, made.id)
    yard.directory.change(tenant_id, ada.id, Changes(password="hush hush", disabled=True))
    yard.directory.delete(tenant_id, ada.id)

    entries, verbs = logged(yard, tenant_id), {}
    for thing, verb in (entry.action.split(".") for entry in entries):
        verbs.setdefault(thing, []).append(verb)
    assert verbs == {
        "domain": ["added", "verified", "added", "key_rotation_started", "key_activated", "removed"],
        "provider": ["added", "credentials_changed", "removed"],
        "webhook": ["added", "secret_rotated"],
        "app_password": ["created", "revoked"],
        "mailbox": ["created", "password_changed", "disabled", "deleted"],
    }
    assert logged(yard, tenant_id, "provider.credentials_changed")[0].details == {"fields": ["password"]}
    assert "hush" not in repr(entries)
    assert secret not in repr(entries)


def test_a_bulk_change_to_suppressions_is_one_entry(yard, tenant_id):
    audience = Audience(yard, tenant_id)
    audience.load(b"email,status\nann@example.com,unsubscribed\nbob@example.com,\ncy@example.com,")
    ids = [audience.contacts()[f"{name}@example.com"].id for name in ("bob", "cy")]
    for _ in range(2):
        yard.bulk_edits.apply(tenant_id, ids, Change(Action.UNSUBSCRIBE), "edt_1")
    audience.load("email\na@example.org\nb@example.org", into=Reason.BOUNCED)
    yard.suppression_list.remove(tenant_id, "bob@example.com", by="Ann", note="He asked.")
    assert [(one.action, one.details) for one in logged(yard, tenant_id, "suppression")] == [
        ("suppression.imported_with_list", {"count": 1}),
        ("suppression.added_in_bulk", {"count": 2, "scope": "marketing"}),
        ("suppression.import_started", {"reason": "bounced"}),
        ("suppression.removed", {"reasons": ["unsubscribed"]}),
    ]


def test_changes_to_where_mail_goes_are_recorded(yard, tenant_id, ada, bob):
    before, domain = len(logged(yard, tenant_id)), yard.domains.named(tenant_id, "example.com")
    alias = yard.aliases.create(tenant_id, "boss@example.com", [ada.id])
    yard.aliases.point(tenant_id, alias.id, [bob.id])
    yard.aliases.delete(tenant_id, alias.id)
    for elsewhere in (True, True, False):
        yard.routes.set_hosted_elsewhere(domain, elsewhere)
    yard.providers.routes.set(tenant_id, Stream.BULK, [], 60)
    yard.warm_up.set_domain(tenant_id, "example.com", warm=False)
    yard.tracking.link_domains.target = "mail.example.org"
    yard.tracking.link_domains.set(tenant_id, "links.example.com")
    yard.tracking.link_domains.remove(tenant_id)
    yard.sign_in_links.for_user("owner@example.com")
    assert [one.action for one in logged(yard, tenant_id)[before:]] == [
        *("alias.created", "alias.changed", "alias.deleted", "domain.hosted_elsewhere", "domain.hosted_here"),
        *("route.changed", "warm_up.started", "link_domain.set", "link_domain.removed", "sign_in_link.made"),
    ]
