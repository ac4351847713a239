import io

import pytest
from sqlalchemy import event, select

from mailyard.audience.appends import NewContact
from mailyard.audience.contacts import ContactEdit
from mailyard.notifications.model import Content, Person
from mailyard.paging import Paging
from mailyard.privacy.pseudonyms import Pseudonyms
from mailyard.providers.model import Channel
from mailyard.stores.ledger.erased import is_alias
from mailyard.stores.ledger.suppressions import MARKETING, Reason, Suppression
from mailyard.stores.secret_keys import SecretKeys
from mailyard.stores.vault import Vault, instance_keys
from tests.support.feedback import answer, suppressed
from tests.support.notifications import notices_of, notify, route
from tests.support.privacy import EMAIL, PHONE, USER_ID, erase, places_naming, work


def test_a_new_import_does_not_reach_someone_who_had_opted_out(yard, tenant_id, sending):
    others = ["ann@example.org", "erased.too@example.org"]
    list_id = sending.make_list([EMAIL, *others])
    yard.suppression_list.add(tenant_id, EMAIL, Reason.UNSUBSCRIBED, list_id=list_id)
    erase(yard, tenant_id)
    erase(yard, tenant_id, email=others[1])
    assert suppressed(yard, tenant_id) == {}

    yard.contacts.append(tenant_id, list_id, [{"email": EMAIL.upper()}, {"email": others[1]}])
    campaign_id = sending.schedule(list_id)
    sending.send_all(1)
    assert sorted(one.recipient for one in yard.outbox.page(tenant_id, Paging()).items) == others
    assert sending.counts(campaign_id).suppressed == 1


def test_a_user_who_is_made_again_and_their_number_stay_opted_out(yard, tenant_id, sending):
    person = Person(USER_ID, EMAIL, PHONE)
    user = yard.people.users.put(tenant_id, person)
    for channel in (Channel.EMAIL, Channel.SMS):
        yard.people.opt_outs.add(tenant_id, user, channel)
    erase(yard, tenant_id, user_id=USER_ID)
    assert places_naming(yard) == set()

    yard.people.users.put(tenant_id, person)
    hello = Content("Hello", "Hello")
    to_user = notify(yard, tenant_id, USER_ID, ["email"], content=hello)
    to_number = notify(yard, tenant_id, Person(phone=PHONE), ["sms"], content=hello)
    route(yard)
    assert notices_of(yard, to_user)["email"].reason == "The user has opted out of this channel (Email)."
    assert notices_of(yard, to_number)["sms"].reason == "The number has opted out of SMS."


def test_a_late_complaint_about_an_alias_counts_for_the_person(yard, tenant_id, sending):
    campaign_id = sending.schedule(sending.make_list([EMAIL]))
    answer(sending)
    erase(yard, tenant_id)
    [alias] = filter(is_alias, sending.deliveries(campaign_id))
    yard.stores.suppressions.add(
        tenant_id, "email", [Suppression(alias, MARKETING, Reason.COMPLAINED, yard.clock())]
    )
    assert [one.reason for one in yard.suppression_list.of(tenant_id, EMAIL)] == [Reason.COMPLAINED]
    assert suppressed(yard, tenant_id) == {}


def test_a_hashed_entry_is_found_by_its_whole_address_and_can_be_lifted(yard, tenant_id, other_tenant_id):
    yard.suppression_list.add(tenant_id, EMAIL, Reason.COMPLAINED)
    erase(yard, tenant_id)
    erase(yard, other_tenant_id)
    assert yard.suppression_list.of(other_tenant_id, EMAIL) == []
    assert yard.suppression_list.page(tenant_id, Paging(), prefix="zebulon").items == []
    [entry] = yard.suppression_list.page(tenant_id, Paging(), prefix=EMAIL).items
    assert (entry.address, entry.reason) == (EMAIL, Reason.COMPLAINED)

    yard.suppression_list.remove(tenant_id, EMAIL, by="Ann", note="They asked to come back.")
    assert yard.suppression_list.of(tenant_id, EMAIL) == []
    [removal] = yard.suppression_list.removals(tenant_id, Paging()).items
    assert removal.suppression.address == "[erased]"


def test_new_entries_of_someone_who_has_come_back_are_listed(yard, tenant_id, sending):
    erase(yard, tenant_id)
    sending.make_list([EMAIL])
    yard.suppression_list.add(tenant_id, EMAIL, Reason.UNSUBSCRIBED)
    assert list(suppressed(yard, tenant_id)) == [EMAIL]


@pytest.mark.parametrize("way", ["append", "import", "edit", "form"])
def test_old_entries_of_someone_who_has_come_back_are_listed_too(yard, tenant_id, sending, joining, way):
    list_id = sending.make_list([])
    yard.suppression_list.add(tenant_id, EMAIL, Reason.UNSUBSCRIBED, list_id=list_id)
    erase(yard, tenant_id)
    if way == "append":
        sending.make_list([EMAIL], "Others")
    elif way == "import":
        yard.imports.start(tenant_id, list_id, io.BytesIO(f"email\n{EMAIL}\n".encode()), "again.csv")
        work(yard)
    elif way == "edit":
        contact = yard.contacts.add(tenant_id, list_id, NewContact("ann@example.org"), "API")
        yard.contacts.edit(tenant_id, contact.id, ContactEdit(email=EMAIL))
    else:
        joining.join(joining.form(), EMAIL)
    assert suppressed(yard, tenant_id) == {EMAIL: (Reason.UNSUBSCRIBED, list_id)}


def test_the_hash_is_the_same_under_a_new_secret_key(yard, tenant_id):
    database, old = yard.stores.database, yard.stores.vault
    before, new = Pseudonyms(old).hash(tenant_id, EMAIL), Vault(SecretKeys("another secret"), database)
    with database.write() as connection:
        for purpose, sealed in connection.execute(select(instance_keys)).all():
            again = instance_keys.update().filter_by(purpose=purpose)
            connection.execute(again.values(sealed=new.seal(old.unseal(sealed))))
    assert Pseudonyms(new).hash(tenant_id, EMAIL) == before


def test_a_workspace_that_has_erased_nobody_pays_no_extra_query(yard, tenant_id, other_tenant_id):
    erase(yard, other_tenant_id)
    queries = []
    for database in set(yard.stores.table_groups.values()):
        event.listen(database.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))
    yard.stores.suppressions.find(tenant_id, "email", [EMAIL])
    assert len(queries) == 1
