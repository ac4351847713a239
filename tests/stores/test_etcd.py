"""What only etcd has: members, passwords, TLS and outages."""

import ipaddress
import os
import signal
import socket
from base64 import b64encode
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mailyard.errors import Misconfigured, Unavailable
from mailyard.stores.leases import etcd, etcd_gateway
from mailyard.stores.leases.etcd import EtcdLeases
from mailyard.stores.leases.etcd_gateway import EtcdUrl
from tests.support.server import eventually
from tests.support.servers.etcd import Etcd

LONG = timedelta(minutes=5)
pytestmark = pytest.mark.usefixtures("patient_with_etcd")


class SecureEtcd(Etcd):
    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def command(self):
        if not (self.folder / "cert.pem").exists():
            key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
            name = x509.Name.from_rfc4514_string("O=Test")
            names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
            draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - LONG, now + 9 * LONG)
            pem = serialization.Encoding.PEM
            (self.folder / "cert.pem").write_bytes(
                draft.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem)
                + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            )
        return [*super().command(), "--cert-file=cert.pem", "--key-file=cert.pem"]


def test_leases_outlast_a_restart_and_tokens_outlast_a_new_cluster(monkeypatch):
    with Etcd() as server, closing(EtcdLeases(server.url)) as leases:
        first = leases.acquire("lead", "a", LONG)
        server.stop()
        for call in (leases.ping, lambda: leases.held(["lead"]), lambda: leases.acquire("lead", "a", LONG)):
            with pytest.raises(Unavailable):
                call()
        leases.migrate()  # So `serve` starts.
        server.start()
        assert (leases.acquire("lead", "b", LONG), leases.acquire("lead", "a", LONG)) == (None, first)

        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)  # Until each of its threads has stopped.
        with monkeypatch.context() as patch:
            patch.setattr(etcd_gateway, "WAIT_SECONDS", 0.2)
            with pytest.raises(Unavailable):
                leases.ping()
        server.kill()
        server.wipe()
        server.start()
        monkeypatch.setattr(etcd, "GRACE_SECONDS", 600)
        assert leases.held(["lead"]) == {"lead"}, "its holder has had no time to take it again"
        with closing(EtcdLeases(server.url)) as started_since:
            assert started_since.held(["lead"]) == {"lead"}
        monkeypatch.setattr(etcd, "GRACE_SECONDS", 0)
        assert leases.held(["lead"]) == set()
        assert leases.acquire("lead", "b", LONG) > first


def test_tokens_grow_though_a_host_has_a_slow_clock(etcd_url):
    slow = EtcdLeases(etcd_url, lambda: datetime(2001, 1, 1, tzinfo=UTC))
    with closing(EtcdLeases(etcd_url)) as leases, closing(slow):
        first = leases.acquire("lead", "a", LONG)
        leases.release("lead", "a")
        assert slow.acquire("lead", "b", LONG) > first


def test_a_renewal_starts_the_lifetime_again(etcd_url):
    """etcd is asked what is left, since a lease short enough to watch could lapse on a busy machine."""
    with closing(EtcdLeases(etcd_url)) as leases:
        token = leases.acquire("lead", "a", LONG)
        lease = {"ID": leases._read("lead").lease}

        def used():
            return LONG.seconds - int(leases._gateway.call("kv/lease/timetolive", lease)["TTL"])

        eventually(lambda: used() >= 2)
        eventually(lambda: leases.acquire("lead", "a", LONG) == token and used() < 2)


def test_members_that_refuse_or_hang_are_passed_over(etcd_url, monkeypatch):
    monkeypatch.setattr(etcd_gateway, "_MEMBER_SECONDS", 0.3)
    scheme, _, rest = etcd_url.partition("://")
    account, at, rest = rest.rpartition("@")
    with socket.socket() as refusing, socket.create_server(("127.0.0.1", 0)) as hanging:
        refusing.bind(("127.0.0.1", 0))
        dead = "".join(f"127.0.0.1:{one.getsockname()[1]}," for one in (refusing, hanging))
        again = f"{rest.partition('/')[0]}," * 100  # It may well be slow too.
        with closing(EtcdLeases(f"{scheme}://{account}{at}{dead}{again}{rest}")) as leases:
            assert leases.acquire("lead", "a", LONG)


def test_tls_and_a_password_that_is_good_for_one_prefix():
    with SecureEtcd() as server:
        span = {"key": b64encode(b"/mail/").decode(), "range_end": b64encode(b"/mail0").decode()}
        with server.client() as admin:
            for path, body in [
                ("user/add", {"name": "root", "password": "root"}),
                ("role/add", {"name": "root"}),
                ("user/grant", {"user": "root", "role": "root"}),
                ("user/add", {"name": "yard", "password": "p@ss/word"}),
                ("role/add", {"name": "yard"}),
                ("role/grant", {"name": "yard", "perm": {"permType": "READWRITE", **span}}),
                ("user/grant", {"user": "yard", "role": "yard"}),
                ("enable", {}),
            ]:
                admin.post(f"/v3/auth/{path}", json=body).raise_for_status()
        good = f"https://yard:p%40ss%2Fword@127.0.0.1:{server.port}/mail?ca={server.folder}/cert.pem"
        with closing(EtcdLeases(good)) as leases:
            token = leases.acquire("lead", "a", LONG)
            server.stop()
            server.start()
            assert leases.acquire("lead", "a", LONG) == token
            leases.release("lead", "a")
            assert leases.holdings("") == {}
        for right, wrong in [("word", "ward"), ("/mail?", "/other?"), ("yard:p%40ss%2Fword@", "")]:
            with pytest.raises(Misconfigured, match="user and password in MAILYARD_ETCD_URL"):
                EtcdLeases(good.replace(right, wrong, 1)).migrate()
        with pytest.raises(Unavailable) as untrusted:
            EtcdLeases(good.partition("?")[0]).ping()
        assert "CERTIFICATE_VERIFY_FAILED" in str(untrusted.value.__cause__)


def test_a_url_names_members_and_a_prefix():
    url = EtcdUrl.parse("http://a.example.com,[::1]:99/mail/eu/")
    assert (url.members, url.prefix) == (("http://a.example.com:2379", "http://[::1]:99"), "/mail/eu/")
    assert EtcdUrl.parse("http://a.example.com").prefix == "/mailyard/"


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        "http://u:secret@127.0.0.1:port",
        "http://u:secret@127.0.0.1,",
        "http://u:1/secret@127.0.0.1",
        "http://u:secret@127.0.0.1?ca=ca.pem",
        "https://u:secret@127.0.0.1?verify=no",
        "https://u:secret@127.0.0.1?ca=missing.pem",
        "https://u:secret@127.0.0.1?key=missing.pem",
    ],
)
def test_a_wrong_url_names_the_setting_and_not_the_password(url):
    with pytest.raises(Misconfigured, match="MAILYARD_ETCD_URL") as refusal:
        EtcdLeases(url)
    assert "secret" not in refusal.value.cause
