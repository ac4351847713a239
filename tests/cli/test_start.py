"""What stops `mailyard serve`, and what it then says."""

import socket

import pytest
from click.testing import CliRunner

from mailyard.cli import main
from mailyard.errors import Misconfigured
from mailyard.settings import Settings, ignored_in_file, load_settings
from mailyard_workers.plan import PORT_SETTINGS, Role
from mailyard_workers.supervisor import listen
from tests.support.server import reserved_port

PORTS = [name for names in PORT_SETTINGS.values() for name in names]
ANY_TEXT = {"oidc_client_id", "oidc_client_secret"}
"""Only their absence can be wrong."""
WRONG = {
    "data_dir": "/dev/null/data",
    **dict.fromkeys(["secret_key", "spare_secret_key"], "short"),
    "database_url": "mysql://127.0.0.1/mail",
    "kafka_url": "127.0.0.1:9092",
    "cassandra_url": "cassandra://",
    "redis_url": "redis://127.0.0.1:port",
    "s3_url": "s3://",
    "search_url": "http://",
    "etcd_url": "http://",
    "region": "EU West",
    "otlp_url": "http://",
    "trace_ratio": "2",
    "metrics_token": "short",
    **dict.fromkeys(["host", "http_host"], "127.0.0.1:8000"),
    **dict.fromkeys([*PORTS, "mx_port"], "65536"),
    "public_ports": "imaps:993",
    **dict.fromkeys(["proxy_networks", "allow_networks", "trusted_networks"], "10.0.0.0/33"),
    **dict.fromkeys(["hostname", "bounce_domain", "dns_blocklists", "trusted_arc_sealers"], "https://a.test"),
    "base_url": "https://mail.example.com:port",
    "delivery_url": "smtp.example.com",
    "system_from": "Mailyard",
    "sign_up": "yes",
    "oidc_issuer": "http://id.example.com",
    "oidc_name": "n" * 41,
    **{
        f"{name}_pool": "out.example.com=nowhere" for name in ("default", "bulk", "transactional", "personal")
    },
    "ses_configuration_set": "my set",
    "sns_topics": "mail",
    "sendgrid_webhook_key": "SG.an-api-key",
    **dict.fromkeys(["pause_at_bounces", "pause_at_complaints", "warn_at_complaints"], "3%"),
    "dns_server": "resolver",
    "retry_schedule": "1m,5m",
    "tls_certificate": "missing.pem",
    "tls_key": "~nobody-of-this-name/key.pem",
    "clamd_url": "127.0.0.1:3310",
    "stripe_key": "pk_test_1",
    "stripe_webhook_secret": "sk_test_1",
    "stripe_url": "https://",
    "plans_file": "missing.toml",
    "plan_prices": "gold=price_1",
    "log_level": "loud",
}
WRONG = {name: "maybe" for name, field in Settings.model_fields.items() if field.annotation is bool} | WRONG
WRONG = {
    name: "-1"
    for name, field in Settings.model_fields.items()
    if field.annotation in (int, float, int | None)
} | WRONG


@pytest.fixture
def refusal(monkeypatch):
    """The one line that `serve` prints under these settings. It runs here, and may start no role."""
    monkeypatch.setattr(
        "mailyard.cli.serve.supervise", lambda *given: given[-1]() or pytest.fail("it started")
    )
    closed = f"http://127.0.0.1:{reserved_port()}"
    sound = {name: reserved_port() for name in PORTS} | {"stripe_key": "sk_test_1", "stripe_url": closed}

    def start(**settings):
        env = {f"MAILYARD_{name.upper()}": str(value) for name, value in (sound | settings).items()}
        result = CliRunner().invoke(main, ["serve"], env=env, catch_exceptions=False)
        assert result.exit_code == 1
        [line] = result.output.splitlines()
        return line

    return start


@pytest.mark.parametrize("name", sorted(Settings.model_fields.keys() - ANY_TEXT))
def test_a_wrong_value_stops_the_start_with_one_line_that_names_it(refusal, name):
    assert f"MAILYARD_{name.upper()}" in refusal(**{name: WRONG[name]})


@pytest.mark.parametrize("name", sorted(ANY_TEXT))
def test_an_issuer_needs_its_client(refusal, name):
    line = refusal(oidc_issuer=f"http://127.0.0.1:{reserved_port()}", **dict.fromkeys(ANY_TEXT - {name}, "a"))
    assert f"MAILYARD_{name.upper()}" in line


@pytest.mark.parametrize("name", PORTS)
def test_a_busy_port_is_named(refusal, name):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        line = refusal(**{name: port})
    assert f":{port} " in line
    assert f"MAILYARD_{name.upper()}" in line


def test_http_can_listen_apart_from_the_mail_ports():
    settings = Settings(host="127.0.0.2", http_host="127.0.0.3", **{name: reserved_port() for name in PORTS})
    listeners = listen(settings, [Role.WEB, Role.MX])
    with listeners["http_port"] as web, listeners["smtp_port"] as mx:
        assert (web.getsockname()[0], mx.getsockname()[0]) == ("127.0.0.3", "127.0.0.2")
    assert settings.public_url == f"http://127.0.0.3:{settings.http_port}"


def test_a_database_that_does_not_answer_is_named(refusal):
    line = refusal(database_url=f"postgresql://mail:hunter2@127.0.0.1:{reserved_port()}/mail")
    assert "The database cannot be reached" in line
    assert "hunter2" not in line


def test_an_unknown_option_of_the_database_is_named(refusal):
    line = refusal(database_url=f"postgresql://127.0.0.1:{reserved_port()}/mail?tls=on")
    assert 'MAILYARD_DATABASE_URL cannot be used: invalid connection option "tls"' in line


def test_a_damaged_store_is_named(refusal, tmp_path):
    (tmp_path / "ledger.db").write_text("Not a database. " * 100)
    assert "ledger store in MAILYARD_DATA_DIR cannot be used" in refusal(data_dir=tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("HSOT", "HOST"), ("BASEURL", "BASE_URL"), ("IMAPS_PORT", "IMAP_PORT"), ("SIGNUP", "SIGN_UP")],
)
def test_a_mistyped_name_is_refused_with_the_right_one(refusal, typed, meant):
    line = refusal(**{typed: "1"})
    assert line == f"Error: MAILYARD_{typed} is not a setting. Did you mean MAILYARD_{meant}?"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"mailyard_delivry_url=mx:", "MAILYARD_DELIVERY_URL"),
        (b"MAILYARD_HTTP_PORT: 8080", "MAILYARD_HTTP_PORT in .* NAME=value"),
        (b"MAILYARD_DELIVERY_URL", "MAILYARD_DELIVERY_URL in .* NAME=value"),
        (b"set MAILYARD_SIGN_UP=open", "MAILYARD_SIGN_UP in .* NAME=value"),
        (b'# Ours\nMAILYARD_HOST="::\nMAILYARD_OIDC_NAME="Acme"', "MAILYARD_HOST in .* quote"),
        *(("MAILYARD_HOST=::".encode(encoding), "UTF-8") for encoding in ("utf-16", "utf-16-le")),
    ],
)
def test_the_env_file_is_checked_too(tmp_path, text, said):
    (tmp_path / ".env").write_bytes(text)
    with pytest.raises(Misconfigured, match=said):
        load_settings()


def test_other_lines_of_the_env_file_pass_and_are_named(tmp_path):
    (tmp_path / ".env").write_text(
        "; A note\nBASE_URL=https://a.test\nMAILYARD_KEY=1\nexport MAILYARD_HOST='::'"
    )
    assert (load_settings().host, load_settings().base_url) == ("::", None)
    assert ignored_in_file() == ["BASE_URL", "MAILYARD_KEY"]


def test_the_base_url_is_a_host_alone_in_lower_case(refusal):
    assert Settings(base_url="HTTPS://Mail.Example.com/").public_url == "https://mail.example.com"
    assert Settings(base_url="http://[::1]:8000").public_url == "http://[::1]:8000"
    for url in ("https://ada:secret@example.com", "https://mail..example.com", "https://a.test,b.test"):
        assert "MAILYARD_BASE_URL" in refusal(base_url=url)


def test_names_of_scripts_tests_and_kubernetes_pass(monkeypatch):
    for name in ["KEY", "API_KEY", "URL", "TEST_DATABASE_URL", "PORT", "SERVICE_HOST", "CASSANDRA_PORT"]:
        monkeypatch.setenv(f"MAILYARD_{name}", "1")
    monkeypatch.setenv("HSOT", "1")
    assert load_settings().host == "127.0.0.1"
