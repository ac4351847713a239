"""A `mailyard` command in a process of its own, forked from one that has already loaded the code.

Loading takes ten times as long as a command that only sets a test up, and longer than the rest of a start.
"""

import multiprocessing
import os
from subprocess import CompletedProcess, TimeoutExpired

from click.testing import CliRunner
from setproctitle import setproctitle

from mailyard.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_LOADED = ["web", "clients"]  # Not the MX, whose meters every process would then show.
_FORKS.set_forkserver_preload(
    ["mailyard.cli", "mailyard.stores.migrations", *(f"mailyard_workers.{role}" for role in _LOADED)]
)


def run_forked(arguments, stdin, env, cwd):
    ours, theirs = _FORKS.Pipe(duplex=False)
    with ours:
        with theirs:
            child = _FORKS.Process(target=_run, args=(theirs, arguments, stdin, env, cwd))
            child.start()
        done = ours.recv()
    child.join()
    return done


class Forked:
    """As much of Popen as tests use. It leads a process group, and adds all its output to `log`."""

    def __init__(self, arguments, log, env, cwd):
        ours, theirs = _FORKS.Pipe(duplex=False)
        self._process = _FORKS.Process(target=_serve, args=(theirs, arguments, log, env, cwd))
        with ours, theirs:
            self._process.start()
            self.pid = ours.recv()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutExpired("mailyard", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _run(answer, arguments, stdin, env, cwd):
    _enter(env, cwd)
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    answer.send(CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr))


def _serve(answer, arguments, log, env, cwd):
    os.setpgid(0, 0)
    setproctitle("mailyard")  # It finds its room by the environment that the process began with.
    with log.open("a") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    _enter(env, cwd)
    with answer:
        answer.send(os.getpid())
    main(arguments)


def _enter(env, cwd):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
