"""A topology for tests to edit while it runs."""

import json

from harness import QUICK
from kit import append, numbers

COPY = {"run": ["cat"], "protocol": "line"}
FEED = {"file": "in.txt", "every": "50ms"}
LONG = {"min": "1h", "max": "1h"}


class Layout:
    """A topology to edit. It begins as in.txt, then `work`, then out.txt."""

    def __init__(self, project, count=3, **work):
        self.project = project
        self.count = 0
        self.top = ""
        self.sources = {"feed": dict(FEED)}
        self.processors = {"work": {"from": "feed", **(work or COPY)}}
        self.sinks = {"store": {"from": "work", "file": "out.txt"}}
        self.feed(count)

    def feed(self, more=3):
        append(self.project, "in.txt", "".join(f"{self.count + n + 1}\n" for n in range(more)))
        self.count += more

    def write(self):
        parts = {"sources": self.sources, "processors": self.processors, "sinks": self.sinks}
        lines = (f"{name}: {json.dumps(stages)}\n" for name, stages in parts.items())
        self.project.topology(QUICK, self.top, *lines)

    def start(self, *args):
        self.write()
        self.project.start(*args)
        return self

    def apply(self, *args):
        self.write()
        return json.loads(self.project.etl("apply", "--json", *args).stdout)

    def check(self, *files):
        """Feeds more, and waits until every record is in each file, once."""
        self.feed()
        for name in files or ["out.txt"]:
            assert self.project.wait_lines(name, self.count) == numbers(self.count)


def processes(project, *names):
    stages = project.status()["stages"]
    return {name: [stages[name]["pid"], *stages[name]["module_pids"]] for name in names or stages}


def edit(project, old, new):
    text = (project.dir / "topology.yaml").read_text()
    assert old in text
    project.write("topology.yaml", text.replace(old, new))
