from sqlalchemy import func, select

from mailyard.cli.demo import prepare_demo
from mailyard.deliverability.insight.tables import rollups
from mailyard.notifications.rows import NOTICES, read_notice
from mailyard.usage.tables import usage_months
from tests.support.notifications import route

COUNTS = (usage_months.c.sends, rollups.c.accepted)


def test_the_demos_figures_agree_and_its_notifications_show_what_the_router_can_decide(yard, clock):
    prepare_demo(yard)
    route(yard)
    clock.advance(seconds=5)
    route(yard)
    with yard.stores.database.read() as connection:
        notices = list(map(read_notice, connection.execute(NOTICES)))
        sends, accepted = (connection.scalar(select(func.sum(one))) for one in COUNTS)
    assert sends == accepted > 10_000
    assert {(one.user_id, one.channel, one.stage) for one in notices if one.stage != "released"} == {
        ("hiro", "email", "folded"),
        ("hiro", "sms", "suppressed"),
        ("noor", "email", "waiting"),
        ("noor", "sms", "waiting"),
        ("chloe", "push", "suppressed"),
    }
    subjects = {one.content.subject for one in notices if one.content}
    assert {"3 of your coffees are back", "Votre commande 1043 est en route", "On its way"} <= subjects
