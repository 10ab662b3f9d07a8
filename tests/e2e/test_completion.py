"""Completion: what etlctl offers, and what Tab does with that in a real bash and a real zsh."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import ROOT, wait_for

TOPOLOGY = """
name: ${UNSET}
sources:
  fruit: {run: touch ran}
processors:
  filter: {from: fruit, run: $(touch ran), outputs: [ripe], workers: "${file:fifo}"}
  "$(touch ran)": {}
sinks:
  store: {from: filter, file: out}
"""
SHELLS = {
    "bash": (["bash", "--norc", "-i"], '. "$COMPLETIONS/etlctl.bash"'),
    "zsh": (["zsh", "-fi"], 'bindkey -e; fpath+=("$COMPLETIONS"); autoload compinit; compinit -uD'),
}
# What is typed, and the words that it becomes. ^B moves left.
TYPED = {
    "vali\t": "validate",
    "run --no-p\t": "run|--no-poll",
    "poll f\t": "poll|fruit",
    "skip f\t": "skip|filter",
    "tail filter.r\t": "tail|filter.ripe",
    "dlq r\ts\t": "dlq|retry|store",
    "start --only=fruit,s\t": "start|--only=fruit,store",
    "start --only fruit,s\t": "start|--only|fruit,store",
    "start --brokers h:1 --only s\t": "start|--brokers|h:1|--only|store",
    "graph --format=m\t": "graph|--format=mermaid",
    "run to\t": "run|topology.yaml",
    "run my\t\t": "run|my dir/other.yml",
    "run --state-dir=my\tx": "run|--state-dir=my dir/x",
    "start --http-token-file tok\t": "start|--http-token-file|token",
    "logs my\\ dir/other.yml \t": "logs|my dir/other.yml|elsewhere",
    "logs 'my dir/other.yml' e\t": "logs|my dir/other.yml|elsewhere",
    "logs ~/far.yaml e\t": "logs|HOME/far.yaml|east",
    "logs  far.yaml" + "\x02" * 9 + "\t": "logs|east|far.yaml",
    "run --brokers t\t": "run|--brokers|t",
}


@pytest.fixture
def desk(local):
    local.write("topology.yaml", TOPOLOGY)
    local.write("my dir/other.yml", "sources: {elsewhere: {}}")
    local.write("far.yaml", "sinks: {east: {}}")
    local.write("token", "")
    os.mkfifo(local.dir / "fifo")
    yield local
    assert not (local.dir / "ran").exists()


def offered(project, *words):
    lines = project.etl("--complete", len(words) - 1, *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines[2:]]


def test_every_command_and_flag_is_offered(local):
    commands = re.findall(r"^  ([a-z]+) ", local.etl("--help").stdout, re.M)
    assert offered(local, "") == offered(local, "help", "") == commands
    for command in commands:
        lines = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", local.etl(command, "-h").stdout, re.M)
        flags = [flag for line in lines for flag in line.split(", ")]
        assert offered(local, command, "-") == [*flags, "--help"]


def test_stages_fit_the_command(desk):
    assert offered(desk, "pause", "") == ["fruit", "filter", "store"]
    assert offered(desk, "poll", "--state-dir", "x.yaml", "") == ["fruit"]
    assert offered(desk, "replay", "") == ["filter", "store"]
    assert offered(desk, "tail", "s") == ["store.dead"]
    assert offered(desk, "pause", "fruit", "") == []
    assert offered(desk, "pause", "missing.yaml", "") == []
    os.mkfifo(desk.dir / "fifo.yaml")
    assert offered(desk, "pause", "fifo.yaml", "") == []
    for bad in ([], ["1", "run"], ["x", "run"], ["-1", "run"]):
        desk.etl("--complete", *bad, expect=2)


@pytest.mark.parametrize("mistake", ["run: a: b", "run: [a", 'run: "a', "run", "\trun: a", "]"])
def test_stages_of_a_broken_file(local, mistake):
    local.write("topology.yml", f"sources:\n  a:\n    key: id\n    {mistake}\nsinks:\n  b:\n")
    assert offered(local, "pause", "") == ["a", "b"]


@pytest.mark.parametrize("name", SHELLS)
def test_tab(desk, name):
    command, set_up = SHELLS[name]
    env = {"COMPLETIONS": str(ROOT / "completions"), "HOME": str(desk.dir), "TERM": "xterm"}
    terminal, far_end = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", *command],
        cwd=desk.dir,
        env=desk.env | env | {"INPUTRC": "/dev/null", "PS1": "ready> "},
        stdin=far_end,
        stdout=far_end,
        stderr=far_end,
    )

    def enter(keys):
        """Returns at the prompt after the line's."""
        shown = bytearray()

        def prompted():
            while select.select([terminal], [], [], 0)[0]:
                shown.extend(os.read(terminal, 4096))
            return re.search(rb"done 2.*ready> ", shown, re.S)

        os.write(terminal, f"{keys}; echo done $((1 + 1))\n".encode())
        wait_for(prompted, f"{name} to take {keys!r}")

    try:
        enter(set_up + '; note() { local IFS="|"; shift; echo "$*" >>words; }')
        for keys in TYPED:
            enter(f"etlctl {keys}\x01note \x05")
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
        os.close(far_end)
    got = [line.replace(str(desk.dir), "HOME") for line in desk.lines("words")]
    assert dict(zip(TYPED, got, strict=True)) == TYPED
