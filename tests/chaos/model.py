"""What a topology must make of its input, worked out in memory with no fault and no engine."""

from collections import Counter
from dataclasses import dataclass, field

import rules


@dataclass
class Strand:
    """The records of one path. Each key's are in order, and all of them are if `is_total`."""

    records: list
    is_total: bool


@dataclass
class Expected:
    strands: list = field(default_factory=list)  # what a sink stores
    topics: dict = field(default_factory=dict)  # the strands of each output
    dead: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)


def respond(stage, record, memory):
    """Gives pairs of an output and a record, or None for a dead letter."""
    name, kind, key = stage.name, stage.kind, record["k"]
    if kind in ("route", "accumulate") and rules.is_rejected(name, record):
        return None
    if kind == "route":
        return rules.route(name, record)
    if kind == "accumulate":
        output, memory[key] = rules.accumulate(name, record, memory.get(key))
        outputs = [output]
    elif kind in ("new", "changed"):
        passes = key not in memory or (kind == "changed" and memory[key] != record["v"])
        memory[key] = record["v"]
        outputs = [record] if passes else []
    elif kind == "pipe":
        outputs = [rules.stamp(name, record)]
    else:
        outputs = {"stream": rules.stream, "line": rules.line}[kind](name, record)
    return [(None, output) for output in outputs]


def process(stage, strand, expected):
    """Gives the records of each output."""
    made = {to: [] for to in [None, *stage.options.get("outputs", [])]}
    memory = {}
    for record in strand.records:
        pairs = respond(stage, record, memory)
        if pairs is None:
            expected.dead.append(record)
        for to, output in pairs or []:
            made[to].append(output)
        expected.counts.update(
            {"in": 1, "out": len(pairs or []), "dead": pairs is None, "dropped": pairs == []}
        )
    return made


def predict(stages, fed):
    """`fed` has each source's records. Gives an Expected for each stage."""
    topics, result = {}, {}
    for stage in stages:
        expected = result[stage.name] = Expected()
        strands = [strand for name in stage.inputs for strand in topics[name]]
        keeps_all = stage.options.get("ordered", True) and stage.options.get("partitions", 1) == 1
        if stage.section == "processors":
            for strand in strands:
                for to, records in process(stage, strand, expected).items():
                    output = f"{stage.name}.{to}" if to else stage.name
                    made = Strand(records, strand.is_total and keeps_all)
                    expected.topics.setdefault(output, []).append(made)
        elif stage.section == "sources":
            strands = expected.topics[stage.name] = [Strand(fed[stage.name], keeps_all)]
        else:
            alone = stage.options.get("workers", 1) == 1
            expected.strands = [Strand(s.records, s.is_total and alone) for s in strands]
        if stage.section != "processors":
            count = sum(len(strand.records) for strand in strands)
            expected.counts.update({"in": count, "out": count})
        topics |= expected.topics
    return result
