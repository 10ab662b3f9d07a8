"""Someone else's client of a Kafka cluster: Kafka's own, in Java."""

import functools
import subprocess
from pathlib import Path

from harness import PATIENCE, ROOT


@functools.cache
def java():
    """The command for a small JVM that has Kafka's classes."""
    printed = subprocess.check_output([ROOT / "scripts/kafka", "jars"], text=True)
    return [
        "java",
        *("-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        *("-cp", f"{printed.splitlines()[-1]}/*"),
    ]


def _hex(data):
    if data is None:
        return "-"
    return (data.encode() if isinstance(data, str) else data).hex()


def _words(settings):
    return [word for name, value in settings.items() for word in (name.replace("_", "."), value)]


class Outsider:
    """In the names of settings, `_` stands for a dot."""

    def __init__(self, brokers):
        self.process = subprocess.Popen(
            [*java(), Path(__file__).with_name("Outsider.java"), brokers],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the Java client failed at {words[:2]}"
        return answer.strip()

    def create(self, topic, partitions=1, **settings):
        self.ask("create", topic, partitions, *_words(settings))
        return topic

    def connect(self, **settings):
        """Replaces the producer."""
        self.ask("connect", *_words(settings))

    def send(self, topic, records):
        """Each is a key, a value, and any pairs of a header's name and value."""
        for key, value, *headers in records:
            rest = [word for name, data in headers for word in (name, _hex(data))]
            self.ask("send", topic, _hex(key), _hex(value), *rest)
        self.ask("flush")

    def close(self):
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
