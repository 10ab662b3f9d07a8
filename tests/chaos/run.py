"""Runs random topologies under random faults, and checks the results against a model.

A seed fixes a trial's topology, its input and its plan of faults, but not the timing of processes,
so a replay may take several tries.
"""

import argparse
import contextlib
import os
import random
import shlex
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import ROOT, Cluster
from trial import CALLED_OFF, HOSTS, CalledOff, Trial

TRIALS = {"embedded": 20, "kafka": 6}
# A trial mostly waits. One on Kafka has the brokers and the network to itself.
AT_ONCE = {"embedded": 2, "kafka": 1}


def say(*lines):
    """In one piece, as trials end side by side."""
    print("".join(f"{line}\n" for line in lines), end="", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--engine", choices=list(TRIALS), help="only this one")
    add("--seed", type=int, default=random.randrange(10**6), help="of the first trial")
    add("--trials", type=int, help=f"for each engine; by default {TRIALS}")
    add("--faults", type=int, default=50, help="in each trial, and at least one of each kind")
    add("--brokers", help="use this Kafka, and leave out the faults of brokers and the network")
    add("--build", type=Path, default=ROOT / "build", help="the folder with etlctl")
    add("--broken", choices=["lose", "double"], help="break commits, to see the checker fail")
    return parser.parse_args()


def prepare_programs(arguments, folder):
    """Gives etlctl, which runs the etl-adapter that is beside it, and its environment.

    They are copies, so that a build in the meantime does not change what is tested.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("ETL_")}
    env["LD_PRELOAD"] = shutil.copy(arguments.build / "tests/faults/preload.so", folder)
    adapter = "etl-adapter"
    if arguments.broken:
        adapter, env["CHAOS_BROKEN"] = "tests/chaos/broken-adapter", arguments.broken
    shutil.copy(arguments.build / adapter, folder / "etl-adapter")
    return shutil.copy(arguments.build / "etlctl", folder), env


def replay_command(arguments, engine, seed):
    words = [sys.executable, Path(__file__).resolve(), "--build", arguments.build.resolve()]
    words += ["--engine", engine, "--seed", seed, "--trials", 1, "--faults", arguments.faults]
    for option in ("brokers", "broken"):
        if value := getattr(arguments, option):
            words += [f"--{option}", value]
    return shlex.join(map(str, words))


class Campaign:
    """The trials of one engine. The first that fails calls off all others."""

    def __init__(self, arguments, engine):
        self.arguments = arguments
        self.engine = engine
        self.folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
        self.etlctl, self.env = prepare_programs(arguments, self.folder)
        self.brokers = arguments.brokers if engine == "kafka" else None
        self.cluster = None
        self.must_keep = False
        self.summary = None

    def run_trial(self, seed):
        if CALLED_OFF.is_set():
            raise CalledOff
        folder = self.folder / str(seed)
        trial = Trial(seed, folder, self.etlctl, self.env, self.brokers, self.cluster)
        try:
            problems = trial.run(self.arguments.faults)
        except CalledOff:
            raise
        except Exception:
            problems = [f"harness: {traceback.format_exc()}"]
        title = (
            f"{self.engine} seed {seed}: {len(trial.stages)} stages, {trial.hits.total()} faults"
        )
        if problems:
            self.must_keep = True
            CALLED_OFF.set()
            replay = replay_command(self.arguments, self.engine, seed)
            say(
                "\n  ".join([f"{title}: FAILED", *problems]), f"kept: {folder}", f"replay: {replay}"
            )
            raise CalledOff
        say(f"{title}, {trial.stored} records in sinks: ok")
        shutil.rmtree(folder)
        return trial.hits, trial.stored

    def run_trials(self):
        first, began = self.arguments.seed, time.monotonic()
        seeds = range(first, first + (self.arguments.trials or TRIALS[self.engine]))
        with ThreadPoolExecutor(AT_ONCE[self.engine]) as pool:
            results = list(pool.map(self.run_trial, seeds))
        hits = sum((hits for hits, _ in results), Counter())
        stored = sum(stored for _, stored in results)
        self.summary = [
            f"{self.engine}: {hits.total()} faults and {stored} records "
            f"in {time.monotonic() - began:.0f} s, with nothing lost, doubled or out of order",
            *(f"{count:7}  {name}" for name, count in sorted(hits.items())),
        ]

    def run(self):
        with contextlib.suppress(CalledOff), contextlib.ExitStack() as stack:
            if self.engine == "kafka" and not self.brokers:
                self.cluster = Cluster(self.folder / "brokers", HOSTS)
                stack.callback(self.cluster.stop)
                self.cluster.start()
            self.run_trials()
        if not self.must_keep:
            shutil.rmtree(self.folder)


def main():
    arguments = parse_arguments()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: CALLED_OFF.set())
    engines = [arguments.engine] if arguments.engine else list(TRIALS)
    campaigns = [Campaign(arguments, engine) for engine in engines]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Campaign.run, campaigns))
    for campaign in campaigns:
        say(*campaign.summary or [])
    return 0 if all(campaign.summary for campaign in campaigns) else 1


if __name__ == "__main__":
    sys.exit(main())
