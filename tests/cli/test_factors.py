from mailyard.accounts.audit.actors import COMMAND_LINE
from mailyard.mailboxes.access.guards import holder_of
from tests.cli.test_commands import keep_the_test_runs_logging, run  # noqa: F401
from tests.support.factors import guard, logged


def test_the_operator_resets_a_person_or_a_mailbox(yard, ada):
    here = {"DATA_DIR": str(yard.settings.data_dir)}
    for command, holder in (("user", yard.factors.person("owner@example.com")), ("mailbox", holder_of(ada))):
        guard(yard, holder)
        assert "is off" in run(command, "reset-two-step", holder.address, **here).stdout
        assert yard.factors.of(holder.id) is None
    assert "is not on" in run("mailbox", "reset-two-step", ada.address, **here).stderr
    assert [one.actor for one in logged(yard, ada.tenant_id, "two_factor.reset")] == [COMMAND_LINE] * 2
