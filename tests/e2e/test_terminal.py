"""What status, top, graph and run show on a terminal, and in a pipe."""

import json
import re
import signal

import pytest
from harness import QUICK
from kit import chain, from_source, numbers, stream_module
from terminal import Terminal, on_terminal

RED, YELLOW = "31", "33"
HOSTILE = r"\033]0;title\007\033[2J\302\233 end"
AS_TEXT = r"\x1b]0;title\x07\x1b[2J\xc2\x9b end"


def many_sources(project, count):
    stages = (f"  s{n:02}: {{file: absent{n}}}\n" for n in range(1, count + 1))
    project.topology("sources:\n" + "".join(stages))


def test_status_and_top_point_at_a_slow_stage(project):
    stream_module(project, "time.sleep(0.05)")
    project.topology(
        """
        sources:
          feed: {run: seq 5000}
        processors:
          quick: {from: feed, run: cat, protocol: line}
          slow: {from: quick, run: exec python3 module.py, in_flight: 4}
          after: {from: slow, run: cat, protocol: line}
        sinks:
          store: {from: after, file: out.txt}
        """
    )
    project.start()
    with Terminal(project, "top") as top:
        top.wait(r"^▸ ▲ slow +bottleneck [\s\S]*^Bottleneck: slow: ")
        top.wait(r"^── slow [\s\S]*^Work +p50")
        assert YELLOW in top.screen.style_of("bottleneck")
        assert top.screen.text().count("▲") == 1 and not top.screen.wrapped
        top.press("b")
        top.wait(r"STAGE.*\n.*slow")
    status = on_terminal(project, "status").screen
    assert re.search(r"▲ slow +bottleneck .* \d+% ", status.text()) and not status.wrapped
    assert "workers" in status.text() and YELLOW in status.style_of("Bottleneck: slow")
    for command in (["status"], ["top"], ["status", "slow"]):
        assert "\nBottleneck: slow: " in project.etl(*command).stdout
    details = project.etl("status", "slow").stdout
    for label in ("Lag", "Latency", "Work", "Busy", "Time spent", "Module CPU", "In flight"):
        assert re.search(rf"^{label} +\S", details, re.MULTILINE), details
    assert "Bottleneck" not in project.etl("status", "quick").stdout


def test_status_fits_the_terminal_and_is_exact_in_a_pipe(local):
    from_source(local, "run: seq 12345, every: 1h")
    local.start()
    local.wait_stage("store", in_=12345)
    titles = []
    for columns in (40, 80, 160):
        screen = on_terminal(local, "status", size=(columns, 24)).screen
        table = [line for line in screen.lines() if re.match(r". (STAGE|feed|store) ", line)]
        assert len(table) == 3 and len({len(line) for line in table}) == 1
        assert len(table[0]) <= columns
        titles.append(set(table[0].split()))
    assert {"LAG"} < titles[0] < titles[1] < titles[2] and "12.3k" in screen.text()
    assert titles[2] >= {"REC/S", "BEHIND", "BUSY", "CPU", "POLL"}
    for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert "\x1b" not in on_terminal(local, "status", env=env).raw
    assert on_terminal(local, "status", env={"LC_ALL": "C"}).raw.isascii()
    piped = local.etl("status").stdout
    assert re.search(r"STAGE +STATE +IN +OUT +DROPPED +DEAD +LAG +RESTARTS +LAST SUCCESS", piped)
    assert re.search(r"\nstore +\w+ +12345 ", piped) and "\x1b" not in piped


def test_failing_stages_stand_out_and_escape_sequences_stay_text(local):
    local.write("bad.sh", f"#!/bin/sh\nprintf '{HOSTILE}\\n' | tee /dev/stderr\nexit 1\n")
    local.topology(
        r"""
        defaults: {retries: 0, backoff: {min: 1h, max: 1h}}
        sources:
          feed: {run: ./bad.sh}
          lost: {run: ["./\e]0;title\a\e[2J\u009b end"]}
        sinks:
          store: {from: feed, file: out.txt}
        """
    )
    local.start()
    local.wait_stage("feed", state="failing", out=1)
    local.wait_stage("lost", state="failing")
    wide = {"size": (200, 24)}
    screen = on_terminal(local, "status", expect=1, **wide).screen
    assert RED in screen.style_of("failing") and RED in screen.style_of("Failing: feed")
    assert AS_TEXT in screen.text()
    assert AS_TEXT in on_terminal(local, "status", "lost", expect=1, **wide).screen.text()
    for command in (["logs"], ["tail", "feed"]):
        assert AS_TEXT in on_terminal(local, *command, **wide).screen.text()
    with Terminal(local, "top", **wide) as top:
        top.wait(rf"^Failing: lost: .*{re.escape(AS_TEXT)}[\s\S]*INFO +{re.escape(AS_TEXT)}")
    assert list(json.loads(local.etl("status", "store", "--json").stdout)["stages"]) == ["store"]


def test_a_stale_stage_fails_status(local):
    from_source(local, "run: echo 1, every: 1h, stale_after: 100ms")
    local.start()
    local.wait_stage("feed", stale=True, out=1)
    assert "Stale: feed: it last succeeded" in local.etl("status", expect=1).stdout
    assert "! feed   stale" in on_terminal(local, "status", expect=1).screen.text()


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM, signal.SIGHUP])
def test_top_restores_the_terminal(local, ending):
    from_source(local, "run: echo 1")
    with Terminal(local, "top") as top:
        top.wait("not running")
        assert not top.is_as_found()
        (top.press if isinstance(ending, str) else top.process.send_signal)(ending)
        assert top.finish() == 0 and top.is_as_found() and top.screen.text() == ""
    assert local.processes() == []


def test_top_gives_the_terminal_back_while_it_is_suspended(local):
    from_source(local, "run: echo 1")
    with Terminal(local, "-i", program="dash", env={"PS1": "$ "}) as shell:
        shell.press("etlctl top\n")
        shell.wait("not running")
        shell.press("\x1a")
        shell.wait("Stopped")
        assert shell.is_as_found()
        shell.press("fg\n")
        shell.wait("not running")
        shell.press("j")
        shell.wait("▸ . store")
        shell.press("q")
        shell.wait_until(lambda _: shell.is_as_found(), "top to end")


def test_top_scrolls_and_follows_the_size_of_the_terminal(local):
    many_sources(local, 30)
    with Terminal(local, "top", "--interval", "1h", env={"LC_ALL": "C"}) as top:
        top.wait(r"stages 1 to \d+ of 30[\s\S]*^> . s01[\s\S]*q quit")
        assert "s30" not in top.screen.text()
        top.press("\x1b[F\x1b[A")
        top.wait(r"to 30 of 30[\s\S]*^> . s29[\s\S]*^-- s29 ")
        top.resize(160, 50)
        top.wait(r"s01[\s\S]*s30[\s\S]*-{100}[\s\S]*q quit.*memory")
        assert len(top.screen.lines()) == 50
        top.resize(20, 6)
        top.wait(r"\A(.{0,20}\n){4}> . s29.{0,13}\nq quit")
        assert not top.screen.wrapped
        top.resize(1, 1)
        top.press("dlJq")
        assert top.finish() == 0 and top.raw.isascii()


def test_top_outlives_starts_changes_and_stops(local):
    from_source(local, "run: seq 3, every: 200ms")
    with Terminal(local, "top", "--interval", "100ms") as top:
        top.wait("not running")
        local.start()
        top.wait(r"running as process[\s\S]*feed .*[▂-▇]")
        local.topology("sources: {feed: {run: seq 3}}\nsinks: {other: {from: feed, file: b}}")
        local.etl("apply")
        top.wait_until(lambda text: "other" in text and "store" not in text, "the new sink")
        local.supervisor.send_signal(signal.SIGSTOP)
        try:
            top.wait("Not up to date")
            top.press("j")
            top.wait("▸ . other")
        finally:
            local.supervisor.send_signal(signal.SIGCONT)
        local.stop()
        top.wait(r"not running[\s\S]*other +stopped")


def test_top_prints_frames_into_a_pipe(local):
    from_source(local, "run: echo 1")
    assert local.etl("top").stdout.count("STAGE") == 1
    assert local.etl("top", "-n3", "--interval=50ms").stdout.count("STAGE") == 3
    lines = local.etl("top", "--json", "-n2", "--interval=50ms").stdout.splitlines()
    assert [json.loads(line)["running"] for line in lines] == [False, False]
    assert "\x1b" not in on_terminal(local, "top", env={"TERM": "dumb"}).raw


def gated_run(project):
    stream_module(
        project, 'print("saw", record, file=sys.stderr)\nif record == "3": await_file("go")'
    )
    chain(project, numbers(5), "in_flight: 1")


def test_run_shows_progress_below_its_log_and_then_takes_it_away(local):
    gated_run(local)
    with Terminal(local, "run") as run:
        run.wait(r"saw 3\n. 1 of 3 stages done.*\n.*STAGE.*\n.*feed +done.*\n.*work +running .* 2 ")
        local.write("go", "")
        assert run.finish() == 0
    log, _, summary = run.screen.text().partition("STAGE")
    assert re.findall(r"saw (\d)", log) == numbers(5) and "stages done" not in log
    assert all(re.match(r"\d{4}-\S+ INFO ", line) for line in log.splitlines())
    assert len(summary.splitlines()) == 5


@pytest.mark.parametrize("is_drawing", [False, True])
def test_progress_leaves_the_shell_its_lines_after_a_suspension(local, is_drawing):
    gated_run(local)
    local.preload("suspend")
    with Terminal(local, "-i", program="dash", env={"PS1": "$ "}) as shell:
        shell.press("etlctl run\n")
        shell.wait(r"saw 3[\s\S]*store +running")
        if is_drawing:
            local.write("suspend", "")
        else:
            shell.press("\x1a")
        shell.wait("Stopped")
        shell.press("sleep 0.3; fg\n")
        shell.wait(r"Stopped[\s\S]*fg[\s\S]*stages done")
        local.write("go", "")
        shell.wait(r"Stopped[\s\S]*ran for")


def test_a_quiet_run_shows_no_progress(local):
    from_source(local, "run: sleep 0.6")
    assert on_terminal(local, "run", "--quiet").raw == ""


GRAPH = """
    sources:
      graph: {run: ["${UNSET}"]}
      node: {file: in.txt}
    processors:
      end: {from: [graph, node], run: cat, protocol: json, outputs: [big, odd], workers: 2}
      a-b: {from: end.big, pipe: cat}
      a_b: {from: end, pipe: cat}
    sinks:
      store: {from: [a-b, a_b, graph], file: out.txt}
      rejects: {from: end.dead, file: dead.txt}
    """


def test_graph_as_text(local):
    local.topology(GRAPH)
    local.env["LC_ALL"] = "C.UTF-8"
    assert local.etl("graph").stdout.splitlines() == [
        "○        graph     source, run",
        "│ ○      node      source, file",
        "│ │",
        "├─●      end       processor, run, 2 workers, from graph, node",
        "│ ├─◇    end.odd   output, not read",
        "│ │",
        "│ ├─◇    end.big   output",
        "│ │ │",
        "│ │ ●    a-b       processor, pipe, from end.big",
        "│ ├─│─●  a_b       processor, pipe, from end",
        "■─│─┴─╯  store     sink, file, from a-b, a_b, graph",
        "  ◇      end.dead  dead letters",
        "  │",
        "  ■      rejects   sink, file, from end.dead",
    ]
    assert not (local.dir / ".etl").exists()


def test_graph_has_every_edge_in_every_format(local):
    local.topology(QUICK, GRAPH)
    stages = json.loads(local.etl("graph", "--json").stdout)["stages"]
    edges = [(i["stage"], i["output"] or "", name) for name in stages for i in stages[name]["from"]]
    assert len(edges) == 8 and ("end", "dead", "rejects") in edges
    dot = local.etl("graph", "--format", "dot").stdout
    found = re.findall(r'"(\S+)" -> "(\S+)"(?: \[label="(\w+)")?', dot)
    assert [(a, output, b) for a, b, output in found] == edges
    mermaid = local.etl("graph", "--format", "mermaid").stdout
    names = dict(re.findall(r'^ +(s_\w+)[(\[]+"(\S+)<br>', mermaid, re.MULTILINE))
    found = re.findall(r'(\w+) (?:-->|-\.->)(?:\|"(\w+)"\|)? (\w+)', mermaid)
    assert [(names[a], output, names[b]) for a, output, b in found] == edges
