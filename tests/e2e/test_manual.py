"""The manual is complete, and its examples work as printed."""

import json
import re

import pytest
from harness import ROOT

SOURCES = sorted((ROOT / "src").rglob("*.[ch]"))
MAN = ROOT / "man"
LANGUAGES = ["py", "sh", "php", "js", "pl"]


def page(name):
    """The mdoc source, with each list item's head on one line."""
    text = (MAN / name).read_text()
    return re.sub(r"Xo\n(.*?)\n\.Xc", lambda m: re.sub(r"(^|\n)\.", " ", m[1]), text, flags=re.S)


def section(name, title):
    return page(name).split(f"\n.Sh {title}\n")[1].split("\n.Sh ")[0]


def literal(text):
    """The first literal display in some mdoc, as a reader sees it."""
    block = re.search(r"^\.Bd -literal.*?\n(.*?)^\.Ed", text, re.S | re.M)[1]
    return re.sub(r"\\([e&])", lambda m: "\\" if m[1] == "e" else "", block)


def flags_in(mdoc):
    return {
        f"-{name}"
        for names in re.findall(r"\bFl (\S+(?: \| \S+)*)", mdoc)
        for name in names.split(" | ")
    }


def install_module(project, name):
    """Writes a module of etl-module(7), and gives the command that the page has for it."""
    head = rf"^\.It Pa {re.escape(name)} , No for Li run: (.*)$"
    item = re.search(head, page("etl-module.7"), re.M)
    assert item, f"etl-module(7) has no {name}"
    project.write(name, literal(item.string[item.end() :]).encode())
    return item[1]


def test_every_command_and_flag_is_described(local):
    general = page("etlctl.1").partition(".Sh COMMANDS\n")[0]
    listed = "".join(section(path.name, "COMMANDS") + "\n" for path in MAN.glob("etlctl*.1"))
    items = re.split(r"^\.It +(?=Cm )", listed, flags=re.M)[1:]
    # Each command that takes --json says so itself.
    common = flags_in(general) - {"--json"}
    overview = local.etl("--help").stdout
    assert set(re.findall(r"--[a-z-]+", overview)) <= common
    commands = re.findall(r"^  ([a-z]+) ", overview, re.M)
    assert "run" in commands
    assert {item.split()[1] for item in items} == set(commands)
    for command in commands:
        heads = "\n".join(item.splitlines()[0] for item in items if item.split()[1] == command)
        lines = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", local.etl(command, "--help").stdout, re.M)
        taken = {flag for line in lines for flag in line.split(", ")}
        assert flags_in(heads) - common == taken - common, command


def options_in(schema, path=()):
    """The path of each option, at any depth."""
    if isinstance(schema, list):
        return {found for item in schema for found in options_in(item, path)}
    if not isinstance(schema, dict):
        return set()
    found = options_in([value for key, value in schema.items() if key != "properties"], path)
    for name, member in schema.get("properties", {}).items():
        found |= {(*path, name)} | options_in(member, (*path, name))
    return found


def described(mdoc):
    """The path of each option that heads a list item. A member is in its option's head or list."""
    found, above = set(), []
    for line in mdoc.splitlines():
        if line.startswith(".Bl"):
            above.append(None)
        elif line.startswith(".El"):
            above.pop()
        elif head := re.match(r"\.It +Ic (\w+(?: , \w+)*)(.*)", line):
            names = head[1].split(" , ")
            above[-1] = names[0]
            found |= {(*filter(None, above[:-1]), name) for name in names}
            found |= {(names[0], name) for name in re.findall(r"\bIc (\w+)", head[2])}
    return found


def test_every_option_is_described_and_no_other(local):
    schema = json.loads(local.etl("schema").stdout)["properties"]
    cases = options_in(schema["tests"])
    stages = options_in([schema[name] for name in ("sources", "processors", "sinks")])
    top = {(name,) for name in schema} | options_in(schema["kafka"], ("kafka",))
    assert {("from",), ("key_filter", "ttl"), ("postgres", "query")} <= stages
    top_level = section("etl-topology.5", "TOP LEVEL")
    assert described(top_level) - {("x",)} == top
    assert described(page("etl-tests.5")) == cases
    rest = "".join(page(f"etl-{name}.5") for name in ("topology", "sources", "stages"))
    assert described(rest.replace(top_level, "")) == stages


def test_every_page_is_installed_and_its_references_exist():
    pages = {path.name for path in MAN.glob("*.[1-9]")}
    listed = (MAN / "local.mk").read_text().replace("\\\n", "").splitlines()[0]
    assert set(re.findall(r"man/(\S+)", listed)) == pages
    known = pages | {path.name for path in ROOT.glob("packaging/**/*.[1-9]")}
    for name in pages:
        for reference in re.findall(r"\bXr (etl\S*) (\d)", page(name)):
            assert ".".join(reference) in known, name


@pytest.mark.parametrize("ending", LANGUAGES)
def test_module_with_no_library(local, ending):
    command = install_module(local, f"upper.{ending}")
    assert len(local.lines(f"upper.{ending}")) <= 5
    records = [f"  word {number}, 100% \\n too" for number in range(200)]
    local.write_lines("in.txt", records)
    local.topology(f"""
        sources:
          words: {{file: in.txt}}
        processors:
          upper: {{from: words, run: {command}, timeout: 30s, retries: 0}}
        """)
    assert local.run()["upper"]["restarts"] == 0
    assert local.tail("upper") == [record.upper() for record in records]


def test_counting_module_and_sink(local):
    count = install_module(local, "count.py")
    store = install_module(local, "store.py")
    local.write_lines("in.jsonl", [{"id": number % 3} for number in range(30)])
    local.topology(f"""
        defaults: {{timeout: 30s, retries: 0}}
        sources:
          events: {{file: in.jsonl, key: id}}
        processors:
          count: {{from: events, run: {count}, protocol: json, state: true, workers: 2}}
        sinks:
          store: {{from: count, run: {store}}}
        """)
    local.run()
    assert local.records("stored.txt") == [
        {"key": str(number % 3), "count": number // 3 + 1} for number in range(30)
    ]


def test_topology_of_the_manual(local):
    local.write("topology.yaml", literal(page("etl-topology.5")))
    local.write("catalog.json", '[{"id": 1, "full_title": "One", "year": 2020}]')
    local.run()
    local.run()
    assert local.records("out/titles.jsonl") == [{"id": 1, "title": "One"}]


def test_folders_include_only_those_above_them():
    layers = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(layers) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    for path in SOURCES:
        allowed = layers[: layers.index(path.relative_to(ROOT / "src").parts[0]) + 1]
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            assert header.split("/")[0] in allowed, f"{path} includes {header}"
