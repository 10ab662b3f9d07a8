"""Random topologies."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

MODULE = Path(__file__).resolve().with_name("module.py")
PROCESSORS = ["stream", "line", "pipe", "route", "accumulate", "accumulate", "new", "changed"]
PROTOCOLS = {"line": "line", "route": "json", "accumulate": "json", "json_sink": "json"}
MOST_PATHS = 4
SESSION_SECONDS = 4
TRANSACTION_SECONDS = 6


@dataclass
class Stage:
    name: str
    section: str
    kind: str
    inputs: list
    options: dict


def command(rng, kind):
    """Some modules have a child, which must not outlive them."""
    child = "sleep 3600 </dev/null >/dev/null 2>&1 & " if rng.random() < 0.3 else ""
    run = shlex.join([sys.executable, "-BS", str(MODULE), kind])
    protocol = {"protocol": PROTOCOLS[kind]} if kind in PROTOCOLS else {}
    return {"run": f"{child * (kind != 'cursor')}exec {run}", **protocol}


def source_options(rng, name, kind):
    common = {"every": "100ms", "format": "json", "key": "k"}
    if kind == "file":
        return {"file": f"in/{name}-*.jsonl", **common}
    return {**command(rng, kind), "cursor": "c", "cursor_start": "0", **common}


def filter_options(rng, kind, paths):
    """Records of different paths come in any order, so they must not share a key."""
    options = {"pass": kind}
    if kind == "changed":
        options["ignore"] = ["c", "n", "i", "s"]
    if len(paths) > 1 or rng.random() < 0.3:
        options["by"] = ["p", "k"]
    return {"key_filter": options}


def processor_options(rng, name, kind):
    options = {"workers": rng.choice([1, 1, 2, 3]), "ordered": rng.random() < 0.65}
    if kind == "pipe":
        script = f"""sed 's/"p":"/&{name}</' && exec sleep 0.1"""
        return {"pipe": script, "key": "k", **options}
    if rng.random() < 0.3:
        options["in_flight"] = rng.choice([1, 7, 100])
    extra = {"route": {"outputs": ["side"]}, "accumulate": {"state": True}}.get(kind, {})
    return {**command(rng, kind), **options, **extra}


def sink_options(rng, name, kind):
    if kind == "file_sink":
        return {"file": f"out/{name}"}
    batch = {"records": rng.choice([20, 1000]), "wait": "50ms"}
    return {**command(rng, kind), "workers": rng.choice([1, 2]), "batch": batch}


class Builder:
    def __init__(self, rng):
        self.rng = rng
        self.stages = []
        self.paths = {}  # of each output
        self.unread = []

    def choose_inputs(self):
        """No two have a path in common, so every record that a stage reads is unique."""
        rng = self.rng
        first = rng.choice(self.unread if self.unread and rng.random() < 0.8 else list(self.paths))
        inputs, paths = [first], list(self.paths[first])
        others = self.unread + rng.sample(list(self.paths), len(self.paths))
        for other in others[: rng.choice([0, 0, 2, 3])]:
            more = self.paths[other]
            if not set(more) & set(paths) and len(paths + more) <= MOST_PATHS:
                inputs.append(other)
                paths += more
        self.unread = [output for output in self.unread if output not in inputs]
        return inputs, paths

    def offer(self, output, paths):
        self.paths[output] = paths
        self.unread.append(output)

    def add_source(self, kind):
        name = f"{kind}{len(self.stages)}"
        self.stages.append(Stage(name, "sources", kind, [], source_options(self.rng, name, kind)))
        self.offer(name, [name])

    def add_processor(self, kind):
        name = f"{kind}{len(self.stages)}"
        inputs, paths = self.choose_inputs()
        if kind in ("new", "changed"):
            options = filter_options(self.rng, kind, paths)
            self.offer(name, paths)
        else:
            options = processor_options(self.rng, name, kind)
            for output in [name, f"{name}.side"] if kind == "route" else [name]:
                self.offer(output, [f"{output}<{path}" for path in paths])
        self.stages.append(Stage(name, "processors", kind, inputs, options))

    def add_sink(self, kind):
        name = f"{kind}{len(self.stages)}"
        inputs, _ = self.choose_inputs()
        self.stages.append(Stage(name, "sinks", kind, inputs, sink_options(self.rng, name, kind)))


def build(rng, on_kafka):
    """Gives stages, each after its inputs. Every output leads to a sink."""
    builder = Builder(rng)
    for kind in rng.sample(["file", "cursor"], rng.choice([1, 2, 2])):
        builder.add_source(kind)
    # Of any three, one is a module.
    for kind in rng.sample(PROCESSORS, rng.randint(3, 4 if on_kafka else 6)):
        builder.add_processor(kind)
    builder.add_sink("file_sink")
    while builder.unread:
        builder.add_sink(rng.choice(["file_sink", "stream_sink", "json_sink"]))
    if on_kafka:
        usual = rng.randint(1, 4)
        for stage in builder.stages:
            if stage.section != "sinks":
                stage.options["partitions"] = usual if rng.random() < 0.7 else rng.randint(1, 4)
    return builder.stages


def topology_text(name, stages, on_kafka):
    document = {
        "name": name,
        # With so many retries, no number of kills makes a dead letter.
        "defaults": {
            "retries": 1_000_000,
            "backoff": {"min": "10ms", "max": "300ms"},
            "stop_timeout": "500ms",
        },
    }
    if on_kafka:
        document["kafka"] = {
            "properties": {
                "session.timeout.ms": str(SESSION_SECONDS * 1000),
                "transaction.timeout.ms": str(TRANSACTION_SECONDS * 1000),
            }
        }
    for stage in stages:
        inputs = {"from": stage.inputs} if stage.inputs else {}
        document.setdefault(stage.section, {})[stage.name] = {**inputs, **stage.options}
    return json.dumps(document, indent=2) + "\n"
