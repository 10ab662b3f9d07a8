"""replay and state, and the story in docs/reprocessing.md."""

import datetime
import fcntl
import json
import re
import signal

import faulty
import pytest
from harness import QUICK, Project, kill, wait_for
from kit import append, chain, from_source, into_sink, json_module, numbers, script, stream_module
from transcript import follow

COUNTS = 'n = (request["state"] or 0) + 1\nreply(out=[{"value": [value["k"], n]}], state=n)'
COUNTING = "protocol: json, state: true"


def replay(project, *args):
    return json.loads(project.etl("replay", *args, "--json").stdout)


def state(project, *args, **how):
    return project.etl("state", *args, **how).stdout.rstrip("\n")


def now(zone=datetime.UTC):
    """Later than all that has been stored, to the millisecond."""
    began = datetime.datetime.now(zone) + datetime.timedelta(milliseconds=2)
    wait_for(lambda: datetime.datetime.now(zone) > began)
    return began.isoformat()


def keyed(keys):
    return [{"k": key} for key in keys]


def test_the_story_as_printed(project):
    assert len(follow(project, "docs/reprocessing.md")) > 10
    project.wait_stage("price", dead=0)


def test_a_stopped_file_sink_is_replayed_whole_or_since_a_time(project):
    project.write_lines("in.txt", numbers(20))
    from_source(project, "file: in.txt", defaults="kafka: {partitions: 3}\n")
    project.run()
    since = now(datetime.timezone(datetime.timedelta(hours=-3, minutes=-30)))
    append(project, "in.txt", "a\nb\nc\n")
    project.run()

    dry = replay(project, "store", "--since", "2001-01-01", "--dry-run")
    assert (dry["records"], dry["since"], dry["lost"]) == (23, "2001-01-01T00:00:00Z", 0)
    assert project.stage("store")["lag"] == 0
    assert replay(project, "store", "--since", since)["records"] == 3
    project.run()
    assert sorted(project.lines("out.txt")[23:]) == ["a", "b", "c"]

    said = project.etl("replay", "store").stdout
    assert "will read 23 records again, when it next runs\n  store appends them" in said
    # It is behind that time now, and must not be moved forward to it.
    assert replay(project, "store", "--since", since)["records"] == 0
    project.run()
    assert sorted(project.lines("out.txt")[26:]) == sorted([*numbers(20), "a", "b", "c"])


def test_a_time_is_found_among_several_segments(local):
    local.write("in.txt", "")
    local.topology("""
        sources: {feed: {file: in.txt, retention: 1ms, every: 20ms}}
        sinks:
          store: {from: feed, file: out.txt}
          keeper: {from: feed, file: unused.txt}
        """)
    local.start("--only", "feed,store")
    times = []
    while len(list(local.dir.glob(".etl/*/stages/feed/topics/_out/*"))) < 3:
        times.append(now())
        append(local, "in.txt", "a\n")
        local.wait_lines("out.txt", len(times))
    local.wait_stage("store", lag=0)
    for index in {0, 1, len(times) // 3, len(times) * 2 // 3, len(times) - 1}:
        found = replay(local, "store", "--since", times[index], "--dry-run")
        assert found["records"] == len(times) - index


def test_a_file_sink_that_died_after_an_append_is_replayed_whole(local):
    local.write_lines("in.txt", ["a"])
    local.topology("""
        state_dir: disk/state
        sources: {feed: {file: in.txt}}
        sinks: {store: {from: feed, file: disk/out.txt}}
        """)
    local.run()
    append(local, "in.txt", "b\n")
    (local.dir / "ledger").mkdir()
    faulty.mount(local, "disk", ledger=local.dir / "ledger", at="1:power:sync:*out.txt")
    local.etl("run", expect=None)
    faulty.unmount(local)
    assert (local.lines("disk/out.txt"), local.stage("store")["lag"]) == (["a", "b"], 1)
    local.etl("replay", "store")
    local.run()
    assert local.lines("disk/out.txt") == ["a", "b", "a", "b"]


def test_a_replay_starts_fresh_modules_and_survives_a_kill(project):
    stream_module(project)
    chain(project, numbers(50))
    project.start()
    project.wait_stage("store", in_=50)
    stream_module(project, 'await_file("go"); record += "!"')
    assert replay(project, "work")["records"] == 50
    kill(project.supervisor.pid)
    project.supervisor.wait()
    project.supervisor = None
    wait_for(lambda: not project.processes())
    project.write("go", "")
    project.run()
    assert project.lines("out.txt") == numbers(50) + [f"{n}!" for n in numbers(50)]


def test_a_replayed_key_filter_forgets_the_keys_of_that_time(project):
    chain(project, keyed("aba"), "key_filter: new", "key: k, format: json, every: 20ms", command="")
    project.start()
    project.wait_stage("work", in_=3)
    since = now()
    append(project, "in.txt", '{"k": "a"}\n{"k": "c"}\n{"k": "c"}\n')
    project.wait_stage("work", in_=6)
    assert replay(project, "work", "--since", since)["records"] == 3
    project.wait_stage("work", in_=9)
    project.etl("replay", "work")
    project.wait_stage("work", in_=15)
    assert "".join(project.keys("work")) == "abc" + "c" + "abc"

    assert state(project, "count", "work") == "3"
    assert datetime.datetime.fromisoformat(state(project, "get", "work", "a"))
    assert state(project, "forget", "work", "b") == "work forgot 1 key"
    append(project, "in.txt", '{"k": "a"}\n{"k": "b"}\n')
    assert project.wait_lines("out.txt", 8)[7:] == ['{"k": "b"}']


def test_a_replay_names_what_it_affects(local):
    local.topology("""
        sources:
          feed: {run: "true", key: k}
        processors:
          work: {from: feed, run: cat}
          fresh: {from: work, key_filter: new}
          sum: {from: fresh, run: cat, protocol: json, state: true}
        sinks:
          store: {from: sum, file: out.txt}
          load: {from: [work, feed], pipe: cat}
          beside: {from: feed, pipe: cat}
          letters: {from: work.dead, pipe: cat}
        """)

    def effects(stage):
        return {it["stage"]: it["effect"] for it in replay(local, stage, "--dry-run")["affected"]}

    below = {"sum": "counts_twice", "store": "appends"}
    assert effects("work") == {"fresh": "holds_back", "load": "gets_again", **below}
    assert effects("fresh") == {"fresh": "forgets", **below}
    assert (
        "'etlctl state forget fresh --yes' first" in local.etl("replay", "work", "--dry-run").stdout
    )
    assert not (local.dir / ".etl").exists()
    assert "'etlctl state' and 'etlctl reset'" in local.etl("replay", "feed", expect=2).stderr


def test_the_forms_of_a_time(local):
    into_sink(local, [], "file: out.txt", command="")
    for text, meant in {
        "2024-02-29": "2024-02-29T00:00:00Z",
        "2024-02-29 23:30": "2024-02-29T23:30:00Z",
        "2024-03-01t01:02:03.999999+02:30": "2024-02-29T22:32:03Z",
        "2023-12-31T23:00:00-01:00": "2024-01-01T00:00:00Z",
        "1969-01-01T00:00:00z": "1970-01-01T00:00:00Z",
    }.items():
        assert replay(local, "store", "--since", text, "--dry-run")["since"] == meant
    began = datetime.datetime.fromisoformat(now()).replace(microsecond=0)
    since = replay(local, "store", "--since", "1d2h", "--dry-run")["since"]
    then = datetime.datetime.fromisoformat(since) + datetime.timedelta(hours=26)
    assert began <= then <= datetime.datetime.fromisoformat(now())
    for text in (
        "",
        "yesterday",
        "2023-02-29",
        "2024-1-1",
        "2024-01-01T24:00",
        "2024-01-01T10:00+2",
    ):
        assert "--since takes" in local.etl("replay", "store", "--since", text, expect=2).stderr
    assert "yet to come" in local.etl("replay", "store", "--since", "9999-01-01", expect=2).stderr


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_a_replay_mends_a_gap_and_refuses_a_time_that_is_gone(project, running):
    project.write_lines("in.txt", ["a"])
    from_source(project, "file: in.txt")
    project.run()
    whole = (project.dir / "topology.yaml").read_text()
    project.topology("sources: {feed: {file: in.txt}}")
    append(project, "in.txt", "lost\nlost\n")
    project.run()
    project.etl("reset", "feed", "--yes")
    project.write_lines("in.txt", ["b", "c"])
    project.run()
    project.write("topology.yaml", whole)
    if running:
        project.supervisor = project.spawn("start")
        project.wait_log("etlctl replay store")

    refusal = project.etl("replay", "store", "--since", "1h", expect=1).stderr
    oldest = re.search(r"the records of feed are kept only since (\S+);", refusal)[1]
    done = replay(project, "store", "--since", oldest)
    assert done["records"] == 0
    assert done["lost"] == 2 if project.engine == "embedded" else done["lost"] > 2
    if not running:
        project.run()
    assert project.wait_lines("out.txt", 3) == ["a", "b", "c"]


def test_a_migrated_record_keeps_its_time(kafka):
    brokers = kafka.env.pop("ETL_BROKERS")
    kafka.write_lines("in.txt", ["old"])
    from_source(kafka, "file: in.txt")
    kafka.run()
    since = now()
    append(kafka, "in.txt", "new\n")
    kafka.run()
    kafka.etl("migrate", "--brokers", brokers)
    assert replay(kafka, "store", "--since", since)["records"] == 1
    kafka.run()
    assert kafka.lines("out.txt") == ["old", "new", "new"]


def test_a_modules_state_is_read_and_changed_stopped_and_running(project):
    json_module(project, COUNTS)
    chain(project, keyed(["a", "b", "a", "\x1b"]), COUNTING, "key: k, format: json, every: 20ms")
    project.run()
    assert state(project, "get", "work") == "\\x1b\t1\na\t2\nb\t1"
    assert "no key 'c'" in project.etl("state", "get", "work", "c", expect=1).stderr
    assert "is not" in project.etl("state", "set", "work", "a", "{", expect=2).stderr
    long = "123456789012345678901234567890"
    state(project, "set", "work", "a", f"{long}\n")
    state(project, "set", "work", "\x1b", "null")
    assert state(project, "get", "work", "a", "--json") == f'{{"key":"a","value":{long}}}'

    project.start()
    state(project, "set", "work", "--", "c", "-10")
    assert json.loads(state(project, "forget", "work", "b", "--json"))["count"] == 1
    append(project, "in.txt", '{"k": "a"}\n{"k": "b"}\n{"k": "c"}\n')
    project.wait_lines("out.txt", 7)
    assert project.records("out.txt")[4:] == [["a", int(long) + 1], ["b", 1], ["c", -9]]
    assert "3 keys; add --yes" in project.etl("state", "forget", "work", expect=2).stderr
    assert state(project, "forget", "work", "--yes") == "work forgot 3 keys"
    assert state(project, "count", "work") == "0"


def test_a_cursor_is_set_back_and_forgotten(project):
    script(
        project, 'for n in range(int(os.environ["ETL_CURSOR"]), 3): put(f\'{{"n": {n + 1}}}\\n\')'
    )
    from_source(project, "run: python3 module.py, cursor: n, cursor_start: 0, every: 1h")
    assert "no cursor" in project.etl("state", "get", "feed", expect=1).stderr
    project.run()
    assert state(project, "get", "feed") == "3"
    state(project, "set", "feed", "2")
    project.run()
    project.start()
    assert state(project, "forget", "feed") == "feed forgot 1 cursor"
    project.etl("poll", "feed")
    project.wait_lines("out.txt", 7)
    assert [record["n"] for record in project.records("out.txt")] == [1, 2, 3, 3, 1, 2, 3]


def test_a_key_filter_is_told_what_it_has_seen(local):
    local.write_lines("words", ["apple", "pear"])
    local.write_lines("rows", [{"k": 1, "v": 1}, {"k": 2, "v": 1}])
    local.topology("""
        sources:
          words: {run: cat words}
          rows: {run: cat rows, key: k}
        processors:
          unseen: {from: words, key_filter: new}
          changed: {from: rows, key_filter: changed}
        """)
    state(local, "set", "unseen", "pear")
    state(local, "set", "changed", "1", '{"v": 1, "k": 1}')
    state(local, "set", "changed", "2", '{"v": 0, "k": 2}')
    assert "give a VALUE" in local.etl("state", "set", "changed", "3", expect=2).stderr
    local.run()
    assert (local.tail("unseen"), local.keys("changed")) == (["apple"], ["2"])
    assert state(local, "forget", "unseen", "pear") == "unseen forgot 1 key"
    local.run()
    assert local.tail("unseen") == ["apple", "pear"]


def test_bookmarks_and_listed_keys(local):
    local.write_lines("a.txt", ["a"])
    local.write_lines("b.txt", ["b"])
    local.write_lines("list", keyed("xy"))
    local.topology("""
        sources:
          files: {file: "?.txt"}
          listing: {run: cat list, key: k, deletes: true}
        sinks:
          store: {from: files, file: out}
        """)
    local.run()
    assert state(local, "count", "files") == "2"
    assert state(local, "forget", "files", "--yes") == "files forgot 2 bookmarks"
    assert state(local, "get", "listing", "y") == '{"last_run":1}'
    state(local, "forget", "listing", "y")
    local.write_lines("list", keyed("x"))
    local.run()
    assert local.lines("out") == ["a", "b", "a", "b"]
    assert local.keys("listing") == ["x", "y", "x"]
    for words, said in {
        "count store": "keeps no state",
        "get files": "only be counted or forgotten",
        "forget files a.txt": "takes no KEY",
        "set listing x 1": "only listing itself sets",
        "drop listing": "count, get, set or forget",
    }.items():
        assert said in local.etl("state", *words.split(), expect=2).stderr


def test_every_host_sees_and_changes_all_shards(kafka):
    other = Project(kafka.dir, "kafka")
    other.env["ETL_STATE_DIR"] = str(kafka.dir / "other")
    json_module(kafka, COUNTS)
    keys = numbers(40)
    chain(kafka, keyed(keys), COUNTING, "key: k, format: json", QUICK + "kafka: {partitions: 4}\n")
    try:
        kafka.run()
        assert state(other, "count", "work") == "40"
        kafka.start()
        other.start("--only", "work")
        wait_for(lambda: list(kafka.stage("work")["hosts"].values()) == [2, 2])
        assert replay(other, "work")["records"] == 40
        kafka.wait_lines("out.txt", 80)
        for host in (kafka, other):
            assert sorted(state(host, "get", "work").split("\n")) == sorted(f"{k}\t2" for k in keys)
        assert state(other, "forget", "work", "--yes") == "work forgot 40 keys"
        assert state(kafka, "count", "work") == "0"
    finally:
        other.close()
    assert sorted(kafka.records("out.txt")) == sorted([k, n] for k in keys for n in (1, 2))


def test_a_replay_takes_what_was_finished_beyond_a_record_that_is_stuck(project):
    json_module(project, 'reply(out=[{"value": value["k"]}]) if value["k"] else reply(retry="no")')
    chain(project, keyed([0, 1]), "protocol: json, ordered: false", "key: k, every: 20ms")
    project.start()
    project.wait_lines("out.txt", 1)
    since = now()
    append(project, "in.txt", '{"k": 2}\n{"k": 0}\n{"k": 3}\n')
    project.wait_stage("store", in_=3)
    assert replay(project, "work", "--since", since)["records"] == 2
    project.wait_lines("out.txt", 5)
    project.stop()
    json_module(project, 'reply(out=[{"value": value["k"]}])')
    project.run()
    assert sorted(project.lines("out.txt")) == list("0012233")


def test_replays_that_wait_their_turn_do_not_undo_each_other(project):
    into_sink(project, ["a"], "file: out.txt", command=None)
    project.run()
    since = now()
    append(project, "in.txt", "b\n")
    project.run()
    with open(project.dir / ".etl" / project.name / "lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        late = project.spawn("replay", "store", "--since", since)
        project.wait_log("waiting for another command")
        kill(late.pid, signal.SIGSTOP)
    try:
        assert replay(project, "store")["records"] == 2
    finally:
        kill(late.pid, signal.SIGCONT)
    assert late.wait() == 0, project.log()
    project.run()
    assert project.lines("out.txt") == list("abab")


def test_a_repair_that_comes_during_a_replay_is_made_too(local):
    script(local, 'sys.stdin.read(); note("closed", ""); await_file("go")')
    chain(local, [])
    local.start()
    first = local.spawn("replay", "work")
    wait_for((local.dir / "closed").exists)
    others = [local.spawn(command, "work") for command in ("pause", "replay")]
    local.status()
    local.write("go", "")
    assert [command.wait() for command in (first, *others)] == [0, 0, 0], local.log()
    local.wait_stage("work", state="paused")
