"""Three small tables with NULLs, zeros and repeats, and seeded random queries on them."""

import random


def tables():
    rng = random.Random(7)
    numbers, texts = ["NULL", 0, 1, 1, 2, 3], ["NULL", "'p'", "'pq'", "'r'"]
    text = "".join(f"CREATE TABLE {t} (id bigint, x integer, y integer, s text);\n" for t in "abc")
    for table in "abc":
        rows = (
            f"({i}, {rng.choice(numbers)}, {rng.choice(numbers)}, {rng.choice(texts)})"
            for i in range(1, 13)
        )
        text += f"INSERT INTO {table} VALUES {', '.join(rows)};\n"
    return text


TABLES = tables()


class Author:
    """Each method takes the tables that are in scope, the innermost last."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices):
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def column(self, scope):
        return f"{self.pick(*scope)}.{self.pick('x', 'y')}"

    def alias(self):
        self.aliases += 1
        return f"t{self.aliases}"

    def source(self, scope, depth):
        """What follows FROM, and the scope after it. Each table has x, y and a unique id."""
        name, table = self.alias(), self.pick(*"abc")
        if depth > 0 and self.rng.random() < 0.3:
            table = f"({self.derived(scope, depth - 1)})"
        return f"{table} {name}", [*scope, name]

    def rows(self, scope, depth):
        source, inner = self.source(scope, depth)
        return f"FROM {source} WHERE {self.condition(inner, depth)}", inner[-1]

    def derived(self, scope, depth):
        rows, t = self.rows(scope, depth)

        def combined():
            others, u = self.rows(scope, 0)
            how = self.pick("UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL", "INTERSECT ALL")
            both = f"SELECT {t}.x, {t}.y {rows} {how} SELECT {u}.x, {u}.y {others}"
            return f"SELECT row_number() OVER (ORDER BY x, y) AS id, x, y FROM ({both}) u"

        window = self.pick("rank()", "dense_rank()", f"sum({t}.y)", "count(*)")
        return self.pick(
            f"SELECT min({t}.id) AS id, {t}.x, count({t}.y) AS y {rows} GROUP BY {t}.x",
            f"SELECT 1 AS id, count(*) AS x, max({t}.y) AS y {rows}",
            f"SELECT {t}.id, {t}.x, {t}.y {rows} ORDER BY {t}.y, {t}.id LIMIT 4",
            f"SELECT {t}.id, {t}.x, {window} OVER (PARTITION BY {t}.x ORDER BY {t}.y) AS y {rows}",
            combined,
        )

    def value(self, scope, depth):
        if depth == 0 or self.rng.random() < 0.5:
            return self.pick(
                self.column(scope), self.column(scope), "1", f"{self.column(scope)} + 1"
            )
        rows, t = self.rows(scope, depth - 1)
        return self.pick(
            f"(SELECT {self.pick('count', 'max', 'sum')}({t}.y) {rows})",
            f"(SELECT count(*) + {self.column(scope)} {rows})",
            f"(SELECT {t}.x {rows} ORDER BY {t}.id DESC LIMIT 1)",
            f"coalesce({self.column(scope)}, (SELECT min({t}.x) {rows}))",
        )

    def comparison(self):
        return self.pick("=", "=", "=", "<>", "<", ">=")

    def condition(self, scope, depth):
        own = self.column(scope[-1:])
        plain = self.pick(
            f"{own} {self.comparison()} {self.column(scope[:-1] or scope)}",
            f"{own} {self.comparison()} {self.value(scope, 0)}",
            f"{own} IS NOT DISTINCT FROM {self.column(scope)}",
        )
        if depth == 0:
            return self.pick(plain, plain, f"({plain} OR {self.column(scope)} IS NULL)")
        rows, t = self.rows(scope, depth - 1)
        nested = self.pick(
            f"EXISTS (SELECT 1 {rows})",
            f"{own} {self.comparison()} {self.pick('ANY', 'ALL')} (SELECT {t}.y {rows})",
            f"{own} IN (SELECT {t}.x {rows})",
            lambda: f"{own} {self.comparison()} {self.value(scope, depth)}",
        )
        return self.pick(
            nested,
            f"NOT ({nested})",
            f"({nested}) IS NULL",
            f"{plain} AND {nested}",
            f"({plain} OR NOT ({nested}))",
        )

    def query(self):
        source, scope = self.source([], 1)
        if self.rng.random() < 0.4:
            other, scope = self.source([], 0)[0], [*scope, f"t{self.aliases}"]
            kind = self.pick("INNER", "LEFT", "RIGHT", "FULL")
            key = f"{scope[0]}.x = {scope[1]}.y"
            source += f" {kind} JOIN {other} ON {key} AND {self.condition(scope, self.pick(0, 1))}"
        items = f"{scope[0]}.id, {self.value(scope, 1)} AS v, {self.condition(scope, 1)} AS c"
        return f"SELECT {items} FROM {source} WHERE {self.condition(scope, self.pick(0, 1, 2))};\n"


def random_queries(seed, count):
    author = Author(seed)
    return "".join(author.query() for _ in range(count))
