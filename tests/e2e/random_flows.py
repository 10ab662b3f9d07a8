"""Seeded flows of several parts in SQL and Pig Latin, over small inputs with NULLs.

Each relation has the integers k and v and the text t, so that any operator fits on any other.
"""

import random

SCHEMA = "".join(f"CREATE TABLE {name} (k int, v int, t text);\n" for name in "ab")
PIG_FIELDS = "AS (k:int, v:int, t:chararray)"

SQL_CONDITIONS = [
    "{k} > {n}",
    "{k} = {n}",
    "{k} IN ({n}, 2, 5)",
    "{k} IS NULL",
    "{v} <= {n}",
    "{v} IS NOT NULL",
    "{v} IS NULL",
    "coalesce({v}, 0) < {n}",
    "{t} <> 'x'",
    "upper({t}) LIKE 'Y%'",
    "({k} < {n} OR {t} IS NULL)",
    "{k} <> {v}",
    "CASE WHEN {v} <> 0 THEN 6 / {v} > 1 ELSE true END",
    "{k} IN (SELECT v FROM b)",
]
SQL_OPERATORS = [
    "SELECT k, v, t FROM {x} WHERE {where}",
    "SELECT v AS k, coalesce(k, 1) AS v, lower(t) AS t FROM {x}",
    "SELECT k, count(v)::int AS v, max(t) AS t FROM {x} GROUP BY k",
    "SELECT DISTINCT k, v, t FROM {x}",
    "SELECT k, (count(*) OVER (PARTITION BY k))::int AS v, t FROM {x}",
    "SELECT k, (rank() OVER (ORDER BY v))::int AS v, t FROM {x}",
    "SELECT k, v, t FROM {x} ORDER BY k, v, t LIMIT 9",
    "SELECT k, v, t FROM {x} {set} SELECT k, v, t FROM {y} WHERE {where}",
    "SELECT x.k, y.v, x.t FROM {x} x {join} JOIN {y} y ON x.k = y.k",
    "SELECT y.k, x.v, y.t FROM {x} x {join} JOIN {y} y ON x.k = y.k AND {on}",
    "SELECT x.k, y.v, y.t FROM {x} x {join} JOIN {y} y ON x.v = y.k WHERE {on}",
    "SELECT x.k, y.v, x.t FROM {x} x, {y} y WHERE x.k = y.k AND {on}",
]
PIG_CONDITIONS = ["k > {n}", "k == {n}", "v <= {n}", "v IS NULL", "t != 'x'", "k IS NOT NULL"]
PIG_OPERATORS = [
    "{r} = FILTER {x} BY {where};",
    "{r} = FILTER {x} BY {where} OR {other};",
    "{r} = FOREACH {x} GENERATE v AS k, k AS v, t;",
    "{r} = DISTINCT {x};",
    "{r} = UNION {x}, {y};",
    "g{r} = GROUP {x} BY k;\n"
    "{r} = FOREACH g{r} GENERATE group AS k, MAX({x}.v) AS v, MIN({x}.t) AS t;",
    "c{r} = FOREACH {y} GENERATE k AS k2, v AS v2;\n"
    "j{r} = JOIN {x} BY k {join}, c{r} BY k2;\n{r} = FOREACH j{r} GENERATE k, v2 AS v, t;",
]


def is_join(operator):
    return "JOIN" in operator or "{x} x" in operator


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = self.joins = 0

    def operator(self, choices):
        """Joins are few, since each may square the number of rows."""
        chosen = self.random.choice([c for c in choices if self.joins < 2 or not is_join(c)])
        self.joins += is_join(chosen)
        return chosen

    def name(self):
        self.count += 1
        return f"r{self.count}"

    def lines(self):
        pick = self.random.choice
        numbers = ["", *"012345"]
        texts = ["", "x", "y", "Yz", "w"]
        return "".join(f"{pick(numbers)},{pick(numbers)},{pick(texts)}\n" for _ in range(14))

    def condition(self, choices, *prefixes):
        prefix = self.random.choice(prefixes or [""])
        columns = {name: prefix + name for name in "kvt"}
        return self.random.choice(choices).format(n=self.random.randrange(1, 5), **columns)

    def sql_part(self, given, sink):
        pick = self.random.choice
        known, text = ["a", "b", given], []
        for _ in range(self.random.randrange(1, 4)):
            query = self.operator(SQL_OPERATORS).format(
                x=known[-1],
                y=pick(known),
                where=self.condition(SQL_CONDITIONS),
                on=self.condition(SQL_CONDITIONS[:-2], "x.", "y."),
                set=pick(["UNION ALL", "UNION", "EXCEPT", "INTERSECT ALL"]),
                join=pick(["INNER", "LEFT", "RIGHT", "FULL"]),
            )
            known.append(self.name())
            text.append(f"CREATE TEMP TABLE {known[-1]} AS {query};")
        if sink:
            return [*text, sink.format(f"SELECT k, v, t FROM {known[-1]}")]
        for _ in range(self.random.randrange(1, 3)):
            where = self.condition(SQL_CONDITIONS)
            text.append(f"SELECT {pick(['k, v', 't, k'])} FROM {known[-1]} WHERE {where};")
        return text

    def pig_part(self, given, sink):
        pick = self.random.choice
        known = [self.name()]
        text = [f"{known[0]} = LOAD '{given}' USING PigStorage(',') {PIG_FIELDS};"]
        for _ in range(self.random.randrange(1, 4)):
            name = self.name()
            text.append(
                self.operator(PIG_OPERATORS).format(
                    r=name,
                    x=known[-1],
                    y=pick(known),
                    where=self.condition(PIG_CONDITIONS),
                    other=self.condition(PIG_CONDITIONS),
                    join=pick(["", "LEFT", "RIGHT", "FULL"]),
                )
            )
            known.append(name)
        if sink:
            return [*text, f"STORE {known[-1]} INTO '{sink}' USING PigStorage(',');"]
        where = self.condition(PIG_CONDITIONS)
        return [*text, f"shown = FILTER {known[-1]} BY {where};", "DUMP shown;"]


def write_flow(project, seed):
    """Gives the files of a new flow, and its flags. Its stores have names that begin with s."""
    g = Generator(seed)
    project.write("tables.sql", SCHEMA)
    project.write("p.txt", g.lines())
    flags = ["--schema", "tables.sql"]
    for name in "ab":
        project.write(f"{name}.csv", "k,v,t\n" + g.lines())
        flags += ["--input", f"{name}={name}.csv"]
    languages = [g.random.choice(["sql", "pig"]) for _ in range(g.random.randrange(2, 5))]
    files = []
    given = "a" if languages[0] == "sql" else "p.txt"
    for i, language in enumerate(languages):
        store = f"s{i}" if i + 1 < len(languages) else None
        if language == "pig":
            text = g.pig_part(given, store)
        else:
            text = g.sql_part(given, store and f"CREATE TABLE {store} AS {{}};")
            if i > 0 and languages[i - 1] == "pig":
                text.insert(0, f"CREATE TABLE {given} (k int, v int, t text);")
        files.append(f"part{i}.{language}")
        project.write(files[-1], "\n".join(text) + "\n")
        if store:
            kind = g.random.choice(["", "", "", ":blocking"])
            flags += ["--connect", f"{store}={store}{kind}"]
            given = store
    return files, flags
