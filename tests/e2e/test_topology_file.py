"""Mistakes in a topology file, and the ways in which people save one."""

import json

import pytest

HEAD = "name: t\nsources:\n  s: {run: echo 1}\n"


def errors(project, text):
    project.write("topology.yaml", text if isinstance(text, bytes) else text.encode())
    return project.etl("validate", expect=2).stderr.splitlines()


def test_every_mistake_is_told_in_one_pass_with_its_place(local):
    text = """\
name: t
sorces: {}
sources:
  s:
    run: echo 1
    every: 5
    every: 1h
processors:
  a:
    from: [s, b]
    pipe: jq -c '{id, title: .t}'
    workers: many
  b:
    from: a
    key_filter: new
    timeout: 1s
sinks:
  out:
    from: bb
    file: out.txt
    retrys: 1
"""
    expected = [
        ("2:1", "did you mean 'sources'"),
        ("6:12", "with its unit"),
        ("7:5", "repeated, first on line 6"),
        ("11:28", "put the whole value in quotes"),
        ("12:14", "a whole number"),
        ("14:11", "cycle (a -> b -> a)"),
        ("16:5", "does not apply to a 'key_filter' processor"),
        ("19:11", "did you mean 'b'"),
        ("21:5", "did you mean 'retries'"),
    ]
    lines = errors(local, text)
    assert len(lines) == len(expected), lines
    for line, (place, words) in zip(lines, expected, strict=True):
        assert line.startswith(f"topology.yaml:{place}: ") and words in line
    report = json.loads(local.etl("validate", "--json", expect=2).stdout)
    assert [f"{e['line']}:{e['column']}" for e in report["errors"]] == [p for p, _ in expected]
    local.etl("run", expect=2)
    assert not (local.dir / ".etl").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "1:1: the file is empty"),
        ("- a\n", "not a map"),
        ("name: t\n", "no stages"),
        ("sources: {s: {run: echo}}\n", "no name"),
        ("name: ../up\nsources: {s: {run: echo}}\n", "must be a name"),
        (HEAD + "  9s: {run: echo}\n", "cannot name a stage"),
        (HEAD + "  t: {every: 1h}\n", "has no kind"),
        (HEAD + "  t: {run: echo, file: a}\n", "both 'run' and 'file'"),
        (HEAD + "  t: {run: echo, id: s}\n", "same id as 's'"),
        (HEAD + "  t: {run: echo, topic: t.s}\n", "same topic as 's'"),
        (HEAD + "  t: {run: }\n", "has no value"),
        (HEAD + "  t: {run: echo, from: s}\n", "does not apply to a source"),
        (HEAD + "  t: {run: echo, every: 1h, cron: '@daily'}\n", "keep one"),
        (HEAD + "  t: {run: echo, cron: '61 * * * *'}\n", "the minute takes 0 to 59"),
        (HEAD + "  t: {run: echo, cron: '0 0 30 2 *'}\n", "no such date"),
        (HEAD + "  t: {run: echo, cron: '@daily', timezone: Mars/Base}\n", "Europe/Paris"),
        (HEAD + "  t: {run: echo, deletes: true}\n", "needs 'key'"),
        (HEAD + "  t: {run: echo, cursor_start: 1}\n", "needs 'cursor'"),
        (HEAD + "  t: {run: echo, env: {A: '${UNSET_ONE}'}}\n", "UNSET_ONE is not set"),
        (HEAD + "  t: {run: echo, dir: '${'}\n", "write $$"),
        (HEAD + "  t: {run: echo, env_file: absent.env}\n", "absent.env"),
        (HEAD + "  t: {run: no-such-program x}\n", "not on the PATH"),
        (HEAD + "  t: {run: python3 absent.py}\n", "cannot read absent.py"),
        (HEAD + "  t: {run: ./topology.yaml}\n", "chmod +x"),
        (HEAD + "  t: {file: .}\n", "is a folder"),
        (HEAD + "\tt: {run: echo}\n", "4:1: YAML does not allow a tab"),
        (HEAD + '  t:\n    run: "grep \\d"\n', "backslash"),
        (HEAD + "  t:\n    run: echo\n     every: 1h\n", "indentation"),
        (HEAD.replace("name: ", "name:\u00a0"), "1:6: this is a non-breaking space"),
        (HEAD + "  t: *nowhere\n", "no anchor"),
        (HEAD + "---\nname: u\n", "second document"),
        (HEAD.encode() + b"# caf\xe9\n", "4:6: this is not plain UTF-8"),
        (HEAD + "sinks: {s: {from: s, file: o}}\n", "already a source"),
        (HEAD + "sinks: {o: {file: o}}\n", "add 'from"),
        (HEAD + "sinks: {o: {from: [s, s], file: o}}\n", "listed twice"),
        (HEAD + "sinks: {o: {from: s.x, file: o}}\n", "it has s, s.dead"),
        (HEAD + "sinks: {o: {from: s, file: o}, p: {from: o, file: p}}\n", "is a sink"),
        (HEAD + "processors: {p: {from: s, key_filter: changed}}\n", "have no key"),
        (HEAD + "processors: {p: {from: s, key_filter: old}}\n", "new or changed"),
        (HEAD + "processors: {p: {from: s, run: cat, state: true}}\n", "protocol: json"),
        (HEAD + "processors: {p: {from: s, run: cat, eom: '\\x1e'}}\n", "double quotes"),
        (HEAD + 'processors: {p: {from: s, run: cat, eop: "\\n"}}\n', "told apart"),
        (HEAD + "processors: {p: {from: s, run: cat, rate: fast}}\n", "10/s"),
        (HEAD + "sinks: {o: {from: s, file: \u201co\u201d}}\n", "curly quotes"),
        (HEAD + "sinks: {o: {from: s, file: \u00a0o}}\n", "non-breaking space"),
        ("```yaml\n" + HEAD, "Markdown fence"),
        (HEAD + "  t: {file: t, format: json, csv: {header: 1}}\n", "for 'format: csv'"),
        (HEAD + "  t: {file: t, csv: {header: maybe}}\n", "a list of names"),
        (HEAD + "  t: {file: t, csv: {delimiter: ab}}\n", "one character"),
        (HEAD + "  t: {file: t, csv: {encoding: utf-32}}\n", "superset of ASCII"),
        (HEAD + "defaults: {wrkers: 2}\n", "did you mean 'workers'"),
        (HEAD + "kafka: {properties: {no.such: 1}}\n", "no.such"),
        (HEAD + "x-deep: " + "[" * 1000 + "]" * 1000 + "\n", "deeper than 64"),
        (HEAD + "".join(f"  s{n}: {{run: echo}}\n" for n in range(1000)), "at most 1000 stages"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) and len(value) < 45 and "\n" not in value else ""
    ),
)
def test_a_mistake_is_named(local, text, words):
    lines = errors(local, text)
    assert len(lines) == 1 and words in lines[0], lines


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "crlf", "utf-16", "unmarked utf-16", "cr", "markers", "no last newline"],
)
def test_a_file_as_people_save_it_gives_the_same_result(local, save):
    local.write(
        "topology.yaml", save("name: t\nsources:\n  s:\n    run: |\n      echo é\n      echo 2\n")
    )
    local.run()
    assert local.tail("s") == ["é", "2"]


def test_defaults_anchors_and_merge_keys(local):
    local.topology(
        """
        x-shared: &shared {env: {WHO: anchor}, run: echo $WHO $ALL}
        defaults: {env: {ALL: default}, workers: 2, eom: "|", timeout: 1m, on_error: drop}
        sources:
          a: *shared
          b: {<<: *shared, env: {WHO: own}}
        sinks:
          store: {from: [a, b], file: out.txt}
        """
    )
    local.run()
    assert sorted(local.lines("out.txt")) == ["anchor default", "own default"]


def test_aliases_that_would_expand_for_ever_cost_nothing(local):
    levels = "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 40))
    local.write("topology.yaml", f"{HEAD}x-0: &a0 [1]\n{levels}")
    assert "valid" in local.etl("validate").stdout
