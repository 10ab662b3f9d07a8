"""One topology, from its first record through a storm of faults to the verdict."""

import contextlib
import os
import random
import re
import threading
import time
import uuid
from collections import Counter
from pathlib import Path

import checker
import faults
import model
import shapes
from feeder import Feeder
from hosts import PATIENCE, Failure, Host, wait_for

HOSTS = 3
# After this many faults the sinks must grow before the next, or it might strike an idle topology.
FAULTS_A_WAVE = 5
LOGGED_FAILURES = {
    "crash": r"the adapter (was killed by signal (?!9 )|exited)|ERROR: \w+Sanitizer|runtime error",
    "false alarm": "not all brokers know|was deleted while",
}


CALLED_OFF = threading.Event()


class CalledOff(Exception):
    """Ends a trial with no verdict, once CALLED_OFF is set."""


class Trial:
    """hosts[0] is the home of the file stages, and keeps its state. The others are guests."""

    def __init__(self, seed, folder, etlctl, env, brokers=None, cluster=None):
        self.seed = seed
        self.folder = folder
        self.disk = folder / "disk"  # what can fill up: all but the logs
        self.cluster = cluster
        self.on_kafka = bool(brokers or cluster)
        self.rng = random.Random(seed)
        self.name = f"chaos{uuid.uuid4().hex[:10]}"
        self.stages = shapes.build(self.rng, self.on_kafka)
        self.hits = Counter()
        self.stored = 0
        self.frozen = set()
        self.cures = []
        for name in ("in", "out"):
            (self.disk / name).mkdir(parents=True)
        text = shapes.topology_text(self.name, self.stages, self.on_kafka)
        (self.disk / "topology.yaml").write_text(text)
        sources = [stage for stage in self.stages if stage.section == "sources"]
        self.feeder = Feeder(self.disk / "in", sources, seed, 4 if self.on_kafka else 12)
        env = {**env, **{f"{s}_OPTIONS": f"log_path={folder}/sanitizer" for s in ("ASAN", "UBSAN")}}
        env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.hosts = []
        for number in range(HOSTS if self.on_kafka else 1):
            address = cluster.address(number) if cluster else brokers
            own = {"ETL_BROKERS": address} if address else {}
            self.hosts.append(Host(f"host{number}", folder, etlctl, env | own))
        self.home = self.hosts[0]

    def note(self, text):
        with open(self.folder / "faults.log", "a") as file:
            now = time.time()
            file.write(f"{time.strftime('%T', time.gmtime(now))}.{int(now % 1 * 1000):03} {text}\n")

    def later(self, seconds, cure):
        self.cures.append((time.monotonic() + seconds, cure))

    def pause(self, seconds):
        if CALLED_OFF.wait(seconds):
            raise CalledOff
        now = time.monotonic()
        for entry in [entry for entry in self.cures if entry[0] <= now]:
            self.cures.remove(entry)
            entry[1]()
        for host in self.hosts:
            host.watch()

    def pause_until(self, condition, problem):
        wait_for(condition, problem, self.pause)

    def start_guest(self, host):
        names = [stage.name for stage in self.stages]
        some = self.rng.sample(names, self.rng.randint(len(names) // 2, len(names)))
        host.only = some if self.rng.random() < 0.3 else []
        host.start()

    def are_files_at_home(self):
        """A file stage stays for good on the first host that holds it."""
        rows = self.status()
        names = [stage.name for stage in self.stages if stage.kind in ("file", "file_sink")]
        return all(any(rows[name]["hosts"].values()) for name in names)

    def await_flow(self):
        def size():
            return sum(entry.stat().st_size for entry in os.scandir(self.disk / "out"))

        before = size()
        self.pause_until(lambda: size() > before, "stall: no sink has grown")

    def strike(self, deck):
        """Plays the first fault that hits something."""
        tried = set()
        for card in deck:
            name, fault = card
            if name not in tried and (victim := fault(self)):
                deck.remove(card)
                self.hits[name] += 1
                self.note(f"{name}: {victim}")
                return True
            tried.add(name)
        return False

    def storm(self, count):
        self.feeder.start()
        self.home.start()
        self.pause_until(self.home.is_up, "stall: the topology is not up")
        if self.on_kafka:
            self.pause_until(self.are_files_at_home, "stall: a file stage has no host")
            self.start_guest(self.hosts[1])
        deck = faults.deal(self, count)
        while deck:
            if self.hits.total() % FAULTS_A_WAVE == 0:
                self.await_flow()
            self.pause(self.rng.uniform(0, 0.8 if self.on_kafka else 0.2))
            self.pause_until(lambda: self.strike(deck), "stall: no fault finds a victim")
        self.pause_until(lambda: not self.cures, "harness: a fault is not over")
        self.await_flow()

    def status(self):
        return self.home.ask("status", accept=(0, 1, 3))[0]["stages"]

    def drain(self):
        """Nothing is restarted for this: the topology must have recovered by itself."""
        deadline = time.monotonic() + PATIENCE
        while True:
            # Each stage is measured after its inputs, so one pass is enough.
            rows = self.status()
            behind = [name for name, row in rows.items() if row["lag"] != 0]
            behind += [
                name for name, fed in self.feeder.fed.items() if rows[name]["out"] < len(fed)
            ]
            if not behind:
                return
            if time.monotonic() > deadline:
                raise Failure(f"stall: {', '.join(behind)} still behind after {PATIENCE} s")
            self.pause(0.5 if self.on_kafka else 0.1)

    def stop(self):
        for host in self.hosts:
            if host.supervisor and not host.is_leaving:
                host.leave()
        self.pause_until(lambda: not any(h.supervisor for h in self.hosts), "stall: a host runs on")

    def judge(self):
        expected = model.predict(self.stages, self.feeder.fed)
        rows = self.status()
        for stage in self.stages:
            mine = expected[stage.name]
            for name, strands in mine.topics.items():
                entries = self.home.ask("tail", name, "--from-start")
                yield from checker.check_topic(name, strands, entries)
            if stage.section == "sinks":
                path = self.disk / "out" / stage.name
                self.stored += mine.counts["in"]
                yield from checker.check_sink(
                    stage, mine, path.read_text() if path.exists() else ""
                )
            elif mine.dead or rows[stage.name]["dead"]:
                yield from checker.check_dead(stage, mine, self.home.ask("dlq", "list", stage.name))
            yield from checker.check_counts(stage, mine, rows[stage.name])

    def read_logs(self):
        """A restart makes good these failures of an adapter, which no fault excuses."""
        for path in [*self.folder.glob("host*.log"), *self.folder.glob("sanitizer.*")]:
            text = path.read_text(errors="replace")
            for kind, pattern in LOGGED_FAILURES.items():
                if line := re.search(f"^.*({pattern}).*$", text, re.MULTILINE):
                    yield f"{kind}: {path.name} has: {line[0]}"

    def describe_processes(self):
        """They are gone by the time that someone looks into a failure."""
        for host in self.hosts:
            for process in host.processes():
                with contextlib.suppress(OSError):
                    folder = Path(f"/proc/{process.pid}")
                    state = (folder / "stat").read_text().rpartition(") ")[2][0]
                    place = (folder / "wchan").read_text()
                    yield f"on {host.name}: {process.role} {process.stage}, state {state} {place}"

    def run(self, count):
        """Gives the problems."""
        problems = []
        try:
            self.storm(count)
            self.feeder.finish()
            self.note("draining")
            if self.cluster:
                self.cluster.await_health()
            self.drain()
            self.stop()
            problems += self.judge()
        except Failure as failure:
            problems += [str(failure), *self.describe_processes()]
        finally:
            self.feeder.finish()
            for host in self.hosts:
                host.clear_away()
        return [*problems, *self.read_logs()]
