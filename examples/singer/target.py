"""A Singer target that appends each stream to a CSV file, with the columns of its schema."""

import csv
import json
import sys
from pathlib import Path

columns = {}
Path("out").mkdir(exist_ok=True)
for message in map(json.loads, sys.stdin):
    if message["type"] == "SCHEMA":
        columns[message["stream"]] = list(message["schema"]["properties"])
    elif message["type"] == "RECORD":
        with open(f"out/{message['stream']}.csv", "a", newline="") as file:
            csv.DictWriter(file, columns[message["stream"]]).writerow(message["record"])
