"""`etlctl schema`, judged by a real validator and by `etlctl validate`."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from harness import ETLCTL, ROOT

SOURCE = "name: t\nsources: {a: {run: date}}\n"


def source(options):
    return f"name: t\nsources: {{a: {{{options}}}}}\n"


def processor(options):
    return f"{SOURCE}processors: {{b: {{from: a, {options}}}}}\n"


RIGHT = [
    processor('run: cat, workers: "${N:-2}", ordered: "${O:-no}", on_error: "${E:-drop}"'),
    processor('run: cat, workers: "4", timeout: 1h 30m, stop_timeout: 0, max_record: 1.5mib'),
    processor("pipe: [head, -n, 1], batch: 10, ok_exit: [0, 1], env: {A: 1, B: true, C: ''}"),
    processor("pipe: true, batch: {records: 10, wait: 1s}, rate: 3/10m, retention: forever"),
    processor("key_filter: {by: [id, 0], ttl: 7d}"),
    source("file: a.csv, csv: {header: [x, y], delimiter: ';'}"),
    source("listen: 9000"),
    "x-base: &base {run: date, every: 1h}\nname: t\nsources: {a: {<<: *base}}\nsinks:\n",
    SOURCE + "defaults: {from: a, workers: 2, backoff: {max: 1s}}\nsinks: {b: {file: out}}\n",
    SOURCE + "kafka: {brokers: ['${B:-}'], properties: {linger.ms: 5}}\n",
    processor("run: cat") + "tests: {b: {input: [1, {a: null}], expect: []}}\n",
]
WRONG = [
    "sources: {a: {run: date}}\n",
    "name: 9 lives\nsources: {a: {run: date}}\n",
    "name: t\nsources: {a.b: {run: date}}\n",
    "name: t\nsources: [{run: date}]\n",
    SOURCE + "sink: {}\n",
    SOURCE + "sinks: {b: {file: out}}\n",
    SOURCE + "defaults: {run: cat}\n",
    SOURCE + "defaults: {retry: 3}\n",
    SOURCE + "kafka: {broker: x}\n",
    SOURCE + "tests: {a: [{expected: []}]}\n",
    source("every: 1h"),
    source("run: date, file: x"),
    source("run: date, every: 60"),
    source("run: date, every: 1 hour"),
    source("run: date, workers: 2"),
    source("run: date, settle: 2s"),
    source("run: date, format: xml"),
    source("run: []"),
    processor("run: cat, worker: 2"),
    processor("run: cat, workers: 0"),
    processor("run: cat, workers: many"),
    processor("run: cat, ordered: maybe"),
    processor("run: cat, max_record: 5 megs"),
    processor("run: cat, env: [A=1]"),
    processor("run: cat, backoff: 1s"),
    processor("pipe: cat, protocol: json"),
    processor("key_filter: old"),
    processor("key_filter: {ttl: never}"),
]


@pytest.fixture(scope="module")
def schema():
    return json.loads(subprocess.check_output([ETLCTL, "schema"]))


def faults(schema, text):
    found = jsonschema.Draft7Validator(schema).iter_errors(yaml.safe_load(text))
    return [f"{list(fault.path)}: {fault.message}" for fault in found]


def test_schema_is_sound_and_describes_each_option(schema):
    def check(part):
        for name, option in part.get("properties", {}).items():
            assert option.get("description"), f"'{name}' has no .help in its table"
            if "default" in option:
                jsonschema.validate(option["default"], option, jsonschema.Draft7Validator)
            check(option)
        for inner in [part.get("additionalProperties"), *part.get("anyOf", [])]:
            if inner:
                check(inner)

    jsonschema.Draft7Validator.check_schema(schema)
    check(schema)
    sink = schema["properties"]["sinks"]["additionalProperties"]["properties"]
    assert (sink["on_error"]["default"], sink["retries"]["default"]) == ("retry", 3)


def test_schema_takes_every_topology_here(schema):
    folders = ("examples", "topologies", "modules")
    texts = {p: p.read_text() for folder in folders for p in (ROOT / folder).rglob("*.yaml")}
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        whole = re.findall(r"^```yaml\n(name:.*?)^```", path.read_text(), re.S | re.M)
        texts |= {(path, number): text for number, text in enumerate(whole)}
    assert len(texts) > 30
    assert {place: found for place, text in texts.items() if (found := faults(schema, text))} == {}


def test_schema_agrees_with_validate(local, schema):
    for text in RIGHT + WRONG:
        local.write("topology.yaml", text)
        local.etl("validate", expect=0 if text in RIGHT else 2)
        assert bool(faults(schema, text)) == (text in WRONG), text
