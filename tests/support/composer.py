"""Driving the webmail's composer in a browser."""

from playwright.sync_api import expect

from mailyard.mailboxes.sending.model import TOPIC
from mailyard.stores.mailboxes.records import Role
from tests.support.mailboxes import drain, in_folder

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TRANSFER = """(target, [type, texts, files]) => {
  const data = new DataTransfer();
  for (const [kind, text] of Object.entries(texts)) data.setData(kind, text);
  for (const [name, kind, encoded] of files) {
    const bytes = Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt(0));
    data.items.add(new File([bytes], name, { type: kind }));
  }
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
}"""


class Writer:
    """Ada at her composer."""

    def __init__(self, page, yard, ada, clock):
        self.page, self.yard, self.ada, self.clock = page, yard, ada, clock
        self.form = page.locator("form.compose")
        self.frame = self.form.frame_locator("iframe")
        self.text = self.frame.get_by_role("textbox", name="Message")
        self.to = self.form.get_by_role("combobox", name="To", exact=True)
        self.subject = self.form.get_by_label("Subject")
        self.status = self.form.get_by_role("status")

    def button(self, name):
        return self.form.get_by_role("button", name=name, exact=True)

    def open(self, query=""):
        """As any of the page's controls would."""
        path = f"/mail/{self.ada.id}/compose?{query}"
        self.page.evaluate("path => htmx.ajax('GET', path, { target: '#composer', source: '#main' })", path)
        expect(self.text).to_have_attribute("contenteditable", "true")

    def begin(self, subject="Lunch"):
        self.open("to=bob@example.com")
        self.subject.fill(subject)
        self.text.click()

    def attach(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.form.locator("#compose-pick-files").set_input_files(file)

    def until(self, condition):
        """Playwright's routes are served only while it is being called."""
        for _ in range(400):
            if value := condition():
                return value
            self.page.wait_for_timeout(50)
        raise AssertionError("It did not happen.")

    def drafts(self):
        found = in_folder(self.yard, self.ada, Role.DRAFTS)
        return [self.yard.sending.drafts.open(self.ada, draft.id) for draft in found]

    def send(self):
        self.button("Send").click()
        return self.sent()

    def sent(self):
        """The one message that has gone, once the time to undo is over."""
        expect(self.form).to_have_count(0, timeout=20_000)
        self.clock.advance(seconds=10)
        drain(self.yard, TOPIC, self.yard.sending.handle)
        [copy] = in_folder(self.yard, self.ada, Role.SENT)
        return self.yard.contents.parsed(self.ada.tenant_id, copy.source)


def hold(page, path):
    """Requests wait in the list until they are continued."""
    held = []
    page.route(f"**/compose/{path}", lambda route: held.append(route))
    return held
