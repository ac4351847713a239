"""The sockets, download links and mail protocols. Each is tried on a stranger's mailbox and on one's own."""

import poplib
import smtplib
from contextlib import closing

import pytest
from litestar.routes import HTTPRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mailyard.accounts.scopes import Scope
from mailyard.http.rest.callers import MAILBOX_HEADER
from mailyard.http.webmail.request import MAIL_COOKIE
from mailyard.mailboxes.folder_names import SHARED
from mailyard.settings import Settings
from mailyard_smtp.imap.session import Imap
from mailyard_smtp.pop3.session import Pop3
from mailyard_smtp.submission.session import Submission
from tests.support.doors import trusting
from tests.support.imap import RawImap
from tests.support.mailboxes import PASSWORD, deliver, in_folder, raw_message


@pytest.fixture
def ours(make_mailbox, ada):
    return make_mailbox("help@example.com", password=None, members=[ada])


@pytest.fixture
def theirs(yard, make_mailbox, stranger):
    """It has the same name as ours, before the @-sign."""
    shared = make_mailbox("help@example.org", password=None, members=[stranger], tenant_id=stranger.tenant_id)
    deliver(yard, shared, raw_message("Theirs"))
    return shared


def test_each_socket_opens_only_on_ones_own_mailboxes(
    app, yard, live_url, ada, ours, theirs, stranger, tenant_id
):
    token, cookie = yard.mail_sessions.open_in_app(ada).access_token, yard.mail_sessions.open_in_browser(ada)
    sockets = {
        "/v1/ws": ("/v1/ws?mailbox={}", {"Authorization": f"Bearer {token}"}),
        "/mail/{mailbox_id}/socket": ("/mail/{}/socket", {"Cookie": f"{MAIL_COOKIE}={cookie}"}),
    }
    assert {route.path_format for route in app.routes if not isinstance(route, HTTPRoute)} == set(sockets)
    key = {"Authorization": f"Bearer {yard.api_keys.issue(tenant_id, 'Tests').secret}"}

    def status(path, mailbox, headers):
        url = live_url.replace("http", "ws") + path.format(mailbox.id)
        try:
            with connect(url, additional_headers=headers, origin=live_url, proxy=None):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code

    for path, headers in sockets.values():
        assert [status(path, one, headers) for one in (ada, ours, stranger, theirs)] == [101, 101, 404, 404]
        assert [status(path, ada, wrong) for wrong in ({}, key)] == [401, 401]


def test_a_token_opens_no_other_mailbox_by_its_header_or_its_query(ada_api, ours, theirs):
    for mailbox, status in ((ours, 200), (theirs, 404)):
        for name in (mailbox.id, mailbox.address):
            assert ada_api.get("/v1/folders", headers={MAILBOX_HEADER: name}).status_code == status
            assert ada_api.get("/v1/folders", params={"mailbox": name}).status_code == status


def test_a_download_link_gives_its_own_file_and_ends_with_its_tenant(
    yard, visitor, mail_api_for, ada, stranger
):
    def link(mailbox):
        message = deliver(yard, mailbox, raw_message(attachments=[("a.txt", mailbox.id.encode())]))
        return mail_api_for(mailbox).get(f"/v1/messages/{message.id}").json()["attachments"][0]["url"]

    own, foreign = link(ada), link(stranger)
    assert (visitor.get(own).text, visitor.get(foreign).text) == (ada.id, stranger.id)
    assert visitor.get(own[:-40] + foreign[-40:]).status_code == 404
    yard.tenancy.deletion.begin(stranger.tenant_id, "Globex")
    assert (visitor.get(own).status_code, visitor.get(foreign).status_code) == (200, 404)


def test_imap_reaches_no_other_tenants_mailbox(yard, open_doors, ada, ours, theirs):
    port = open_doors(Imap).tls_port
    with closing(RawImap(port)) as client:
        assert not client.ask("SELECT INBOX").status.startswith("OK")
        assert client.ask(f'LOGIN {ada.address}/{theirs.address} "{PASSWORD}"').status.startswith("NO")
        client.ok(f'LOGIN {ada.address} "{PASSWORD}"')
        assert theirs.address not in str(client.ok('LIST "" *'))
        client.append(raw_message())
        for mailbox, answer in ((ours, "OK"), (theirs, "NO")):
            inbox = f'"{SHARED}/{mailbox.address}/INBOX"'
            client.ok("SELECT INBOX")
            answers = [client.append(raw_message(), inbox)]
            answers += map(client.ask, (f"COPY 1 {inbox}", f"STATUS {inbox} (MESSAGES)", f"SELECT {inbox}"))
            answers.append(client.ask(f'CREATE "{SHARED}/{mailbox.address}/New"'))
            assert {one.status[:2] for one in answers} == {answer}, answers
    assert [one.summary.subject for one in in_folder(yard, theirs)] == ["Theirs"]


def test_pop3_reaches_no_other_tenants_mailbox(open_doors, ada, ours, theirs):
    with closing(poplib.POP3_SSL("127.0.0.1", open_doors(Pop3).tls_port, context=trusting())) as client:
        with pytest.raises(poplib.error_proto):
            client.stat()
        client.user(f"{ada.address}/{theirs.address}")
        with pytest.raises(poplib.error_proto):
            client.pass_(PASSWORD)
        client.user(f"{ada.address}/{ours.address}")
        client.pass_(PASSWORD)
        assert client.stat() == (0, 0)


class TestSubmission:
    @pytest.fixture
    def settings(self, settings, sink):
        """With `capture:` any sender passes, since nothing leaves."""
        return Settings(**settings.model_dump(exclude_unset=True), delivery_url=sink.url)

    def test_no_one_sends_as_another_tenant(self, yard, open_doors, tenant_id, ada, ours, theirs):
        port = open_doors(Submission).tls_port

        def is_taken(login, sender):
            with smtplib.SMTP_SSL("127.0.0.1", port, "app", context=trusting()) as client:
                try:
                    if login:
                        client.login(*login)
                    client.sendmail(ada.address, ["grace@example.net"], raw_message(sender=sender.address))
                except smtplib.SMTPException:
                    return False
            return True

        key = ("apikey", yard.api_keys.issue(tenant_id, "Sends").secret)
        reading = ("apikey", yard.api_keys.issue(tenant_id, "Reads", [Scope.NOTIFICATIONS_READ]).secret)
        for login in ((ada.address, PASSWORD), key):
            assert (is_taken(login, ada), is_taken(login, theirs)) == (True, False)
        for login in (None, reading, (f"{ada.address}/{theirs.address}", PASSWORD)):
            assert not is_taken(login, ada)
