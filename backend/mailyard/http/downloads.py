"""Files as answers: CSV, sent as it is made, and the parts of messages."""

import re
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import quote

from litestar.params import FromPath
from litestar.response import Stream

from mailyard.http.request import YardRequest
from mailyard.http.routing import get
from mailyard.stores.blobs import Serving, StoredFile

# Types that no browser takes for a page, a script or a style sheet. Any other would be one of this origin's.
_INERT_TYPE = re.compile(
    r"image/(png|gif|p?jpe?g|webp|avif|bmp|tiff|heic)|(audio|video)/[a-z0-9.-]+|text/(plain|csv|calendar)"
    r"|message/rfc822|application/(pdf|zip|gzip|msword|vnd\.(ms-|openxmlformats-|oasis\.)[a-z0-9.-]+)"
)
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f/\\\u202a-\u202e\u2066-\u2069]")


@get("/downloads/{token:str}")
def message_part(request: YardRequest, token: FromPath[str]) -> Stream:
    download = request.yard.downloads.open(token)
    if isinstance(download.file, StoredFile):
        return stored_download(download.filename, download.content_type, download.size, download.file)
    return file_download(download.filename, download.content_type, download.size, blocks_of(download.file))


def file_download(filename: str, content_type: str, size: int, blocks: Iterator[bytes]) -> Stream:
    """For a file that anyone may have made. An `<img>` can show it, and nothing can run it."""
    serving = _serving(filename, content_type)
    headers = {
        "Content-Type": serving.content_type,
        "Content-Length": str(size),
        "Content-Disposition": serving.disposition,
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private, max-age=3600",
    }
    return Stream(blocks, headers=headers)


def stored_download(filename: str, content_type: str, size: int, file: StoredFile) -> Stream:
    """The same, by a redirect to the store if it gives links. Not for an `<img>`: pages load only from us."""
    redirect = _redirect(file, _serving(filename, content_type))
    return redirect or file_download(filename, content_type, size, blocks_of(file.open()))


def archive_download(filename: str, size: int, file: StoredFile) -> Stream:
    """No cache may keep it, since it is for whoever has the right to it now."""
    answer = stored_download(filename, "application/zip", size, file)
    answer.headers["Cache-Control"] = "no-store"
    return answer


def stored_csv_download(name: str, file: StoredFile) -> Stream:
    redirect = _redirect(file, Serving("text/csv; charset=utf-8", _csv_disposition(name)))
    return redirect or csv_download(name, blocks_of(file.open()))


def _redirect(file: StoredFile, serving: Serving) -> Stream | None:
    link = file.link(serving)
    return Stream(iter(()), status_code=302, headers={"Location": link}) if link else None


def _serving(filename: str, content_type: str) -> Serving:
    inert_type = content_type if _INERT_TYPE.fullmatch(content_type) else "application/octet-stream"
    return Serving(inert_type, _disposition(filename))


def _disposition(filename: str) -> str:
    """RFC 6266 appendix D: a plain name for old clients, and after it the true one."""
    filename = _NOT_IN_A_NAME.sub("_", filename)
    plain = re.sub(r'[^ -~]|["%]', "_", filename)
    true_name = "" if plain == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    return f'attachment; filename="{plain}"{true_name}'


def mbox_download(name: str, blocks: Iterator[bytes]) -> Stream:
    headers = {"Content-Disposition": _disposition(f"{name}.mbox")}
    return Stream(blocks, media_type="application/mbox", headers=headers)


def csv_download(name: str, blocks: Iterator[bytes]) -> Stream:
    return Stream(blocks, media_type="text/csv", headers={"Content-Disposition": _csv_disposition(name)})


def _csv_disposition(name: str) -> str:
    stem = "-".join(re.findall("[a-z0-9]+", name.lower()))[:80] or "contacts"
    return f'attachment; filename="{stem}.csv"'


def blocks_of(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(256 * 1024):
            yield block
