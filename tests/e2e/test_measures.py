"""What `status` measures, against loads whose shape is known. No test here bounds a time from
above, since the machine may be busy."""

import time
from datetime import datetime
from pathlib import Path

from harness import wait_for
from kit import append, chain, from_source, numbers, stream_module


def wait_figure(project, name, condition):
    """Gives the stage's first status that meets the condition."""

    def look():
        stage = project.stage(name)
        return stage["busy"] is not None and condition(stage) and stage

    return wait_for(look, f"a figure of {name}")


def test_a_module_that_waits(project):
    stream_module(project, "time.sleep(0.02)")
    chain(project, numbers(50000))
    project.start()

    def diagnosis():
        status = project.status()
        work = status["stages"]["work"]
        return (status["bottleneck"] or {}).get("stage") == "work" and work["in"] > 100 and status

    status = wait_for(diagnosis, "the bottleneck")
    assert "Raise 'workers' from 1" in status["bottleneck"]["advice"]
    work = status["stages"]["work"]
    assert 0 < work["rate_in"] == work["rate_out"] < 100
    assert work["lag"] > 0 and work["lag_seconds"] >= 1
    assert 19 <= work["work_ms"]["p50"] <= work["work_ms"]["p95"] <= work["work_ms"]["p99"]
    assert work["latency_ms"]["p99"] >= 1000
    assert work["module_seconds"] > 1 and work["module_seconds"] > work["adapter_seconds"] > 0
    assert work["cpu_seconds"] < work["module_seconds"] / 2
    store = wait_figure(project, "store", lambda stage: stage["commit_seconds"] > 0)
    assert store["module_seconds"] == store["cpu_seconds"] == store["memory"] == 0
    assert store["adapter_memory"] > 0

    project.stop()
    status = project.status()
    work = status["stages"]["work"]
    assert status["bottleneck"] is None and work["rate_in"] is None
    assert work["lag_seconds"] >= 1


def test_cpu_and_memory_count_a_module_s_children(local):
    stream_module(
        local,
        """
        if os.fork() == 0:
            ballast = b"x" * 50_000_000
            while time.process_time() < 0.5:
                pass
            note("burnt", 1)
            await_file("go")
            os._exit(0)
        os.wait()
        """,
    )
    chain(local, ["one"])
    local.start()
    local.wait_lines("burnt", 1)
    work = local.stage("work")
    assert work["memory"] > 50_000_000 and work["cpu_seconds"] >= 0.45 and work["cpu"] > 0
    local.write("go", "")
    local.wait_lines("out.txt", 1)
    work = local.stage("work")
    assert work["memory"] < 50_000_000 and work["cpu_seconds"] >= 0.45


def test_a_record_that_is_held_grows_older(project):
    stream_module(project, 'await_file("go")')
    chain(project, numbers(3))
    project.start()
    work = wait_figure(project, "work", lambda s: (s["oldest_in_flight_seconds"] or 0) > 1.5)
    assert work["in_flight"] == 1 and work["lag_seconds"] >= 1.5 and work["module_seconds"] >= 1.4
    assert work["latency_ms"] is None
    project.write("go", "")
    work = wait_figure(project, "work", lambda s: s["lag"] == 0 and s["in_flight"] == 0)
    assert work["oldest_in_flight_seconds"] is None and work["lag_seconds"] == 0


def test_next_poll(local):
    from_source(local, "run: echo one, every: 1h")
    before = time.time()
    local.start()
    feed = wait_figure(local, "feed", lambda stage: stage["next_poll"])
    due = datetime.fromisoformat(feed["next_poll"].replace("Z", "+00:00")).timestamp()
    assert before + 3599 <= due <= time.time() + 3600
    assert local.stage("store")["next_poll"] is None


def test_a_stage_with_no_success_becomes_stale(project):
    from_source(project, "run: cat in.txt, every: 200ms, stale_after: 3s, retries: 1000000")
    project.start()
    project.wait_stage("feed", stale=True)
    assert not project.status()["healthy"]
    project.etl("status", expect=1)
    append(project, "in.txt", "one\n")
    project.wait_stage("feed", stale=False)


def test_an_idle_topology_does_not_wake(local):
    chain(local, numbers(3), command=None, options="key_filter: new")
    local.start()
    local.wait_lines("out.txt", 3)

    def wakes():
        paths = [p for pid in local.processes() for p in Path(f"/proc/{pid}/task").glob("*/status")]
        return [line for p in paths for line in p.read_text().splitlines() if "ctxt" in line]

    def slept():
        before = wakes()
        time.sleep(1.5)
        return wakes() == before

    wait_for(slept, "all processes to sleep", patience=30)
