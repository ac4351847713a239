import pytest

from mailyard.settings import Settings
from tests.support.yard import tenant_id_of


@pytest.mark.parametrize(
    ("chosen", "most"),
    [
        ({}, 0),
        ({"sign_up": "open"}, 5),
        ({"workspaces_per_person": 2}, 2),
        ({"sign_up": "open", "workspaces_per_person": 0}, 0),
    ],
)
def test_only_an_open_install_allows_more_by_default(chosen, most):
    assert Settings(**chosen).most_workspaces == most


def test_a_closed_install_leaves_it_to_the_operator(yard, dashboard):
    assert "New workspace" not in dashboard.get("/workspaces").text
    assert dashboard.post("/workspaces", data={"name": "Side"}).status_code == 403
    assert len(yard.tenants.all()) == 1


def test_a_persons_new_workspace_is_self_serve_and_opens(yard, tenant_id, dashboard):
    yard.team.workspaces.most_owned = 2
    assert dashboard.post("/workspaces", data={"name": " "}).status_code == 422
    assert "<h1>Side</h1>" in dashboard.post("/workspaces", data={"name": "Side"}).text
    standings = yard.usage.standings
    assert [standings.get(one).self_serve for one in (tenant_id, tenant_id_of(yard, "Side"))] == [
        False,
        True,
    ]
    assert dashboard.post("/workspaces", data={"name": "Third"}).status_code == 409
