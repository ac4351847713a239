"""Whatever an operator types is read, or refused in words that do not repeat a password."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailyard.errors import Misconfigured
from mailyard.mail.clamd_url import ClamdUrl
from mailyard.mail.client_set_up.offers import parse_offers
from mailyard.mail.pools import Origin
from mailyard.mail.relay_url import RelayUrl
from mailyard.mail.way_out import parse_way_out
from mailyard.stores.blobs.s3_url import read_s3_url
from mailyard.stores.bus.kafka.url import KafkaUrl
from mailyard.stores.cassandra.url import parse_url
from mailyard.stores.leases.etcd_gateway import EtcdUrl
from mailyard.stores.search.elastic.url import SearchUrl
from tests.support.mangling import mangled, readings

SETTINGS = {
    "kafka": (KafkaUrl.parse, "kafka://u:hunter@a.example:9092,[::1]/mail?partitions=3&timeout=1.5"),
    "cassandra": (parse_url, "cassandra://u:hunter@a.example:9042,[::1]/mail?replication=east:3&protocol=4"),
    "search": (SearchUrl.parse, "http://u:hunter@a.example:9200/mail?shards=2&replicas=0"),
    "etcd": (EtcdUrl.parse, "http://u:hunter@a.example:2379,[::1]/mail"),
    "s3": (read_s3_url, "https://u:hunter@a.example:9000/bucket/mail?region=eu-1&links=https://b.example"),
    "relay": (lambda url: parse_way_out(url, "own"), "smtp://u:hunter@a.example:25?tls=off"),
    "ses": (lambda url: parse_way_out(url, "own"), "ses://eu-west-1?rate=10"),
    "sendgrid": (lambda url: parse_way_out(url, "own"), "sendgrid://SG.hunter?endpoint=https://a.example"),
    "clamd": (ClamdUrl.parse, "tcp://a.example:3310"),
    "pool": (Origin.parse, "out.example.com=192.0.2.1+2001:db8::1"),
    "offers": (lambda text: parse_offers(text.split(",")), "imaps=993,submissions=465"),
}
PASSWORDS = {
    "kafka://u:{}@a.example": lambda url: KafkaUrl.parse(url).connection["sasl_plain_password"],
    "cassandra://u:{}@a.example/mail": lambda url: parse_url(url).credentials[1],
    "http://u:{}@a.example": lambda url: EtcdUrl.parse(url).password,
    "s3://u:{}@bucket": lambda url: read_s3_url(url).secret,
    "smtp://u:{}@a.example": lambda url: RelayUrl.parse(url).password,
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_damaged_setting_is_read_or_refused_without_its_password(name):
    parse, sample = SETTINGS[name]
    own = Misconfigured if name in ("kafka", "cassandra", "search", "etcd", "s3") else ValueError
    causes = set()

    def read(text):
        try:
            return parse(text)
        except own as refusal:
            causes.add(str(refusal))
            raise

    readings(read, mangled(sample), own)
    assert causes
    assert [cause for cause in causes if "hunter" in cause or "\n" in cause or "set_int_max" in cause] == []


@settings(max_examples=50)
@given(st.text(min_size=1))
def test_any_password_comes_out_of_a_url_as_it_was_encoded(password):
    for form, read in PASSWORDS.items():
        assert read(form.format(quote(password, safe=""))) == password
