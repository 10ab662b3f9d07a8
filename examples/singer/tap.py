"""A Singer tap with two streams, which has two more orders on each run."""

import argparse
import json
from pathlib import Path


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


parser = argparse.ArgumentParser()
parser.add_argument("--state", type=Path)
state_file = parser.parse_args().state
last = json.loads(state_file.read_text())["last_order"] if state_file else 0

schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
for stream in ("customers", "orders"):
    say(type="SCHEMA", stream=stream, schema=schema, key_properties=["id"])
say(type="RECORD", stream="customers", record={"id": 7})
for order in (last + 1, last + 2):
    say(type="RECORD", stream="orders", record={"id": order})
    say(type="STATE", value={"last_order": order})
