"""The kinds of fault. Each is given the trial, and says what it hit, or gives None if nothing."""

import shutil
import signal
import time
from functools import partial

from cluster import GROUPS, TRANSACTIONS
from shapes import SESSION_SECONDS, TRANSACTION_SECONDS


def choose_host(trial, among=None):
    hosts = [h for h in among or trial.hosts if h.supervisor and not (h.is_busy or h.is_leaving)]
    return trial.rng.choice(hosts) if hosts else None


def choose_process(trial, role):
    host = choose_host(trial)
    found = [p for p in host.processes() if p.role == role] if host else []
    return (host, trial.rng.choice(found)) if found else (None, None)


def occupy(trial, host, seconds, cure):
    """Keeps other faults from the host until the cure."""

    def release():
        host.is_busy = False
        cure()

    host.is_busy = True
    trial.later(seconds, release)


def kill(role, trial):
    host, process = choose_process(trial, role)
    return process and process.send(signal.SIGKILL) and f"{process.stage} on {host.name}"


def kill_supervisor(trial):
    if host := choose_host(trial):
        host.crash()
        host.start()
    return host and host.name


def freeze(role, trial):
    host, process = choose_process(trial, role)
    if not process or process in trial.frozen or not process.send(signal.SIGSTOP):
        return None

    def thaw():
        trial.frozen.remove(process)
        process.send(signal.SIGCONT)

    trial.frozen.add(process)
    trial.later(trial.rng.uniform(0.05, 1.5), thaw)
    return f"{process.stage or role} on {host.name}"


def burst(trial):
    """Several kills within moments, so that some strike during the recovery from others."""
    hits = []
    for _ in range(trial.rng.randint(3, 6)):
        hits.append(kill(trial.rng.choice(["adapter", "module"]), trial))
        trial.pause(trial.rng.choice([0, 0, 0.02, 0.08]))
    hits = list(filter(None, hits))
    return len(hits) > 1 and ", ".join(hits)


def fill_disk(trial):
    """It has hit when the host complains. Some adapters must then also recover on the full disk."""
    host, process = choose_process(trial, "module")
    if not host:
        return None
    offset = host.log.stat().st_size
    host.full_flag.touch()
    for _ in range(40):
        if hit := host.has_logged("No space left|disk .*full", offset):
            break
        time.sleep(0.05)
    for adapter in host.processes():
        if (adapter.role, adapter.stage) == ("adapter", process.stage) and trial.rng.random() < 0.5:
            adapter.send(signal.SIGKILL)
    occupy(trial, host, trial.rng.uniform(0, 0.6), host.full_flag.unlink)
    return hit and host.name


def join(trial):
    absent = [host for host in trial.hosts if not host.supervisor]
    if not absent:
        return None
    host = trial.rng.choice(absent)
    trial.start_guest(host)
    return host.name


def keep_company(trial):
    if not any(host.supervisor and not host.is_leaving for host in trial.hosts[1:]):
        join(trial)


def leave(trial):
    """A guest stops in good order, or dies and is missed only when its session ends."""
    host = choose_host(trial, trial.hosts[1:])
    if not host or not any(process.role == "adapter" for process in host.processes()):
        return None
    how = trial.rng.choice([host.leave, host.crash])
    how()
    trial.later(SESSION_SECONDS * 2, partial(keep_company, trial))
    return f"{host.name} ({how.__name__})"


def lose_state(trial):
    host = choose_host(trial, trial.hosts[1:])
    if not host or not any(host.state_dir.rglob("*.db")):
        return None
    host.crash()
    shutil.rmtree(host.state_dir)
    host.start()
    return host.name


def choose_worker(trial):
    """A host that has work, when another could take that over."""
    host, _ = choose_process(trial, "module")
    others = [other for other in trial.hosts if other is not host]
    return host if host and choose_host(trial, others) else None


def zombie(trial):
    """The host wakes past its session, and sometimes past its transactions' time limit too."""
    # An earlier fault's SIGCONT must not wake a part of it.
    trial.pause_until(lambda: not trial.frozen, "harness: processes are still frozen")
    host = choose_worker(trial)
    if not host:
        return None
    asleep = set()
    while awake := set(host.processes()) - asleep:
        asleep |= awake
        for process in awake:
            process.send(signal.SIGSTOP)
    seconds = trial.rng.uniform(SESSION_SECONDS + 1, TRANSACTION_SECONDS + 2)
    occupy(trial, host, seconds, lambda: [p.send(signal.SIGCONT) for p in host.processes()])
    return f"{host.name} for {seconds:.1f} s"


def cut(kind, trial):
    host = choose_worker(trial)
    if not host:
        return None
    relay = trial.cluster.relays[trial.hosts.index(host)]
    seconds = trial.rng.uniform(1, TRANSACTION_SECONDS + 3)
    hit = relay.cut(kind)
    occupy(trial, host, seconds, relay.mend)
    return hit and f"{host.name} for {seconds:.1f} s"


def kill_broker(topic, trial):
    """Of the leader of `topic`, or else of a partition that the topology writes."""
    topics = [topic] if topic else [f"{trial.name}.{stage.name}" for stage in trial.stages]
    partitions = [p for p in trial.cluster.survey() or [] if p.topic in topics]
    if not partitions:
        return None
    partition = trial.rng.choice(partitions)
    trial.cluster.kill(partition.leader)
    trial.later(trial.rng.uniform(1, 8), partial(trial.cluster.launch, partition.leader))
    return f"broker {partition.leader}, which led {partition.topic}"


# Each with its weight. One of weight 0 is slow, and comes once in a trial.
ANYWHERE = {
    "kill module": (partial(kill, "module"), 5),
    "kill adapter": (partial(kill, "adapter"), 8),
    "kill supervisor": (kill_supervisor, 1),
    "freeze module": (partial(freeze, "module"), 2),
    "freeze adapter": (partial(freeze, "adapter"), 3),
    "freeze supervisor": (partial(freeze, "supervisor"), 1),
    "burst of kills": (burst, 2),
    "full disk": (fill_disk, 1),
}
ON_KAFKA = {
    "host joins": (join, 0),
    "host leaves": (leave, 0),
    "host loses its state": (lose_state, 0),
    "zombie host": (zombie, 0.5),
}
ON_CLUSTER = {
    "network reset": (partial(cut, "reset"), 0.5),
    "network silence": (partial(cut, "silence"), 0.5),
}
# A broker is slow to come back, so trials take these in turn.
OF_BROKERS = {
    "kill partition leader": (partial(kill_broker, None), 0),
    "kill group coordinator": (partial(kill_broker, GROUPS), 0),
    "kill transaction coordinator": (partial(kill_broker, TRANSACTIONS), 0),
}


def deal(trial, count):
    """Gives at least `count` pairs of a name and a fault, with every kind that fits the trial."""
    kinds = dict(ANYWHERE)
    if trial.on_kafka:
        kinds |= ON_KAFKA
    if trial.cluster:
        kinds |= ON_CLUSTER | dict([list(OF_BROKERS.items())[trial.seed % len(OF_BROKERS)]])
    names = list(kinds)
    weights = [weight for _, weight in kinds.values()]
    names += trial.rng.choices(names, weights, k=max(count - len(names), 0))
    trial.rng.shuffle(names)
    return [(name, kinds[name][0]) for name in names]
