"""The `consume` source, on topics that Kafka's Java client writes."""

import base64
import json
import subprocess

import pytest
from harness import QUICK, Project, brokers, kill, wait_for
from kit import from_source, json_module, stream_module
from outsider import Outsider

pytestmark = pytest.mark.xdist_group("consume")


@pytest.fixture(scope="module")
def java_client():
    client = Outsider(brokers())
    yield client
    client.close()


@pytest.fixture
def other(java_client):
    java_client.connect()
    return java_client


@pytest.fixture
def topic(kafka):
    return f"theirs-{kafka.name}"


def exact(project, stage):
    """The bytes of each key and record."""

    def part(line, name):
        if f"{name}_base64" in line:
            return base64.b64decode(line[f"{name}_base64"])
        return None if line[name] is None else line[name].encode()

    printed = project.etl("tail", stage, "--from-start", "--json").stdout
    lines = map(json.loads, printed.splitlines())
    return [(part(line, "key"), part(line, "record")) for line in lines]


def kcat(topic, form):
    command = ["kcat", "-qCe", "-b", brokers(), "-t", topic, "-f", f"{form}\n"]
    return subprocess.check_output(command, text=True, timeout=60).splitlines()


def only_source(project, options):
    project.topology(QUICK, f"sources:\n  feed: {{{options}}}\n")


def numbered(first, last):
    return [(f"k{n % 20}", str(n)) for n in range(first, last)]


def test_bytes_and_keys_pass_unchanged_however_they_were_compressed(kafka, other, topic):
    other.create(topic)
    records = [
        (b"a", b'{ "spaced" :\n 1.0 }'),
        (None, b"no key"),
        (b"", b"empty key"),
        (b"empty value", b""),
        (b"\xff\x00", bytes(range(256))),
        (b"lines", b"one\ntwo\r\n" * 500),
    ]
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        other.connect(compression_type=codec, linger_ms=1000)
        other.send(topic, [(*record, ("codec", codec)) for record in records])
    only_source(kafka, f"consume: {topic}")
    assert kafka.run()["feed"]["in"] == len(records) * len(codecs)
    assert exact(kafka, "feed") == records * len(codecs)


def test_tombstone_reaches_every_kind_of_stage(kafka, other, topic):
    other.create(topic)
    other.send(topic, [("7", '{"id":7}'), ("7", None), ("7", None), ("7", '{"id":7}')])
    stream_module(kafka, name="stream.py")
    json_module(kafka, 'reply(out=[{"value": [request["key"], value]}])', name="keyed.py")
    kafka.topology(f"""
        sources:
          feed: {{consume: {topic}}}
          living: {{consume: {topic}, tombstones: drop}}
        processors:
          fresh: {{from: feed, key_filter: changed}}
          stream: {{from: fresh, run: python3 stream.py}}
          line: {{from: stream, run: cat, protocol: line}}
          keyed: {{from: line, run: python3 keyed.py, protocol: json}}
          pipe: {{from: keyed, pipe: cat}}
        sinks:
          store: {{from: pipe, file: out.txt}}
        """)
    living = kafka.run()["living"]
    assert (living["in"], living["out"], living["dropped"]) == (4, 2, 2)
    gone = {"_key": "7", "_deleted": True}
    assert kafka.records("out.txt") == [["7", {"id": 7}], ["7", gone], ["7", {"id": 7}]]


def test_awkward_values_in_later_stages(kafka, other, topic):
    other.create(topic)
    values = [b"", b"\xff\xfe", b"two\nlines", b"last"]
    other.send(topic, [(None, value) for value in values])
    json_module(kafka, 'reply(out=[{k: request[k] for k in ("text", "base64") if k in request}])')
    kafka.topology(f"""
        sources:
          feed: {{consume: {topic}}}
        processors:
          whole: {{from: feed, run: python3 module.py, protocol: json}}
          line: {{from: feed, run: cat, protocol: line}}
        sinks:
          store: {{from: feed, file: out.txt}}
        """)
    line = kafka.run(expect=4)["line"]
    assert (line["in"], line["out"], line["dropped"], line["dead"]) == (4, 2, 1, 1)
    assert [letter["record"] for letter in kafka.dead("line")] == ["two\nlines"]
    assert exact(kafka, "whole") == [(None, value) for value in values]
    assert (kafka.dir / "out.txt").read_bytes() == b"\n".join(values) + b"\n"


def test_envelope(kafka, other, topic):
    other.create(topic)
    headers = [("one", "é\n"), ("none", None), ("raw", b"\xff"), *(("many", n) for n in "123")]
    other.send(
        topic,
        [
            ("a", '{"n":\n 12345678901234567890123}', *headers),
            (None, "two\nlines"),
            (b"\xfe", b"\xff"),
            ("a", ""),
            ("a", None, ("why", "left")),
        ],
    )
    from_source(kafka, f"consume: {topic}, envelope: true")
    kafka.run()
    shown = {"one": "é\n", "none": None, "raw": {"base64": "/w=="}, "many": ["1", "2", "3"]}
    expected = [
        {"key": "a", "headers": shown, "value": {"n": 12345678901234567890123}},
        {"key": None, "headers": {}, "text": "two\nlines"},
        {"key": None, "key_base64": "/g==", "headers": {}, "base64": "/w=="},
        {"key": "a", "headers": {}, "text": ""},
        {"key": "a", "headers": {"why": "left"}, "value": None, "_deleted": True},
    ]
    times = kcat(topic, "%T")
    assert kafka.records("out.txt") == [
        {"topic": topic, "partition": 0, "offset": n, "timestamp": int(times[n]), **rest}
        for n, rest in enumerate(expected)
    ]


def test_key_and_max_record_and_their_dead_letters(kafka, other, topic):
    other.create(topic)
    long = json.dumps({"id": 3, "pad": "x" * 5000})
    other.send(
        topic, [("a", '{"id":1}'), ("b", '{"no":2}'), ("c", long), (b"\xfe", None), (None, None)]
    )
    only_source(kafka, f"consume: {topic}, key: id, max_record: 1KB")
    assert kafka.run(expect=4)["feed"]["dead"] == 3
    passed = [(b"1", b'{"id":1}'), (b"\xfe", b'{"_key":null,"_key_base64":"/g==","_deleted":true}')]
    assert exact(kafka, "feed") == passed
    missing, too_long, keyless = kafka.dead("feed")
    assert "'id' is missing" in missing["reason"]
    assert "max_record" in too_long["reason"]
    assert json.loads(keyless["record"]) == {"_key": None, "_deleted": True}

    only_source(kafka, f"consume: {topic}, key: 'no', max_record: 1KB")
    kafka.etl("dlq", "retry", "feed", "--key", "b")
    other.send(topic, [("d", '{"no":4}')])
    kafka.run("--no-poll")
    assert exact(kafka, "feed") == [*passed, (b"2", b'{"no":2}')]


def test_only_committed_transactions_count(kafka, other, topic):
    other.create(topic, 2)
    other.connect(transactional_id=topic, transaction_timeout_ms=600000)
    for first, ending in [(0, "abort"), (20, "commit"), (40, "abort"), (60, None)]:
        other.ask("begin")
        other.send(topic, numbered(first, first + 20))
        if ending:
            other.ask(ending)
    only_source(kafka, f"consume: {topic}")
    kafka.run()
    assert sorted(map(int, kafka.tail("feed"))) == list(range(20, 40))
    other.ask("commit")
    wait_for(lambda: len(kcat(topic, "%s")) == 40, "the commit's markers")
    kafka.run()
    assert sorted(map(int, kafka.tail("feed"))) == [*range(20, 40), *range(60, 80)]
    assert kafka.stage("feed")["lag"] == 0


def test_compacted_topic_with_holes(kafka, other, topic):
    other.create(topic, cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    other.send(topic, [("first", "kept"), *numbered(0, 200), ("k3", None)])

    def is_compacted():
        other.send(topic, [("last", "closes the segment")])
        return sum(key.startswith("k") for key in kcat(topic, "%k")) == 20

    wait_for(is_compacted, "the log cleaner")
    only_source(kafka, f"consume: {topic}")
    kafka.run()
    assert [line for line in kafka.tail("feed") if line != "closes the segment"] == [
        "kept",
        *(str(n) for n in range(180, 200) if n != 183),
        '{"_key":"k3","_deleted":true}',
    ]
    assert kafka.stage("feed")["lag"] == 0


def test_start_at_latest_lag_and_added_partitions(kafka, other, topic):
    other.create(topic, 2)
    other.send(topic, numbered(0, 50))
    only_source(kafka, f"consume: {topic}, start_at: latest")
    assert kafka.run()["feed"]["in"] == 0
    other.ask("grow", topic, 5)
    other.connect()
    other.send(topic, numbered(50, 150))
    assert len(set(kcat(topic, "%p"))) == 5
    assert kafka.stage("feed")["lag"] == 100
    kafka.run()
    assert sorted(map(int, kafka.tail("feed"))) == list(range(50, 150))
    assert kafka.stage("feed")["lag"] == 0


def test_two_hosts_with_kills_take_each_record_once(kafka, other, topic, tmp_path_factory):
    other.create(topic, 4)
    second = Project(tmp_path_factory.mktemp("second"), "kafka")
    only_source(kafka, f"consume: {topic}")
    second.write("topology.yaml", (kafka.dir / "topology.yaml").read_bytes())
    try:
        kafka.start()
        second.start()
        for turn, host in enumerate([kafka, second] * 2):
            pid = wait_for(lambda host=host: host.stage("feed")["pid"], "an adapter")
            other.send(topic, numbered(turn * 1000, turn * 1000 + 500))
            kill(pid)
            other.send(topic, numbered(turn * 1000 + 500, turn * 1000 + 1000))
            wait_for(lambda: kafka.stage("feed")["lag"] == 0, "no lag")
    finally:
        second.close()
    kafka.stop()
    read = [(key.decode(), value.decode()) for key, value in exact(kafka, "feed")]
    # The sort is stable, so this checks the order within each key too.
    assert sorted(read, key=lambda r: r[0]) == sorted(numbered(0, 4000), key=lambda r: r[0])


def test_keys_go_to_the_partitions_that_java_chooses(kafka, other, topic):
    other.create(topic, 7)
    keys = [b"", "ключ".encode(), *(bytes(range(n, n + n % 11 + 1)) for n in range(245))]
    other.send(topic, [(key, key.hex() or "empty") for key in keys])
    only_source(kafka, f"consume: {topic}, partitions: 7")
    kafka.run()
    theirs = sorted(kcat(topic, "%s %p"))
    assert len(theirs) == len(keys)
    assert sorted(kcat(f"{kafka.name}.feed", "%s %p")) == theirs


def test_missing_topic_is_named_and_not_created(kafka, other, topic):
    only_source(kafka, f"consume: {topic}")
    assert f"the topic {topic} does not exist" in kafka.etl("run", expect=1).stderr
    assert other.ask("exists", topic) == "false"


def test_embedded_engine_is_refused(local):
    only_source(local, "consume: orders")
    for command in ["run", "start"]:
        assert "must run on Kafka" in local.etl(command, expect=2).stderr
    assert not (local.dir / ".etl").exists()
    assert "a trial has no brokers" in local.etl("try", "feed", expect=1).stderr
    assert "is not polled" in local.etl("poll", "feed", expect=2).stderr


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("consume: orders, every: 1h", "'every' does not apply to 'consume'"),
        ("consume: orders, cron: '@daily'", "'cron' does not apply to 'consume'"),
        ("consume: orders, format: json", "'format' does not apply to a 'consume' source"),
        ("consume: orders, topic: orders", "the stage 'feed' writes this topic"),
        ("consume: a/b", "up to 249 letters"),
        ("run: date, start_at: latest", "'start_at' does not apply to a 'run' source"),
    ],
)
def test_options_that_do_not_fit(local, options, problem):
    only_source(local, options)
    assert problem in local.etl("validate", expect=2).stderr
