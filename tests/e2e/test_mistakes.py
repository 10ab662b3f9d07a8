"""What a new user gets wrong, and that each message says what to do next."""

import subprocess

import pytest
from harness import PATIENCE

TOPOLOGY = """
    sources:
      orders:
        run: ./fetch.sh
    processors:
      price:
        from: orders
        pipe: ./price.sh
    sinks:
      store:
        from: price
        file: totals.txt
    defaults: {retries: 0, backoff: {min: 1ms, max: 5ms}}
    """

# A script that makes the mistake, and the advice. `edit` is sed on the topology file.
MISTAKES = {
    "flag first": ("etlctl --state-dir x status", "flags come after the command"),
    "flag alone": ("etlctl -V", "see 'etlctl --help'"),
    "wrong folder": ("mkdir sub; cd sub; etlctl run", "go to its folder"),
    "wrong file": ("etlctl run absent.yaml", "check the topology file's path"),
    "copied alone": ('cp "$(command -v etlctl)" .; ./etlctl run', "link to it or install it"),
    "poll of a processor": ("etlctl poll price", "name one that 'etlctl graph' shows"),
    "stop elsewhere": ("etlctl stop", "started with --state-dir, give the same"),
    "stop there": ("etlctl stop --state-dir x", "not running in that state directory"),
    "init in a file": ("etlctl init fetch.sh/new", "name a folder that this user can make"),
    "not indented": ("edit 's/  run:/run:/'; etlctl validate", "indented below its name"),
    "whole crontab line": (
        "edit 's/run: .*/&\\n    cron: 0 * * * * .\\/fetch.sh/'; etlctl validate",
        "and no command",
    ),
    "no ./": ("edit s,./price,price,; etlctl validate", "put ./ before a script"),
    "wrong program": ("rm price.sh; etlctl validate", "correct the path, which starts at"),
    "wrong script": ("edit 's,./price,sh prise,'; etlctl validate", "check the path, which starts"),
    "CRLF": ("sed -i 's/$/\\r/' price.sh; etlctl validate", "sed -i 's/\\r$//' ./price.sh"),
    "no interpreter": (
        "echo '#!/usr/bin/env pyton' >price.sh; etlctl validate",
        "names pyton, which is missing; install it",
    ),
    "no #! line": (
        "echo 'import sys' >price.sh; mv price.sh price.py; edit s/e.sh/e.py/; etlctl validate",
        "begin it with '#!/usr/bin/env python3'",
    ),
    "wrong input": ("edit 's/run: .*/file: absent.csv/'; etlctl run", "correct 'file'"),
    "key of a line": ("edit 's/run: .*/&\\n    key: id/'; etlctl run", "or set 'format: csv'"),
    "long record": (
        "echo 'seq -s , 99' >>fetch.sh; edit 's/run: .*/&\\n    max_record: 99/'; etlctl run",
        "raise that, or check 'format'",
    ),
    "script fails": ("echo 'exit 3' >>fetch.sh; etlctl run -q", "see 'etlctl logs orders'"),
    "unwritable output": ("mkdir totals.txt; etlctl run", "writable for this user, or change"),
    "unwritable state": ("ln -s absent .etl; etlctl run", "that this user can write to"),
    "unreadable state": (
        "mkdir -p state/etl.json; etlctl status --state-dir state",
        "use the account that runs the topology",
    ),
}

ON_KAFKA = {
    "no migrate": ("ETL_BROKERS= etlctl run; etlctl run", "kafka; 'etlctl migrate' moves it"),
    "shared state directory": ("etlctl start -d; etlctl start", "a state directory of its own"),
    "too many replicas": (
        "echo 'kafka: {replication: 9}' >>topology.yaml; etlctl run",
        "lower kafka.replication",
    ),
}


def complaint(project, mistake):
    project.topology(TOPOLOGY)
    project.write("fetch.sh", "#!/bin/sh\necho 1,2,40\n")
    project.write("price.sh", "#!/bin/sh\ncat\n")
    return subprocess.run(
        ["sh", "-c", f'edit() {{ sed -i "$1" topology.yaml; }}; {mistake}'],
        cwd=project.dir,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    ).stderr


@pytest.mark.parametrize(("mistake", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_draws_advice(local, mistake, advice):
    assert advice in complaint(local, mistake)


@pytest.mark.parametrize(("mistake", "advice"), ON_KAFKA.values(), ids=ON_KAFKA)
def test_a_mistake_on_kafka_draws_advice(kafka, mistake, advice):
    assert advice in complaint(kafka, mistake)


def test_a_script_may_start_its_own_interpreter(local):
    local.write("both.py", '"exec" "python3" "$0"\nprint(1)\n').chmod(0o755)
    (local.dir / "compiled.js").symlink_to("/bin/true")
    local.topology("sources: {a: {run: ./both.py}, b: {run: ./compiled.js}}")
    local.etl("validate")


def test_a_new_name_draws_one_warning(local):
    def run(name):
        local.write("topology.yaml", f"name: {name}\nsources: {{a: {{run: echo 1}}}}\n")
        return local.etl("run", "--quiet").stderr

    old = local.name
    assert run(old) == ""
    assert f"does not go on from what '{old}' has stored" in run(f"{old}-2")
    assert run(f"{old}-2") == ""


@pytest.mark.parametrize(
    "change",
    [
        "cp topology.yaml old.yml; edit 's/^name: /&x/'; etlctl run -q",
        "edit 's/^name: .*/name: ${WHICH:-x}/'; etlctl run -q",
        "edit 's/^name: /&x/'; etlctl run -q --state-dir elsewhere",
        "echo '{name: x, sources: {a: {run: date}}}' >topology.yaml; etlctl run -q",
    ],
)
def test_another_topology_draws_no_warning(local, change):
    assert complaint(local, f"etlctl run -q; {change}") == ""
