"""The run of the limits: `make limits`, or `make limits ONLY="imap mx"`. See docs/stress.md."""

import re
import resource
import signal
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import click
import psutil

from tests.limits.caller import Answer, Caller
from tests.limits.limits import LIMITS, MB
from tests.support.dns import DnsServer
from tests.support.server import Server, eventually, is_alive, roles_of

CAP = 1024 * MB
"""Of each process's data: its heap and its threads' stacks, whether or not they are touched."""
CPU_SECONDS = 5
"""Of all the server's processes, for one refusal. A busy machine would stretch a time by the clock."""


@click.command()
@click.argument("starts", nargs=-1)
def main(starts):
    """Try the limits whose names start so, or all."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    limits = [limit for limit in LIMITS if limit.name.startswith(starts or "")]
    if not limits:
        raise click.UsageError("No limit's name starts so.")
    with ExitStack() as stack:
        dns = stack.enter_context(closing(DnsServer()))
        dns.add_ptr("127.0.0.1", "mail.example.net")
        dns.add_a("mail.example.net", "127.0.0.1")
        dns.add_mx("example.net", 10, "mail.example.net")
        server = Server(
            stack.enter_context(tempfile.TemporaryDirectory()), dns_server=dns.address, greylist_seconds="0"
        )
        stack.callback(server.kill)
        eventually(server.start(wait=False).is_ready, seconds=300, every=0.5)
        caller = Caller(server)
        processes = [psutil.Process(server.process.pid), *server.children()]
        for process in processes:
            process.rlimit(resource.RLIMIT_DATA, (CAP, CAP))
        faults = [fault for limit in limits if (fault := _try(limit, caller, processes))]
        faults += [f"Process {one.pid} has died." for one in processes if not is_alive(one)]
        faults += [line for line in server.output.splitlines() if re.search("MemoryError|Traceback", line)]
        if not server.is_ready():
            faults.append("The server is not ready.")
        peak, role = max((_peak(one), roles_of(one)) for one in processes if is_alive(one))
    click.echo(f"\nThe largest process was {role}, with {peak} MB resident at its peak.")
    click.echo("\n".join(faults) or f"All {len(limits)} were refused, and the server lives.")
    raise SystemExit(bool(faults))


def _try(limit, caller, processes):
    cpu = _cpu(processes)
    try:
        answer = limit.attempt(caller, limit.value + 1)
    except Exception as error:
        answer = Answer(f"No answer: {error!r}", False)
    cpu = _cpu(processes) - cpu
    click.echo(f"{limit.name:38}{cpu:5.2f} s  {answer.text:.110}")
    if not (answer.is_refusal and limit.is_named_by(answer.text)):
        return f"{limit.name}: wanted /{limit.says}/, and got {answer.text:.300}"
    if cpu > CPU_SECONDS and not getattr(limit.attempt, "fills_up", False):
        return f"{limit.name}: the refusal took {cpu:.1f} s of CPU"
    return None


def _cpu(processes):
    return sum(sum(process.cpu_times()[:4]) for process in processes if is_alive(process))


def _peak(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


main()
