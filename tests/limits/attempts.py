"""What the table of limits is written in. An attempt takes the caller and an amount."""

import io
import zipfile
from base64 import b64encode
from datetime import UTC, datetime, timedelta

from PIL import Image

CONDITION = {"field": "email", "op": "contains", "value": "a"}
SENDING = {"name": "New", "from": "news@example.com", "list_id": "{list}"}
NOTE = {
    "to": {"email": "a@example.net"},
    "template_id": "{template}",
    "from": "news@example.com",
    "channels": ["email"],
}
MJML = "<mjml><mj-body>{}</mj-body></mjml>"


def post(path, body, method="POST"):
    return lambda caller, n: caller.api(method, path, body(n))


def mail(path, body, method="POST"):
    return lambda caller, n: caller.api(method, path, body(n), as_mailbox=True)


def upload(path, content, **options):
    return lambda caller, n: caller.upload(path, content(n), **options)


def one_by_one(attempt):
    """The first refusal, or else the last answer. A refusal that comes too early is no pass."""

    def repeat(caller, count):
        for number in range(1, count + 1):
            if (answer := attempt(caller, number)).is_refusal and number < count:
                return answer.too_early(number)
        return answer

    repeat.fills_up = True
    return repeat


def append(contacts):
    return post("/lists/{list}/append", lambda n: {"contacts": contacts(n)}, "PUT")


def contact(fields):
    return post("/contacts/{contact}", fields, "PATCH")


def table(content):
    return lambda caller, n: caller.import_table(content(n))


def template(fields):
    return post("/templates", lambda n: {"name": "New", "subject": "Hi"} | fields(n))


def html(text):
    return template(lambda n: {"html": text(n)})


def blocks(some):
    return template(lambda n: {"design": {"blocks": some(n)}})


def segment(rules):
    return post("/segments", lambda n: {"name": "New", "rules": rules(n)})


def notify(fields):
    return post("/notifications", lambda n: NOTE | fields(n))


def resend(fields):
    email = {"from": "news@example.com", "to": "a@example.net", "subject": "Hi", "text": "Hi"}
    return post("/emails", lambda n: email | fields(n))


def write(fields):
    return mail("/messages", lambda n: {"to": ["a@example.net"], "subject": "Hi"} | fields(n))


def sequence(steps):
    return post("/sequences", lambda n: SENDING | {"steps": steps(n)})


def people(count):
    return [f"p{number}@example.net" for number in range(count)]


def ids(prefix, count):
    return [f"{prefix}_{number:027x}" for number in range(count)]


def files(count, size=1):
    return [{"filename": f"{n}.bin", "content": b64encode(bytes(size)).decode()} for n in range(count)]


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def groups(depth):
    return {"groups": [groups(depth - 1)]} if depth > 1 else {"conditions": [CONDITION]}


def zipped(count, content=b"email\na@example.net\n", times=1):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            with archive.open(f"{number}.csv", "w") as member:
                for _ in range(times):
                    member.write(content)
    return file.getvalue()


def picture(kind, megapixels):
    Image.new("L", (1000 * megapixels, 1000)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def animation(count):
    first, *rest = (Image.new("L", (2, 2), number % 2 * 255) for number in range(count))
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest)
    return file.getvalue()


def message(size=0, header=b""):
    start = b"From: ada@example.com\r\nTo: ada@example.com\r\nSubject: Hi\r\n" + header + b"\r\n"
    return start + lines(size - len(start)) if size else start + b"Hello\r\n"


def lines(size, start=b"a"):
    whole, rest = divmod(size, 500)
    return (start.ljust(498, b"a") + b"\r\n") * (whole - 1) + start.ljust(498 + rest, b"a") + b"\r\n"


def mx(data=lambda n: message(), **options):
    return lambda caller, n: caller.smtp("smtp", data(n), **options)


def submit(data):
    return lambda caller, n: caller.smtp("submission", data(n))


def imap(command, **options):
    return lambda caller, n: caller.imap(command(n), **options)
