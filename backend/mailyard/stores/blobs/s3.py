"""Blobs as objects in S3, with their pins in the database."""

import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import BinaryIO

import structlog

from mailyard.clock import Clock
from mailyard.errors import NotFound, Unavailable
from mailyard.stores.blobs import Blob, Deposit, Pin, Serving
from mailyard.stores.blobs.bucket import Bucket
from mailyard.stores.blobs.catalogue import Catalogue, Name, Object
from mailyard.stores.blobs.draft import Draft, disk_failures, sweep_drafts
from mailyard.stores.blobs.ranges import open_ranges
from mailyard.stores.blobs.s3_url import read_s3_url
from mailyard.stores.database import Database

_AT_ONCE = 16
_SWEEP_SECONDS = 20
_DRAFTS_SECONDS = 3600

log = structlog.get_logger()


class S3Blobs:
    def __init__(self, url: str, drafts: Path, database: Database, clock: Clock) -> None:
        self._url = read_s3_url(url)
        self._bucket = Bucket(self._url)
        self._catalogue = Catalogue(database, clock)
        self._threads = ThreadPoolExecutor(_AT_ONCE, "s3")
        self._drafts = drafts
        self._drafts.mkdir(parents=True, exist_ok=True)
        self._sweep_drafts_at = 0.0

    def put(self, tenant_id: str, content: BinaryIO, *, pin: str) -> Blob:
        with disk_failures(), closing(self.draft()) as draft:
            shutil.copyfileobj(content, draft, 1 << 20)
            self.keep([Deposit(draft, tenant_id, [pin])])
            return Blob(draft.digest, draft.size)

    def draft(self) -> Draft:
        if time.monotonic() >= self._sweep_drafts_at:  # Each host has its own, and upkeep runs on one.
            self._sweep_drafts_at = time.monotonic() + _DRAFTS_SECONDS
            with disk_failures():
                sweep_drafts(self._drafts)
        return Draft(self._drafts)

    def keep(self, batch: Sequence[Deposit]) -> None:
        wanted: dict[Name, set[str]] = defaultdict(set)
        drafts: dict[Name, Draft] = {}
        for one in batch:
            if one.pins:
                name = Name(one.draft.digest, one.tenant_id)
                wanted[name].update(one.pins)
                drafts[name] = one.draft
        spares = {name: Object(_new_key(name), draft.size) for name, draft in drafts.items()}
        if wanted and (missing := {name: spares[name] for name in self._catalogue.pin(wanted, spares)}):
            upload = self._bucket.upload
            self._together(
                partial(upload, one.key, drafts[name].path, one.size) for name, one in missing.items()
            )
            self._catalogue.adopt(wanted, missing)

    def open(self, tenant_id: str, digest: str) -> BinaryIO:
        stored = self._catalogue.find(Name(digest, tenant_id))
        return open_ranges(partial(self._bucket.read, stored.key), stored.size)

    def link(self, tenant_id: str, digest: str, serving: Serving) -> str | None:
        if not self._url.gives_links:
            return None
        return self._bucket.link(self._catalogue.find(Name(digest, tenant_id)).key, serving)

    def pin(self, tenant_id: str, digest: str, pins: Sequence[str]) -> None:
        if pins and self._catalogue.pin({Name(digest, tenant_id): pins}, {}):
            raise NotFound("file")

    def pins(self, prefix: str, older_than: timedelta | None = None) -> Iterator[Pin]:
        return self._catalogue.pins(prefix, older_than)

    def unpin(self, tenant_id: str, digest: str, *, pin: str) -> None:
        self._catalogue.unpin(Name(digest, tenant_id), pin)

    def erase_tenant(self, tenant_id: str) -> None:
        self._catalogue.unpin_all(tenant_id)

    def sweep(self) -> None:
        deadline = time.monotonic() + _SWEEP_SECONDS
        while time.monotonic() < deadline and (due := self._catalogue.due(200)):
            self._together(partial(self._bucket.delete, *one) for one in due)
            self._catalogue.forget(due)

    def migrate(self) -> None:
        """Most mail needs no blob, so an outage keeps no role from starting."""
        try:
            self._bucket.make()
        except Unavailable:
            log.warning("S3 is down. If its bucket is yet to be made, run `mailyard migrate` when it is back")

    def ping(self) -> None:
        self._bucket.ping()

    def close(self) -> None:
        self._threads.shutdown()
        self._bucket.close()

    def _together(self, calls: Iterable[Callable[[], None]]) -> None:
        """After one failure the rest are not begun, so a large batch waits no longer than a small one."""
        first, *others = calls
        if not others:
            first()
            return
        futures = [self._threads.submit(call) for call in (first, *others)]
        wait(futures, return_when=FIRST_EXCEPTION)
        begun = [future for future in futures if not future.cancel()]
        wait(begun)
        for future in begun:
            future.result()


def _new_key(name: Name) -> str:
    return f"{name.tenant_id}/{name.digest}.{secrets.token_hex(6)}"
