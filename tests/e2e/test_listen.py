"""The `listen` source, with real TCP senders on loopback."""

import contextlib
import re
import socket
import struct
import threading

import pytest
from harness import PATIENCE, wait_for
from kit import from_source, numbers


def listen(project, options=""):
    """Starts the topology, and gives a function that connects to it."""
    from_source(project, f"listen: 0, {options}")
    project.start()
    port = int(re.findall(r"listening on port (\d+) of 127.0.0.1", project.log())[-1])
    return lambda: socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)


def send(connect, data):
    with connect() as sender:
        sender.sendall(data)


def test_senders_do_not_mix_and_each_keeps_its_order(project):
    connect = listen(project)
    texts = {name: "".join(f"{name} {n}\r\n" for n in range(3000)).encode() for name in "abc"}
    senders = {name: connect() for name in texts}
    for at in range(0, len(texts["a"]), 1001):
        for name, sender in senders.items():
            sender.sendall(texts[name][at : at + 1001])
    for sender in senders.values():
        sender.close()
    send(connect, b"no line end")
    lines = project.wait_lines("out.txt", 9001)
    assert "no line end" in lines
    for name in texts:
        assert [line for line in lines if line[0] == name] == [f"{name} {n}" for n in range(3000)]


def test_what_is_no_whole_record_is_a_dead_letter(local):
    connect = listen(local, "format: json, key: id, max_record: 100")
    send(connect, b'{"id": 1}\n{"id": oops}\n{"id": "' + b"x" * 500 + b'"}\n{"id": 2}\n')
    with connect() as sender:
        sender.sendall(b'{"id": 3}\n{"id": 4')
        local.wait_lines("out.txt", 3)
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    local.wait_stage("feed", dead=3)
    broken, long, cut = local.dead("feed")
    assert re.match(r"the connection from port \d+ of 127.0.0.1, line 2: ", broken["reason"])
    assert "max_record" in long["reason"]
    assert cut["record"] == '{"id": 4' and "broke" in cut["reason"]
    assert local.keys("feed") == ["1", "2", "3"]


def test_a_paused_source_holds_senders_back_and_loses_nothing(local):
    connect = listen(local)
    local.etl("pause", "feed")
    lines = [number.rjust(999, "0") for number in numbers(30000)]
    data = memoryview("".join(f"{line}\n" for line in lines).encode())
    with connect() as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        sender.settimeout(1)
        sent = 0
        with pytest.raises(TimeoutError):
            while sent < len(data):
                sent += sender.send(data[sent:])
        assert local.stage("feed")["in"] == 0
        local.etl("resume", "feed")
        sender.settimeout(PATIENCE)
        sender.sendall(data[sent:])
    local.wait_stage("store", out=len(lines))
    assert local.lines("out.txt") == lines


def test_connections_past_the_limit_are_refused(local):
    connect = listen(local, "max_connections: 2")
    with connect() as first, connect() as second:
        first.sendall(b"first\n")
        second.sendall(b"second\n")
        local.wait_lines("out.txt", 2)
        with pytest.raises(ConnectionResetError), connect() as third:
            third.recv(1)
        local.wait_log("raise 'max_connections'")
        first.sendall(b"still\n")
        first.shutdown(socket.SHUT_WR)
        assert first.recv(1) == b""
        # Those that come and go wait their turn.
        for number in numbers(50):
            send(connect, number.encode())
        assert local.wait_lines("out.txt", 53)[2:] == ["still", *numbers(50)]


def test_unfinished_records_take_bounded_memory(local):
    connect = listen(local)
    with contextlib.ExitStack() as stack:
        for _ in range(5):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(connect()).sendall(b"x" * 15_000_000)
        local.wait_stage("feed", dead=1)
        send(connect, b"short\n")
        assert local.wait_lines("out.txt", 1) == ["short"]
        assert "too many long records" in local.stage("feed")["last_error"]


def test_a_stop_takes_what_has_arrived_and_waits_for_no_sender(local):
    connect = listen(local)
    local.etl("pause", "feed")

    def flood():
        with contextlib.suppress(OSError), connect() as sender:
            while True:
                sender.sendall(b"more\n" * 1000)

    flooder = threading.Thread(target=flood)
    flooder.start()
    with connect() as sender:
        sender.sendall(b"whole\nhalf")
        local.stop()
    flooder.join()
    assert "whole" in local.tail("feed")
    assert "half" in [letter["record"] for letter in local.dead("feed")]


def test_a_busy_port_fails_the_start_and_run_does_not_listen(local):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        from_source(local, f"listen: '127.0.0.1:{taken.getsockname()[1]}'")
        assert "give 'listen' another port" in local.etl("start", "-d", expect=1).stderr
        assert "only under 'etlctl start'" in local.etl("run").stderr
    wait_for(lambda: not local.processes())


@pytest.mark.parametrize(
    ("options", "words"),
    [("listen: localhost", "HOST:PORT"), ("listen: 0, every: 1s", "reads as records arrive")],
)
def test_mistakes(local, options, words):
    from_source(local, options)
    assert words in local.etl("validate", expect=2).stderr
