"""A host is given by its name or by its address."""

from ipaddress import ip_address


def is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
