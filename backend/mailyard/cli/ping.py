"""`mailyard ping`."""

import http.client
import socket
from contextlib import closing, suppress

import click

from mailyard.cli.output import answer, json_option
from mailyard.clock import system_clock
from mailyard.errors import Unavailable
from mailyard.monitoring.bulletins import Bulletins
from mailyard.settings import Settings, load_settings
from mailyard.stores.adapters import open_stores
from mailyard.stores.servers import outages
from mailyard_smtp import proxy
from mailyard_workers.logs import configure_logs
from mailyard_workers.plan import PORT_SETTINGS, Role

_WAIT_SECONDS = 10
_GREETINGS = (b"220", b"* OK", b"+OK")


@click.command()
@click.option(
    "--role",
    "names",
    multiple=True,
    type=click.Choice([role.value for role in Role]),
    help="Also check that this role runs on this host. May be repeated.",
)
@json_option
def ping(names: tuple[str, ...], as_json: bool) -> None:
    """Ask each store whether it can serve. Exits with 1 if any cannot."""
    settings = load_settings()
    configure_logs(settings.log_level)
    with closing(open_stores(settings, system_clock)) as stores:
        down = outages(stores.servers)
        up = {name: name not in down for name in stores.servers}
        heard: set[str] = set()
        if set(names) - PORT_SETTINGS.keys():
            with suppress(Unavailable):
                heard = Bulletins(stores.signals, settings.data_dir).roles_here()
    for role in map(Role, names):
        up[role.value] = _answers(settings, role) if role in PORT_SETTINGS else role in heard
    answer(as_json, up, *(f"{name}: {'up' if is_up else 'down'}" for name, is_up in up.items()))
    if not all(up.values()):
        raise SystemExit(1)


def _answers(settings: Settings, role: Role) -> bool:
    """A connection alone proves nothing: the supervisor keeps the port open for a role that has died."""
    host = (settings.http_host if role is Role.WEB else None) or settings.host
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        if role is not Role.WEB:
            return _greets(settings, host, getattr(settings, PORT_SETTINGS[role][0]))
        with closing(http.client.HTTPConnection(host, settings.http_port, _WAIT_SECONDS)) as web:
            web.request("GET", "/healthz")
            return web.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _greets(settings: Settings, host: str, port: int) -> bool:
    with socket.create_connection((host, port), _WAIT_SECONDS) as caller, caller.makefile("rb") as lines:
        if proxy.is_among(proxy.plain_address(caller.getsockname()[0]), settings.proxy_networks):
            caller.sendall(proxy.OWN_CALL)
        return lines.readline(1024).startswith(_GREETINGS)
