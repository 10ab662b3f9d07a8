"""`start` under a service manager, which the tests play with a real datagram socket."""

import os
import signal
import socket

import kit
import pytest
from harness import PATIENCE


class Manager(socket.socket):
    def __init__(self, project, address):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(address.replace("@", "\0"))
        self.settimeout(PATIENCE)
        project.env["NOTIFY_SOCKET"] = address

    def hear(self):
        return dict(line.split("=", 1) for line in self.recv(4096).decode().split("\n"))

    def rest(self):
        """All that has been sent and not yet heard."""
        self.setblocking(False)
        heard = []
        while True:
            try:
                heard.append(self.hear())
            except BlockingIOError:
                return heard


@pytest.fixture
def manager(local):
    with Manager(local, f"@{local.name}") as made:
        yield made


@pytest.mark.parametrize("address", ["@{0.name}", "{0.dir}/n"])
def test_ready_then_stopping(local, address):
    kit.from_source(local, "run: 'echo ${NOTIFY_SOCKET-unset}'")
    with Manager(local, address.format(local)) as manager:
        local.supervisor = local.spawn("start")
        assert manager.hear() == {"STATUS": "waiting for every stage to come up"}
        assert manager.hear() == {"READY": "1", "STATUS": f"{local.name} is running"}
        assert all(stage["state"] != "starting" for stage in local.status()["stages"].values())
        assert local.wait_lines("out.txt", 1) == ["unset"]
        assert manager.rest() == []

        local.supervisor.send_signal(signal.SIGTERM)
        assert local.supervisor.wait(PATIENCE) == 0
        assert manager.rest() == [
            {"STOPPING": "1", "STATUS": "waiting for modules to finish"},
            {"STATUS": "stopped"},
        ]


def test_a_stage_that_cannot_come_up_is_never_ready(local, manager):
    kit.from_source(local, "run: echo one")
    local.write("state/stages/store", "in the way of the stage's folder")
    local.etl("start", "--state-dir", "state", expect=1)
    heard = manager.rest()
    assert not any("READY" in message for message in heard)
    assert heard[-1]["STATUS"].startswith("store failed: ")


def test_a_missing_program_is_a_mistake(local, manager):
    kit.from_source(local, "run: ./absent.sh")
    assert "absent.sh" in local.etl("start", expect=2).stderr
    assert manager.rest() == []


def test_on_error_stop_has_its_own_status_only_under_a_manager(local, manager):
    kit.stream_module(local, "sys.exit(1)")
    kit.chain(local, ["bad"], "on_error: stop, retries: 0")
    local.etl("start", expect=5)
    assert manager.rest()[-1]["STATUS"].startswith("work failed: ")
    del local.env["NOTIFY_SOCKET"]
    local.etl("start", expect=1)


@pytest.mark.parametrize(
    ("address", "warning"),
    [
        ("{0.dir}/nobody", "cannot notify the service manager"),
        ("relative", "NOTIFY_SOCKET is ignored"),
        ("@" + "x" * 200, "NOTIFY_SOCKET is ignored"),
    ],
    ids=["nobody", "relative", "long"],
)
def test_a_useless_socket_stops_nothing(local, address, warning):
    kit.from_source(local, "run: echo one")
    local.env["NOTIFY_SOCKET"] = address.format(local)
    local.start()
    local.stop()
    assert warning in local.log()


def test_the_journal_gets_priorities_in_place_of_times(local):
    kit.from_source(local, "run: 'echo hello >&2'")
    stream = os.stat(local.write("stderr.txt", ""))
    local.env["JOURNAL_STREAM"] = f"{stream.st_dev}:{stream.st_ino}"
    local.start()
    local.wait_log("<6>[feed] hello\n")
    local.stop()
    assert local.log().endswith("<6>stopping\n<6>stopped\n")

    local.env["JOURNAL_STREAM"] = f"{stream.st_dev}:{stream.st_ino + 1}"
    local.start()
    local.stop()
    assert local.log().endswith(" INFO  stopped\n")
