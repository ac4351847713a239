import pytest

from mailyard.errors import Invalid, Misconfigured, NotFound
from mailyard.settings import Settings
from mailyard.usage.plans import Limits, load_plans


def test_without_stripe_a_stranger_has_no_plan_but_quotas_hold(yard, books):
    books.enrol()
    books.do("approve")
    assert (list(yard.usage.plans), books.statement.standing.plan, books.left) == ([], None, None)
    books.quota(sends=7)
    assert books.left == 7
    with pytest.raises(Invalid, match="no plans"):
        books.do("assign_plan", "pro")
    with pytest.raises(NotFound):
        yard.usage.standings.set_quotas("ten_none", Limits())


def test_the_operators_word_wins_over_what_is_paid_for(plans, books):
    assert books.statement.standing.limits == Limits()
    books.do("set_plan", "pro")
    assert (books.statement.standing.overage, books.left) == (True, None)
    books.quota(sends=50, contacts=0)
    assert (books.statement.standing.limits, books.left) == (Limits(sends=50, contacts=0), 50)
    books.quota()
    books.do("assign_plan", "free")
    assert books.left == 5
    books.do("assign_plan", None)
    books.do("set_plan", None)
    assert books.statement.standing.plan.key == "free"


def test_prices_are_given_to_the_default_plans():
    plans = load_plans(
        Settings.model_construct(stripe_key="sk", plan_prices=("pro=price_1", "pro.overage=price_2"))
    )
    assert [(one.key, one.stripe_price, one.overage_price) for one in plans] == [
        ("free", None, None),
        ("starter", None, None),
        ("pro", "price_1", "price_2"),
    ]


@pytest.mark.parametrize(
    ("text", "prices", "words"),
    [
        ('[free]\nname = "F"\nsend = 1', (), r"in \[free\].*unknown field `send`"),
        ('[free]\nname = "F"\nsends = -1', (), "from 0"),
        ('[free]\nname = "F"\nstorage_gb = inf', (), "PLANS_FILE"),
        ("[free", (), "PLANS_FILE"),
        ('[pro]\nname = "P"', (), r"need a plan \[free\]"),
        ('[free]\nname = "F"\noverage_price = "p"', (), "overage price"),
        ('[free]\nname = "F"', ("gold=price_1",), "the plans are free"),
    ],
)
def test_wrong_plans_keep_the_program_from_starting(tmp_path, text, prices, words):
    (file := tmp_path / "plans.toml").write_text(text)
    with pytest.raises(Misconfigured, match=words):
        load_plans(Settings.model_construct(stripe_key="sk", plans_file=file, plan_prices=prices))
