"""Writes this release's data folder, for later releases to open: python -m tests.releases.write

Run it once as a release is cut. The files of earlier releases never change.
"""

import json
import tarfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from mailyard.settings import CAPTURE, EMBEDDED, Settings
from mailyard.yard import Yard
from tests.support import keepsakes
from tests.support.dns import FakeResolver
from tests.support.endpoint import LOOPBACK
from tests.support.yard import FakeClock


def write(path):
    clock = FakeClock()

    def anonymous(info):
        if info.name.endswith((".lock", "last-work")):
            return None
        return info.replace(deep=False, uid=0, gid=0, uname="", gname="", mtime=int(clock().timestamp()))

    with TemporaryDirectory() as name:
        folder = Path(name)
        own = {"secret_key": None, "delivery_url": CAPTURE, "allow_networks": LOOPBACK}
        settings = Settings(data_dir=folder / "data", **own, **EMBEDDED)
        with closing(Yard(settings, clock, FakeResolver())) as yard:
            yard.stores.migrate()
            kept = keepsakes.fill(yard)
        (folder / "kept.json").write_text(json.dumps(kept | {"at": clock().isoformat()}, indent=2))
        with tarfile.open(path, "w:xz") as archive:
            for one in ("kept.json", "data"):
                archive.add(folder / one, one, filter=anonymous)


if __name__ == "__main__":
    target = Path(__file__).with_name(f"{version('mailyard')}.tar.xz")
    write(target)
    print(f"{target}: {target.stat().st_size:,} bytes")
