"""Small modules and topologies for tests to build on."""

import textwrap

from harness import QUICK

PRELUDE = """\
import json, os, signal, sys, time

def once(name):
    '''True the first time that any process asks with this name.'''
    try:
        os.close(os.open(name, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return False
    return True

def note(name, text):
    with open(name, "a") as file:
        file.write(f"{text}\\n")

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.02)

def put(text):
    sys.stdout.write(text)
    sys.stdout.flush()

def reply(**answer):
    put(json.dumps({"id": request["id"], **answer}) + "\\n")

def batches():
    batch = []
    for line in sys.stdin:
        if line == "\\0\\n":
            yield batch
            batch = []
        else:
            batch.append(line[:-1])
"""


def script(project, body, name="module.py"):
    project.write(name, PRELUDE + textwrap.dedent(body))


def _loop(project, head, body, tail, name):
    inner = textwrap.indent(textwrap.dedent(body), "    ")
    script(project, f"{head}\n{inner}\n{tail}\n", name)


def stream_module(project, body="", name="module.py"):
    """Runs `body` for each `record`, and then answers with `record`."""
    head = "for line in sys.stdin:\n    record = line[:-1]"
    _loop(project, head, body, '    put(record + "\\n\\0")', name)


def json_module(project, body, name="module.py"):
    """Runs `body` for each `request`, with its `value`."""
    head = (
        'for line in sys.stdin:\n    request = json.loads(line)\n    value = request.get("value")'
    )
    _loop(project, head, body, "", name)


def sink_module(project, body="", name="module.py"):
    """Runs `body` for each `batch`, and then adds it to out.txt and acknowledges it."""
    tail = '    note("out.txt", "\\n".join(batch))\n    put("\\x06")'
    _loop(project, "for batch in batches():", body, tail, name)


def numbers(count):
    return [str(n) for n in range(1, count + 1)]


def chain(project, records, options="", source="", defaults=QUICK, command="python3 module.py"):
    """in.txt, then the processor `work`, then out.txt."""
    project.write_lines("in.txt", records)
    kind = f"run: exec {command}, " if command else ""
    project.topology(
        defaults,
        f"""
        sources:
          feed: {{file: in.txt, {source}}}
        processors:
          work: {{from: feed, {kind}{options}}}
        sinks:
          store: {{from: work, file: out.txt}}
        """,
    )


def into_sink(project, records, options="", source="", command="python3 module.py"):
    """in.txt, then the sink `store`."""
    project.write_lines("in.txt", records)
    kind = f"run: exec {command}, " if command else ""
    project.topology(
        QUICK,
        f"""
        sources:
          feed: {{file: in.txt, {source}}}
        sinks:
          store: {{from: feed, {kind}{options}}}
        """,
    )


def from_source(project, options, defaults=QUICK):
    """The source `feed`, then out.txt."""
    project.topology(
        defaults,
        f"""
        sources:
          feed: {{{options}}}
        sinks:
          store: {{from: feed, file: out.txt}}
        """,
    )


def append(project, name, text):
    with open(project.dir / name, "a") as file:
        file.write(text)
