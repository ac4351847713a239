"""What must hold on every page."""

import os

from axe_playwright_python.sync_playwright import Axe

from tests.support.browser import PHONE, WIDE

VIEWS = [("light", WIDE), ("dark", PHONE)]
if os.environ.get("SWAP"):
    VIEWS = [("dark", WIDE), ("light", PHONE)]

_AXE = """async () => (await axe.run({resultTypes: ["violations"], iframes: false})).violations
  .filter(one => ["serious", "critical"].includes(one.impact))
  .map(one => `${one.id} at ${one.nodes[0].html.slice(0, 160)}`)"""
_STRUCTURE = """() => [
  !/^[^·\\s]/.test(document.title) && "no title",
  !document.querySelector("h1") && "no heading",
].filter(Boolean)"""
_UNMARKED_FOCUS = """() => {
  const look = one => [one, one.parentElement, one.parentElement.parentElement, one.nextElementSibling]
    .filter(Boolean).map(near => getComputedStyle(near))
    .map(style => [style.outline, style.boxShadow, style.borderColor, style.background]).join();
  const controls = [...document.querySelectorAll("a[href], button, summary, select, [type=checkbox]")]
    .filter(one => one.tabIndex >= 0 && one.checkVisibility());
  const kind = one => one.tagName + one.className + one.parentElement.className;
  const kinds = new Map(controls.map(one => [kind(one), one]));
  return [...kinds.values()].filter(one => {
    one.blur();
    const before = look(one);
    one.focus({preventScroll: true});
    return document.activeElement === one && look(one) === before;
  }).map(one => `the keyboard's focus does not show on ${one.outerHTML.slice(0, 120)}`);
}"""


def faults_of(page, sheets, label):
    faults = page.evaluate(_STRUCTURE)
    page.evaluate("scrollTo(0, 0)")
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    modal = page.query_selector(":modal")
    for scheme, viewport in VIEWS:
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size(viewport)
        found = page.evaluate(_AXE)
        if (width := page.evaluate("document.documentElement.scrollWidth")) > viewport["width"]:
            found.append(f"it scrolls sideways, to {width} px")
        if modal and modal.evaluate("one => one.scrollWidth > one.clientWidth"):
            found.append("the dialog scrolls sideways")
        faults += [f"{fault} ({scheme}, {viewport['width']} px)" for fault in found]
        sheets.add(label, viewport["width"], page.screenshot(full_page=not modal, type="jpeg", quality=85))
    page.set_viewport_size(WIDE)
    page.keyboard.press("Shift")  # After a key, Chromium shows focus as it does to the keyboard's user.
    return faults + page.evaluate(_UNMARKED_FOCUS)
