"""Every way in which a processor's module can fail."""

import pytest
from harness import is_alive, wait_for
from kit import append, chain, numbers, script, stream_module


def without(records, *missing):
    return [record for record in records if record not in missing]


@pytest.mark.parametrize("command", ["perl never_flushes.pl", "jq --unbuffered ."])
def test_a_module_that_owes_an_answer_and_idles_draws_advice(project, command):
    project.write("never_flushes.pl", 'while (<STDIN>) { print "$_\\0" }')
    chain(project, ["1"], command=command)
    project.start()
    project.wait_log("sits idle")
    advice = next(line for line in project.log().splitlines() if "sits idle" in line)
    assert all(word in advice for word in ("[work]", "flush", "eop", "pipe"))


def test_a_busy_module_draws_no_advice(local):
    stream_module(local, "while time.process_time() < 4.5: pass")
    chain(local, ["1"])
    assert "idle" not in local.etl("run").stderr


@pytest.mark.parametrize("where", ["source", "processor"])
def test_an_overlong_record_is_a_dead_letter_and_the_rest_goes_on(project, where):
    sizes = [10, 3_000_000, 200_000_000, 10]
    emit = """
        def emit(size):
            for _ in range(size // 10**6):
                put("x" * 10**6)
            put("x" * (size % 10**6) + "\\n")
        """
    if where == "source":
        script(project, f"{emit}\n        for size in {sizes}: emit(size)")
        stages = "sources: {work: {run: python3 module.py, max_record: 4MB}}\n"
    else:
        script(project, f"{emit}\n        for line in sys.stdin: emit(int(line)); put('\\0')")
        project.write_lines("in.txt", sizes)
        stages = "sources: {feed: {file: in.txt}}\n"
        stages += "processors: {work: {from: feed, run: python3 module.py, max_record: 4MB}}\n"
    project.topology(stages, "sinks: {store: {from: work, file: out.txt}}")
    project.start()
    project.wait_stage("store", out=3)
    with open(f"/proc/{project.stage('work')['pid']}/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak * 1024 < sizes[2], "the adapter held the whole record"
    assert [len(line) for line in project.lines("out.txt")] == [10, 3_000_000, 10]
    [letter] = project.dead("work")
    assert "max_record" in letter["reason"]
    assert letter["cut"] and letter["size"] == sizes[2] and set(letter["record"]) == {"x"}


def test_a_traceback_is_whole_in_the_log_and_the_dead_letter(project):
    stream_module(
        project,
        """
        if record == "2":
            sys.exit("\\n".join(f"frame {n}." for n in range(30)))
        """,
    )
    chain(project, numbers(3))
    log = project.etl("run", expect=4).stderr
    [letter] = project.dead("work")
    for n in range(30):
        assert f"[work] frame {n}." in log
    assert letter["stderr"].splitlines()[-30:] == [f"frame {n}." for n in range(30)]
    assert "[work] the module exited with status 1" in log
    assert (letter["stage"], letter["record"], letter["attempts"]) == ("work", "2", 4)
    assert letter["reason"] == "the module exited with status 1"


def test_a_timeout_takes_a_whole_group_that_ignores_term(project):
    project.write(
        "stubborn.sh",
        """
        trap '' TERM
        read -r record
        sleep 1000 &
        echo "$$ $!" > pids
        wait
        """,
    )
    chain(project, ["1"], "timeout: 1s, retries: 0, stop_timeout: 0", command="sh stubborn.sh")
    project.start()
    project.wait_stage("work", dead=1)
    assert not any(is_alive(pid) for pid in project.lines("pids")[0].split())
    assert "timed out" in project.dead("work")[0]["reason"]


def test_a_module_that_hangs_once_is_the_only_one_to_restart(project):
    stream_module(project, 'if record == "5" and once("hung"): time.sleep(1000)')
    chain(project, numbers(10), "timeout: 3s")
    did = project.run()
    assert project.lines("out.txt") == numbers(10)
    assert {name: stage["restarts"] for name, stage in did.items()} == {
        "feed": 0,
        "work": 1,
        "store": 0,
    }


def test_waiting_in_line_does_not_count_toward_the_timeout(project):
    """With all 2,000 handed over at once, the last waits far longer than the timeout."""
    stream_module(project, "time.sleep(0.05)")
    chain(project, numbers(2000), "timeout: 2s, workers: 10, in_flight: 200")
    assert project.run()["work"]["restarts"] == 0
    assert project.lines("out.txt") == numbers(2000)


@pytest.mark.parametrize("options", ["", "workers: 3", "in_flight: 1"])
def test_only_the_record_that_crashes_the_module_is_blamed(project, options):
    stream_module(project, 'if record == "700": os.abort()')
    chain(project, numbers(1000), options)
    project.run(expect=4)
    assert project.lines("out.txt") == without(numbers(1000), "700")
    assert [letter["record"] for letter in project.dead("work")] == ["700"]


def test_blame_is_exact_when_the_module_holds_answers_back(local):
    script(
        local,
        """
        rest = b""
        while chunk := os.read(0, 65536):
            *records, rest = (rest + chunk).split(b"\\n")
            if b"700" in records:
                os.abort()
            put("".join(record.decode() + "\\n\\0" for record in records))
        """,
    )
    chain(local, numbers(1000))
    assert local.run(expect=4)["work"]["restarts"] < 20
    assert local.lines("out.txt") == without(numbers(1000), "700")


def test_blame_is_exact_in_a_pipe(project):
    chain(project, numbers(1000), "pipe: 'awk ''$0 == 700 {exit 3} 1'''", command=None)
    project.run(expect=4)
    assert project.lines("out.txt") == without(numbers(1000), "700")
    [letter] = project.dead("work")
    assert letter["record"] == "700" and "status 3" in letter["reason"]


@pytest.mark.parametrize("part", ["half a rec", "first\\nsecond\\n"])
def test_no_part_of_an_unfinished_answer_counts(project, part):
    stream_module(project, f'if record == "2" and once("died"): put("{part}"); os._exit(1)')
    chain(project, numbers(3))
    project.run()
    assert project.lines("out.txt") == numbers(3)


FAULTS = {
    "syntax error": "def broken(:",
    "database down": 'for line in sys.stdin: sys.exit("cannot connect")',
    "exit 75": "for line in sys.stdin: sys.exit(75)",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_outage_fills_no_dead_letters_and_ends_by_itself(project, fault):
    script(project, FAULTS[fault])
    chain(project, numbers(500))
    assert project.run(expect=1)["work"]["failed"]
    project.start()
    stage = project.wait_stage("work", state="failing")
    assert (stage["in"], stage["dead"]) == (0, 0) and stage["lag"] >= 500
    assert "the module exited" in stage["last_error"]
    project.etl("status", expect=1)
    stream_module(project, name="mended.py")
    (project.dir / "mended.py").rename(project.dir / "module.py")
    project.wait_stage("work", state="running", out=500, dead=0)
    assert project.wait_lines("out.txt", 500) == numbers(500)


@pytest.mark.parametrize("run", ["./absent", "[./absent]"])
def test_a_program_that_is_missing_blames_no_record(local, run):
    chain(local, numbers(2), f"run: {run}", command=None)
    result = local.etl("run", expect=1)
    assert "warning: ./absent does not exist" in result.stderr
    assert "work is failing" in result.stderr
    assert local.dead("work") == []


def test_an_outage_with_trickling_input_stops_at_the_streak(local):
    script(local, FAULTS["database down"])
    chain(local, ["1"], "failure_streak: 3", source="every: 20ms")
    local.start()
    for count in (1, 2):
        local.wait_stage("work", dead=count)
        append(local, "in.txt", f"{count + 1}\n")
    assert local.wait_stage("work", state="failing")["dead"] == 2


def test_an_outage_that_begins_midway_blames_no_record(local):
    stream_module(
        local,
        """
        if record == "300" and once("began"):
            note("down", "")
        if os.path.exists("down"):
            sys.exit(1)
        time.sleep(0.002)
        """,
    )
    chain(local, numbers(600), "workers: 4")
    local.start()
    local.wait_stage("work", state="failing")
    (local.dir / "down").unlink()
    assert local.wait_lines("out.txt", 600) == numbers(600)


def test_a_flood_of_output_before_the_input_is_read_is_no_deadlock(project):
    script(
        project,
        """
        while sys.stdin.buffer.read(1):
            put(("y" * 999 + "\\n") * 5000)
            sys.stderr.write("noise " * 100000 + "\\n")
            sys.stdin.buffer.readline()
            put("\\0")
        """,
    )
    chain(project, ["x" * 2_000_000] * 2)
    assert project.run()["store"]["out"] == 10000


@pytest.mark.parametrize("options", ["", "workers: 3"])
def test_a_run_of_bad_records_does_not_block_the_stage(project, options):
    stream_module(project, "if 40 < int(record) <= 60: sys.exit(1)")
    chain(project, numbers(100), f"retries: 1, {options}")
    project.run(expect=4)
    assert [letter["record"] for letter in project.dead("work")] == numbers(60)[40:]
    assert project.lines("out.txt") == numbers(40) + numbers(100)[60:]


def test_scattered_bad_records_are_no_outage(local):
    stream_module(local, "if int(record) % 10 == 0: sys.exit(1)")
    chain(local, numbers(100), "retries: 1")
    assert "failing" not in local.etl("run", expect=4).stderr
    assert len(local.dead("work")) == 10


def test_with_no_failure_streak_every_record_can_be_blamed(local):
    script(local, FAULTS["database down"])
    chain(local, numbers(8), "failure_streak: 0, retries: 0")
    assert local.run(expect=4)["work"]["dead"] == 8


def test_on_error_drop(local):
    stream_module(local, 'if record == "2": sys.exit(1)')
    chain(local, numbers(3), "on_error: drop")
    did = local.run()["work"]
    assert (did["out"], did["dropped"], did["dead"]) == (2, 1, 0)


def test_on_error_stop_ends_the_topology_and_loses_nothing(local):
    stream_module(local, 'if record == "2" and not os.path.exists("fixed"): sys.exit(1)')
    chain(local, numbers(3), "on_error: stop")
    assert "work failed: the module exited with status 1" in local.etl("start", expect=1).stderr
    local.write("fixed", "")
    local.run()
    assert local.lines("out.txt") == numbers(3)


def test_on_error_retry_goes_on_for_ever(local):
    stream_module(local, 'if record == "2" and not os.path.exists("fixed"): sys.exit(1)')
    chain(local, numbers(3), "on_error: retry, retries: 1")
    local.start()
    wait_for(lambda: local.stage("work")["restarts"] > 6)
    assert local.stage("work")["state"] == "failing"
    local.write("fixed", "")
    local.wait_stage("work", state="running", out=3, dead=0)


@pytest.mark.parametrize("protocol", ["stream", "line"])
def test_an_answer_that_is_not_owed_stops_the_stage(project, protocol):
    end = "\\n\\0" if protocol == "stream" else "\\n"
    script(project, f'for line in sys.stdin: put((line[:-1] + "{end}") * 2)')
    chain(project, numbers(5), f"protocol: {protocol}")
    assert "no answer was owed" in project.etl("run", expect=1).stderr
    assert project.lines("out.txt") == [] and project.dead("work") == []


def test_an_answer_too_many_is_noticed_even_if_it_comes_last(local):
    script(local, 'for line in sys.stdin: put(line)\nput("one more\\n")')
    chain(local, numbers(5), "protocol: line")
    assert "no answer was owed" in local.run(expect=1)["work"]["error"]


def test_a_module_that_leaves_after_each_record_still_gets_through(local):
    script(local, 'put(sys.stdin.readline() + "\\0")')
    chain(local, numbers(12))
    local.run()
    assert local.lines("out.txt") == numbers(12)


def test_a_module_cannot_forge_a_log_line(local):
    stream_module(local, 'sys.stderr.write("\\x1b[2J\\rERROR [other] forged\\n")')
    chain(local, ["1"])
    log = local.etl("run", text=False).stderr
    assert b"[work] \\x1b[2J\\rERROR [other] forged" in log
    assert b"\x1b" not in log and b"\r" not in log


def test_one_good_record_among_many_bad_ones_is_found(local):
    module = "while read -r n; do test $n = 18 || exit; printf '18\\n\\0'; done"
    local.write("module.sh", module)
    chain(local, numbers(40), "retries: 0", command="sh module.sh")
    local.start()
    wait_for(lambda: local.stage("work")["dead"] >= 5)
    assert local.wait_lines("out.txt", 1) == ["18"]


def test_a_banner_is_not_taken_for_an_answer(local):
    chain(local, numbers(3), "protocol: line, stop_timeout: 0", command="sh banner.sh")
    local.write("banner.sh", "echo starting; sleep 1000")
    assert local.run(expect=1)["work"]["in"] == 0


def test_a_record_that_holds_eop_stops_an_echo_at_that_record(local):
    stream_module(local)
    chain(local, [*numbers(50), "a\0b", *numbers(100)[50:]])
    local.start()
    local.wait_stage("work", state="failing", out=50)
    local.etl("skip", "work")
    assert local.wait_lines("out.txt", 100) == numbers(100)
