-- Each gives what PostgreSQL gives. {t} and {u} stand for the tables, or a window over each.
SELECT k, count(*) n, sum(v) s, min(name) FROM {t} t GROUP BY 1 HAVING count(*) > 1 ORDER BY n
    DESC, k LIMIT 3;
SELECT upper(name) AS who, count(*) FROM {t} t GROUP BY who;
SELECT v % 3 AS v, count(*) FROM {t} t GROUP BY v;
SELECT t.id, u.w FROM {t} t LEFT JOIN {u} u ON t.k = u.k AND u.w > 3;
SELECT k, t.id, u.id AS other FROM {t} t FULL JOIN {u} u USING (k);
SELECT k, count(w) FROM {t} t RIGHT JOIN {u} u USING (k) GROUP BY k;
SELECT name, w FROM {t} t, {u} u WHERE t.k = u.k AND v > 10;
SELECT name, sum(w) FROM {t} t JOIN {u} u ON t.k = u.k GROUP BY t.name;
SELECT t.id, u.id AS o FROM {t} t JOIN {u} u ON t.day = u.day + INTERVAL '1 day';
SELECT id FROM {t} t WHERE v > (SELECT avg(v) FROM {t} x WHERE x.k = t.k);
SELECT id FROM {t} t WHERE NOT EXISTS (SELECT * FROM {u} u WHERE u.k = t.k);
SELECT id, k NOT IN (SELECT k FROM {u} u WHERE k > 0) AS x FROM {t} t;
SELECT id, k IN (SELECT k FROM {u} u) AS x, v >= ALL (SELECT w FROM {u} u) AS y FROM {t} t;
SELECT id, (k, v % 5) IN (SELECT k, w FROM {u} u) AS x FROM {t} t;
SELECT id FROM {t} t WHERE (k, v) NOT IN (SELECT k, max(v) FROM {t} x WHERE k IS NOT NULL GROUP BY
    k);
SELECT k, (SELECT count(*) FROM {u} u WHERE u.k = t.k) FROM {t} t GROUP BY k;
SELECT id, v FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY v DESC, id) rn FROM {t} t)
    s WHERE rn <= 2;
WITH c AS (SELECT k, count(*) n FROM {t} t GROUP BY k) SELECT k, n FROM c WHERE n >= ALL (SELECT n
    FROM c);
WITH a AS (SELECT * FROM {t} t WHERE v > 5), b AS (SELECT * FROM a WHERE k > 1) SELECT b.id,
    a.name FROM a JOIN b ON a.id = b.id + 1;
SELECT DISTINCT ON (k) k, id FROM {t} t ORDER BY k, v DESC NULLS LAST, id;
SELECT DISTINCT k, name FROM {t} t ORDER BY name, 1 LIMIT 4 OFFSET 1;
SELECT k FROM {t} t UNION SELECT w FROM {u} u ORDER BY 1 LIMIT 5;
SELECT k FROM {t} t EXCEPT ALL SELECT k FROM {u} u;
SELECT k FROM {t} t INTERSECT SELECT k FROM {u} u;
SELECT k, count(*) FROM (SELECT * FROM {u} a UNION ALL SELECT * FROM {u} b) s GROUP BY k;
SELECT id, label FROM {t} t JOIN (VALUES (1, 'one'), (2, 'two'), (3, NULL)) x (k, label) ON x.k =
    t.k;
SELECT id, sum(v) OVER w, lag(v, 1, 0) OVER w, rank() OVER (ORDER BY k), max(v) OVER (w ROWS
    BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM {t} t WINDOW w AS (PARTITION BY k ORDER BY id);
SELECT k, sum(v), sum(sum(v)) OVER () AS total, rank() OVER (ORDER BY sum(v) DESC) FROM {t} t
    GROUP BY k;
SELECT k, string_agg(name, ',' ORDER BY id DESC), count(DISTINCT name), count(*) FILTER (WHERE v >
    9) AS big FROM {t} t GROUP BY k;
SELECT id, e FROM {t} t, jsonb_array_elements_text(tags) e;
SELECT id, e FROM {t} t LEFT JOIN LATERAL jsonb_array_elements_text(t.tags) e ON true;
SELECT e, count(*) FROM {t} t CROSS JOIN jsonb_array_elements_text(tags) AS e GROUP BY e;
SELECT id, (SELECT count(*) FROM jsonb_array_elements(t.tags) e) FROM {t} t;
SELECT id, CASE k WHEN 1 THEN 'a' WHEN 2 THEN name END, coalesce(v, 0.5), nullif(k, 2),
    greatest(k, v, 3), k IS DISTINCT FROM 1 AS d FROM {t} t;
SELECT id, v NOT BETWEEN SYMMETRIC 15 AND 5 AS a, k NOT IN (1, NULL) AS b, (k, v) <= (2, 10) AS c,
    k = ANY (ARRAY[1, 3]) AS d, (v > 3) IS NOT UNKNOWN AS e FROM {t} t;
SELECT id, name LIKE 'a!_%' ESCAPE '!' AS a, name NOT ILIKE 'B%' AS b, name SIMILAR TO '(a|b)%' AS
    c, substring(name FROM 2 FOR 2), trim(LEADING 'a' FROM name), position('b' IN name),
    overlay(name PLACING 'x' FROM 1), name || '!' AS f FROM {t} t;
SELECT id, extract(DOW FROM day), extract(epoch FROM day)::bigint AS s, date(day)::text, (day AT
    TIME ZONE 'Europe/Paris')::text, day > DATE '2024-01-02' AS later, (day - INTERVAL '2'
    HOUR)::text AS x FROM {t} t;
SELECT date_trunc('month', day)::text AS m, count(*) FROM {t} t GROUP BY date_trunc('month', day);
SELECT count(*), max(v) FROM {t} t WHERE false;
SELECT s FROM (SELECT id, k FROM {t} t) s;
SELECT k, json_agg(s ORDER BY id) FROM (SELECT id, k FROM {t} t) s GROUP BY k;
SELECT id, (date_trunc('day', day AT TIME ZONE 'America/Lima') AT TIME ZONE 'America/Lima')::text
    FROM {t} t;
