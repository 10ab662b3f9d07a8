"""Relational queries, written and random, and records for them. A table is written as {a}."""

import json

TABLES = "abc"
COLUMNS = "id bigint, ts bigint, k bigint, g bigint, x numeric, s text"


def records(random, sizes):
    """For each table, so many records at most in each second. `id` is unique, `k` nearly so."""
    tables = {name: [] for name in TABLES}
    for second, size in enumerate(sizes):
        for share, rows in enumerate(tables.values(), 1):
            for _ in range(size // share):
                row = {
                    "k": random.randrange(size + 1),
                    "g": random.randrange(5),
                    "x": random.randrange(-40, 400) / 4,
                    "s": random.choice(["", "x", "y", "é", "long " * 9]) + random.choice("abc"),
                }
                row = {name: v if random.random() > 0.08 else None for name, v in row.items()}
                row |= {"id": len(rows), "ts": second * 1000 + random.randrange(1000)}
                rows.append(json.dumps({n: v for n, v in row.items() if v is not None or n < "k"}))
    return tables


WRITTEN = [
    *(
        f"SELECT a.id, b.id AS other, b.s FROM {{a}} a {kind} JOIN {{b}} b ON {on}"
        for kind in ("", "LEFT", "RIGHT", "FULL")
        for on in ("a.k = b.k", "b.k = a.k AND a.g = b.g", "a.k + 1 = b.x AND a.id > b.id")
    ),
    "SELECT a.id, b.id AS other FROM {b} b LEFT JOIN {a} a ON a.id < b.id - 240 AND b.g = 1",
    "SELECT count(*) AS n, sum(a.x * b.id) AS t FROM {a} a JOIN {b} b ON a.id * 0 = b.id * 0",
    "SELECT a.id, c.s FROM {a} a CROSS JOIN {c} c WHERE a.id % 97 = 0 AND c.g = 2",
    "SELECT a.id, b.s, c.x FROM {c} c, {a} a, {b} b WHERE a.k = b.k AND c.k = b.k AND c.g < 3",
    "SELECT p.id, q.id AS other FROM {a} p JOIN {a} q ON p.k = q.k AND p.id < q.id",
    "SELECT p.id, q.s, r.x FROM {a} p JOIN {a} q ON p.k = q.k LEFT JOIN {a} r ON r.id = q.k",
    "SELECT k, a.id FROM {a} a FULL JOIN {b} b USING (k)",
    "SELECT a.id, t.one FROM {a} a LEFT JOIN (SELECT k, 1 AS one FROM {b} b) t ON a.k = t.k",
    "SELECT p.g, p.n, q.n AS m FROM (SELECT g, count(*) AS n FROM {a} a GROUP BY g) p "
    "JOIN (SELECT g, count(*) AS n FROM {a} a GROUP BY g) q ON p.n < q.n",
    "SELECT a.id, v.name FROM {a} a JOIN (VALUES (1, 'p'), (2, 'q')) v(g, name) ON a.g = v.g",
    "SELECT count(*) AS n, count(x) AS m, sum(x) AS t, min(s) AS lo FROM {c} c WHERE id < 0",
    "SELECT k, s, count(*) AS n, max(x) AS hi, max(s) AS last FROM {a} a GROUP BY k, s",
    "SELECT g, count(DISTINCT k) AS n, sum(DISTINCT x) AS t FROM {a} a GROUP BY g",
    "SELECT count(DISTINCT k) AS n, string_agg(s, ',' ORDER BY x DESC, id) AS t FROM {a} a",
    "SELECT g, sum(x) FILTER (WHERE s < 'x') AS t FROM {a} a GROUP BY g HAVING count(*) > 1",
    "SELECT DISTINCT k, s FROM {a} a",
    "SELECT DISTINCT ON (k) k, id FROM {a} a ORDER BY k, x DESC, id",
    "SELECT id, s FROM {a} a ORDER BY s DESC NULLS LAST, x NULLS FIRST, id",
    "SELECT id FROM {a} a ORDER BY x, id LIMIT 7 OFFSET 3",
    "SELECT id FROM {a} a ORDER BY id DESC LIMIT 100",
    "SELECT id FROM {a} a ORDER BY id LIMIT 0",
    "SELECT id FROM (SELECT id FROM {a} a ORDER BY x, id LIMIT 9) t ORDER BY id OFFSET 2",
    *(
        f"SELECT k, g FROM {{a}} a {operation} {every} SELECT k % 50, g FROM {{b}} b"
        for operation in ("UNION", "INTERSECT", "EXCEPT")
        for every in ("", "ALL")
    ),
    "SELECT g FROM {a} a INTERSECT ALL SELECT g FROM {b} b EXCEPT ALL SELECT g FROM {c} c",
    *(
        f"SELECT id, a.k {test} (SELECT b.k FROM {{b}} b WHERE {where}) AS holds FROM {{a}} a"
        for test in ("IN", "NOT IN", ">= ALL", "< ANY", "= ALL", "<> ANY")
        for where in ("true", "b.k > 9", "b.id < 0", "b.g = a.g AND b.x > 90")
    ),
    "SELECT id FROM {c} c WHERE s LIKE ANY (SELECT b.s || '%' FROM {b} b WHERE b.g = 1)",
    "SELECT id, k FROM {c} c WHERE k <> 3 AND g >= 1 AND g <= 3 AND id > -1 AND x < 50",
    "SELECT id FROM {a} a WHERE EXISTS (SELECT 1 FROM {a} o WHERE o.k = a.k AND o.id > a.id)",
    "SELECT id FROM {a} a WHERE NOT EXISTS (SELECT * FROM {b} b WHERE b.k = a.k)",
    "SELECT id FROM {c} c WHERE EXISTS (SELECT 1 FROM {b} b WHERE b.x > c.x + 60)",
    "SELECT id FROM {a} a WHERE x > (SELECT avg(o.x) FROM {a} o WHERE o.g = a.g)",
    "SELECT id FROM {a} a WHERE x = (SELECT max(o.x) FROM {a} o)",
    "SELECT id, (SELECT b.s FROM {b} b WHERE b.k = a.k ORDER BY b.id LIMIT 1) AS s FROM {a} a",
    "SELECT id, (SELECT count(*) FROM {b} b JOIN {c} c ON b.k = c.k WHERE b.g = a.g AND c.g IN "
    "(SELECT o.g FROM {a} o WHERE o.k = a.k)) AS n FROM {a} a WHERE id % 9 = 0",
    "WITH t AS (SELECT k, count(*) AS n FROM {a} a GROUP BY k) "
    "SELECT k FROM t WHERE n >= ALL (SELECT n FROM t)",
    *(
        f"SELECT id, {call} OVER (PARTITION BY g ORDER BY s) AS v FROM {{a}} a"
        for call in ("rank()", "dense_rank()", "percent_rank()", "cume_dist()", "sum(x)")
    ),
    "SELECT id, row_number() OVER w AS n, ntile(7) OVER w AS tile, lag(s) OVER w AS p, "
    "lead(x, 2, -1) OVER w AS q, lag(id, (id % 5 - 2)::int) OVER w AS r FROM {a} a "
    "WINDOW w AS (PARTITION BY g ORDER BY x, id)",
    *(
        "SELECT id, sum(x) OVER w AS t, max(s) OVER w AS hi, first_value(s) OVER w AS p, "
        "last_value(k) OVER w AS q, nth_value(id, 2) OVER w AS r, count(*) FILTER (WHERE k > 9) "
        f"OVER w AS n FROM {{b}} b WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN {frame})"
        for frame in (
            "2 PRECEDING AND 1 FOLLOWING",
            "3 PRECEDING AND 2 PRECEDING",
            "2 FOLLOWING AND UNBOUNDED FOLLOWING",
            "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
        )
    ),
    "SELECT g, sum(count(*)) OVER () AS n FROM {a} a GROUP BY g",
]


def _condition(random, names):
    t, u = random.choice(names), random.choice(names)
    table = f"{{{random.choice(TABLES)}}}"
    return random.choice(
        [
            f"{t}.g < {random.randrange(1, 5)}",
            f"{t}.x > {u}.g * 9",
            f"({t}.s < 'x' OR {u}.k IS NULL)",
            f"{t}.k IN (SELECT i.k FROM {table} i WHERE i.g > 0)",
            f"NOT EXISTS (SELECT 1 FROM {table} i WHERE i.k = {t}.k AND i.g <> {u}.g)",
            f"{t}.x < (SELECT max(i.x) - 20 FROM {table} i WHERE i.g = {u}.g)",
        ]
    )


def _select(random, depth):
    """Its columns are k, g, x and s, like a table's."""
    names = [f"t{depth}{n}" for n in range(random.randrange(1, 4))]
    source = ""
    for n, name in enumerate(names):
        nests = depth > 0 and random.random() < 0.3
        table = f"({_query(random, depth - 1)})" if nests else f"{{{random.choice(TABLES)}}}"
        if n == 0:
            source = f"{table} {name}"
            continue
        other = random.choice(names[:n])
        more = random.choice(["", "", f" AND {name}.g = {other}.g", f" AND {name}.x < {other}.x"])
        kind = random.choice(["", "", "LEFT", "RIGHT", "FULL"])
        source += f" {kind} JOIN {table} {name} ON {name}.k = {other}.k{more}"
    where = " AND ".join(_condition(random, names) for _ in range(random.randrange(3))) or "true"
    k, g, x, s = (f"{random.choice(names)}.{column}" for column in "kgxs")
    items, rest = random.choice(
        [
            (f"{k}, {g}, {x}, {s}", ""),
            (f"DISTINCT {k}, {g}, {x} + 1 AS x, {s}", ""),
            (f"{k}, count(*) AS g, sum({x}) AS x, min({s}) AS s", f"GROUP BY {k}"),
            (f"{k}, count(DISTINCT {g}) AS g, max({x}) AS x, {s}", f"GROUP BY {k}, {s}"),
            (f"{k}, rank() OVER (PARTITION BY {g} ORDER BY {s}) AS g, {x}, {s}", ""),
            (f"{k}, {g}, {x}, {s}", f"ORDER BY 3 DESC, 1, 2, 4 LIMIT {random.randrange(200)}"),
        ]
    )
    return f"SELECT {items} FROM {source} WHERE {where} {rest}"


def _query(random, depth):
    if random.random() < 0.8:
        return _select(random, depth)
    operation = random.choice(["UNION", "INTERSECT", "EXCEPT"]) + random.choice(["", " ALL"])
    return f"({_select(random, depth)}) {operation} ({_select(random, depth)})"


def queries(random, count):
    return [_query(random, 1) for _ in range(count)]
