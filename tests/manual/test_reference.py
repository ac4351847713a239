"""What the manual names exists, and what exists is in the manual."""

import re
from pathlib import Path

import click

from mailyard.cli import main
from mailyard.settings import Settings
from mailyard_smtp.imap.session import EXTENSIONS
from mailyard_workers.plan import Role
from tests.http.walk.routes import every_route

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]}
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
SETTINGS = {name.upper() for name in Settings.model_fields}


def commands(group=main, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def first_cells(text):
    """The code in each table's first column."""
    cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
    return [code for cell in cells for code in re.findall("`(.*?)`", cell)]


def links(page):
    for target in re.findall(r"\]\((?!https?:)(\S+?)\)", FENCED.sub("", PAGES[page])):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_has_every_page():
    index = DOCS / "README.md"
    assert PAGES.keys() - {file for file, _ in links(index)} == {index, ROOT / "README.md"}


def test_configuration_has_every_setting_and_no_other():
    rows = first_cells(PAGES[DOCS / "configuration.md"])
    assert {code for code in rows if re.fullmatch(r"[A-Z0-9_]+", code)} == SETTINGS


def test_configuration_states_the_defaults_of_numbers():
    rows = re.findall(r"^\| (`[A-Z].*?) \| ([\d.,` ]+) \|", PAGES[DOCS / "configuration.md"], re.MULTILINE)
    stated = {
        name.strip("`").lower(): value.strip("`")
        for names, values in rows
        for name, value in zip(names.split(", "), values.split(", "), strict=True)
    }
    assert len(stated) > 20
    assert stated == {name: str(Settings.model_fields[name].default) for name in stated}


def test_configuration_has_every_command_and_role():
    text = PAGES[DOCS / "configuration.md"].partition("## Commands")[2]
    listed = {re.match(r"[a-z][\w-]*( [a-z][\w-]*)?", code)[0] for code in first_cells(text)}
    assert listed == dict(commands()).keys()
    assert [role for role in Role if f"`{role}`" not in text] == []


def test_every_setting_that_is_named_exists():
    texts = [*PAGES.values(), *(file.read_text() for file in (ROOT / "deploy").iterdir())]
    named = set(re.findall(r"MAILYARD_(?!TEST_)([A-Z0-9_]+)", "\n".join(texts)))
    assert named - SETTINGS == {"URL", "KEY"}  # The examples' own variables.


def test_every_command_that_is_shown_exists_with_its_options():
    known, wrong = dict(commands()), []
    shown = re.findall(r"(?:^|[`(])mailyard ([a-z][^`#)\n]*)", "\n".join(PAGES.values()), re.MULTILINE)
    for line in shown:
        words = re.split(r"[ \\]+", line)
        if command := known.get(words[0]) or known.get(" ".join(words[:2])):
            options = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
            wrong += [(line, name) for name in re.findall(r"--[a-z][\w-]*", line) if name not in options]
        elif line not in main.commands:
            wrong.append(line)
    assert len(shown) > 50
    assert wrong == []


def test_every_route_that_is_shown_exists():
    known = [(route.method, re.sub(r"\{.*?}", "[^/]+", route.path)) for route in every_route()]
    shown = re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/v1/[^`?\s]+)", "\n".join(PAGES.values()))
    wrong = [
        (method, path)
        for method, path in shown
        if "…" not in path
        and not any(method == one and re.fullmatch(pattern, path) for one, pattern in known)
    ]
    assert len(shown) > 100
    assert wrong == []


def test_the_standards_have_every_imap_extension():
    supported = PAGES[DOCS / "rfcs.md"].partition("## Not supported")[0]
    rows = first_cells(supported.partition("## Mail clients")[2])
    assert set(rows) == set(EXTENSIONS.split())


def test_the_sample_settings_are_sound():
    settings = Settings(_env_file=ROOT / "deploy" / "mailyard.env")
    assert {offer.port for offer in settings.offers} == {465, 587, 993}
    assert (settings.smtp_port, settings.http_host) == (25, "127.0.0.1")
