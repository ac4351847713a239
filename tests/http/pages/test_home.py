import re

from tests.support.web import text_of


def places(page):
    switch = re.search(r'<div class="places".*?</div>', page.text, re.DOTALL)
    return re.findall(r'( aria-current="true")?><svg.*?</svg>(\w+)', switch[0], re.DOTALL)


def test_each_product_says_what_it_is_for_until_it_is_in_use(dashboard, other_dashboard, ada):
    used, unused = (text_of(one.get("/")) for one in (dashboard, other_dashboard))
    assert "Hosted mail 1 mailbox 0 emails sent in the last 30 days" in used
    assert ("Send a notification" in used, "Create a mailbox" in used) == (True, False)
    assert "Create a mailbox" in unused


def test_the_console_is_offered_only_to_an_operator_and_leads_back(dashboard, yard):
    assert [name for _, name in places(dashboard.get("/"))] == ["Dashboard", "Webmail"]
    yard.console.operators.grant("owner@example.com")
    shown = [(name, bool(current)) for current, name in places(dashboard.get("/operator"))]
    assert shown == [("Dashboard", False), ("Webmail", False), ("Console", True)]
