"""Trouble that only a Kafka cluster can cause."""

import os
import socket
import struct
import subprocess

import pytest
from harness import ROOT, Project, brokers, wait_for
from kit import append, chain, from_source, numbers, script, stream_module


def test_a_record_may_outlast_the_poll_interval_and_the_transaction_timeout(kafka):
    stream_module(kafka, 'note("seen", record); time.sleep(9 if record == "2" else 0)')
    limits = "max.poll.interval.ms: 4000, session.timeout.ms: 4000, transaction.timeout.ms: 4000"
    chain(kafka, numbers(3), defaults=f"kafka: {{properties: {{{limits}}}}}\n")
    assert kafka.run()["work"]["restarts"] == 0
    assert kafka.lines("seen") == kafka.lines("out.txt") == numbers(3)


def test_an_output_too_large_for_an_existing_topic_is_a_dead_letter_that_fits(kafka):
    stream_module(kafka, "record = chr(1) * int(record)")
    small = "defaults: {max_record: 1000}\n"
    chain(kafka, [], defaults=small)
    kafka.run()
    chain(kafka, [10, 2_000_000, 20])
    kafka.run(expect=4)
    assert [len(line) for line in kafka.lines("out.txt")] == [10, 20]
    [letter] = kafka.dead("work")
    assert f"topic {kafka.name}.work takes" in letter["reason"]
    assert letter["cut"] and letter["size"] == 2_000_000


def test_a_topic_that_ends_in_a_marker_has_no_lag(kafka):
    from_source(kafka, "run: seq 3, partitions: 3")
    kafka.run()
    end = subprocess.run(
        ["kcat", "-Q", "-b", brokers(), *(f"-t{kafka.name}.feed:{p}:-1" for p in range(3))],
        capture_output=True,
        text=True,
        check=True,
    )
    assert sum(int(line.split()[-1]) for line in end.stdout.splitlines()) > 3
    assert kafka.stage("store")["lag"] == 0
    kafka.start()
    kafka.wait_stage("store", out=6, lag=0)


def delete_records(topic, offset):
    """Kafka's DeleteRecords request, version 0, for partition 0."""
    name = topic.encode()
    request = struct.pack(
        f">hhih ih{len(name)}s iiq i", 21, 0, 1, -1, 1, len(name), name, 1, 0, offset, 30000
    )
    host, port = brokers().rsplit(":", 1)
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            reply = stream.read(struct.unpack(">i", stream.read(4))[0])
    assert struct.unpack(">qh", reply[-10:]) == (offset, 0)


def test_records_deleted_before_they_were_read_are_a_gap_and_nothing_is_skipped(kafka):
    kafka.write_lines("in.txt", numbers(9))
    from_source(kafka, "file: in.txt")
    kafka.run()
    append(kafka, "in.txt", "".join(f"{n}\n" for n in range(10, 100)))
    kafka.start("--only", "feed")
    kafka.wait_stage("feed", out=99)
    kafka.stop()
    delete_records(f"{kafka.name}.feed", 50)
    error = kafka.run(expect=1)["store"]["error"]
    assert "gap" in error and "offset 10" in error and "starts at 50" in error
    assert "etlctl replay store" in error
    assert kafka.lines("out.txt") == numbers(9)
    text = (kafka.dir / "topology.yaml").read_text()
    kafka.write("topology.yaml", text.replace("from: feed", "from: feed, id: anew"))
    kafka.run()
    assert kafka.lines("out.txt") == numbers(9) + numbers(99)[49:]


@pytest.fixture
def own_broker(tmp_path):
    """Runs `scripts/kafka` for a broker that the test may stop."""

    def control(action):
        result = subprocess.run(
            [ROOT / "scripts/kafka", action],
            env={**os.environ, "ETL_KAFKA_DIR": str(tmp_path / "broker")},
            capture_output=True,
            text=True,
            check=True,
        )
        return result.stdout.strip().rsplit("\n", 1)[-1]

    yield control
    control("stop")


@pytest.fixture
def isolated(tmp_path, own_broker):
    made = Project(tmp_path, "kafka")
    made.env["ETL_BROKERS"] = own_broker("start")
    yield made
    made.close()


def test_a_broker_that_is_down_past_every_timeout_holds_sources_back(isolated, own_broker):
    script(
        isolated,
        """
        for n in range(int(os.environ["ETL_CURSOR"]) + 1, 60_001):
            if n == 1000:
                await_file("broker is down")
            if n % 1000 == 0:
                note("reached", n)
            put(json.dumps({"n": n, "pad": "x" * 1000}) + "\\n")
        """,
    )
    from_source(
        isolated,
        "run: exec python3 module.py, cursor: n, cursor_start: 0",
        defaults="kafka: {properties: {transaction.timeout.ms: 4000}}\n",
    )
    isolated.start()
    isolated.wait_stage("store", out=998)
    own_broker("stop")
    isolated.write("broker is down", "")
    wait_for(lambda: "ERROR [feed]" in isolated.log(), "the source's commit to fail")
    assert max(isolated.records("reached")) < 30_000
    own_broker("start")
    isolated.wait_stage("store", out=60_000, lag=0)
    assert [record["n"] for record in isolated.records("out.txt")] == list(range(1, 60_001))
