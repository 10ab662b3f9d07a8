"""Three Kafka brokers on loopback, with a listener and a relay for each host."""

import contextlib
import random
import socket
import struct
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from relay import LOOPBACK, Relay

ROOT = Path(__file__).resolve().parents[2]
NODES = range(3)
START_SECONDS = 240
GROUPS, TRANSACTIONS = "__consumer_offsets", "__transaction_state"

# Each coordinator's topic has one partition, so its leader coordinates for every stage.
SETTINGS = """
process.roles=broker,controller
controller.listener.names=CONTROLLER
inter.broker.listener.name=INNER
auto.create.topics.enable=false
default.replication.factor=3
min.insync.replicas=2
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
num.network.threads=1
num.io.threads=4
background.threads=2
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=65536
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
initial.broker.registration.timeout.ms=240000
replica.fetch.backoff.ms=100
replica.lag.time.max.ms=10000
"""


@dataclass
class Partition:
    topic: str
    leader: int
    in_sync: int


class Reply:
    def __init__(self, file):
        self.file = file

    def take(self, layout):
        return struct.unpack(f">{layout}", self.file.read(struct.calcsize(f">{layout}")))

    def text(self):
        return self.file.read(max(self.take("h")[0], 0)).decode()

    def each(self):
        return range(self.take("i")[0])


@contextlib.contextmanager
def request(port, api, version, body):
    message = struct.pack(">hhih", api, version, 0, -1) + body
    with socket.create_connection((LOOPBACK, port), 5) as link, link.makefile("rb") as file:
        link.sendall(struct.pack(">i", len(message)) + message)
        reply = Reply(file)
        reply.take("iii")  # size, correlation id, throttle time
        yield reply


def list_partitions(port):
    """A Metadata request, version 4, for all topics."""
    found = []
    with request(port, 3, 4, struct.pack(">i?", -1, False)) as reply:
        for _ in reply.each():
            reply.take("i"), reply.text(), reply.take("i"), reply.text()  # a broker
        reply.text(), reply.take("i")  # the cluster and its controller
        for _ in reply.each():
            _, topic, _ = reply.take("h"), reply.text(), reply.take("?")
            for _ in reply.each():
                leader = reply.take("hii")[2]
                _, in_sync = ([reply.take("i") for _ in reply.each()] for _ in range(2))
                found.append(Partition(topic, leader, len(in_sync)))
    return found


def has_coordinator(port, kind):
    """A FindCoordinator request, version 1. The first one makes Kafka set the coordinator up."""
    with request(port, 10, 1, struct.pack(">h1sb", 1, b"x", kind)) as reply:
        return reply.take("h") == (0,)


def free_ports(count):
    """They lie below the range that Linux gives to outgoing connections."""
    ports = []
    for port in random.sample(range(10000, 20000), 10000):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind((LOOPBACK, port))
            ports.append(port)
        if len(ports) == count:
            break
    return ports


class Cluster:
    def __init__(self, folder, host_count):
        self.folder = folder
        names = ["CONTROLLER", "INNER", *(f"HOST{host}" for host in range(host_count))]
        ports = iter(free_ports(len(names) * len(NODES)))
        self.ports = {name: [next(ports) for _ in NODES] for name in names}
        self.relays = [Relay(self.ports[name]) for name in names[2:]]
        self.brokers = {}
        script = subprocess.run(
            [ROOT / "scripts/kafka", "jars"], stdout=subprocess.PIPE, check=True
        )
        self.java = [
            *("java", "-Xms64m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            *("-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            *("-cp", f"{script.stdout.decode().splitlines()[-1]}/*"),
        ]

    def address(self, host):
        return ",".join(f"{LOOPBACK}:{port}" for port in self.relays[host].ports)

    def configure(self, node):
        def listeners(ports):
            return ",".join(f"{name}://{LOOPBACK}:{ports[name][node]}" for name in ports)

        relayed = {f"HOST{host}": relay.ports for host, relay in enumerate(self.relays)}
        voters = (f"{n}@{LOOPBACK}:{port}" for n, port in enumerate(self.ports["CONTROLLER"]))
        (self.folder / f"{node}.properties").write_text(
            f"node.id={node}\n"
            f"log.dirs={self.folder}/{node}\n"
            f"controller.quorum.voters={','.join(voters)}\n"
            f"listeners={listeners(self.ports)}\n"
            f"advertised.listeners={listeners({**self.ports, **relayed})}\n"
            f"listener.security.protocol.map={','.join(f'{n}:PLAINTEXT' for n in self.ports)}\n"
            f"{SETTINGS}"
        )

    def launch(self, node, arguments=("kafka.Kafka",)):
        with open(self.folder / f"{node}.log", "ab") as log:
            self.brokers[node] = subprocess.Popen(
                [*self.java, *arguments, self.folder / f"{node}.properties"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start(self):
        self.folder.mkdir()
        identity = f"etl{uuid.uuid4().hex[:18]}A"
        for node in NODES:
            self.configure(node)
            self.launch(node, ("kafka.tools.StorageTool", "format", "-t", identity, "--config"))
        for node in NODES:
            if self.brokers[node].wait() != 0:
                raise RuntimeError(f"cannot format a broker; see {self.folder}/{node}.log")
            self.launch(node)
        self.await_health()

    def survey(self):
        """Gives all partitions if every broker serves and is in sync, so that one may be lost."""
        with contextlib.suppress(OSError, struct.error):
            for port in self.ports["INNER"]:
                if not (has_coordinator(port, 0) and has_coordinator(port, 1)):
                    return None
                partitions = list_partitions(port)
                if any(partition.in_sync < len(NODES) for partition in partitions):
                    return None
            return partitions
        return None

    def await_health(self):
        deadline = time.monotonic() + START_SECONDS
        while not self.survey():
            ended = any(broker.poll() is not None for broker in self.brokers.values())
            if ended or time.monotonic() > deadline:
                raise RuntimeError(f"the brokers do not come up; see their logs in {self.folder}")
            time.sleep(0.3)

    def kill(self, node):
        self.brokers[node].kill()
        self.brokers[node].wait()

    def stop(self):
        for node in self.brokers:
            self.kill(node)
