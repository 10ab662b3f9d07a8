"""The Python module of test_libraries.py, which says what it must do."""

import os
import time

import etl


def text(record):
    if record == "print":
        print("a stray print")
        os.system("cat; echo a stray print")
    if record == "slow":
        time.sleep(0.15)
    if record != "none":
        yield "a\nb" if record == "newline" else record
    if record == "twice":
        yield record
    if record == "fail":
        raise RuntimeError("it went wrong")
    if record == "later":
        raise etl.Retry("not now")


def store(records):
    if "fail" in records:
        raise RuntimeError("it went wrong")
    if "reject" in records:
        raise etl.Reject("no good")
    print("a stray print")
    with open("stored.txt", "a") as file:
        file.write("".join(f"{record}\n" for record in records) + "--\n")


def rich(record, context):
    action = record.get("do")
    if action == "reject":
        yield record
        raise etl.Reject("no good")
    if action == "retry" and not os.path.exists("retried"):
        open("retried", "w").close()
        raise etl.Retry("not now", after="10ms")
    for _ in range(25 if action == "alive" else 0):
        time.sleep(0.2)
        context.alive()
    if action == "count":
        context.state = (context.state or 0) + 1
        record["count"] = context.state
    if action == "forget":
        context.state = None
    if action == "tell":
        record["told"] = [context.key, context.upstream, context.attempt, bool(context.id)]
    yield etl.Output(record, key=7, to="side") if action == "route" else record


if "ETL_STAGE" in os.environ:
    print("starting")
mode = os.environ["MODE"]
if mode == "sink":
    etl.sink(store, text=True)
elif mode == "text":
    etl.processor(text, text=True)
else:
    etl.processor(rich if mode == "rich" else lambda record: record)
