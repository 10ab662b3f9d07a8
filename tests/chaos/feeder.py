"""Keeps input coming while faults strike."""

import random
import threading

from rules import encode

TICK_SECONDS = 0.03
TICKS_A_FILE = 200


class Feeder(threading.Thread):
    def __init__(self, folder, sources, seed, most_a_tick):
        super().__init__(daemon=True)
        self.folder = folder
        self.sources = sources
        self.most_a_tick = most_a_tick
        self.rng = random.Random(f"input {seed}")
        self.fed = {source.name: [] for source in sources}
        self.ending = threading.Event()
        self.ticks = 0
        self.feed()

    def make_record(self, name):
        """Keys come and go, so key filters always have some to pass."""
        number = len(self.fed[name])
        key = f"k{number // 6 + self.rng.randrange(12)}"
        value = self.rng.randrange(3)
        record = {"p": name, "k": key, "n": number, "i": "", "v": value, "c": self.ticks, "s": 0}
        self.fed[name].append(record)
        return encode(record)

    def feed(self):
        self.ticks += 1
        for source in self.sources:
            count = self.rng.randint(1, self.most_a_tick)
            texts = [self.make_record(source.name) for _ in range(count)]
            if source.kind == "file":
                name, gap = f"{source.name}-{self.ticks // TICKS_A_FILE:05}.jsonl", "\n"
            else:
                name, gap = f"{source.name}.groups", " "
            with open(self.folder / name, "a") as file:
                file.write(gap.join(texts) + "\n")

    def run(self):
        while not self.ending.wait(TICK_SECONDS):
            self.feed()

    def finish(self):
        self.ending.set()
        if self.is_alive():
            self.join()
