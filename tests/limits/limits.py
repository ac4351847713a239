"""The limits that the manual states. Each is tried with one more than its value."""

# ruff: noqa: E501

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.limits.attempts import (
    CONDITION,
    MJML,
    NOTE,
    SENDING,
    animation,
    append,
    blocks,
    contact,
    files,
    groups,
    html,
    ids,
    imap,
    in_days,
    lines,
    mail,
    message,
    mx,
    notify,
    one_by_one,
    people,
    picture,
    post,
    resend,
    segment,
    sequence,
    submit,
    table,
    template,
    upload,
    write,
    zipped,
)

KB, MB = 2**10, 2**20


@dataclass(frozen=True)
class Limit:
    name: str
    value: int
    attempt: Callable
    """Takes the caller and an amount, and gives the answer."""
    says: str
    """A pattern for the refusal. A number in it matches only whole: 20 is not found in 200 or 2,020."""

    def is_named_by(self, text):
        whole = re.sub(r"\.\*(?=[\d(])", r".*(?<![\\d,])", self.says)
        return bool(re.search(whole + (r"(?!,?\d)" if re.search(r"\d\)?$", whole) else ""), text))


# fmt: off
LIMITS = [Limit(*row) for row in [
    ("api: body", 32 * MB, lambda c, n: c.stream("/v1/lists", n), "413 .*32 MB"),
    ("api: body of no stated length", 32 * MB, lambda c, n: c.stream("/v1/lists", n, chunked=True), "413 .*32 MB"),
    ("api: depth", 32, post("/lists", lambda n: json.loads("[" * n + "]" * n)), "400 .*32 levels"),
    ("api: values", 10**6, post("/lists", lambda n: [0] * n), "413 .*1,000,000"),
    ("api: page", 1000, lambda c, n: c.api("GET", f"/lists?limit={n}"), "422 .*1,?000"),
    ("api: idempotency key", 255, lambda c, n: c.api("POST", "/lists", {"name": "A"}, key="k" * n), "4.. .*255"),
    ("api: provider's hook", 2 * MB, lambda c, n: c.stream("/webhooks/ses", n), "413 .*2 MB"),
    ("pages: form before sign-in", 64 * KB, lambda c, n: c.stream("/sign-in", n, kind="form"), "413 .*64 KB"),
    ("domains: name", 220, post("/domains", lambda n: {"name": ("a" * 49 + ".") * 4 + "a" * (n - 204) + ".com"}), "422 .*220"),

    ("audience: contacts in an append", 10_000, append(lambda n: [{"email": one} for one in people(n)]), "4.. .*10,?000"),
    ("audience: size of an append", 16 * MB, append(lambda n: ["a" * n]), "413 .*16 MB"),
    ("audience: ids in a bulk edit", 1000, post("/bulk-edits", lambda n: {"contact_ids": ids("con", n), "action": "tag", "tag": "a"}), "4.. .*1,?000"),
    ("audience: name", 200, contact(lambda n: {"first_name": "a" * n}), "4.. .*200"),
    ("audience: tag", 100, contact(lambda n: {"tags": ["a" * n]}), "4.. .*100"),
    ("audience: tags", 200, contact(lambda n: {"tags": ids("t", n)}), "4.. .*200"),
    ("audience: attributes", 500, contact(lambda n: {"attributes": dict.fromkeys(ids("a", n), 1)}), "4.. .*500"),
    ("audience: size of attributes", 64 * KB, contact(lambda n: {"attributes": {"a": "a" * n}}), "4.. .*64 KB"),
    ("imports: upload", 512 * MB, lambda c, n: c.upload_zeros("/lists/{list}/imports", n), "413 .*512 MB"),
    ("imports: upload, far past", 600 * MB, lambda c, n: c.stream("/v1/lists/{list}/imports", n, kind="upload"), "413 .*512 MB"),
    ("imports: columns", 500, table(lambda n: f"email{',a' * (n - 1)}\na@example.net{',a' * (n - 1)}\n"), ".*500 columns"),
    ("imports: files", 50, table(zipped), ".*50 "),
    ("imports: files in an archive", 1000, table(zipped), "1,000"),
    ("imports: unpacked MB", 20, table(lambda n: zipped(1, b"a" * MB, n)), "unpack"),
    ("imports: row", MB, table(lambda n: ("email,a\n" + ("a" * 9999 + ",") * 105)[: n + 7] + "\n"), "1,048,576"),
    ("imports: cell", 128 * KB, table(lambda n: f"email,a\na@example.net,{'a' * n}\n"), "131,072"),
    ("segments: conditions", 50, segment(lambda n: {"conditions": [CONDITION] * n}), "422 .*50"),
    ("segments: depth", 3, segment(groups), "422 .*3 deep"),
    ("segments: value", 320, segment(lambda n: {"conditions": [CONDITION | {"value": "a" * n}]}), "422 .*320"),
    ("segments: in a workspace", 500, one_by_one(post("/segments", lambda n: {"name": str(n), "rules": groups(1)})), "4.. .*500"),
    ("forms: lists", 20, post("/forms", lambda n: {"name": "A", "from": "news@example.com", "list_ids": ids("lst", n)}), "422 .*20"),

    ("templates: subject", 1000, template(lambda n: {"subject": "a" * n, "html": "Hi"}), "4.. .*1,?000"),
    ("templates: preheader", 1000, template(lambda n: {"preheader": "a" * n, "html": "Hi"}), "4.. .*1,?000"),
    *((f"templates: {part}", 10**6, template(lambda n, part=part: {part: "a" * n}), "4.. .*1,?000,?000") for part in ("html", "mjml", "text")),
    ("templates: MJML elements", 5000, template(lambda n: {"mjml": MJML.format("<mj-section/>" * (n - 2))}), "4.. .*5,000"),
    ("templates: MJML depth", 32, template(lambda n: {"mjml": MJML.format("<mj-wrapper>" * (n - 2) + "</mj-wrapper>" * (n - 2))}), "4.. .*32"),
    ("templates: CSS", 200_000, template(lambda n: {"html": f"<style>{'p{color:red}'.ljust(n)}</style><p>Hi", "inline_css": True}), "4.. .*200,000"),
    ("templates: tags", 5000, html(lambda n: "{{ 1 }}" * n), "4.. .*5,000"),
    ("templates: characters in tags", 150_000, html(lambda n: "{{ '" + "a" * n + "' }}"), "4.. .*150,000"),
    ("templates: range", 10_000, lambda c, n: c.render(f"{{{{ range({n}) | length }}}}"), "4.. .*10,000"),
    ("templates: fuel", 100_000, lambda c, n: c.render(f"{{% for a in range({n // 100}) %}}{{% for b in range(101) %}}{{% endfor %}}{{% endfor %}}"), "4.. .*(steps|too long|too much)"),
    ("templates: output", 2 * 10**6, lambda c, n: c.render(f"{{% for a in range(1000) %}}{'a' * (n // 1000 + 1)}{{% endfor %}}"), "4.. .*2,000,000"),
    ("templates: variants", 100, template(lambda n: {"html": "Hi", "variants": [{"channel": "sms", "text": "a", "locale": f"en-{k:03}"} for k in range(n)]}), "4.. .*100"),
    ("editor: blocks", 200, blocks(lambda n: [{"type": "text", "html": "a"}] * n), "4.. .*200"),
    ("editor: design", 400_000, blocks(lambda n: [{"type": "text", "html": "a" * (n // 40)}] * 40), "4.. .*(400,000|400 KB)"),
    ("editor: text", 20_000, blocks(lambda n: [{"type": "text", "html": "a" * n}]), "4.. .*20,?000"),
    ("editor: label", 1000, blocks(lambda n: [{"type": "button", "label": "a" * n}]), "4.. .*1,?000"),
    ("editor: depth", 20, blocks(lambda n: [{"type": "text", "html": "<ul><li>" * (n // 2) + "<b>" + "a"}]), "4.. .*20"),
    ("brand: postal address", 300, post("/brand", lambda n: {"postal_address": "a" * n}, "PATCH"), "4.. .*300"),
    ("images: size", 15 * MB, upload("/images", lambda n: picture("JPEG", 1).ljust(n)), "413 .*15 MB"),
    ("images: size, far past", 20 * MB, lambda c, n: c.stream("/v1/images", n, kind="upload"), "413 .*15 MB"),
    ("images: JPEG megapixels", 52, upload("/images", lambda n: picture("JPEG", n)), "4.. .*52"),
    ("images: PNG megapixels", 16, upload("/images", lambda n: picture("PNG", n)), "4.. .*16"),
    ("images: frames", 500, upload("/images", animation), "4.. .*500"),
    ("campaigns: lists", 50, post("/campaigns", lambda n: SENDING | {"template_id": "{template}", "exclude_list_ids": ids("lst", n - 1)}), "422 .*50"),
    ("campaigns: segments", 10, post("/campaigns", lambda n: SENDING | {"template_id": "{template}", "segment_ids": ids("seg", n)}), "422 .*10"),
    ("campaigns: marketing cap", 100, post("/marketing-cap", lambda n: {"count": n, "window_seconds": 3600}, "PUT"), "422 .*100"),
    ("reports: campaigns", 50, lambda c, n: c.api("GET", "/reports/campaigns?campaign_id=" + "&campaign_id=".join(ids("cam", n))), "422 .*50"),
    ("sequences: steps", 100, sequence(lambda n: [{"id": f"s{k}", "type": "wait", "minutes": 1} for k in range(n)]), "422 .*100"),
    ("sequences: days of a wait", 730, sequence(lambda n: [{"id": "a", "type": "wait", "minutes": n * 1440}]), "422 .*(730|1051200)"),
    ("sequences: event data", 8 * KB, post("/events", lambda n: {"email": "p0@example.net", "name": "a", "data": {"a": "a" * (n - 8)}}), "4.. .*8,192"),

    ("notifications: batch", 500, post("/notifications/batch", lambda n: {"notifications": [NOTE] * n}), "4.. .*500"),
    ("notifications: data", 64 * KB, notify(lambda n: {"data": {"a": "a" * (n - 8)}}), "4.. .*65,536"),
    ("notifications: files", 20, notify(lambda n: {"attachments": files(n)}), "4.. .*20"),
    ("notifications: size of files", 20 * MB, notify(lambda n: {"attachments": files(1, n)}), "4.. .*20 MB"),
    ("notifications: tags", 50, notify(lambda n: {"tags": dict.fromkeys(ids("t", n), "a")}), "4.. .*50"),
    ("notifications: tag", 256, notify(lambda n: {"tags": {"a": "a" * n}}), "4.. .*256"),
    ("notifications: days ahead", 366, notify(lambda n: {"send_at": in_days(n)}), "422 .*(year|36[56])"),
    ("notifications: days to expiry", 30, notify(lambda n: {"expires_at": in_days(n)}), "422 .*30"),
    ("notifications: user's id", 255, lambda c, n: c.api("PUT", f"/users/{'a' * n}", {}), "422 .*255"),
    ("notifications: categories", 200, one_by_one(post("/categories", lambda n: {"name": f"c{n}"})), "4.. .*200"),
    ("notifications: caps", 20, one_by_one(post("/frequency-caps", lambda n: {"count": 999, "window_seconds": 60 * n})), "4.. .*20"),
    ("resend: subject", 2000, resend(lambda n: {"subject": "a" * n}), "4.. .*2,?000"),
    ("resend: files", 20, resend(lambda n: {"attachments": files(n)}), "4.. .*20"),
    ("resend: size of files", 20 * MB, resend(lambda n: {"attachments": files(1, n)}), "4.. .*20 MB"),
    ("webhooks: endpoints", 10, one_by_one(post("/webhooks", lambda n: {"url": f"https://example.org/{n}", "types": ["mail.received"]})), "4.. .*10"),

    ("mailboxes: an alias's", 1000, post("/aliases", lambda n: {"address": "all@example.com", "mailbox_ids": ids("mbx", n)}), "4.. .*1,?000"),
    ("mailboxes: attachment", 25 * MB, upload("/attachments", bytes, as_mailbox=True), "413 .*25 MB"),
    ("mailboxes: attachments", 100, write(lambda n: {"attachment_ids": ids("upl", n)}), "4.. .*100"),
    ("mailboxes: recipients", 200, write(lambda n: {"to": people(n)}), "4.. .*200"),
    ("mailboxes: subject", 998, write(lambda n: {"subject": "a" * n}), "4.. .*998"),
    ("mailboxes: body", 4 * 10**6, write(lambda n: {"text": "a" * n}), "4.. .*(4 million|4,000,000)"),
    ("mailboxes: days ahead", 366, write(lambda n: {"send_at": in_days(n)}), "422 .*(year|366)"),
    ("mailboxes: messages in a change", 1000, mail("/messages", lambda n: {"message_ids": ids("msg", n), "is_read": True}, "PATCH"), "4.. .*1,?000"),
    ("mailboxes: import", 2048 * MB, lambda c, n: c.stream("/v1/mail-imports", n + 2 * MB, kind="upload", as_mailbox=True), "413 .*2048 MB"),

    ("mx: message", 40 * MB, mx(message), "552 .*40 MB"),
    ("mx: one line", 40 * MB, mx(lambda n: message() + b"a" * n + b"\r\n"), "552 .*40 MB"),
    ("mx: header", 256 * KB, mx(lambda n: message(header=lines(n, b"X-A: "))), "5.. .*256 KB"),
    ("mx: hops", 100, mx(lambda n: message(header=b"Received: by a.example.net\r\n" * n)), "5.. .*(100|loop)"),
    ("mx: recipients", 1000, lambda c, n: c.smtp("smtp", None, [f"ada+{k}@example.com" for k in range(n)]), "452 "),
    ("submission: message", 40 * MB, submit(message), "552 5.3.4.*40 MB"),
    ("submission: header", 100 * KB, submit(lambda n: message(header=lines(n, b"X-A: "))), "552 5.3.4.*100 KB"),
    ("submission: recipients", 200, lambda c, n: c.smtp("submission", None, people(n)), "452 4.5.3.*200"),
    ("submission: command", 2048, lambda c, n: c.line("submission", b"NOOP ".ljust(n, b"a")), "500 5.5.2.*2,048"),
    ("imap: command before sign-in", 32 * KB, lambda c, n: c.line("imap", b"a LOGIN a ".ljust(n, b"a")), "BAD .*32,768"),
    ("imap: command", 128 * KB, imap(lambda n: b"STATUS ".ljust(n, b"a")), "BAD .*131,072"),
    ("imap: append", 40 * MB, imap(lambda n: b"APPEND INBOX {%d}" % n), "(NO|BAD) .*40 MB"),
    ("imap: append, sent unasked", 40 * MB, imap(lambda n: b"APPEND INBOX {%d+}\r\n%b" % (n, message(n))), "(NO|BAD) .*40 MB"),
    ("imap: folder's path", 200, imap(lambda n: b"CREATE " + b"a" * n), "NO .*200"),
    ("imap: keyword", 100, imap(lambda n: b"APPEND INBOX (%b) {2+}\r\nHi" % (b"a" * n)), "(NO|BAD) .*100"),
    ("imap: patterns", 20, imap(lambda n: b'LIST "" (%b)' % b" ".join([b"a"] * n)), "(NO|BAD) .*20"),
    ("imap: pattern", 1000, imap(lambda n: b'LIST "" ' + b"a" * n), "(NO|BAD) .*1,?000"),
    *((f"{door}: line", MB, lambda c, n, door=door: c.line(door, b"a NOOP ".ljust(n, b"a")), "at most|too long") for door in ("imap", "pop3", "submission")),
]]
# fmt: on
