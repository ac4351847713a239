from mailyard.accounts.scopes import Scope
from tests.support.feedback import answer
from tests.support.sending import people
from tests.support.system_mail import system_mail
from tests.support.web import text_of


def mail(sending, books, count):
    sending.schedule(sending.make_list(people(count)))
    answer(sending)
    books.sends()


def test_owners_are_told_once_near_a_limit_and_once_at_it(yard, sending, books, dashboard):
    books.quota(sends=10)
    for count, banner in (7, ""), (1, "80% of this month's 10 sends used"), (2, "New sends are refused."):
        mail(sending, books, count)
        yard.usage.sweep()
        yard.usage.sweep()
        page = text_of(dashboard.get("/lists"))
        assert banner in page
        assert ("See usage" in page) == bool(banner)
    assert [(one.to, one.subject) for one in system_mail(yard)] == [
        ("owner@example.com", "Acme: 80% of this month's 10 sends used"),
        ("owner@example.com", "Acme: All of this month's 10 sends used"),
    ]


def test_the_api_and_the_page_show_each_month(yard, sending, books, api, other_api, api_for, dashboard):
    books.quota(sends=10, storage=2**30)
    mail(sending, books, 3)
    page = text_of(dashboard.get("/usage"))
    assert "Sends this month 3 of 10" in page
    assert "of 1 GB" in page
    assert other_api.get("/v1/usage").json()["sends"]["used"] == 0
    assert api_for(books.tenant_id, [Scope.AUDIENCE_READ]).get("/v1/usage").status_code == 403

    yard.clock.advance(days=31)
    assert api.get("/v1/usage").json()["days"] == []
    january = api.get("/v1/usage?month=2027-01").json()
    assert january["sends"] == {"used": 3, "limit": 10, "reserved": 0, "overage": 0, "overage_allowed": False}
    assert january["days"] == [{"day": "2027-01-04", "product": "campaign", "sends": 3}]
    assert (january["contacts"], january["seats"]["used"]) == ({"used": 3, "limit": None}, 1)
    for wrong in "2027-13", "9999-12", "0000-01", "soon":
        assert api.get(f"/v1/usage?month={wrong}").json()["errors"][0]["field"] == "month"
