"""workers, ordered, in_flight and rate."""

import pytest
from harness import kill, wait_for
from kit import chain, json_module, numbers, script, stream_module

KEYED = "format: json, key: k"


def test_workers_run_at_once_and_order_is_kept(project):
    stream_module(
        project,
        """
        once("worker-" + os.environ["ETL_WORKER"])
        for worker in range(4):
            await_file(f"worker-{worker}")
        time.sleep(int(record) % 3 / 1000)
        """,
    )
    chain(project, numbers(400), "workers: 4")
    project.run()
    assert project.lines("out.txt") == numbers(400)


def test_unordered_one_slow_record_delays_no_other_key_even_across_a_kill(project):
    stream_module(project, 'if json.loads(record)["n"] == 10: await_file("go")')
    records = [{"k": n % 50, "n": n} for n in range(3000)]
    held = [r for r in records if r["k"] == 10]
    chain(project, records, "workers: 2, ordered: false", source=KEYED)
    project.start()
    stage = project.wait_stage("work", out=len(records) - len(held))
    kill(stage["pid"])
    wait_for(lambda: project.stage("work")["restarts"] == 1)
    project.write("go", "")
    project.wait_stage("work", out=len(records), lag=0)
    project.wait_stage("store", lag=0)
    got = project.records("out.txt")
    assert got[-len(held) :] == held
    assert sorted(got, key=lambda r: r["k"]) == sorted(records, key=lambda r: r["k"])


def test_in_order_nothing_overtakes_a_slow_record(local):
    stream_module(local, 'await_file("go") if record == "1" else note("done", record)')
    chain(local, numbers(20), "workers: 2, in_flight: 1")
    local.start()
    local.wait_lines("done", 19)
    assert local.stage("work")["out"] == 0
    local.write("go", "")
    assert local.wait_lines("out.txt", 20) == numbers(20)


COUNTS_WHAT_IT_READS = """
while chunk := os.read(0, 1 << 20):
    note("sizes", chunk.count(b"\\n"))
    time.sleep({pause})
    put("\\0" * chunk.count(b"\\n"))
"""


@pytest.mark.parametrize("in_flight", [1, 7])
def test_in_flight_limits_what_a_worker_holds(local, in_flight):
    script(local, COUNTS_WHAT_IT_READS.format(pause=0))
    chain(local, numbers(200), f"in_flight: {in_flight}")
    local.run()
    assert max(local.records("sizes")) == in_flight


def test_a_slow_module_gets_one_record_at_a_time(local):
    script(local, COUNTS_WHAT_IT_READS.format(pause=0.06))
    chain(local, numbers(10))
    local.run()
    assert local.records("sizes") == [1] * 10


def test_rate_holds_over_all_workers_and_counts_retries(local):
    json_module(
        local,
        """
        note("times", time.time())
        reply(retry="again", after="0") if once(f"seen-{value}") else reply()
        """,
    )
    chain(local, numbers(15), "protocol: json, workers: 3, rate: 20/s")
    started = (local.dir / "topology.yaml").stat().st_mtime
    local.run()
    times = sorted(local.records("times"))
    assert len(times) == 30
    assert all(at >= started + n / 20 - 0.01 for n, at in enumerate(times))


THREADED = """
import threading
lock = threading.Lock()

def work(request):
    while request["value"].get("alive") and not os.path.exists("go"):
        with lock:
            put(json.dumps({"id": request["id"], "alive": True}) + "\\n")
        time.sleep(0.05)
    if request["value"].get("slow"):
        await_file("go")
    with lock:
        put(json.dumps({"id": request["id"], "out": [{"value": request["value"]["n"]}]}) + "\\n")

for line in sys.stdin:
    threading.Thread(target=work, args=[json.loads(line)], daemon=True).start()
"""


def test_one_worker_with_many_records_in_flight_waits_only_for_the_slow_key(project):
    script(project, THREADED)
    records = [{"k": "a", "n": 0, "slow": True}, {"k": "a", "n": 1}]
    records += [{"k": n, "n": n} for n in range(2, 500)]
    chain(project, records, "protocol: json, ordered: false, in_flight: 8", source=KEYED)
    project.start()
    project.wait_stage("work", out=498)
    project.write("go", "")
    assert project.wait_lines("out.txt", 500)[-2:] == ["0", "1"]


def test_a_record_that_is_alive_does_not_cover_for_one_before_it(local):
    script(local, THREADED)
    records = [{"k": 1, "n": 1, "slow": True}, {"k": 2, "n": 2, "alive": True}]
    chain(local, records, "protocol: json, in_flight: 2, timeout: 2s", source=KEYED)
    local.start()
    local.wait_log("timed out")
    local.write("go", "")
    assert local.wait_lines("out.txt", 2) == ["1", "2"]
