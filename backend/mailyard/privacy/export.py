"""The job that packs all that is known of a person into a ZIP file, which it writes as it reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from msgspec import json

from mailyard.clock import Clock
from mailyard.privacy.case import Case, File, Records
from mailyard.privacy.requests import Requests
from mailyard.stores.blobs import Blobs
from mailyard.stores.jobs.queue import Job


@dataclass(frozen=True, eq=False)
class Export:
    requests: Requests
    blobs: Blobs
    listings: Mapping[str, Callable[[Case], Records]]
    """Each becomes a JSON file of this name."""
    mail: Callable[[Case], Iterable[File]]
    clock: Clock

    def run(self, job: Job) -> None:
        request = self.requests.running(job.id)
        if request is None or (subject := request.subject) is None:
            return
        case = Case(job.tenant_id, subject, request.mailbox, request.correspondence, job.checkpoint)
        known_as = {"emails": subject.emails, "phones": subject.phones, "user_ids": subject.user_ids}
        parts: list[Iterable[File]] = [[("person.json", [json.format(json.encode(known_as))])]]
        parts += [[(f"{name}.json", _array(listing, case))] for name, listing in self.listings.items()]
        parts.append(self.mail(case))
        with TemporaryFile() as file:
            with ZipFile(file, "w") as archive:
                for count, part in enumerate(parts, 1):
                    for name, blocks in part:
                        self._add(archive, name, blocks)
                    job.checkpoint()
                    if not self.requests.advance(request, percent=99 * count // len(parts)):
                        return
            file.seek(0)
            blob = self.blobs.put(job.tenant_id, file, pin=request.id)
        if not self.requests.complete(request, file_digest=blob.digest, file_size=blob.size):
            self.blobs.unpin(job.tenant_id, blob.digest, pin=request.id)  # They have been erased meanwhile.

    def _add(self, archive: ZipFile, name: str, blocks: Iterable[bytes]) -> None:
        entry = ZipInfo(name, self.clock().timetuple()[:6])
        entry.compress_type = ZIP_DEFLATED
        with archive.open(entry, "w", force_zip64=True) as member:
            member.writelines(blocks)


def _array(listing: Callable[[Case], Records], case: Case) -> Iterator[bytes]:
    yield b"["
    for place, record in enumerate(listing(case)):
        yield (b",\n" if place else b"\n") + json.format(json.encode(record))
    yield b"\n]\n"
