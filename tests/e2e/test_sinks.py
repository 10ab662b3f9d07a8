"""Sinks that run a program."""

import pytest
from harness import QUICK, wait_for
from kit import into_sink, json_module, numbers, script, sink_module, stream_module


def test_batches_are_filled_and_what_is_left_goes_after_the_wait(project):
    sink_module(project, 'note("sizes", len(batch))')
    into_sink(project, numbers(250), "batch: {records: 100, wait: 50ms}")
    project.start()
    project.wait_stage("store", out=250, lag=0)
    assert project.lines("sizes") == ["100", "100", "50"]
    assert project.lines("out.txt") == numbers(250)


@pytest.mark.parametrize("failure", ["os._exit(1)", 'put("\\x15"); continue'])
def test_a_batch_that_is_not_acknowledged_is_sent_again_whole(project, failure):
    sink_module(project, f'note("sizes", len(batch))\nif once("failed"): {failure}')
    into_sink(project, numbers(100))
    project.run()
    assert project.lines("sizes") == ["100", "100"]
    assert project.lines("out.txt") == numbers(100)


def test_a_bad_record_holds_a_sink_until_it_is_skipped(project):
    sink_module(project, 'if "30" in batch: sys.exit(1)')
    into_sink(project, numbers(50))
    project.start()
    project.wait_stage("store", state="failing", out=29, dead=0)
    project.etl("skip", "store")
    project.wait_stage("store", state="running", out=49, dead=1)
    assert project.lines("out.txt") == [n for n in numbers(50) if n != "30"]
    assert project.dead("store")[0]["reason"].startswith("skipped by hand: the module exited")


def test_a_sink_can_make_a_dead_letter_of_the_one_bad_record(project):
    into_sink(
        project,
        numbers(200),
        "pipe: 'cat > batch; ! grep -qx 77 batch && cat batch >> out.txt', on_error: dead_letter",
        command=None,
    )
    project.run(expect=4)
    assert project.lines("out.txt") == [n for n in numbers(200) if n != "77"]


def test_a_json_sink_answers_for_each_record(project):
    json_module(
        project,
        """
        if value == 5 and once("failed"):
            sys.exit(1)
        note("out.txt", value)
        reply()
        """,
    )
    into_sink(project, numbers(9), "protocol: json")
    project.run()
    assert project.lines("out.txt") == numbers(9)


def test_a_line_sink_answers_each_line(local):
    into_sink(local, numbers(9), "protocol: line", command="tee out.txt")
    assert local.run()["store"]["out"] == 9
    assert local.lines("out.txt") == numbers(9)


@pytest.mark.parametrize(("source", "sink"), [("key: k", ""), ("", "key: k")])
def test_workers_never_hold_the_same_key_at_once(project, source, sink):
    sink_module(
        project,
        """
        keys = {json.loads(line)["k"] for line in batch}
        for key in keys:
            os.mkdir(f"holding-{key}")
        note("workers", os.environ["ETL_WORKER"])
        time.sleep(0.02)
        for line in batch:
            note(f"order-{json.loads(line)['k']}", json.loads(line)["n"])
        for key in keys:
            os.rmdir(f"holding-{key}")
        """,
    )
    records = [{"k": n * n % 11, "n": n} for n in range(300)]
    into_sink(project, records, f"workers: 4, batch: 3, {sink}", source=source)
    assert project.run()["store"]["restarts"] == 0
    assert len(set(project.lines("workers"))) > 1
    for key in {record["k"] for record in records}:
        assert project.records(f"order-{key}") == [r["n"] for r in records if r["k"] == key]


def test_a_sink_that_stops_reading_holds_up_no_other(project):
    script(project, 'await_file("go")\nfor batch in batches(): put("\\x06")')
    project.write_lines("in.txt", (f"{n:0200}" for n in range(20000)))
    project.topology(
        """
        sources: {feed: {file: in.txt}}
        sinks:
          stuck: {from: feed, run: python3 module.py}
          store: {from: feed, file: out.txt}
        """
    )
    project.start()
    project.wait_stage("store", out=20000)
    assert project.stage("stuck")["out"] == 0
    project.write("go", "")
    project.wait_stage("stuck", out=20000, lag=0)


def test_a_slow_branch_does_not_delay_its_sibling(project):
    stream_module(project, 'await_file("go")', name="slow.py")
    stream_module(project, 'record = "fast " + record', name="fast.py")
    project.write_lines("in.txt", numbers(5000))
    project.topology(
        QUICK,
        """
        sources: {feed: {file: in.txt}}
        processors:
          slow: {from: feed, run: python3 slow.py}
          fast: {from: feed, run: python3 fast.py}
        sinks:
          store: {from: [slow, fast], file: out.txt}
        """,
    )
    project.start()
    fast = [f"fast {n}" for n in numbers(5000)]
    assert project.wait_lines("out.txt", 5000) == fast
    project.write("go", "")
    assert project.wait_lines("out.txt", 10000) == fast + numbers(5000)


def test_stop_lets_a_batch_that_is_under_way_commit(project):
    sink_module(project, 'note("busy", ""); await_file("go")')
    into_sink(project, numbers(5))
    project.start()
    wait_for((project.dir / "busy").exists)
    stop = project.spawn("stop")
    project.wait_log("stopping")
    project.write("go", "")
    assert stop.wait() == 0
    assert project.stage("store")["out"] == 5


@pytest.mark.parametrize("order", ["requests", "reversed(requests)"])
def test_a_key_ends_with_its_latest_record_when_an_earlier_one_is_retried(local, order):
    script(
        local,
        f"""
        while requests := [json.loads(line) for line in os.read(0, 65536).splitlines()]:
            again = once("asked")
            for request in {order} if again else requests:
                if again and request["value"]["v"] == 1:
                    reply(retry="later", after="0")
                else:
                    note("out.txt", request["value"]["v"])
                    reply()
        """,
    )
    into_sink(local, [{"k": "a", "v": 1}, {"k": "a", "v": 2}], "protocol: json", source="key: k")
    assert local.run()["store"]["out"] == 2
    assert local.lines("out.txt") == ["2", "1", "2"]


def test_skip_leaves_a_record_alone_that_waits_for_its_batch(local):
    sink_module(local)
    into_sink(local, ["1"], "batch: {records: 100, wait: 1h}")
    local.start()
    local.wait_stage("store", lag=1)
    assert "not stuck" in local.etl("skip", "store", expect=1).stderr
