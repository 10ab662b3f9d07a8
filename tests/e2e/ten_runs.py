"""The ways to run one of the ten flows, each from the same beginning."""

import os
import shutil
import subprocess
from pathlib import Path

import ten_data
from cluster import program

SOURCES = Path(__file__).parent / "ten"
ENGINES = ("postgres", "sqlite", "pig", "kettle", "etlctl")
TABLES = ("customers", "products", "orders")
FILES = ("clicks.tsv", "reviews.csv", "returns.csv")
CLEAR = f"""
    SELECT format('DROP TABLE %I', tablename) FROM pg_tables
    WHERE schemaname = 'public' AND tablename NOT IN {TABLES} \\gexec
"""


class Failure(Exception):
    """Has what the command said."""


class Shop:
    """The data, in a database and a folder. Flows run in `work`, which `reset` makes anew."""

    def __init__(self, etlctl, database, folder, orders, seed=1, env=os.environ):
        self.etlctl, self.database = etlctl, database
        self.data, self.work = folder / "data", folder / "work"
        path = [str(Path(etlctl).parent), str(Path(program("psql")).parent), env["PATH"]]
        self.env = {
            **env,
            "PATH": os.pathsep.join(path),
            "ETLCTL_DB": database.url,
            "PGCLIENTENCODING": "UTF8",
        }
        self.data.mkdir()
        ten_data.generate(self.data, orders, seed)
        loads = "".join(f"\\copy {name} FROM '{self.data / name}.csv' CSV\n" for name in TABLES)
        database.sql(
            f"{(SOURCES / 'schema.sql').read_text()}{loads}VACUUM ANALYZE {', '.join(TABLES)}"
        )

    def reset(self, flow):
        self.database.sql(CLEAR + flow.setup)
        shutil.rmtree(self.work, ignore_errors=True)
        shutil.copytree(SOURCES / flow.name, self.work)
        for name, text in flow.kettle.items():
            (self.work / name).write_text(text)
        for name in FILES:
            os.link(self.data / name, self.work / name)

    def call(self, *argv):
        how = {"cwd": self.work, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 300}
        done = subprocess.run(argv, capture_output=True, encoding="utf-8", check=False, **how)
        if done.returncode != 0:
            raise Failure(f"status {done.returncode}: {done.stderr}{done.stdout}")
        return done

    def etl(self, action, flow, *flags):
        """On the whole flow."""
        connections = [word for each in flow.connect for word in ("--connect", each)]
        words = [*flow.parts.split(), "--db", self.database.url, *connections, *flags]
        return self.call(self.etlctl, "flow", action, *words)

    def split(self, flow, *flags):
        """Gives the text of each file that is written."""
        self.etl("convert", flow, *flags, "--to", "hybrid", "-o", "hybrid")
        folder = self.work / "hybrid"
        made = sorted(path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_text() for path in made}

    def run_script(self):
        self.call("hybrid/run.sh")

    def lines(self, name):
        path = self.work / name
        files = sorted(path.glob("part-*")) if path.is_dir() else [path]
        return [line for file in files for line in file.read_bytes().splitlines()]

    def results(self, flow):
        """The lines of each, sorted unless the flow has sorted them."""
        found = {name: sorted(self.lines(name)) for name in flow.files}
        found |= {name: self.lines(name) for name in flow.sorted_files}
        for name in flow.tables:
            found[name] = sorted(self.database.sql(f"SELECT to_json(t) FROM {name} t").splitlines())
        return found

    def part_by_part(self, flow):
        self.reset(flow)
        for part in flow.parts.split():
            if part in flow.by_hand:
                self.call("sh", "-ec", flow.by_hand[part])
            if part.endswith(".sql"):
                self.call(*self.database.psql(), "-f", part)
            else:
                self.call(self.etlctl, "flow", "run", part, "--db", self.database.url)
        return self.results(flow)

    def composed(self, flow, *flags):
        self.reset(flow)
        self.etl("run", flow, *flags)
        return self.results(flow)

    def hybrid(self, flow, *flags):
        self.reset(flow)
        self.split(flow, *flags)
        self.run_script()
        return self.results(flow)


def assigning(flow, engines):
    """The flags that give each part its engine."""
    pairs = zip(flow.parts.split(), engines, strict=True)
    return [word for part, engine in pairs for word in ("--assign", f"{part}={engine}")]
