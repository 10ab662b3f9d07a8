"""`flow convert --to topology` gives what `flow run` gives: at once, later, and after kills."""

import contextlib
import json
import random
import shutil
import sqlite3
import subprocess
from pathlib import Path

import flows
from harness import ETLCTL, PATIENCE, ROOT, kill, wait_for
from postgres import PASSWORD
from transcript import follow

TOPOLOGY = "made/topology.yaml"


def convert(project, files, *flags):
    """Gives the topology's text."""
    flows.flow(project, "convert", files, "--to", "topology", "-o", "made", *flags)
    return (project.dir / "made/topology.yaml").read_text()


def run(project, expect=0):
    return project.etl("run", TOPOLOGY, expect=expect)


def append(project, name, text):
    with open(project.dir / name, "a") as file:
        file.write(text)


def shown(project):
    """The rows of all results, as `flow run` prints them."""

    def cell(value):
        return {None: "", True: "t", False: "f"}.get(value, value)

    return sorted(
        tuple(cell(value) for value in json.loads(line, parse_int=str, parse_float=str).values())
        for path in (project.dir / "made/results").glob("*.jsonl")
        for line in path.read_text().split("\n")[:-1]
    )


def printed(project, files, *flags):
    return sorted(row for rows in flows.results(project, files, *flags) for row in rows)


def test_stages_keep_types_and_text(local):
    local.write("${t} 'x'.csv", "Id,t,Price,day\n1,a,10,2026-01-31\n1,a,10,2026-01-31\n2,,7.50,\n")
    local.write(
        "q.sql",
        r"""
        SELECT id, price / 4 AS "a: #b", day + 1 AS next, t || '${HOME} $$ ''q'' \' AS t,
          CASE WHEN t IS NULL THEN -1 ELSE id / 2 END AS half, price::real / 3 AS third
        FROM t WHERE t LIKE 'a%' OR price < 8
        UNION ALL
        SELECT id, price, day, E'two\n lines\u0085', 0, 0.5 FROM t WHERE id > 1;
        SELECT t, sum(price) FROM t WHERE id < 9 GROUP BY t;
        """,
    )
    flags = ("--input", "t=${t} 'x'.csv")
    for name in ("${t} 'x'.csv", "$t 'x'.csv"):  # a pattern to the file source, and then not
        (local.dir / flags[1][2:]).rename(local.dir / name)
        flags = ("--input", f"t={name}")
        shutil.rmtree(local.dir / "made", ignore_errors=True)
        text = convert(local, "q.sql", *flags)
        assert ("csv:" in text) == ("{" not in name) and "sql:" in text and "after:" in text
        run(local)
        assert shown(local) == printed(local, "q.sql", *flags)
    longer = (local.dir / name).read_text() + "1,a,10,2026-01-31\n3,ab,1,2026-12-31\n"
    local.write("longer.csv", longer).rename(local.dir / name)
    run(local)
    assert shown(local) == printed(local, "q.sql", *flags)


def test_a_changed_row_stops_the_topology_until_it_is_reset(local):
    local.write("n.txt", "1\n2\n2\n")
    local.write(
        "sum.pig",
        """
        n = LOAD 'n.txt' AS (n:int);
        big = FILTER n BY n > 1;
        every = GROUP big ALL;
        total = FOREACH every GENERATE SUM(big.n);
        DUMP total;
        """,
    )
    convert(local, "sum.pig")
    run(local)
    assert shown(local) == [("4",)]
    local.write("n.txt", "1\n5\n2\n")
    assert "max_deletes" in run(local, expect=1).stderr
    assert shown(local) == [("4",)]
    local.etl("reset", "--yes", TOPOLOGY)
    run(local)
    assert shown(local) == [("7",)]


def test_tables_of_postgres(local, database):
    database.sql(
        """
        CREATE TABLE sales (shop text, price numeric(8,2), at timestamptz);
        CREATE TABLE large (shop text, price numeric, at timestamptz);
        CREATE TABLE totals (id serial, shop text, total numeric);
        INSERT INTO sales VALUES ('a', 20, '2026-01-31 12:00:00.5Z'), ('a', 1, NULL),
          ('a', 20, '2026-01-31 12:00:00.5Z'), (NULL, 30, NULL);
        INSERT INTO totals (shop, total) VALUES ('a', 80);
        """
    )
    large = "SELECT shop, price * 2, at FROM sales WHERE price > 9"
    local.write("copy.sql", f"INSERT INTO large {large};")
    local.write(
        "sum.sql",
        """
        INSERT INTO totals (shop, total) SELECT shop, sum(price) FROM large GROUP BY shop;
        CREATE TABLE shops AS SELECT DISTINCT shop FROM sales;
        CREATE VIEW counted AS SELECT count(*) FROM shops;
        """,
    )
    alone = flows.flow(local, "convert", "copy.sql", "--to", "topology", "--db", database.url)
    assert alone.stdout.count("postgres:") == 2 and "set ETLCTL_DB" in alone.stderr
    convert(local, ["copy.sql", "sum.sql"], "--db", database.url)
    assert not any(f":{PASSWORD}@" in path.read_text() for path in (local.dir / "made").iterdir())
    local.env["ETLCTL_DB"] = database.url
    for total in ("80.00", "120.00"):
        run(local)
        assert database.sql("SELECT shop, total FROM totals ORDER BY 1, 2, id").split() == [
            "a|80",
            f"a|{total}",
            "|60.00",
        ]
        assert database.sql("TABLE large ORDER BY 1") == database.sql(f"{large} ORDER BY 1")
        assert database.sql("TABLE counted").strip() == "2"
        database.sql("INSERT INTO sales VALUES ('a', 20, '2026-01-31 12:00:00.5Z')")


def test_a_child_table_is_loaded_after_its_parent(local, database):
    database.sql(
        """
        CREATE TABLE raw AS SELECT generate_series(1, 3) AS n;
        CREATE TABLE parent (n integer PRIMARY KEY);
        CREATE TABLE child (n integer REFERENCES parent);
        CREATE TABLE other (n integer);
        """
    )
    tables = ("parent", "child", "other")
    local.write("q.sql", "".join(f"INSERT INTO {table} TABLE raw;" for table in tables))
    local.write("box.sql", "DO $$ BEGIN CREATE TABLE IF NOT EXISTS boxed AS TABLE child; END $$;")
    text = convert(local, ["q.sql", "box.sql"], "--db", database.url)
    assert [f"table: {table}" in text for table in tables] == [True, False, True]
    local.env["ETLCTL_DB"] = database.url
    local.env["PATH"] += f":{Path(database.psql()[0]).parent}"
    run(local)
    assert [database.count(table) for table in (*tables, "boxed")] == [3] * 4


def test_what_could_not_be_repeated_is_refused(local):
    with contextlib.closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.execute("CREATE TABLE t (n integer)")
    for sql, why, flags in [
        ("UPDATE t SET n = n + 1;", "q.sql:1:1: the table t is changed after it is read", "-o m"),
        ("SELECT count(*) FROM t;", "give -o a folder", ""),
    ]:
        local.write("q.sql", sql)
        flags = f"--to topology --db shop.db {flags}".split()
        assert why in flows.refusal(local, "convert", "q.sql", *flags)
    assert not (local.dir / "m").exists()


def test_a_stream_can_see_all_rows_and_a_consumer_be_paced(local):
    local.write("n.txt", "3\n1\n2\n")
    local.write(
        "a.pig",
        """
        n = LOAD 'n.txt' AS (n:int);
        big = FILTER n BY n > 1;
        counted = STREAM big THROUGH `wc -l` AS (lines:int);
        STORE counted INTO 'counted';
        """,
    )
    local.write("b.sql", "SELECT lines + 1 FROM t;")
    flags = ("--assign", "counted=pig", "--connect", "counted=t:control=1h")
    text = convert(local, ["a.pig", "b.sql"], *flags)
    assert "sql:" in text and "pipe:" not in text and 'at_most_every: "1h"' in text
    run(local)
    assert shown(local) == [("3",)]


def test_a_black_box_runs_on_its_own_engine(local):
    local.write("bin/pig", '#!/bin/sh\nmkdir out && echo "$@" > out/part-m-00000\n')
    local.env["PATH"] = f"{local.dir}/bin:{local.env['PATH']}"
    local.write(
        "udf.pig",
        """
        a = LOAD '$from' AS (n:int);
        b = FOREACH a GENERATE com.example.Odd(n);
        STORE b INTO 'out';
        """,
    )
    convert(local, "udf.pig", "--param", "from=a b")
    for _ in range(2):
        run(local)
    assert flows.stored(local, "out") == ["-x local -param from=a b -f made/piece-udf_pig.pig"]


# Stands in for etlctl in commands. While the file `trap` names a place, a command hangs there.
TRAPS = f"""#!/bin/sh
hang() {{ touch trapped; exec sleep 600; }}
case "$(cat trap 2>/dev/null) $*" in
  "reading "*piece-hits*) {ETLCTL} "$@" > all; head -c 30000 all; hang ;;
  "piping "*piece-lower*) {ETLCTL} "$@" | head -n 5; hang ;;
  "stored "*piece-count*|"committed "*piece-load*) {ETLCTL} "$@"; hang ;;
esac
exec {ETLCTL} "$@"
"""


class Hybrid:
    """A source, stages and a pipe, then a piece that stores files and one that appends."""

    FILES = ("count.pig", "load.sql")

    def __init__(self, project, count):
        self.project = project
        self.random = random.Random(count)
        project.write(
            "count.pig",
            """
            hits = LOAD 'hits.tsv' AS (page:chararray, ms:int);
            slow = FILTER hits BY ms > 1;
            lower = STREAM slow THROUGH `tr A-Z a-z` AS (page:chararray, ms:int);
            pages = GROUP lower BY page;
            sums = FOREACH pages GENERATE group, COUNT(lower), SUM(lower.ms);
            held = STREAM sums THROUGH `grep -qs halfway trap && touch trapped && sleep 600; cat`
              AS (page:chararray, n:long, ms:long);
            STORE held INTO 'sums';
            STORE lower INTO 'slow';
            """,
        )
        project.write(
            "load.sql",
            """
            CREATE TEMP TABLE sums (page text, n bigint, ms bigint);
            COPY sums FROM 'sums/part-m-00000' WITH (FORMAT csv, DELIMITER E'\\t');
            DELETE FROM report WHERE page = 'stale';
            INSERT INTO report SELECT page, n, ms FROM sums;
            INSERT INTO report SELECT 'paid', count(*), sum(cents) FROM orders WHERE cents > 0;
            """,
        )
        project.write("hits.tsv", "")
        project.write("orders.csv", "shop,cents\n")
        self.grow(count)
        self.sql("CREATE TABLE report (page text, n integer, ms integer)")
        self.sql("INSERT INTO report VALUES ('earlier', 1, 1), ('stale', 1, 1)")
        shutil.copy(project.dir / "report.db", project.dir / "first.db")
        convert(project, self.FILES, "--db", "report.db", "--input", "orders=orders.csv")

    def grow(self, count):
        """Most rows have a like."""
        pick = self.random.choice
        hits = (f"{pick('aAbBc')}\t{pick('1234')}\n" for _ in range(count))
        append(self.project, "hits.tsv", "".join(hits))
        append(self.project, "orders.csv", "".join(f"x,{pick('059')}\n" for _ in range(count)))

    def sql(self, statement, folder="."):
        with contextlib.closing(sqlite3.connect(self.project.dir / folder / "report.db")) as db, db:
            return sorted(db.execute(statement))

    def outputs(self, folder):
        files = [sorted(flows.stored(self.project, f"{folder}/{x}")) for x in ("sums", "slow")]
        return [*files, self.sql("SELECT * FROM report", folder)]

    def check(self):
        """Finishes, and compares with one run of the flow on the input as it is now."""
        run(self.project)
        fresh = self.project.dir / "fresh"
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        for name in (*self.FILES, "hits.tsv", "orders.csv"):
            shutil.copy(self.project.dir / name, fresh)
        shutil.copy(self.project.dir / "first.db", fresh / "report.db")
        flags = ("--db", "report.db", "--input", "orders=orders.csv")
        subprocess.run([ETLCTL, "flow", "run", *self.FILES, *flags], cwd=fresh, check=True)
        assert self.outputs(".") == self.outputs("fresh")
        assert len(self.outputs(".")[2]) == 5

    def kill_all(self, supervisor):
        supervisor.kill()
        supervisor.wait(PATIENCE)
        wait_for(lambda: not [kill(pid) for pid in self.project.processes()], "all to be gone")


def test_it_resumes_exactly_after_kills(local):
    hybrid = Hybrid(local, 1000)
    local.write("bin/etlctl", TRAPS)
    local.env["PATH"] = f"{local.dir}/bin:{local.env['PATH']}"
    trapped = local.dir / "trapped"

    def has_read_some():
        return local.etl("tail", TOPOLOGY, "hits", "--from-start", expect=None).stdout

    for place in ("reading", "piping", "halfway", "stored", "committed"):
        local.write("trap", place)
        supervisor = local.spawn("start" if place == "halfway" else "run", TOPOLOGY)
        wait_for(lambda: trapped.exists() and has_read_some(), f"the trap {place}")
        hybrid.kill_all(supervisor)
        trapped.unlink()
        hybrid.grow(50)
    local.write("trap", "none")
    hybrid.check()

    supervisor = local.spawn("start", TOPOLOGY)
    wait_for(lambda: local.etl("status", TOPOLOGY, expect=None).returncode == 0, "the start")
    hybrid.grow(1)
    append(local, "hits.tsv", "New\t5\n")
    local.etl("poll", TOPOLOGY, "hits")
    wait_for(lambda: "new\t1\t5" in local.lines("sums/part-m-00000"), "a refresh")
    hybrid.kill_all(supervisor)


def test_the_migration_as_printed(local):
    ignored = shutil.ignore_patterns("out", "nightly")
    shutil.copytree(ROOT / "topologies/migration", local.dir, dirs_exist_ok=True, ignore=ignored)
    assert follow(local, "topologies/migration/README.md")
