"""On Kafka, a repair holds for every host, from any host, and is made once."""

import json
import signal
import struct
import subprocess
import time

import pytest
from harness import ETLCTL, PATIENCE, QUICK, Project, brokers, kill, wait_for
from kit import append, chain, from_source, json_module, numbers, stream_module

SHARED = """
kafka: {partitions: 4, properties: {session.timeout.ms: 3000}}
sources: {feed: {file: in.txt, key: k, every: 20ms}}
processors:
  work: {from: feed, run: exec python3 module.py, protocol: json, %s}
sinks: {store: {from: work, file: out.txt}}
"""


def host_beside(project, name):
    host = Project(project.dir, "kafka")
    host.env["ETL_STATE_DIR"] = str(project.dir / name)
    return host


@pytest.fixture
def other(kafka):
    host = host_beside(kafka, "other")
    yield host
    host.close()


@pytest.fixture
def idle(kafka):
    """A host that runs nothing, and has no state directory."""
    host = host_beside(kafka, "idle")
    yield host
    host.close()


def feed(project, keys):
    append(project, "in.txt", "".join(f'{{"k": {k}}}\n' for k in keys))


def share(first, second, options=""):
    """Has each of two hosts run two of the four shards of `work`."""
    first.topology(QUICK, SHARED % options)
    first.write("in.txt", "")
    first.start()
    second.start("--only", "work")
    wait_for(lambda: list(first.stage("work")["hosts"].values()) == [2, 2])


def act(host, *args):
    return json.loads(host.etl("dlq", *args, "--json").stdout)


def test_a_pause_holds_on_every_host_and_follows_the_shards(kafka, other, idle):
    json_module(kafka, 'reply(out=[{"value": value["k"]}])')
    share(kafka, other)
    idle.etl("pause", "work")
    feed(kafka, range(40))
    kafka.wait_stage("feed", out=40)
    for host in (kafka, other):
        host.wait_stage("work", state="paused")
    kafka.stop()
    wait_for(lambda: list(other.stage("work")["hosts"].values()) == [4])
    other.wait_stage("work", state="paused")
    assert "already" in kafka.etl("pause", "work").stdout
    kafka.start()
    assert kafka.wait_stage("work", state="paused")["in"] == 0
    other.etl("resume", "work")
    kafka.wait_stage("store", out=40)
    assert sorted(kafka.records("out.txt")) == list(range(40))
    assert not (kafka.dir / "idle").exists()


def test_dead_letters_are_listed_retried_and_dropped_from_any_host(kafka, other, idle):
    answer = 'reply(out=[{"value": value["k"]}])'
    json_module(kafka, f'{answer} if os.path.exists("fixed") else reply(reject="bad")')
    share(kafka, other)
    feed(kafka, range(40))
    kafka.wait_stage("work", dead=40)
    kafka.write("fixed", "")
    assert act(other, "drop", "work", "--key", "7")["dropped"] == 1
    for host in (kafka, other, idle):
        assert len(host.dead("work")) == 39
    result = act(idle, "retry", "work")
    assert (result["retried"], result["elsewhere"]) == (39, 0)
    kafka.wait_stage("store", out=39)
    assert sorted(kafka.records("out.txt")) == [k for k in range(40) if k != 7]
    assert kafka.dead("work") == other.dead("work") == idle.dead("work") == []


def test_skip_finds_the_stuck_record_on_whichever_host(kafka, other, idle):
    json_module(kafka, """note("tried", value["k"]); reply(retry="later", after="50ms")""")
    share(kafka, other)
    for key, host in enumerate([other, kafka, idle]):
        feed(kafka, [key])
        wait_for(lambda key=key: kafka.lines("tried").count(str(key)) > 1)
        assert host.etl("skip", "work").stdout.count(f"with key {key};") == 1
    assert sorted(letter["key"] for letter in idle.dead("work")) == ["0", "1", "2"]
    assert "not stuck" in idle.etl("skip", "work", expect=1).stderr


def test_poll_works_from_a_host_that_runs_nothing(kafka, idle):
    from_source(kafka, "run: echo 1, every: 1h")
    assert "is not running" in idle.etl("poll", "feed", expect=1).stderr
    kafka.start()
    kafka.wait_stage("feed", state="idle", out=1)
    idle.etl("poll", "feed")
    kafka.wait_stage("feed", out=2)


def test_a_command_takes_over_from_a_host_that_has_died(kafka, idle):
    from_source(kafka, "run: echo 1", "kafka: {properties: {session.timeout.ms: 2000}}\n")
    kafka.start()
    kafka.wait_stage("store", out=1, lag=0)
    kafka.supervisor.kill()
    assert "is paused" in idle.etl("pause", "store").stdout
    assert "already" in kafka.etl("pause", "store").stdout


def test_the_running_topology_supplies_variables_that_a_command_lacks(kafka):
    from_source(kafka, "run: echo 1, every: 1h", "kafka: {brokers: '${THERE}'}\n")
    kafka.env["THERE"] = kafka.env.pop("ETL_BROKERS")
    kafka.start()
    kafka.wait_stage("feed", state="idle", out=1)
    del kafka.env["THERE"]
    kafka.etl("poll", "feed")
    kafka.wait_lines("out.txt", 2)
    kafka.stop()
    assert "brokers are not known" in kafka.etl("pause", "feed", expect=1).stderr


def kcat(project, stage, *args):
    command = ["kcat", "-b", brokers(), "-t", f"{project.name}.{stage}._control", *map(str, args)]
    subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE)


def await_control_record(project, partition, number):
    """Committed or not."""
    isolation = "isolation.level=read_uncommitted"
    kcat(project, "work", "-C", "-p", partition, "-o", "beginning", "-c", number, "-X", isolation)


@pytest.mark.parametrize("moment", ["request", "reply"])
def test_a_kill_in_the_midst_of_a_request_neither_loses_nor_repeats_it(kafka, moment):
    # A restarted adapter that made the repair again would skip a second record.
    stream_module(kafka, 'note("tried", record); sys.exit(1)')
    chain(kafka, numbers(5), "on_error: retry")
    kafka.etl("resume", "work")
    kafka.start()
    wait_for(lambda: len(kafka.lines("tried")) > 3)
    adapter = kafka.stage("work")["pid"]
    if moment == "request":
        kill(adapter, signal.SIGSTOP)
    printing = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    arguments = [ETLCTL, "skip", "work"]
    with subprocess.Popen(arguments, cwd=kafka.dir, env=kafka.env, **printing) as command:
        await_control_record(kafka, ["request", "reply"].index(moment), 2)
        kill(adapter)
        printed = command.communicate(timeout=PATIENCE)[0]
    skipped = printed.count("skipped a record")
    # An adapter that has yet to try a record finds none to skip, and says so.
    assert skipped + printed.count("not stuck") == 1, printed
    kafka.etl("resume", "work")
    assert len(kafka.dead("work")) == skipped


def test_a_request_that_has_expired_takes_no_effect(kafka):
    def leave_a_request_to_pause(seconds):
        body = b'{"action": "pause"}'
        head = struct.pack("<IQQI", 1, 7, int((time.time() + seconds) * 1000), len(body))
        kcat(kafka, "feed", "-P", "-p", 0, kafka.write("request", head + body))

    from_source(kafka, "run: echo 1")
    kafka.etl("resume", "feed")
    leave_a_request_to_pause(-1)
    result = kafka.etl("resume", "feed")
    assert "was not paused" in result.stdout and "a request that expired" in result.stderr
    leave_a_request_to_pause(1000)
    assert "will resume" in kafka.etl("resume", "feed").stdout


def test_a_request_that_a_reset_deletes_is_not_waited_for(kafka):
    chain(kafka, numbers(1), "key_filter: new", command=None)
    kafka.start()
    kafka.etl("resume", "work")
    adapter = kafka.stage("work")["pid"]
    kill(adapter, signal.SIGSTOP)
    pause = kafka.spawn("pause", "work")
    kafka.wait_log("waiting for every shard")
    kill(pause.pid, signal.SIGSTOP)
    kill(adapter, signal.SIGTERM)
    kafka.etl("reset", "work", "--yes")
    kill(pause.pid, signal.SIGCONT)
    assert pause.wait(PATIENCE) == 1
    assert "it was reset meanwhile" in kafka.log()
