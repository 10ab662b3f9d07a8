"""Runs random topologies under random faults, and checks the results against a model.

A seed fixes a trial's topology, its input and its plan of faults, but not the timing of processes,
so a replay may take several tries.
"""

import argparse
import os
import random
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from cluster import ROOT, Cluster
from trial import HOSTS, Trial

TRIALS = {"embedded": 20, "kafka": 6}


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


def run_trials(arguments, engine, folder, kafka):
    """Gives whether all passed. It stops at the first that does not."""
    etlctl, env = prepare_programs(arguments, folder)
    hits, stored, began = Counter(), 0, time.monotonic()
    for seed in range(arguments.seed, arguments.seed + (arguments.trials or TRIALS[engine])):
        trial = Trial(seed, folder / str(seed), etlctl, env, **kafka)
        problems = trial.run(arguments.faults)
        title = f"{engine} seed {seed}: {len(trial.stages)} stages, {trial.hits.total()} faults"
        if problems:
            print(f"{title}: FAILED", *problems, sep="\n  ")
            print(f"kept: {trial.folder}\nreplay: {replay_command(arguments, engine, seed)}")
            return False
        print(f"{title}, {trial.stored} records in sinks: ok")
        shutil.rmtree(trial.folder)
        hits += trial.hits
        stored += trial.stored
    print(
        f"{engine}: {hits.total()} faults and {stored} records in {time.monotonic() - began:.0f} s,"
        " with nothing lost, doubled or out of order"
    )
    for name, count in sorted(hits.items()):
        print(f"{count:7}  {name}")
    return True


def run_engine(arguments, engine):
    folder = Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    if engine == "embedded":
        passed = run_trials(arguments, engine, folder, {})
    elif arguments.brokers:
        passed = run_trials(arguments, engine, folder, {"brokers": arguments.brokers})
    else:
        cluster = Cluster(folder / "brokers", HOSTS)
        try:
            cluster.start()
            passed = run_trials(arguments, engine, folder, {"cluster": cluster})
        finally:
            cluster.stop()
    if passed:
        shutil.rmtree(folder)
    return passed


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    # Unwinding ends the hosts and the brokers.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    engines = [arguments.engine] if arguments.engine else list(TRIALS)
    return 0 if all(run_engine(arguments, engine) for engine in engines) else 1


if __name__ == "__main__":
    sys.exit(main())
