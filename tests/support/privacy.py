"""A distinctive person, the jobs that export and erase people, and a search of every store."""

import io
import threading
import zipfile
import zlib
from contextlib import suppress

from sqlalchemy import inspect, select

from mailyard.privacy.requests import Kind
from mailyard.stores.jobs.queue import jobs

EMAIL = "zebulon.quackenbush@example.net"
FORMER = "zq.earlier@example.net"
PHONE = "+14155550177"
USER_ID = "user-zq-7731"
FIRST, LAST = "Zebulon", "Quackenbush"
TELLTALES = ("zebulon", "quackenbush", "zq.earlier", "4155550177", USER_ID)


def work(yard):
    """Do each job that there is, once."""
    with yard.stores.database.read() as connection:
        ids = connection.scalars(select(jobs.c.id)).all()
    for job_id in ids:
        yard.stores.jobs.run(job_id, yard.job_handlers, threading.Event())


def upkeep(yard, **later):
    yard.clock.advance(**later)
    yard.privacy.sweep()
    work(yard)


def ask(yard, tenant_id, kind, *, mailbox=False, correspondence=False, **who):
    """Gives the request as it stands once its job has had a turn."""
    requests = yard.privacy.requests
    subject = requests.identify(tenant_id, **who or {"email": EMAIL})
    started = requests.start(tenant_id, kind, subject, mailbox=mailbox, correspondence=correspondence)
    work(yard)
    return requests.get(tenant_id, started.id)


def erase(yard, tenant_id, **options):
    return ask(yard, tenant_id, Kind.ERASURE, **options)


def export(yard, tenant_id, **options):
    """The files, by name."""
    with yard.privacy.requests.download(ask(yard, tenant_id, Kind.EXPORT, **options)).open() as file:
        return unzipped(file.read())


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def places_naming(yard, words=TELLTALES):
    """The tables that hold any of these, and `blobs`. It reads the schema itself, so no new table escapes."""
    found = set()
    for database in set(yard.stores.table_groups.values()):
        with database.read() as connection:
            for table in inspect(connection).get_table_names():
                if table.startswith("search_words") and table != "search_words_kept":
                    continue  # FTS5's own pages. The words that it answers for are those that are kept.
                rows = connection.exec_driver_sql(f'SELECT * FROM "{table}"')
                if any(_holds(value, words) for row in rows for value in row):
                    found.add(table)
    files = (one for one in (yard.settings.data_dir / "blobs").rglob("*") if one.is_file())
    if any(_holds(one.read_bytes(), words) for one in files):
        found.add("blobs")
    return found


def _holds(value, words):
    if isinstance(value, bytes):
        with suppress(zlib.error):
            value = zlib.decompress(value)
        if value.startswith(b"PK"):
            value = b"".join(unzipped(value).values())
    return any(word in str(value).lower() for word in words)
