"""Queries that Pig and Kettle cannot say as they are, on rows with NULLs and repeats.

`flow check` runs each on PostgreSQL, and again after its way through each language.
"""

import pytest
from tricky import TABLES, random_queries

SUBQUERIES = """
SELECT id FROM a WHERE x IN (SELECT x FROM b);
SELECT id FROM a WHERE x NOT IN (SELECT x FROM b);
SELECT id FROM a WHERE x NOT IN (SELECT x FROM b WHERE x < 3);
SELECT id FROM a WHERE x NOT IN (SELECT x FROM b WHERE id < 0);
SELECT id, x IN (SELECT x FROM b WHERE b.y = a.y) AS r FROM a;
SELECT id, (x, y) IN (SELECT x, y FROM b) AS r FROM a;
SELECT id FROM a WHERE (x, y) IN (SELECT x, y FROM b);
SELECT id, x > ALL (SELECT x FROM b WHERE b.y = a.y) AS r, x <> ANY (SELECT y FROM b) AS q FROM a;
SELECT id, (x > 1) < ALL (SELECT y > 0 FROM b WHERE b.s = a.s) AS r FROM a;
SELECT id, (SELECT count(*) + 1 FROM b WHERE b.x = a.x) AS r FROM a;
SELECT id FROM a WHERE 0 = (SELECT count(y) FROM b WHERE b.x = a.x);
SELECT id, (SELECT count(*) FROM b WHERE b.x = a.x HAVING count(*) < 2) AS r FROM a;
SELECT id, (SELECT sum(b.y + a.y) FROM b WHERE b.x < a.x OR a.x IS NULL) AS r FROM a;
SELECT id, (SELECT s FROM b WHERE b.x = a.x ORDER BY -id LIMIT 1) AS r FROM a;
SELECT id, (SELECT id FROM b WHERE b.x > a.x ORDER BY id OFFSET 1 LIMIT 1) AS r FROM a;
SELECT id, (SELECT b.x > 1 FROM b WHERE b.id = a.id + 2) AS r FROM a;
SELECT id, (SELECT max(id) FROM b WHERE b.x = a.x) AS r FROM a ORDER BY -id LIMIT 5;
SELECT id FROM a WHERE y = 1 OR NOT EXISTS (SELECT FROM b WHERE b.x = a.x AND b.y <> a.y);
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.x IS NOT DISTINCT FROM a.x AND b.id > 8);
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.x = a.x
    AND NOT EXISTS (SELECT FROM c WHERE c.y = b.y AND c.id > a.id));
SELECT id, (SELECT count(*) FROM (SELECT y FROM b WHERE b.x = a.x
    EXCEPT SELECT y FROM c WHERE c.id < a.id) u) AS r FROM a;
SELECT id, (SELECT count(*) FROM (SELECT * FROM b WHERE b.x = a.x) l
    FULL JOIN c ON c.y = l.y) AS r FROM a;
SELECT id, (SELECT max(n) FROM (SELECT count(*) AS n FROM b WHERE b.x = a.x) t) AS r FROM a;
SELECT x, sum((SELECT max(y) FROM b WHERE b.id < a.id)) AS r FROM a GROUP BY x
    HAVING count(*) >= (SELECT count(*) FROM c WHERE c.x = a.x);
SELECT a.id, b.id AS o FROM a LEFT JOIN b ON b.x = a.x
    AND b.id = (SELECT max(id) FROM c WHERE c.x = a.x AND c.y = b.y);
SELECT a.id, b.id AS o FROM a FULL JOIN b ON b.x = a.x AND b.y IN (SELECT y FROM c WHERE id < 4);
"""

GUARDS = """
SELECT id, CASE WHEN x <> 0 THEN (SELECT sum(b.y / a.x) FROM b WHERE b.id = a.id) END AS r FROM a;
SELECT id, CASE WHEN id < 0 THEN (SELECT sum(1 / x) FROM b) ELSE 7 END AS r FROM a;
SELECT id, (SELECT sum(6 / b.x) FROM b WHERE b.x = a.x) AS r FROM a WHERE x > 0;
SELECT id, CASE WHEN x <> 0 THEN 6 / x IN (SELECT y FROM b) END AS r FROM a;
SELECT a.id, b.id AS o FROM a JOIN b ON a.x = b.x WHERE CASE WHEN b.y > 0 THEN a.id / b.y > 1 END;
SELECT y, sum(6 / x) FILTER (WHERE x <> 0) AS r, avg(6 / x) FILTER (WHERE x > 0) AS q
    FROM a GROUP BY y;
"""

JOINS = """
SELECT a.id, b.id AS o, c.id AS p FROM a, c, b WHERE a.x = b.x AND b.y + 1 = c.y AND a.id < c.id;
SELECT a.id, b.id AS o FROM a, b WHERE a.x = b.x AND a.y = 1 OR b.x = a.x AND b.y = 2;
SELECT a.id, b.id AS o FROM a LEFT JOIN b ON a.x = b.x AND b.y > 0 AND a.y < 2;
SELECT a.id, b.id AS o FROM a RIGHT JOIN b ON a.x = b.x AND a.y < b.y;
SELECT a.id, b.id AS o FROM a LEFT JOIN b ON a.id > b.id + 8;
SELECT a.id, b.id AS o FROM a LEFT JOIN b ON a.y = 1;
SELECT a.id, b.id AS o FROM a FULL JOIN b ON a.x = b.x AND a.y > 0 AND b.y < 2;
SELECT a.id, b.id AS o FROM a FULL JOIN b ON a.x = b.x AND a.id < b.id WHERE a.y IS NULL;
SELECT a.id, b.id AS o FROM a FULL JOIN b ON a.x = b.x WHERE b.y > 0;
SELECT a.id, b.id AS o FROM a LEFT JOIN b ON a.s IS NOT DISTINCT FROM b.s AND a.x = b.id;
SELECT a.id FROM a, (SELECT count(*) AS n FROM b) t WHERE n > 99;
"""

GROUPS = """
SELECT x, y FROM a INTERSECT SELECT x, y FROM b;
SELECT x FROM a INTERSECT ALL SELECT x FROM b;
SELECT x, s FROM a EXCEPT SELECT x, s FROM b;
SELECT x FROM a EXCEPT ALL SELECT y FROM b;
SELECT count(*) AS n FROM (SELECT x, y FROM a UNION SELECT y, x FROM b) u;
SELECT x, sum(DISTINCT y) AS r, avg(DISTINCT id / 4) AS q, count(DISTINCT s) AS n FROM a GROUP BY x;
SELECT sum(DISTINCT y) FILTER (WHERE x > 1) AS r, count(*) FILTER (WHERE y > 9) AS n FROM a;
SELECT x % 2 AS k, avg(y) AS r, stddev(y) AS q, var_pop(id) AS v FROM a GROUP BY 1;
SELECT id FROM a ORDER BY x DESC, id OFFSET 3 LIMIT 4;
"""

WINDOWS = """
SELECT id, rank() OVER w AS r, dense_rank() OVER w AS d, percent_rank() OVER w AS p,
    cume_dist() OVER w AS c FROM a WINDOW w AS (PARTITION BY x ORDER BY y DESC);
SELECT id, dense_rank() OVER (ORDER BY s) AS d, ntile(5) OVER (ORDER BY id) AS n,
    row_number() OVER (PARTITION BY s ORDER BY id) AS r FROM a;
SELECT id, avg(y) OVER (PARTITION BY x) AS r, count(*) OVER () AS n FROM a;
SELECT id, sum(id) OVER (PARTITION BY x ORDER BY y) AS r FROM a;
SELECT id, count(y) OVER w AS n, max(y) OVER w AS m, first_value(y) OVER w AS f FROM a
    WINDOW w AS (PARTITION BY s ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING);
SELECT id, lag(y) OVER w AS r, lead(y, x, -1) OVER w AS q, last_value(y) OVER w AS l,
    nth_value(y, 2) OVER w AS n FROM a WINDOW w AS (PARTITION BY s ORDER BY id);
"""

SCRIPTS = {
    "subqueries": SUBQUERIES,
    "guards": GUARDS,
    "joins": JOINS,
    "groups": GROUPS,
    "windows": WINDOWS,
    "random": random_queries(seed=1, count=12),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_translations_keep_the_rows(local, database, name):
    database.sql(TABLES)
    local.write("queries.sql", SCRIPTS[name])
    local.etl("flow", "check", "queries.sql", "--db", database.url)


def convert(project, query, expect=0):
    project.write("schema.sql", TABLES.split("INSERT")[0])
    project.write("q.sql", query)
    arguments = ["q.sql", "--schema", "schema.sql", "--to", "pig"]
    return project.etl("flow", "convert", *arguments, expect=expect)


@pytest.mark.parametrize(
    ("query", "joins"),
    [
        ("SELECT a.id FROM a, c, b WHERE a.x = b.x AND b.y = c.y", 2),
        ("SELECT a.id FROM a, b WHERE a.x = b.x AND a.y = 1 OR a.x = b.x AND b.y = 2", 1),
        ("SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.x = a.x)", 1),
        ("SELECT id FROM a WHERE y > (SELECT max(y) FROM b WHERE b.x = a.x)", 1),
        ("SELECT a.id FROM a LEFT JOIN b ON a.x = b.x AND b.s LIKE 'p%'", 1),
    ],
)
def test_common_shapes_need_no_product_and_no_more_joins(local, query, joins):
    script = convert(local, query).stdout
    assert (script.count("= JOIN "), script.count("= CROSS ")) == (joins, 0), script


def test_a_subquery_that_draws_for_each_row_is_refused(local):
    query = "SELECT (SELECT sum(random()) FROM b WHERE b.x = a.x) FROM a"
    error = convert(local, query, expect=(1, 2)).stderr
    assert "q.sql:1:" in error
    assert "random() would be drawn for other rows" in error


@pytest.mark.parametrize(
    "query",
    [
        "SELECT r - r AS d FROM (SELECT random() AS r FROM a) t",
        "SELECT t.id FROM (SELECT id, random() AS r FROM a) t, b WHERE r > b.x AND r < b.y",
        "SELECT id FROM a WHERE floor(random() * 3) NOT IN (SELECT x FROM b)",
        "SELECT rank() OVER (PARTITION BY x ORDER BY random()) FROM a",
    ],
)
def test_a_random_number_is_drawn_once(local, query):
    assert convert(local, query).stdout.count("RANDOM()") == 1


def test_a_lost_error_is_noted(local):
    query = "SELECT (SELECT y FROM b WHERE b.x = a.x) FROM a"
    assert "has several rows" in convert(local, query).stderr


def test_reads_after_writes_see_what_was_written(local, database):
    database.sql(TABLES)
    local.write(
        "load.sql",
        """
        CREATE TABLE scratch (x integer, n bigint);
        SELECT count(*) AS n FROM scratch;
        INSERT INTO scratch SELECT x, count(*) FROM a GROUP BY x;
        INSERT INTO scratch SELECT y, id FROM b;
        CREATE TABLE totals AS SELECT x, sum(n) AS n FROM scratch GROUP BY x;
        INSERT INTO totals SELECT 9, max(n) FROM totals;
        DROP TABLE scratch;
        SELECT * FROM totals;
        """,
    )
    local.etl("flow", "check", "load.sql", "--db", database.url)
