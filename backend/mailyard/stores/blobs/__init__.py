"""The blobs port: raw messages and uploads, per tenant, by SHA-256.

A pin names one user of a blob, such as an import's id. A blob stays for as long as it has a pin.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import BinaryIO, Protocol

from mailyard.stores.blobs.draft import Draft

LINK_LIFETIME = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Blob:
    digest: str
    size: int


@dataclass(frozen=True, slots=True)
class Pin:
    tenant_id: str
    digest: str
    name: str


@dataclass(frozen=True, slots=True)
class Deposit:
    draft: Draft
    tenant_id: str
    pins: Sequence[str]


@dataclass(frozen=True, slots=True)
class Serving:
    """The header fields that a link answers with."""

    content_type: str
    disposition: str


class Blobs(Protocol):
    def put(self, tenant_id: str, content: BinaryIO, *, pin: str) -> Blob:
        """Stream `content` to durable storage, pinned. Safe to repeat."""

    def draft(self) -> Draft:
        """For content that arrives a block at a time. The caller closes it."""

    def keep(self, batch: Sequence[Deposit]) -> None:
        """Make drafts into pinned blobs, durably. Safe to repeat. After a failure, some pins may exist."""

    def open(self, tenant_id: str, digest: str) -> BinaryIO:
        """A seekable file, or NotFound. A read may raise Unavailable."""

    def link(self, tenant_id: str, digest: str, serving: Serving) -> str | None:
        """A URL on another host, from which anyone can fetch it for LINK_LIFETIME. None if there is none."""

    def pin(self, tenant_id: str, digest: str, pins: Sequence[str]) -> None:
        """Add pins to a blob that has one, durably, or raise NotFound. Safe to repeat."""

    def pins(self, prefix: str, older_than: timedelta | None = None) -> Iterator[Pin]:
        """Of all the blobs whose digest starts with these two digits, a blob's pins together.

        Without `older_than` it gives every one. With it, it may leave out some for now.
        """

    def unpin(self, tenant_id: str, digest: str, *, pin: str) -> None:
        """Safe to repeat."""

    def erase_tenant(self, tenant_id: str) -> None:
        """Drop every pin of its blobs. Safe to repeat."""

    def sweep(self) -> None:
        """Free the room of what has lost its last pin, or never got its first."""


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A blob that someone has been found to have the right to download."""

    blobs: Blobs
    tenant_id: str
    digest: str

    def open(self) -> BinaryIO:
        return self.blobs.open(self.tenant_id, self.digest)

    def link(self, serving: Serving) -> str | None:
        return self.blobs.link(self.tenant_id, self.digest, serving)
