"""A disk that a test can fill."""

import resource
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

_NO_LIMIT = resource.RLIM_INFINITY


class SmallDisk:
    """A tmpfs of its own."""

    named_when_full = ("disk",)
    in_new_process = None
    """What a command must do first, to meet the full disk."""

    def __init__(self, folder):
        self.folder = folder

    @contextmanager
    def full(self, server):
        ballast = self.folder / "ballast"
        for path in (ballast, server.folder / "output.log"):  # The log's last block has room of its own.
            with suppress(OSError), path.open("ab", buffering=0) as file:
                while True:
                    file.write(b" " * 2**20)
        try:
            yield
        finally:
            ballast.unlink()


class SizeLimit(SmallDisk):
    """Where we may not mount: the kernel fails every write of the server's to a file."""

    named_when_full = ()

    @contextmanager
    def full(self, server):
        self._limit(server, 0)
        try:
            yield
        finally:
            self._limit(server, _NO_LIMIT)

    def in_new_process(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, _NO_LIMIT))

    def _limit(self, server, size):
        if not server.process:
            return
        supervisor = psutil.Process(server.process.pid)
        for process in (supervisor, *supervisor.children()):
            process.rlimit(resource.RLIMIT_FSIZE, (size, _NO_LIMIT))


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]).returncode:
        yield SizeLimit(folder)
    else:
        yield SmallDisk(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)
