"""Queries on rows with NULLs and odd values, where Pig's own rules are not SQL's."""

SCHEMA = """
CREATE TABLE t (id int NOT NULL, n int, price numeric(8,2), x float8, s text, code char(4),
                ok boolean, day date, seen timestamp);
CREATE TABLE u (k int, amount numeric, "group" text);
CREATE TABLE nothing (k int, amount numeric);
"""

TABLES = {
    "t": """id,n,price,x,s,code,ok,day,seen
1,7,1.5,2.5,"it's $HOME, ""dear"" \\",ab  ,t,2020-01-31,2020-01-31 10:20:30.5
2,,,,,,,,
3,-7,1.50,-0.5,a.b%c,abcd,f,2021-12-05,2021-12-05 00:00:00
4,7,-2.45,16, é ,b,true,2020-02-29,1969-12-31 23:59:10
5,0,100,0.25,abc,ab,f,2020-01-31,
""",
    "u": "k,amount,group\n7,1.500,x\n7,100.0,y\n,1.5,\n9,,x\n",
    "nothing": "k,amount\n",
}


def each_row(*expressions):
    return f"SELECT id, {', '.join(expressions)} FROM t ORDER BY id;"


QUERIES = {
    "logic": each_row(
        "n > 0, NOT ok, ok OR n IS NULL, ok AND n > 0, (n > 0) IS TRUE, ok IS NOT FALSE",
        "ok = (n > 0), n IS DISTINCT FROM 7",
        "n IS DISTINCT FROM id, n IN (0, 7), n NOT IN (7, NULL)",
    ),
    "choices": each_row(
        "CASE WHEN n > 0 THEN 'up' ELSE 'not' END, CASE WHEN ok THEN n END",
        "NOT (n IN (7, 8)), CASE WHEN n NOT IN (7, 8) THEN 1 ELSE 0 END",
        "CASE WHEN NOT ok THEN 1 WHEN n IN (7, 8) OR x < 0 THEN NULL ELSE 3 END",
        "CASE n WHEN 7 THEN price WHEN 0 THEN 0 END, coalesce(n, id), coalesce(s, code, 'none')",
        "nullif(n, 7), nullif(id, n), greatest(n, id, 2), least(price, 1)",
    ),
    "numbers": each_row(
        "n / 2, n % 2, id - (n - 1), -n, id - -1, abs(n), price / 3, price * n, x * price",
        "round(price, 1), round(price), trunc(price, 1), floor(price), ceil(price), sign(price)",
        "round(x), x::int, price::int, x::numeric(6,1), (price / 7)::numeric(9,3), power(x, 2)",
        "n + -2147483641, n::bigint * 3000000000, ok::int",
    ),
    "texts": each_row(
        r"s || '$x\''', length(s), upper(code), substr(s, 2, 2), substr(s, 9), substr(s, n, 9)",
        "left(s, 2), left(s, -1), right(s, 2), strpos(s, 'b'), trim(s), lpad(s, 4), reverse(s)",
        "replace(s, '.', '$1'), s::varchar(2), concat(s, n, ok), concat_ws('-', code::text, n)",
    ),
    "patterns": each_row(
        r"s LIKE 'a.%', s LIKE '%\%_', s NOT LIKE '%$HOME%', s ILIKE 'AB_', code LIKE 'ab  '",
        r"s ~ '^a.*c$', s !~* '[[:alpha:]]B', regexp_replace(s, '(a)(.)', '\2\1$', 'g')",
    ),
    "times": each_row(
        "day, seen, day + 1, day - n, day + interval '1 month', seen - interval '1 day 90 minutes'",
        "day - date '2020-01-01', extract(year FROM day), extract(dow FROM day), seen::date",
        "extract(second FROM seen), extract(quarter FROM day), date_trunc('month', seen)",
        "to_char(seen, 'DD/MM/YYYY HH24:MI'), day < seen",
    ),
    "padding": each_row("lpad(n::text, 3, '0'), rpad(s, 7, '$.'), lpad(s, 6, 'xy')"),
    "nulls last": "SELECT id FROM t ORDER BY n, price DESC, id;",
    "nulls first": "SELECT id FROM t ORDER BY n DESC, ok NULLS FIRST, id LIMIT 3 OFFSET 1;",
    "decimal keys": "SELECT price, count(*) FROM t GROUP BY price ORDER BY 1;",
    "keys of any scale": "SELECT amount, count(*), count(k) FROM u GROUP BY 1 ORDER BY 1;",
    "decimal join": "SELECT id, k FROM t JOIN u ON price = amount ORDER BY 1, 2;",
    "null keys": 'SELECT id, k, "group" FROM t FULL JOIN u ON n = k ORDER BY 1, 2, 3;',
    "self join": """
        SELECT a.id, b.id FROM t a LEFT JOIN t b ON a.n = b.n AND a.id < b.id ORDER BY 1;""",
    "summaries": """
        SELECT n, ok IS NULL, count(*), count(DISTINCT price), sum(DISTINCT price), avg(id),
               min(day), max(s), bool_and(ok), count(*) FILTER (WHERE x > 1),
               sum(id) FILTER (WHERE NOT ok), string_agg(code::text, '+' ORDER BY id DESC)
        FROM t GROUP BY 1, 2 ORDER BY 1;""",
    "deviation": "SELECT stddev_samp(x), var_pop(n) FROM t;",
    "total of no rows": "SELECT count(*), count(DISTINCT k), sum(amount), avg(k) FROM nothing;",
    "scalars": """
        SELECT id, (SELECT max(k) FROM nothing), (SELECT count(*) FROM nothing),
               (SELECT count(*) FROM u WHERE k = n)
        FROM t WHERE id < (SELECT avg(k) - 3 FROM u) ORDER BY id;""",
    "not in": """
        SELECT id, n NOT IN (SELECT k FROM u), n IN (SELECT k FROM nothing) FROM t ORDER BY 1;""",
    "sets": """
        SELECT n FROM t UNION ALL SELECT n FROM t EXCEPT ALL SELECT k FROM u ORDER BY 1;""",
    "no field needed": """
        SELECT 0 FROM u UNION ALL SELECT a.k FROM u a, u b WHERE a.k > 7 ORDER BY 1;""",
    "ranks": """
        SELECT id, rank() OVER (ORDER BY n), dense_rank() OVER (ORDER BY n),
               row_number() OVER (ORDER BY price DESC, id) FROM t ORDER BY id;""",
    "windows": "SELECT id, sum(id) OVER (PARTITION BY n ORDER BY id) FROM t ORDER BY id;",
    "one row": 'SELECT 1 AS "order by", \'a;b -- c\' AS "1st", NULL::int AS cat, 2.5 AS filter;',
    "given rows": """
        SELECT * FROM (VALUES (1, 'a', date '2020-01-02'), (2, NULL, NULL)) v (a, b, c)
        ORDER BY a;""",
}
