"""Expressions for test_flow_sql_output.py, over the table v."""

TABLE = r"""
CREATE TABLE v (id int, i int, big bigint, n numeric(12,2), f double precision, s text, p text,
    c char(6), b boolean, d date, t timestamp, h time);
INSERT INTO v VALUES
    (1, 7, 3, 12.50, 2.5, 'hello World', 'l', 'ab', true,
        '2024-01-31', '2024-01-31 13:05:09', '13:05:09'),
    (2, -7, -2, -0.05, -3.5, '', '', '', false,
        '2023-12-31', '2024-02-29 00:00:00', '00:00:00'),
    (3, 0, 1, 100, 0.75, 'a*b[c]?%_', '%', 'abcdef', true,
        '2024-03-31', '2021-01-03 23:59:59', '23:59:59'),
    (4, 2, 14, 0.10, 4, ' a,b,,c ', ',', 'a b', false,
        '2000-02-29', '1969-12-31 12:00:00', '12:00:00'),
    (5, 3, 2, 0.30, 1e6, 'é日😀 x', 'é', 'é', true,
        '2024-01-31', '2024-01-31 00:00:00', '01:00:00'),
    (6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
"""


def _each(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(" ;; ")]


EVERYDAY = _each(r"""
    i + 1 ;; i - (big - 1) ;; -(-i) ;; i - -1 ;; i * (big + 2) ;; i / 2 ;; i / big ;; i % big
    i / (big * 2) ;; n / 3 ;; n / big ;; i / 2.0 ;; i / 2::numeric ;; i / 2::float8 ;; f / big
    n % 3 ;; n * 3 = 0.3 ;; n + 0.2 = 0.3 ;; n * n - n ;; n BETWEEN 0.4 - 0.3 AND 0.2 + 0.1
    mod(i, 4) ;; i * 3000000000 ;; i * 1000000000::bigint ;; div(n, 2) ;; (i & 3) + 1
    i | big & 6 ;; i # 5 ;; ~i ;; n::int ;; f::int ;; f::bigint ;; (f * 3)::numeric(10,1)
    n::numeric(10,1) ;; b::int ;; i::boolean ;; i::text ;; n::text || 'x' ;; b::text ;; d::text
    t::text ;; s::varchar(3) ;; f::text || 'x' ;; (i::text || '1')::int ;; (n::text)::numeric
    (d::text)::date ;; t::date ;; d::timestamp ;; t::time ;; floor(f)::int ;; c::text || '.'
    s::char(2) = 'he' ;; c = 'ab' ;; length(c) ;; abs(i) ;; abs(n) ;; sign(f) ;; ceil(n)
    floor(n) ;; round(n) ;; round(f) ;; round(n, 1) ;; round(n, -1) ;; trunc(n) ;; trunc(n, 1)
    power(f, 2) ;; big ^ 2 ;; sqrt(abs(f)) ;; ln(abs(f)) ;; log(abs(f)) ;; exp(i)
    sin(f) + atan2(f, 2) ;; degrees(f) ;; pi() * f ;; greatest(i, big) ;; least(i, big, 1)
    greatest(s, p) ;; nullif(i, 0) ;; coalesce(i, big, 9) ;; i IN (7, 2) ;; i NOT IN (7, NULL)
    NOT i IN (7, 2) ;; i NOT BETWEEN 0 AND big ;; s IN ('', p) ;; i IS DISTINCT FROM big
    i IS NOT DISTINCT FROM NULL ;; (i > 0) IS NOT TRUE ;; (i > 0) = b ;; NOT b IS NULL
    (NOT b) IS NULL ;; b AND (i > 0 OR big > 0) ;; b OR i > 0 AND big > 0 ;; b IS FALSE
    CASE WHEN b THEN n ELSE 0 END / 4 ;; CASE i WHEN 7 THEN 'x' WHEN 0 THEN 'y' END ;; s < p
    s || i || n || d ;; s || (i + 1) ;; concat(s, i, NULL, '-', n)
    concat_ws(', ', s, NULL, i) ;; length(s) ;; octet_length(s) ;; upper(left(p, 0) || 'a')
    lower(d::text || 'X') ;; substr(s, 2, 3) ;; substr(s, i) ;; substr(s, i, 4)
    substring(s FROM 2) ;; left(s, i) ;; right(s, i) ;; right(s, 2) ;; strpos(s, p)
    position(p IN s) ;; trim(s) ;; ltrim(s, 'h ') ;; rtrim(s) ;; replace(s, p, '-')
    lpad(s, 12) ;; lpad(s, i, 'xy') ;; rpad(s, i) ;; rpad(s, 14, p) ;; repeat(p, i) ;; ascii(s)
    chr(70 + i) ;; split_part(s, p, 1) ;; split_part(s, p, 2) ;; starts_with(s, p)
    overlay(s PLACING p FROM 2 FOR 3) ;; translate(s, 'l,é', '日L')
    jsonb_array_length(to_jsonb(string_to_array(s, ','))) ;; s LIKE 'h%' ;; s LIKE 'H%'
    s NOT LIKE '%o_W%' ;; s LIKE 'a*b[c]?\%\_' ;; s LIKE p || '%' ;; s LIKE '%!%%' ESCAPE '!'
    s ILIKE 'HELLO%' ;; s NOT ILIKE '%\%_' ;; d + 1 ;; d - i ;; d - date '2024-01-01'
    d + interval '1 month' ;; d - interval '1 year 1 day' ;; t + interval '1 month 2 hours'
    t - interval '90 minutes' ;; d + i * interval '1 month' ;; h + interval '1 hour' ;; d = t
    d < t ;; d <= date '2024-01-01' + interval '30 days' ;; d < timestamp '2024-01-31 00:00:01'
    t >= date '2024-01-31' ;; d IN ('2024-01-31', '2000-02-29') ;; extract(year FROM d) / 7
    extract(quarter FROM d) ;; extract(month FROM t) ;; extract(day FROM d)
    extract(dow FROM d) ;; extract(isodow FROM d) ;; extract(doy FROM d) ;; extract(week FROM t)
    extract(hour FROM t) ;; extract(second FROM t) ;; extract(epoch FROM t)
    date_part('YEAR', d) ;; date_trunc('year', t) ;; date_trunc('quarter', t)
    date_trunc('month', d)::date ;; date_trunc('week', t) ;; date_trunc('hour', t)
    date_trunc('second', t) ;; make_date(2020, 2, id) ;; to_char(t, 'YYYY-MM-DD HH24:MI:SS')
    to_char(d, 'DD/MM/YYYY') ;; d < current_date + 40000
    to_date(to_char(d, 'DD.MM.YYYY'), 'DD.MM.YYYY') ;; to_date(to_char(d, 'YYYYMM'), 'yyyymm')
    to_timestamp(to_char(t, 'MM/DD/YYYY HH24:MI'), 'MM/DD/YYYY HH24:MI')::timestamp
    random() < 2 ;; floor(random())::int ;; (random() * 0.4)::int ;; sum(n) OVER (ORDER BY id)
    lag(s, 2, 'none') OVER (ORDER BY i DESC) ;; rank() OVER (ORDER BY b)
""")

AGGREGATES = _each("""
    count(*) ;; count(DISTINCT b) ;; sum(i) / count(*) ;; sum(big) / 4 ;; sum(n) = 112.85
    avg(i) ;; min(s) ;; max(d) ;; bool_and(b) ;; bool_or(b) ;; every(i > 0)
    sum(n) FILTER (WHERE b) ;; variance(i) ;; var_pop(n) ;; stddev(i) FILTER (WHERE id > 1)
    stddev_pop(big) ;; string_agg(s, '|' ORDER BY i DESC)
    string_agg(DISTINCT d::text, ', ' ORDER BY d::text) ;; 1 + 1
""")

ONLY_POSTGRES = _each(r"""
    i << 2 ;; big >> 1 ;; cbrt(f) ;; log(2, abs(n)) ;; log10(abs(f))
    width_bucket(f, 0, 10, 5) ;; ceiling(f) ;; pow(f, 2) ;; radians(f)
    cos(f) + tan(f) + cot(f) + atan(f) + asinh(f) + tanh(f) ;; sinh(i) + cosh(i)
    asin(i / 9.0) + acos(i / 9.0) + atanh(i / 9.0) + acosh(abs(f) + 1) ;; f::real * 1.1::real
    f = 'NaN' ;; n < 'Infinity' ;; initcap(s) ;; reverse(s) ;; translate(s, 'lo', 'ol')
    to_hex(i) ;; to_hex(big) ;; format('%s-%s', s, i) ;; char_length(s) + character_length(s)
    c ;; c LIKE 'ab' ;; (SELECT max(x) FROM (VALUES ('a'::char(3)), ('b'::char(3))) l (x))
    'a'::char(3) ;; s::char(20) ;; s ~ '^h' ;; s ~* 'WORLD' ;; s !~ '\s' ;; s !~* 'A'
    s SIMILAR TO '(h|a)%' ;; regexp_like(s, 'L', 'i') ;; regexp_replace(s, '(l+)', '<\1>', 'g')
    regexp_substr(s, '\w', 2) ;; substring(s FROM 'l+')
    to_jsonb(regexp_match(s, '(l+)(o)')) ->> 1 ;; to_jsonb(string_to_array(s, ',', '')) -> i
    (SELECT count(e.value) FROM jsonb_array_elements(jsonb_build_array(s, i)) e)
    jsonb_build_object('a', i, 'b', jsonb_build_array(s, n)) -> 'b' ->> 0 ;; to_jsonb(s)
    jsonb_typeof(to_jsonb(n)) ;; jsonb_build_object('a', jsonb_build_array(i)) #>> '{a,0}'
    jsonb_build_array(i) #> '{0}' ;; jsonb_build_array(s) ? ''
    jsonb_build_array(i, 1) @> '[7]' ;; to_jsonb(i) <@ '[7]' ;; to_jsonb(i) || '[1]'
    jsonb_array_length(jsonb_build_array(i))
    jsonb_extract_path_text(jsonb_build_object('a', s), 'a')
    jsonb_extract_path(jsonb_build_object('a', s), 'a') ;; (i::text)::jsonb::int ;; t - d
    age(t, d::timestamp) ;; (t - d) * 2 / 3 ;; -(t - d) ;; d + h ;; t + interval '0.5 seconds'
    t AT TIME ZONE 'Asia/Kolkata' ;; date_bin('7 days', t, '2001-01-01')
    extract(century FROM t) ;; date_trunc('day', t::timestamptz, 'Asia/Kolkata')
    to_timestamp(f) ;; t::timestamp(0) ;; make_time(id, 2, 3.5)
    make_timestamp(2020, id, 1, 2, 3, 4) ;; make_timestamptz(2020, id, 1, 2, 3, 4, 'UTC')
    make_interval(id, 2) ;; to_char(t, 'FMDay DD Mon') ;; to_char(n, '990.00')
    to_date(d::text, 'YYYY-MM-DD') ;; t < now() + '99 years'
    to_timestamp(d::text, 'YYYY-MM-DD') ;; jsonb_agg(s) OVER (ORDER BY id)
    jsonb_object_agg(id, s) OVER () ;; var_samp(i) OVER () + stddev_samp(i) OVER ()
""")

# Each is a script whose last query shows what the rest has done.
SCRIPTS = [
    """CREATE TABLE copy AS SELECT id, n * 2 AS twice FROM v WHERE b;
       INSERT INTO copy SELECT id + 10, twice FROM copy;
       UPDATE copy SET twice = twice + 1 WHERE id > 10; DELETE FROM copy WHERE id = 3;
       SELECT * FROM copy ORDER BY id""",
    """CREATE TEMP TABLE before AS SELECT id FROM copy; TRUNCATE copy;
       INSERT INTO copy VALUES (99, 1);
       SELECT id FROM before UNION ALL SELECT id FROM copy ORDER BY 1""",
    """CREATE VIEW total AS SELECT count(*) AS n, sum(twice) AS t FROM copy;
       CREATE TEMP TABLE early AS SELECT * FROM total; INSERT INTO copy VALUES (1, 2), (3, NULL);
       SELECT * FROM early UNION ALL SELECT * FROM total ORDER BY 1""",
    """CREATE TABLE kept (a int, b text NOT NULL DEFAULT 'it''s', c numeric(5,1) UNIQUE,
           e date DEFAULT '2020-02-02', PRIMARY KEY (b, a));
       INSERT INTO kept (a, c) SELECT id, n FROM v; SELECT * FROM kept ORDER BY a""",
    """CREATE TEMP TABLE old AS SELECT a FROM kept; DROP TABLE kept; DROP TABLE IF EXISTS kept;
       CREATE TABLE kept AS SELECT max(a) AS top FROM old; SELECT * FROM kept""",
    """CREATE TEMP TABLE drawn AS SELECT id, random() AS r FROM v;
       CREATE TABLE one AS SELECT * FROM drawn; CREATE TABLE two AS SELECT * FROM drawn;
       SELECT count(*) FROM one JOIN two USING (id, r)""",
    """CREATE TABLE ranks AS SELECT id, id * 2 AS n, i FROM v;
       UPDATE ranks SET n = (SELECT sum(o.n) FROM ranks o WHERE o.id <= ranks.id), i = n
           WHERE id > 1;
       WITH t AS (SELECT max(n) AS n FROM ranks) DELETE FROM ranks WHERE n IN (SELECT n FROM t);
       UPDATE ranks SET i = v.big FROM v WHERE v.id = ranks.id + 2; UPDATE ranks SET id = -id;
       DELETE FROM ranks USING ranks o WHERE o.id = ranks.id + 4; DELETE FROM ranks WHERE false;
       SELECT * FROM ranks ORDER BY id""",
    "SELECT count(*) FROM (SELECT random() AS r FROM v) x WHERE r <> r",
    "SELECT x.id FROM (SELECT id, -id AS s FROM v ORDER BY v.s, id LIMIT 4) x ORDER BY s LIMIT 2",
    "SELECT -id AS id FROM v ORDER BY v.id",
    "SELECT 5 AS five, count(*) FROM v WHERE id < 0 GROUP BY 1",
    "SELECT 5 AS five FROM (SELECT count(*) FROM v) x",
    "SELECT (SELECT sum(y) FROM (SELECT o.i AS y FROM v) x) AS t FROM v o ORDER BY id",
    """SELECT b, (SELECT max(id) FROM v WHERE id < g.n)
       FROM (SELECT b, count(*) n FROM v GROUP BY b) g""",
    "SELECT b FROM v GROUP BY b HAVING count(*) >= ALL (SELECT i FROM v WHERE i < 4)",
    "SELECT count(*), sum(g) FROM generate_series(1, 5000) AS g",
    "SELECT * FROM (VALUES (1, NULL::date), (NULL, '2020-01-01')) x (a, b) ORDER BY a DESC",
    "SELECT p.id, q.id FROM (SELECT * FROM v WHERE b) p RIGHT JOIN v q ON p.id = q.id + 2",
    """SELECT id FROM v UNION SELECT i FROM v INTERSECT SELECT big FROM v
       ORDER BY 1 LIMIT 3 OFFSET 1""",
]
