"""The job that carries out an import. Killed at any point, it starts again and ends with the same counts."""

from contextlib import closing
from time import monotonic

from sqlalchemy import Connection, Update

from mailyard.accounts.audit.log import AuditLog
from mailyard.audience import profiles
from mailyard.audience.imports import reading
from mailyard.audience.imports.records import Import, ImportStatus, load_import
from mailyard.audience.imports.staging import Batch, Staging
from mailyard.audience.intake import Intake
from mailyard.audience.lists import list_ids_of
from mailyard.audience.tables import imports
from mailyard.clock import Clock
from mailyard.errors import Invalid, NotFound, OverLimit, TooLarge
from mailyard.stores.blobs import Blobs
from mailyard.stores.database import Database
from mailyard.stores.jobs.queue import Interrupted, Job

MAX_STARTS = 8
_READING_PERCENT = 40
_REPORT_SECONDS = 0.5


class ImportJob:
    def __init__(self, database: Database, blobs: Blobs, intake: Intake, clock: Clock) -> None:
        self._database = database
        self._blobs = blobs
        self._intake = intake
        self._clock = clock
        self._audit = AuditLog(database, clock)

    def __call__(self, job: Job) -> None:
        with self._database.read() as connection:
            record = load_import(connection, job.tenant_id, job.id)
        if record.status is ImportStatus.RUNNING:
            error = self._attempt(job, record)
            ending = (
                {"status": ImportStatus.FAILED}
                if error
                else {"status": ImportStatus.COMPLETED, "percent": 100}
            )
            with self._database.write() as connection:
                connection.execute(_running(job.id).values(error=error, finished_at=self._clock(), **ending))
                if record.list_id and (count := load_import(connection, job.tenant_id, job.id).opted_out):
                    action = "suppression.imported_with_list"
                    self._audit.record(
                        connection, job.tenant_id, action, record.filename, target_id=job.id, count=count
                    )
        self._blobs.unpin(job.tenant_id, record.digest, pin=job.id)

    def _attempt(self, job: Job, record: Import) -> str | None:
        """Gives the reason for failing, if there is one."""
        if job.starts > MAX_STARTS:
            return (
                f"The import was cut short {MAX_STARTS} times, and gave up. The server's log has the cause."
            )
        try:
            with closing(Staging()) as staging:
                self._read(job, record, staging)
                self._keep_rejects(record, staging)
                try:
                    self._store(job, record, staging)
                except OverLimit:
                    self._keep_opt_outs(job, record, staging)
                    raise
        except (Invalid, TooLarge) as fault:
            return fault.cause
        except OverLimit as refusal:
            return f"{refusal.cause} Then import the file again to add the rest."
        except NotFound:
            return "The list was deleted, or the uploaded file is gone."
        return None

    def _read(self, job: Job, record: Import, staging: Staging) -> None:
        with self._database.read() as connection:
            attributes = set(profiles.names_in_use(connection, job.tenant_id, profiles.ATTRIBUTE))
            list_ids = set(list_ids_of(connection, job.tenant_id))
        reported = monotonic()

        def report(share: float) -> None:
            nonlocal reported
            job.checkpoint()
            if monotonic() > reported + _REPORT_SECONDS:
                percent, reported = int(share * _READING_PERCENT), monotonic()
                with self._database.write() as connection:
                    connection.execute(
                        _running(job.id).where(imports.c.percent < percent).values(percent=percent)
                    )

        with self._blobs.open(job.tenant_id, record.digest) as file:
            for sheet, table in reading.tables(file, record.filename, record.options.encoding):
                part = reading.part(sheet, table, record.options, attributes)
                if part.is_aside:
                    staging.notes[f"“{sheet.name}” has no email addresses, and was passed over"] = 0
                    continue
                with reading.located(sheet):
                    if part.layout.fault:
                        raise Invalid(part.layout.fault)
                    staging.read(part, record.options.suppress_as, list_ids, report)

    def _keep_rejects(self, record: Import, staging: Staging) -> None:
        digest = None
        if staging.rejects.count:
            with staging.rejects.as_csv() as file:
                digest = self._blobs.put(record.tenant_id, file, pin=record.rejects_pin).digest
        notes = [
            f"In {rows:,} row{'s' * (rows > 1)}, {note}." if rows else f"{note}."
            for note, rows in staging.notes.items()
        ]
        with self._database.write() as connection:
            connection.execute(
                _running(record.id).values(rejected=staging.rejects.count, rejects_digest=digest, notes=notes)
            )

    def _store(self, job: Job, record: Import, staging: Staging) -> None:
        source = _source(record)
        after, done = record.stored_through, record.added + record.updated
        for batch in staging.batches(after):
            job.checkpoint()
            done += batch.rows
            percent = _READING_PERCENT + (99 - _READING_PERCENT) * done // max(1, staging.accepted)
            new_opt_outs = self._intake.record_opt_outs(job.tenant_id, record.list_id, batch.opt_outs, source)
            with self._database.write() as connection:
                if record.list_id:
                    added = self._intake.store(
                        connection, job.tenant_id, record.list_id, batch.entries, source, bulk=True
                    )
                else:
                    added = min(new_opt_outs, batch.rows)
                _advance(connection, job.id, after, batch, added, percent)
            self._intake.greet(job.tenant_id, [entry.address for entry in batch.entries])
            after = batch.through

    def _keep_opt_outs(self, job: Job, record: Import, staging: Staging) -> None:
        """A limit on contacts must not lose anyone's no."""
        for batch in staging.batches(record.stored_through):
            job.checkpoint()
            self._intake.record_opt_outs(job.tenant_id, record.list_id, batch.opt_outs, _source(record))


def _source(record: Import) -> str:
    return f"Import of {record.filename}"


def _advance(
    connection: Connection, import_id: str, after: str, batch: Batch, added: int, percent: int
) -> None:
    """In the batch's own transaction, and only from where this job left off, so no row is counted twice."""
    progress = _running(import_id).where(imports.c.stored_through == after)
    progress = progress.values(
        stored_through=batch.through,
        percent=percent,
        added=imports.c.added + added,
        updated=imports.c.updated + (batch.rows - added),
        duplicates=imports.c.duplicates + min(batch.rows - len(batch.entries), batch.rows - added),
        opted_out=imports.c.opted_out + len(batch.opt_outs),
    )
    if not connection.execute(progress).rowcount:
        raise Interrupted


def _running(import_id: str) -> Update:
    return imports.update().where(imports.c.id == import_id, imports.c.status == ImportStatus.RUNNING)
