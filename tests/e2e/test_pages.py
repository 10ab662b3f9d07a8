"""The Markdown pages: their commands print what they show, and their links lead somewhere."""

import re

import pytest
from harness import ROOT
from transcript import follow, matches

FOLDERS = ["bench", "docs", "examples", "modules", "packaging", "topologies"]
PAGES = sorted([*ROOT.glob("*.md"), *(p for f in FOLDERS for p in (ROOT / f).rglob("*.md"))])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as the file that it names and its anchor."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.early
def test_the_tutorial(local):
    assert "etlctl migrate" in follow(local, "docs/tutorial.md")


@pytest.mark.parametrize("page", ["README.md", "docs/writing-modules.md", "docs/flows.md"])
def test_a_page_as_printed(local, page):
    assert follow(local, page)


def test_other_output_is_noticed():
    assert matches("a ran for 2ms\n...\nz\n", "a ran for 1.5s\nb\nc\nz\n")
    assert not matches("a\n...\nz\n", "a\nb\n")
    assert not matches("300\n", "301\n")
    assert not matches("", "a warning\n")
    assert matches("a\n", "2026-01-01T00:00:00Z INFO  waiting for b\na\n")
    assert not matches("a\n", "2026-01-01T00:00:00Z WARN  waiting for b\na\n")


def test_links_lead_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_pages_that_code_and_man_pages_name_exist():
    for path in [*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "man").glob("*.[1-8]")]:
        for name in re.findall(r"docs/[\w-]+\.md", path.read_text()):
            assert (ROOT / name).exists(), f"{path} names {name}"


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert {*(ROOT / "docs").glob("*.md"), *(ROOT / "man").glob("*.[1-8]")} - listed == set()


def test_troubleshooting_quotes_real_messages():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    messages = re.sub(r'"\s*\n\s*"', "", code)
    quoted = re.findall(r"^\| `([^`]+)` \|", prose(ROOT / "docs/troubleshooting.md"), re.M)
    assert quoted
    parts = [part.strip() for message in quoted for part in message.split("...")]
    assert [part for part in parts if part not in messages] == []
