"""The DNS records that a domain is asked to publish."""

from dataclasses import dataclass, replace
from enum import StrEnum

from mailyard.domains.findings import Finding, Status
from mailyard.domains.keys import Algorithm, DkimKey, KeyState
from mailyard.domains.outlet import Outlet
from mailyard.mail.authentication.domains import organisational
from mailyard.mail.hosts import is_ip_address

__all__ = ["DnsRecord", "Purpose", "Status", "authorisation_name", "mx_host", "policies"]


class Purpose(StrEnum):
    DKIM = "dkim"
    SPF = "spf"
    DMARC = "dmarc"
    REPORTS = "reports"
    RETURN_PATH = "return_path"
    MX = "mx"


@dataclass(frozen=True, slots=True)
class DnsRecord:
    type: str
    name: str
    value: str
    purpose: Purpose
    finding: Finding
    key: DkimKey | None = None

    @property
    def required(self) -> bool:
        """That of the RSA key that signs, which also proves the domain."""
        key = self.key
        return key is not None and key.algorithm is Algorithm.RSA and key.state is KeyState.SIGNING

    @property
    def by_operator(self) -> bool:
        """It lies under a name of the install's."""
        return self.purpose in (Purpose.REPORTS, Purpose.RETURN_PATH)

    @property
    def id(self) -> str:
        """Unique among its domain's records."""
        return self.key.selector if self.key and not self.required else self.purpose

    @property
    def quoted_value(self) -> str:
        """As a zone file takes it: in strings of at most 255 characters (RFC 1035 3.3)."""
        return " ".join(f'"{self.value[at : at + 255]}"' for at in range(0, len(self.value), 255))


def policies(domain: str, outlet: Outlet) -> dict[Purpose, tuple[str, str]]:
    """The name and the value of each TXT record that holds no key."""
    reports = outlet.reports_address
    wanted = {
        Purpose.SPF: (domain, outlet.spf_value),
        Purpose.DMARC: (
            f"_dmarc.{domain}",
            "v=DMARC1; p=none" + (f"; rua=mailto:{reports}" if reports else ""),
        ),
    }
    if reports and (name := authorisation_name(domain, reports)):
        wanted[Purpose.REPORTS] = (name, "v=DMARC1")
    if outlet.bounce_domain and outlet.bounce_domain != domain and not outlet.provider:
        wanted[Purpose.RETURN_PATH] = (outlet.bounce_domain, replace(outlet, own_relays=()).spf_value)
    return wanted


def authorisation_name(domain: str, reports_address: str) -> str | None:
    """Where another organisation must agree to take the domain's reports (RFC 7489 7.1)."""
    host = reports_address.rpartition("@")[2]
    return None if organisational(host) == organisational(domain) else f"{domain}._report._dmarc.{host}"


def mx_host(mail_host: str) -> str | None:
    """Our name, if an MX record can point to it: an IP address will not do (RFC 5321 5.1)."""
    return None if is_ip_address(mail_host) or "." not in mail_host else mail_host
