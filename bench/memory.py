"""Shows whether memory depends on the size of a backlog.

A source stores the whole backlog first. Then a key filter, a module and a file sink work it off,
and each adapter's peak resident memory is read. The large backlog is compared with one a tenth of
its size. The exit status is 1 if a stage needs much more for the large one.
"""

import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

MOST_GROWTH = 1.25
# Below this, a difference is the allocator's whim.
SLACK_MIB = 8
LAST_STAGE = {"feed": "feed", "fresh,work,store": "store"}


def etlctl(build: Path, folder: Path, *arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ETL_")}
    result = subprocess.run(
        [build / "etlctl", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(f"etlctl {arguments[0]} exited with status {result.returncode}\n{result.stderr}")
    return result.stdout


def peak_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def write_project(build: Path, folder: Path, records: int, brokers: str) -> None:
    with (folder / "input").open("w") as file:
        file.writelines(f'{{"id":"{n:012}","text":"{"x" * 68}"}}\n' for n in range(records))
    topology: dict[str, Any] = {
        "name": f"memory{uuid.uuid4().hex[:8]}",
        "kafka": {"brokers": brokers},
        "sources": {"feed": {"file": "input", "key": "id"}},
        "processors": {
            "fresh": {"from": "feed", "key_filter": "new"},
            "work": {"from": "fresh", "run": [str(build / "bench/programs/echo")]},
        },
        "sinks": {"store": {"from": "work", "file": "output"}},
    }
    (folder / "topology.yaml").write_text(json.dumps(topology))


def measure(build: Path, records: int, brokers: str) -> dict[str, float]:
    peaks: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as name:
        folder = Path(name)
        write_project(build, folder, records, brokers)
        for only, last in LAST_STAGE.items():
            etlctl(build, folder, "start", "--detach", "--only", only)
            try:
                while True:
                    stages = json.loads(etlctl(build, folder, "status", "--json"))["stages"]
                    if stages[last]["out"] >= records:
                        break
                    time.sleep(1)
                if any(stage["restarts"] for stage in stages.values()):
                    sys.exit("a stage was restarted, so its peak is unknown")
                peaks |= {stage: peak_mib(stages[stage]["pid"]) for stage in only.split(",")}
            finally:
                etlctl(build, folder, "stop")
        if not filecmp.cmp(folder / "input", folder / "output", shallow=False):
            sys.exit("the output is wrong")
    return peaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, metavar="DIR")
    parser.add_argument("--records", type=int, default=10_000_000, metavar="N")
    parser.add_argument("--brokers", default="", help="measure on Kafka")
    arguments = parser.parse_args()
    sizes = arguments.records // 10, arguments.records
    small, large = (measure(arguments.build.resolve(), size, arguments.brokers) for size in sizes)
    print(f"Peak MiB, {'Kafka' if arguments.brokers else 'embedded'}, 100-byte records")
    print(f"  {'backlog':<8}{sizes[0]:>12,}{sizes[1]:>12,}   ratio")
    flat = True
    for stage, before in small.items():
        grew = large[stage] > max(before * MOST_GROWTH, before + SLACK_MIB)
        flat &= not grew
        ratio = large[stage] / before
        verdict = " GREW" if grew else ""
        print(f"  {stage:<8}{before:12.1f}{large[stage]:12.1f}{ratio:8.2f}{verdict}")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
