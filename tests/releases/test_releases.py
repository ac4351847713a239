"""Each release's data folder opens, and all that it gave out still works."""

import json
import tarfile
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import pytest

from mailyard.settings import Settings
from mailyard.yard import Yard
from tests.support import keepsakes

HERE = Path(__file__).parent
RELEASES = {path.name.removesuffix(".tar.xz") for path in HERE.glob("*.tar.xz")} | {version("mailyard")}


@pytest.mark.parametrize("release", sorted(RELEASES))
def test_a_data_folder_of_each_release_opens(release, tmp_path, clock, resolver, app):
    with tarfile.open(HERE / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path / release, filter="data")
    kept = json.loads((tmp_path / release / "kept.json").read_text())
    clock.now = datetime.fromisoformat(kept["at"])
    with closing(Yard(Settings(data_dir=tmp_path / release / "data"), clock, resolver)) as yard:
        yard.stores.migrate()
        keepsakes.check(yard, app, kept)
