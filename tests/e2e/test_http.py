"""`start --http`, as scrapers and scripts use it."""

import base64
import contextlib
import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE, QUICK, kill, wait_for
from kit import append, chain, from_source, json_module, numbers
from web import Dashboard, serve

TOKEN = "correct-horse-battery-staple"
REJECT_TENTHS = """
    print("saw", value, file=sys.stderr, flush=True)
    if value % 10:
        reply(out=[{"value": value, "key": f"k{value}"}])
    else:
        reply(reject="too round")
"""


def copy_lines(project, lines=("1",)):
    project.write_lines("in.txt", lines)
    from_source(project, "file: in.txt, every: 100ms, settle: 0")


def wait_stage(dashboard, name, field, value):
    return dashboard.wait("status", lambda status: status["stages"][name][field] == value)


def wait_health(dashboard, status, text):
    def matches():
        answer = dashboard.get("healthz")
        return answer.status == status and text in answer.text

    wait_for(matches, f"/healthz to say {text!r}")


def checked_metrics(dashboard):
    """The samples by name and labels, less the topology's, once promtool has passed them."""
    assert shutil.which("promtool"), "promtool is not on the PATH; scripts/test puts it there"
    answer = dashboard.get("metrics")
    assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    check = ["promtool", "check", "metrics"]
    verdict = subprocess.run(check, input=answer.text, capture_output=True, text=True)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")
    lines = re.findall(r'^(\w+)\{topology="\w+",?(.*)\} (\S+)$', answer.text, re.M)
    return {f"{name} {labels}".strip(): float(value) for name, labels, value in lines}


def dashboard_pids(project):
    def is_dashboard(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text() == "etl-dashboard\n"

    return list(filter(is_dashboard, project.processes()))


def test_figures_and_stored_data(project):
    json_module(project, REJECT_TENTHS)
    chain(project, numbers(40), "protocol: json")
    dashboard = serve(project)
    wait_stage(dashboard, "store", "in", 36)
    served = wait_stage(dashboard, "work", "in", 40)
    printed = project.status()
    assert served.keys() == printed.keys()
    for name, stage in printed["stages"].items():
        assert served["stages"][name].keys() == stage.keys()
        for field in ("pid", "in", "out", "dead", "from"):
            assert served["stages"][name][field] == stage[field]
    assert dashboard.get("healthz")[::2] == (200, "ok\n")

    metrics = checked_metrics(dashboard)
    assert metrics["etl_up"] == metrics["etl_healthy"] == 1
    assert metrics['etl_stage_records_out_total stage="work"'] == 36
    assert metrics['etl_stage_dead_letters_total stage="work"'] == 4
    assert metrics['etl_stage_state stage="work",state="failing"'] == 0

    records = dashboard.json("stages/work/records")["records"]
    newest = [n for n in range(40, 0, -1) if n % 10][:25]
    assert [(r["key"], r["record"]) for r in records] == [(f"k{n}", str(n)) for n in newest]
    assert len(dashboard.json("stages/work.dead/records")["records"]) == 4
    assert dashboard.json("stages/work/outputs") == {"outputs": [None, "dead"]}
    dashboard.wait("stages/work/logs", lambda log: "saw 39" in [e["text"] for e in log["entries"]])
    assert "saw" not in dashboard.get("api/stages/feed/logs").text

    for span in ("10m", "2h", "24h"):
        history = dashboard.json(f"stages/work/history?span={span}")
        assert len(history["time"]) == len(history["lag"]) > 0
    dashboard.wait("stages/work/history", lambda history: any(history["memory"]))

    letters = dashboard.json("stages/work/dead")["letters"]
    assert [letter["record"] for letter in letters] == ["40", "30", "20", "10"]
    assert "too round" in letters[0]["reason"]
    project.etl("dlq", "drop", "work")
    assert dashboard.json("stages/work/dead") == {"letters": [], "more": False}


def test_metrics_of_a_busy_stage(local):
    json_module(local, "reply(out=[{'value': value}])")
    local.topology("""
        sources:
          feed: {run: "while echo 1; do sleep 0.1; done"}
          hourly: {run: echo 1, every: 1h}
        processors:
          work: {from: feed, run: exec python3 module.py, protocol: json}
        """)
    dashboard = serve(local)

    def is_all_measured():
        text = dashboard.get("metrics").text
        return set(re.findall(r"^# TYPE (\w+)", text, re.M)) - {
            "etl_stage_oldest_in_flight_seconds"
        } <= set(re.findall(r"^(\w+)\{", text, re.M))

    wait_for(is_all_measured, "a sample of every metric")
    metrics = checked_metrics(dashboard)
    assert metrics['etl_stage_module_memory_bytes stage="work"'] > 1e6
    due = metrics['etl_stage_next_poll_timestamp_seconds stage="hourly"']
    assert 3599 <= due - metrics["etl_start_time_seconds"] < 3600 + PATIENCE


def test_answers_are_bounded(local):
    json_module(
        local,
        """
        if once("noise"):
            print(*(f"{n:99}" for n in range(90)), "the cause", sep="\\n", file=sys.stderr)
            await_file("heard")
        reply(reject="no")
        """,
    )
    long = json.dumps("€" * 100_000, ensure_ascii=False)
    chain(local, [*({"id": n} for n in range(60)), long], "protocol: json")
    local.write("in.txt", (local.dir / "in.txt").read_bytes() + b"\xff\x00\n")
    dashboard = serve(local)
    local.wait_log("the cause")
    local.write("heard", "")
    wait_stage(dashboard, "work", "dead", 62)
    binary, cut = dashboard.json("stages/feed/records")["records"][:2]
    assert binary["record"] == "\ufffd\0"
    assert (cut["record"], cut["record_size"]) == (long[:1366], len(long.encode()))
    dead = dashboard.json("stages/work/dead")
    assert (len(dead["letters"]), dead["more"]) == (50, True)
    assert dead["letters"][1]["record"] == cut["record"]
    stderr = dead["letters"][-1]["stderr"]
    assert 3900 < len(stderr) <= 4096 and stderr.rstrip().endswith("the cause")


def test_open_letters_are_found_behind_those_that_are_gone(local):
    json_module(local, "reply(reject='no')")
    records = [{"id": "kept"}, *[{"id": "gone"}] * 80]
    chain(local, records, "protocol: json", source="format: json, key: id")
    local.run(expect=4)
    local.etl("dlq", "drop", "work", "--key", "gone")
    dead = serve(local).json("stages/work/dead")
    assert ([letter["key"] for letter in dead["letters"]], dead["more"]) == (["kept"], False)


def test_health_gives_its_reasons(local):
    local.topology(
        QUICK,
        """
        sources:
          broken: {run: test -e mended, every: 100ms}
          rare: {run: echo 1, every: 1h, stale_after: 100ms}
        """,
    )
    dashboard = serve(local)
    wait_health(dashboard, 503, "broken is failing: ")
    wait_health(dashboard, 503, "rare is stale")
    assert checked_metrics(dashboard)["etl_healthy"] == 0
    local.write("mended", "")
    local.etl("pause", "rare")
    wait_health(dashboard, 200, "ok")


@pytest.mark.early
def test_suspended_supervisor_is_unhealthy(local):
    copy_lines(local)
    dashboard = serve(local)
    wait_health(dashboard, 200, "ok")
    kill(local.supervisor.pid, signal.SIGSTOP)
    try:
        wait_health(dashboard, 503, "the supervisor does not answer")
        assert dashboard.get("api/status").status == 503
        assert checked_metrics(dashboard) == {"etl_up": 0}
    finally:
        kill(local.supervisor.pid, signal.SIGCONT)
    wait_health(dashboard, 200, "ok")


def test_requests_that_are_refused(local):
    copy_lines(local)
    dashboard = serve(local, "--http-host", "etl.example, Other.example")
    for host in ("localhost:1", "127.0.0.1", "[::1]:80", "etl.example", "other.EXAMPLE:443"):
        assert dashboard.get("", Host=host).status == 200, host
    for host in ("example", "localhost.example", "127.0.0.1.example", "localhost:1x", "[::1", ""):
        for path in ("", "api/status", "metrics"):
            answer = dashboard.get(path, Host=host)
            assert (answer.status, "--http-host" in answer.text) == (403, True), host
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        answer = dashboard.get("api/status", method, b"x" * 100_000)
        assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD")
    for path in ("../topology.yaml", "api/stages/", "api/stages/feed", "api/stages/../logs", "%ff"):
        assert dashboard.get(path).status == 404, path
    assert "did you mean 'feed'" in dashboard.get("api/stages/fed/logs").text
    assert "is a sink" in dashboard.get("api/stages/store/records").text
    assert dashboard.get("api/stages/%ff/dead").status == 404
    assert dashboard.get("api/stages/feed/history?span=1y").status == 400


def test_headers_and_a_kept_connection(local):
    copy_lines(local)
    dashboard = serve(local)
    connection = http.client.HTTPConnection(dashboard.host, dashboard.port, timeout=PATIENCE)
    with contextlib.closing(connection):
        for path in ("/", "/api/stages/feed/records", "/missing", "/app.js"):
            for method in ("HEAD", "GET"):
                connection.request(method, path)
                answer = connection.getresponse()
                assert bool(answer.read()) == (method == "GET")
                assert not answer.will_close
                assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
                assert answer.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize("given_in", ["variable", "file"])
def test_token(local, given_in):
    from_source(local, "run: env")
    local.env["ETL_HTTP_TOKEN"] = TOKEN if given_in == "variable" else "overruled-by-the-file"
    local.write("token", f"{TOKEN}\n")
    dashboard = serve(local, *(["--http-token-file", "token"] if given_in == "file" else []))

    def basic(pair):
        return "Basic " + base64.b64encode(pair.encode()).decode()

    for path in ("", "app.js", "api/status", "api/stages/feed/records", "metrics", "healthz"):
        answer = dashboard.get(path)
        assert (answer.status, answer.headers["WWW-Authenticate"][:5]) == (401, "Basic")
        for right in (f"Bearer {TOKEN}", basic(f"anyone:{TOKEN}"), basic(f":{TOKEN}")):
            assert dashboard.get(path, Authorization=right).status == 200
    guesses = ["", TOKEN[:-1], TOKEN + "x", TOKEN.upper(), "overruled-by-the-file"]
    for wrong in (TOKEN, "Basic !", basic(TOKEN), *(f"Bearer {guess}" for guess in guesses)):
        assert dashboard.get("metrics", Authorization=wrong).status == 401, wrong

    wait_for(lambda: "ETL_STAGE=feed" in local.lines("out.txt"), "the module's environment")
    seen = [local.log(), *local.lines("out.txt")]
    for pid in local.processes():
        with contextlib.suppress(OSError):
            seen += [Path(f"/proc/{pid}/{part}").read_text() for part in ("cmdline", "environ")]
    assert not [text for text in seen if TOKEN in text or local.env["ETL_HTTP_TOKEN"] in text]


def test_expanded_values_are_not_served(local):
    local.env["PASSWORD"] = "hunter2-hunter2"
    from_source(local, 'run: ["./${PASSWORD}"], env: {SECRET: "${PASSWORD}"}')
    dashboard = serve(local)
    wait_health(dashboard, 503, "${PASSWORD}")
    parts = [f"api/stages/feed/{part}" for part in ("history", "outputs", "logs", "dead")]
    for path in ("api/status", "metrics", "healthz", *parts):
        assert "hunter2" not in dashboard.get(path).text, path


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["--http", "0.0.0.0:0"], "needs a token"),
        (["--http", ":0"], "needs a token"),
        (["--http", "[::]:0"], "needs a token"),
        (["--http", "65536"], "takes PORT, HOST:PORT"),
        (["--http", "localhost"], "takes PORT, HOST:PORT"),
        (["--http", "::1:80"], "takes PORT, HOST:PORT"),
        (["--http", "0", "--http-token-file", "short"], "must be 16 to"),
        (["--http", "0", "--http-token-file", "/dev/null"], "must be 16 to"),
        (["--http", "0", "--http-token-file", "missing"], "missing"),
        (["--http", "0", "--http-host", "https://etl.example"], "no scheme or port"),
        (["--http-host", "etl.example"], "give --http too"),
    ],
)
def test_options_that_are_refused(local, args, complaint):
    """There is no topology, so nothing could be bound even if a check were lost."""
    local.write("short", "1234")
    assert complaint in local.etl("start", *args, expect=2).stderr


def test_build_without_the_dashboard_names_the_package(local):
    copy_lines(local)
    shutil.copy(BUILD / "etlctl", local.dir)
    command = ["./etlctl", "start", "--http", "0"]
    result = subprocess.run(command, cwd=local.dir, env=local.env, capture_output=True, text=True)
    assert (result.returncode, "libmicrohttpd-dev" in result.stderr) == (2, True)


def test_detach_prints_the_address_and_a_busy_one_fails(local):
    copy_lines(local)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = local.etl("start", "--detach", "--http", port, expect=1)
    assert f"cannot listen on port {port} of 127.0.0.1" in result.stderr
    assert not local.status()["running"]
    dashboard = Dashboard(local.etl("start", "--detach", "--http", "0").stderr)
    assert dashboard.json("status")["name"] == local.name
    assert dashboard.url in local.etl("logs").stdout
    local.etl("start", "--http", dashboard.port, expect=75)


def test_killed_dashboard_comes_back_and_dies_with_the_supervisor(local):
    copy_lines(local)
    dashboard = serve(local)
    before = wait_stage(dashboard, "store", "in", 1)
    (pid,) = dashboard_pids(local)
    kill(pid)
    local.wait_log("dashboard: was killed by signal 9")
    append(local, "in.txt", "2\n")
    after = wait_stage(dashboard, "store", "in", 2)
    assert after["stages"]["store"]["pid"] == before["stages"]["store"]["pid"]
    local.supervisor.kill()
    wait_for(lambda: not local.processes(), "every process to end")


def test_more_clients_than_it_takes_at_once(local):
    copy_lines(local)
    dashboard = serve(local)
    wait_stage(dashboard, "feed", "out", 1)
    with contextlib.ExitStack() as stack:
        for n in range(300):
            client = socket.create_connection((dashboard.host, dashboard.port), PATIENCE)
            request = b"GET /api/stages/feed/records HTTP/1.1\r\nHost: localhost\r\n\r\n"
            stack.enter_context(client).sendall(request[: 10 if n % 2 else None])
    assert dashboard.get("healthz").status == 200
    wait_for(lambda: dashboard.get("api/stages/feed/records").status == 200, "the queue to empty")
    assert "dashboard:" not in local.log()


@pytest.mark.early
def test_read_that_hangs_holds_nothing_else_up(kafka):
    kafka.preload("hang")
    kafka.topology("sources: {feed: {run: echo 1}}")
    dashboard = serve(kafka)
    before = wait_stage(dashboard, "feed", "out", 1)
    kafka.write("rd_kafka_consume_stop", "")
    with ThreadPoolExecutor(20) as pool:
        reads = [pool.submit(dashboard.get, "api/stages/feed/records") for _ in range(20)]
        wait_for(lambda: sum(read.done() for read in reads) >= 4, "the queue to fill")
        assert all("too many" in read.result().text for read in reads if read.done())
        assert dashboard.get("healthz").status == 200
        kafka.wait_log("hung while stopping a fetch")
        kafka.wait_log("dashboard: exited with status 1")
    assert dashboard.json("stages/feed/records")["records"][0]["record"] == "1"
    assert dashboard.json("status")["stages"]["feed"]["pid"] == before["stages"]["feed"]["pid"]
