"""Every module of the random topologies: module.py KIND."""

import json
import os
import sys
import time

import rules

STAGE = os.environ["ETL_STAGE"]
RUN_SECONDS = 1.5


def put(text):
    sys.stdout.write(text)
    sys.stdout.flush()


def requests():
    """Dawdles now and then, so that faults find work in hand and workers overtake each other."""
    for line in sys.stdin:
        if os.urandom(1)[0] < 24:
            time.sleep(0.004)
        yield line


def cursor():
    """Follows a file in which line N has all the records with the cursor value N."""
    done = int(os.environ["ETL_CURSOR"])
    deadline = time.monotonic() + RUN_SECONDS
    number, text = 0, ""
    with open(f"in/{STAGE}.groups") as file:
        while (part := file.readline()) or time.monotonic() < deadline:
            text += part
            if not text.endswith("\n"):
                time.sleep(0.02)
                continue
            number += 1
            for record in text.split() if number > done else []:
                put(record + "\n")
            text = ""


def stream():
    for text in requests():
        outputs = rules.stream(STAGE, json.loads(text))
        put("".join(rules.encode(output) + "\n" for output in outputs) + "\0")


def line():
    for text in requests():
        put("".join(map(rules.encode, rules.line(STAGE, json.loads(text)))) + "\n")


def answer_each(answer):
    for text in requests():
        request = json.loads(text)
        put(rules.encode({"id": request["id"], **answer(request)}) + "\n")


def route(request):
    if rules.is_rejected(STAGE, request["value"]):
        return {"reject": "unlucky"}
    pairs = rules.route(STAGE, request["value"])
    return {"out": [{"value": value, **({"to": to} if to else {})} for to, value in pairs]}


def accumulate(request):
    if rules.is_rejected(STAGE, request["value"]):
        return {"reject": "unlucky"}
    value, state = rules.accumulate(STAGE, request["value"], request["state"])
    return {"out": [{"value": value}], "state": state}


def store(text):
    """The first newline ends whatever a killed copy left unfinished."""
    data = f"\n{text}".encode()
    with open(f"out/{STAGE}", "ab", buffering=0) as file:
        if file.write(data) != len(data):
            sys.exit("the disk is full")


def stream_sink():
    batch = []
    for text in requests():
        if text == "\0\n":
            store("".join(batch))
            put("\x06")
            batch = []
        else:
            batch.append(text)


def json_sink(request):
    store(rules.encode({**request["value"], "id": request["id"]}) + "\n")
    return {}


{
    "cursor": cursor,
    "stream": stream,
    "line": line,
    "route": lambda: answer_each(route),
    "accumulate": lambda: answer_each(accumulate),
    "stream_sink": stream_sink,
    "json_sink": lambda: answer_each(json_sink),
}[sys.argv[1]]()
