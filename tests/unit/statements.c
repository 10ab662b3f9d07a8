/* From SQL to plans, and to errors at their places. */
#include "sql/parse.h"
#include "unit.h"

#ifdef HAVE_PG_QUERY

/* A text that begins with '?' is a condition. For the notation of plans, see plans.c. */
static const struct {
    const char *sql, *plan;
} plans[] = {
    {"SELECT a, -5 AS Neg, b.C.d, t.e, \"x\"\"y\", authors.0.Name, 2 * 3 + 1 Level FROM t "
     "WHERE Value > 1.50",
     "t a#0 b.C.d#1 e#2 x\"y#3 authors.0.Name#4 Value#5 | filter >(Value#5 1.50) | project "
     "a#6=a#0 Neg#7=-5 d#8=b.C.d#1 e#9=e#2 x\"y#10=x\"y#3 Name#11=authors.0.Name#4 "
     "Level#12=7"},
    {"SELECT user, user.name AS n, order.id, t.end, desc, from, to AS Type FROM t WHERE "
     "limit = 1 ORDER BY desc DESC",
     "t user#0 user.name#1 order.id#2 end#3 desc#4 from#5 to#6 limit#7 | filter =(limit#7 "
     "1) | sort desc:desc#4:nulls | project user#8=user#0 n#9=user.name#1 id#10=order.id#2"
     " end#11=end#3 desc#12=desc#4 from#13=from#5 Type#14=to#6"},
    {"SELECT t, \"my-in\".x, big.y FROM T, \"my-in\", route.big",
     "{{t t#0} {my-in x#1} join} {route.big y#2} join | project t#3=t#0 x#4=x#1 y#5=y#2"},
    {"SELECT * FROM TUMBLE(bids, ts, INTERVAL '5' SECOND)",
     "bids ts#0 bids#1 window_start#2 window_end#3 in tumble ts#0 \"00:00:05\" | project "
     "*#4=bids#1 window_start#5=window_start#2 window_end#6=window_end#3"},
    {"SELECT window_start, u.c, count(*) AS n FROM TUMBLE(bids, ts, 5) b JOIN HOP(u, "
     "proctime(), 1, 5) u ON b.a = u.id GROUP BY window_start, c HAVING count(*) > 1 ORDER"
     " BY n DESC LIMIT 3",
     "{bids ts#0 a#2 in tumble ts#0 5} {u proctime#1 id#3 c#4 in hop proctime#1 1 5} join "
     "=(a#2 id#3) | group window_start#6=$1 c#7=c#4 count#5[all] | filter >(count#5 1) | "
     "sort desc:count#5:nulls | limit 3 after 0 | project window_start#8=$1 c#9=c#7 "
     "n#10=count#5"},
    {"SELECT b.window_end, sum(x) FILTER (WHERE y), count(DISTINCT z) FROM TUMBLE(bids, "
     "ts, 5) b",
     "bids ts#0 window_end#1 x#2 y#3 z#5 in tumble ts#0 5 | group sum#4[all x#2 if:y#3] "
     "count#6[distinct z#5] | project window_end#7=$2 sum#8=sum#4 count#9=count#6"},
    {"SELECT a.window_end, b.window_end FROM TUMBLE(t, ts, 5) a FULL JOIN TUMBLE(u, ts, 5)"
     " b USING (Key)",
     "{t ts#0 Key#2 window_end#4 in tumble ts#0 5} {u ts#1 Key#3 window_end#5 in tumble "
     "ts#1 5} full join =(Key#2 Key#3) | project window_end#6=$2"},
    {"SELECT window_start FROM t", "t window_start#0 | project window_start#1=window_start#0"},
    {"SELECT p, s.q.r FROM (SELECT *, 1 AS k FROM (SELECT * FROM t) i) s WHERE K = p",
     "t t#0 p#4 q.r#7 | project *#1=t#0 p#5=p#4 q.r#8=q.r#7 | project *#2=*#1 k#3=1 "
     "p#6=p#5 q.r#9=q.r#8 | filter =(k#3 p#6) | project p#10=p#6 r#11=q.r#9"},
    {"SELECT p FROM (SELECT DISTINCT * FROM t) s",
     "t t#0 | group *#1=t#0 | project *#2=*#1 | project p#3=field(*#2 \"p\")"},
    {"SELECT o.a.b FROM (SELECT a FROM t) o",
     "t a#0 | project a#1=a#0 | project b#2=field(a#1 \"b\")"},
    {"SELECT x, y FROM t, u, (SELECT 1 AS y) s WHERE x = 1",
     "{{t x#1} {u x#2} join} {one | project y#0=1} join | filter =(either(x#1 x#2) 1) | "
     "project x#3=either(x#1 x#2) y#4=y#0"},
    {"SELECT id FROM t FULL JOIN u USING (id) RIGHT JOIN bids USING (id)",
     "{{t id#0} {u id#1} full join =(id#0 id#1)} {bids id#2} right join =(coalesce(id#0 "
     "id#1) id#2) | project id#3=id#2"},
    {"SELECT * FROM (SELECT a, b FROM t) x JOIN (SELECT c, b FROM u) y USING (b)",
     "{t a#0 b#1 | project a#2=a#0 b#3=b#1} {u c#4 b#5 | project c#6=c#4 b#7=b#5} join "
     "=(b#3 b#7) | project b#8=b#3 a#9=a#2 c#10=c#6"},
    {"SELECT a FROM t WHERE a NOT IN (1, 2) AND b BETWEEN 1 AND 2 AND c IS NOT TRUE AND "
     "(a, b) < (1, 2)",
     "t a#0 b#1 c#2 | filter and(and(<>(a#0 1) <>(a#0 2)) and(>=(b#1 1) <=(b#1 2)) not(is "
     "true(c#2)) or(<(a#0 1) and(=(a#0 1) <(b#1 2)))) | project a#3=a#0"},
    {"SELECT a FROM t WHERE EXISTS (SELECT FROM u WHERE k = t.k) AND a > ALL (SELECT b "
     "FROM u)",
     "t a#0 k#2 | filter and(exists(u k#1 | filter =(k#1 k#2) | project) >all(a#0 u b#3 | "
     "project b#4=b#3)) | project a#5=a#0"},
    {"SELECT k, (SELECT max(v) FROM u WHERE u.k = t.k) FROM t GROUP BY 1",
     "t k#0 | group k#5=k#0 | project k#6=k#5 max#7=scalar(u v#1 k#3 | filter =(k#3 k#5) |"
     " group max#2[all v#1] | project max#4=max#2)"},
    {"SELECT a FROM t WHERE (a, b) IN (SELECT c, d FROM u)",
     "t a#0 b#5 | filter =any(true u c#1 d#2 | project c#3=c#1 d#4=d#2 | project "
     "matches#6=and(=(a#0 c#3) =(b#5 d#4))) | project a#7=a#0"},
    {"SELECT a = ANY (tags) AS x, a = ANY (ARRAY[1, b]) AS y FROM t",
     "t a#0 tags#1 b#4 | project x#5=case(is null(tags#1) null =any(a#0 one | unnest "
     "value#2=tags#1 | project value#3=value#2)) y#6=or(=(a#0 1) =(a#0 b#4))"},
    {"WITH w (n) AS (SELECT a FROM t) SELECT x.n, y.n AS m FROM w x, W y",
     "{t a#0 | project a#1=a#0} {t a#2 | project a#3=a#2} join | project n#4=a#1 m#5=a#3"},
    {"SELECT 1 AS a UNION SELECT 2.5::float8 EXCEPT ALL SELECT NULL ORDER BY a OFFSET 1",
     "{{one | project a#0=1} {one | project float8#1=2.5} union a#2 | project a#3=a#2} "
     "{one | project ?column?#4=null} except all a#5 | sort asc:a#5 | limit 99 after 1 | "
     "project a#6=a#5"},
    {"VALUES (1), ('2'), (3)",
     "{one | project column1#0=1} {{one | project column1#1=2} {one | project column1#2=3}"
     " union all column1#3} union all column1#4 | project column1#5=column1#4"},
    {"SELECT DISTINCT a + 1 AS b FROM t ORDER BY a + 1 NULLS FIRST FETCH FIRST ROW ONLY",
     "t a#0 | group b#1=+(a#0 1) | sort asc:b#1:nulls | limit 1 after 0 | project b#2=b#1"},
    {"SELECT DISTINCT ON (k) k, v FROM t ORDER BY k, v DESC",
     "t k#0 v#1 | over k#0 asc:k#0 desc:v#1:nulls row_number#2[all peers:-99..0] | filter "
     "=(row_number#2 1) | sort asc:k#0 desc:v#1:nulls | project k#3=k#0 v#4=v#1"},
    {"SELECT rank() OVER w, sum(v) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING) FROM "
     "t WINDOW w AS (PARTITION BY k ORDER BY v)",
     "t k#0 v#1 | over k#0 asc:v#1 rank#2[all peers:-99..0] sum#3[all v#1 rows:-2..1] | "
     "project rank#4=rank#2 sum#5=sum#3"},
    {"SELECT a % 2 AS a FROM t GROUP BY a", "t a#0 | group a#1=a#0 | project a#2=%(a#1 2)"},
    {"SELECT a % 2 AS b FROM t GROUP BY b", "t a#0 | group b#1=%(a#0 2) | project b#2=b#1"},
    {"SELECT e.sku, s FROM t, jsonb_array_elements(items) e LEFT JOIN "
     "jsonb_array_elements_text(e.tags) s ON true",
     "t items#0 | unnest value#1=items#0 | unnest value#2=coalesce(nullif(field(value#1 "
     "\"tags\") []) [null]) | filter true | project sku#3=field(value#1 \"sku\") "
     "s#4=text(value#2)"},
    {"SELECT CASE WHEN false THEN 1 / 0 WHEN a THEN 1 ELSE 2.5 END, coalesce(p, 0, 1 / 0),"
     " nullif(a, 0), greatest(a, 1), CASE a WHEN 1 THEN 2 END::text FROM t",
     "t a#0 p#1 | project case#2=case(a#0 1 2.5) coalesce#3=coalesce(p#1 0) "
     "nullif#4=nullif(a#0 0) greatest#5=greatest(a#0 1) text#6=text(case(=(a#0 1) 2 null))"},
    {"SELECT a FROM t WHERE ts >= DATE '2024-01-02' AND a::int = '5'",
     "t a#0 ts#1 | filter and(>=(timestamp with time zone(ts#1) \"2024-01-02\") "
     "=(bigint(a#0) 5)) | project a#2=a#0"},
    {"?Price > 5 AND user.name = 'é' OR end IS NULL -- note",
     " Price#0 user.name#1 end#2 | filter or(and(>(Price#0 5) =(user.name#1 \"é\")) is "
     "null(end#2)) | project"},
    {"SELECT a + INTERVAL '1' DAY AS Value, CAST(b AS Integer) Type FROM t",
     "t a#0 b#1 | project Value#2=+(timestamp with time zone(a#0) \"1 day\") "
     "Type#3=bigint(b#1)"},
    {"SELECT Price, x AS price FROM t ORDER BY price",
     "t Price#0 x#1 | sort asc:x#1 | project Price#2=Price#0 price#3=x#1"},
    {"SELECT t.x AS y FROM t, u GROUP BY x",
     "{t x#0} {u x#1} join | group key#2=either(x#0 x#1) | project y#3=key#2"},
    {"SELECT x FROM t, u GROUP BY u.x", "{t x#0} {u x#1} join | group x#2=x#1 | project x#3=x#2"},
    {"SELECT 1 AS n FROM t JOIN u ON t.ts = u.ts + INTERVAL '1' DAY",
     "{t ts#0} {u ts#1} join =(timestamp with time zone(ts#0) +(timestamp with time "
     "zone(ts#1) \"1 day\")) | project n#2=1"},
};

/* The '^' marks the place. */
static const struct {
    const char *sql, *message;
} mistakes[] = {
    {"^", "there is no statement; write a SELECT"},
    {"SELECT 1; ^SELECT 2", "a second statement begins here; write only one"},
    {"^DELETE FROM t", "only SELECT is supported, and this is another statement"},
    {"SELECT 'é', ^FROM t", "syntax error at or near \"FROM\"; remove the comma before it"},
    {"SELECT 'é' +^", "syntax error: the statement ends too soon"},
    {"SELECT ^'abc", "unterminated quoted string at or near \"'abc\""},
    {"SELECT a FROM my^-in", "put a name that has '-' in double quotes"},
    {"SELECT a FROM TUMBLE(my^-in, ts, 5)",
     "the first argument of tumble must be a table's name, in double quotes if it has a "
     "'-'"},
    {"SELECT a FROM ^TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), 5))",
     "write the function without TABLE and DESCRIPTOR"},
    {"SELECT a FROM ^bid", "there is no table \"bid\"; did you mean \"bids\"?"},
    {"SELECT a FROM ^zzzzzz", "use \"t\", \"u\", \"bids\", \"my-in\" or \"route.big\""},
    {"SELECT a FROM ^tumbel(bids, ts, 5)", "did you mean \"tumble\"?"},
    {"SELECT ^cuont(*) FROM t", "did you mean count?"},
    {"SELECT ^sum(a, b) FROM t", "sum takes 1 argument"},
    {"SELECT ^count() FROM t", "write count(*)"},
    {"SELECT ^abs(DISTINCT a) FROM t", "abs is not an aggregate, so it takes no DISTINCT"},
    {"SELECT order ^+ 1 FROM t", "if order is a field, write \"order\""},
    {"SELECT ^default FROM t", "default is not supported"},
    {"SELECT a FROM t WHERE a ^== 1", "there is no operator ==; write ="},
    {"SELECT a FROM t WHERE ^count(*) > 1", "count is not allowed in WHERE; use HAVING"},
    {"SELECT sum(^count(*)) FROM t", "compute it in a subquery"},
    {"SELECT ^a, count(*) FROM t",
     "\"a\" must appear in GROUP BY or be used in an aggregate, such as max"},
    {"SELECT a, count(*) AS n FROM t GROUP BY a HAVING ^n > 1", "repeat its expression"},
    {"SELECT ^* FROM t GROUP BY a", "* cannot be selected from groups; name the fields"},
    {"SELECT 1, ^2", "rename one with AS"},
    {"SELECT t.a, ^u.a FROM t, u", "rename one with AS"},
    {"SELECT 1 FROM t JOIN u ON ^a = u.b", "write it as in t.a"},
    {"SELECT 1 FROM t, u WHERE t.a = ^b", "write it as in t.b"},
    {"SELECT 1 FROM t, ^t", "two tables are called \"t\"; rename one with AS"},
    {"SELECT 1 FROM t, u JOIN bids ON ^t.a = bids.a", "write CROSS JOIN for the comma"},
    {"SELECT 1 FROM t ^NATURAL JOIN u", "NATURAL JOIN is not supported"},
    {"SELECT ^nme FROM (SELECT name FROM t) s",
     "there is no column \"nme\"; did you mean \"name\"?"},
    {"SELECT a FROM ^(SELECT a FROM t)", "subquery in FROM must have an alias"},
    {"SELECT 1 FROM t, ^LATERAL (SELECT 1) s", "a LATERAL subquery is not supported"},
    {"^WITH RECURSIVE r AS (SELECT 1) SELECT 1", "WITH RECURSIVE is not supported"},
    {"WITH r AS (SELECT ^nope()) SELECT 1", "function nope does not exist"},
    {"WITH ^r AS (DELETE FROM t) SELECT 1",
     "only SELECT is supported, and this is another statement"},
    {"SELECT a FROM t GROUP BY ^ROLLUP (a)", "ROLLUP, CUBE and GROUPING SETS are not supported"},
    {"SELECT ^grouping(a) FROM t", "GROUPING is not supported"},
    {"SELECT a ^INTO x FROM t", "INTO is not supported; remove it"},
    {"SELECT a FROM t ^FOR UPDATE", "FOR UPDATE and FOR SHARE are not supported"},
    {"SELECT a FROM t TABLESAMPLE ^system (1)", "TABLESAMPLE is not supported"},
    {"SELECT a FROM t ORDER BY a FETCH FIRST 1 ROW WITH ^TIES", "WITH TIES is not supported"},
    {"SELECT a FROM t ORDER BY ^2", "ORDER BY position 2 is not in the select list"},
    {"SELECT a FROM t ORDER BY ^'a'", "a field's name takes double quotes, or none"},
    {"SELECT a FROM t LIMIT ^a", "LIMIT must be a constant, 0 or more"},
    {"SELECT DISTINCT a FROM t ORDER BY ^b",
     "with DISTINCT, ORDER BY must use what is in the select list"},
    {"SELECT 1 ^/ 0", "division by zero"},
    {"SELECT CASE WHEN a THEN ^'x'::int END FROM t",
     "invalid input syntax for type integer: \"x\""},
    {"SELECT coalesce(a::int, a::^text) FROM t", "cast one of them"},
    {"SELECT a FROM t WHERE ^1", "compare it with something"},
    {"SELECT a::^uuid FROM t", "the type uuid is not supported"},
    {"SELECT ^(SELECT * FROM u) FROM t", "the subquery must give exactly 1 column, without *"},
    {"SELECT 1 UNION SELECT ^1, 2",
     "each side of UNION must have the same number of columns, and any * in the same place"},
    {"SELECT ^row_number() FROM t",
     "row_number needs OVER, as in row_number(...) OVER (ORDER BY ...)"},
    {"SELECT sum(a) OVER ^w FROM t", "there is no window \"w\"; define it with WINDOW"},
    {"SELECT sum(a) OVER (ORDER BY a RANGE ^1 PRECEDING) FROM t",
     "RANGE and GROUPS with an offset are not supported"},
    {"SELECT sum(a) OVER (ROWS 1 PRECEDING ^EXCLUDE TIES) FROM t", "EXCLUDE is not supported"},
    {"SELECT (SELECT ^max(t.a) FROM u) FROM t",
     "max reads only an outer query's columns, which is not supported"},
    {"SELECT ^proctime() FROM t, u", "write TABLE.proctime() with a table of FROM"},
    {"SELECT ^unnest(a) FROM t", "unnest gives a table; call it in FROM"},
    {"SELECT a = ANY (^'{1}') FROM t", "'{...}' arrays are not supported; write ARRAY[...]"},
    {"SELECT INTERVAL ^'1:30' HOUR TO MINUTE", "this form of INTERVAL is not supported"},
    {"?a >^\u00a01", "non-breaking space"},
    {"?a = ^\u2018x\u2019", "curly quote"},
    {"SELECT ^$1", "parameters such as $1 are not supported; write the value"},
    {"SELECT a ^IS DOCUMENT FROM t", "XML is not supported"},
    {"SELECT ^percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t",
     "WITHIN GROUP is not supported"},
    {"SELECT a FROM t WHERE a IN^", "syntax error: the statement ends too soon"},
    {"SELECT a FROM t WHERE a = ^AND b", "syntax error at or near \"AND\""},
    {"SELECT a FROM t WHERE a = ^ORDER BY b", "if ORDER is a field, write \"ORDER\""},
    {"SELECT a FROM t WHERE^", "syntax error: the statement ends too soon"},
    {"SELECT `a` ^FROM t", "a name takes double quotes, not backticks"},
    {"?^", "syntax error: the condition ends too soon"},
    {"?a ^ORDER BY b", "a condition cannot have this clause; remove it"},
    {"?a; ^SELECT 1", "a second statement begins here; write only one"},
    {"?^count(*) > 1", "compute it in a subquery"},
    {"?a^) OR (b", "syntax error at or near \")\""},
    {"?price >^", "syntax error: the condition ends too soon"},
    {"SELECT CASE ^random() WHEN 0 THEN 1 WHEN 1 THEN 2 END", "select it in a subquery"},
    {"SELECT 1 FROM t LEFT JOIN ^unnest(a) e ON e > 1",
     "the only outer join with an array's elements is LEFT JOIN ... ON true"},
    {"SELECT ^a FROM (SELECT 1 a, 2 a) s", "rename one with AS"},
    {"SELECT * FROM t ORDER BY ^1", "name the field"},
    {"SELECT (SELECT ^t.a) FROM t GROUP BY b",
     "\"a\" must appear in GROUP BY or be used in an aggregate, such as max"},
    {"SELECT 1 FROM t, unnest(a) WITH ^ORDINALITY e", "WITH ORDINALITY is not supported"},
};

/* Each is `before`, so many of `opening`, `middle`, as many of `closing`. */
static const struct {
    const char *before, *opening, *middle, *closing;
    int count;
    const char *message; /* NULL if it is accepted */
} giants[] = {
    {"SELECT ", "1+", "1", "", 200, NULL},
    {"SELECT ", "1+", "1", "", 900, "nested too deeply"},
    {"SELECT ", "1+", "1", "", 30000, "nested too deeply"},
    {"SELECT ", "1+", "1", "", 40000, "longer than 65536 bytes"},
    {"SELECT ", "(", "1", ")", 30000, "nested too deeply"},
    {"SELECT ", "(SELECT ", "1", ")", 400, "nested too deeply"},
    {"SELECT 1", " UNION SELECT 1", "", "", 4000, "nested too deeply"},
    {"?", "(", "a", " IN (b, c))", 40, "too many expressions"},
    {"?a IN (", "1, ", "2)", "", 10000, NULL},
    {"VALUES ", "(1), ", "(2)", "", 2000, NULL},
    {"", "WITH w AS (", "SELECT 1 AS a", ") SELECT x.a FROM w x, w y", 40, "too large"},
};

static struct statement *parse(const char *sql, struct sql_error *err)
{
    static const struct extra extras[] = {{"proctime", TYPE_TIMESTAMPTZ, true, false},
                                          {"window_start", TYPE_TIMESTAMPTZ, false, true},
                                          {"window_end", TYPE_TIMESTAMPTZ, false, true}};
    const struct sql_catalog catalog = {
        (const char *[]){"t", "u", "bids", "my-in", "route.big", NULL},
        (const char *[]){"tumble", "hop", NULL}, extras, COUNT_OF(extras)};
    return sql[0] == '?' ? sql_parse_condition(sql + 1, &catalog, err)
                         : sql_parse(sql, &catalog, err);
}

START_TEST(statements_become_plans)
{
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct sql_error err;
        struct statement *s = parse(plans[i].sql, &err);
        ck_assert_msg(s, "%s: %s", plans[i].sql, err.error.text);
        struct buf plan = {0};
        describe_plan(&plan, s->plan);
        assert_slice(buf_slice(&plan), plans[i].plan);
        buf_free(&plan);
        statement_free(s);
    }
}
END_TEST

START_TEST(mistakes_are_named_at_their_places)
{
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const char *marked = mistakes[i].sql, *mark = strchr(marked, '^');
        struct buf sql = {0};
        buf_format(&sql, "%.*s%s", (int)(mark - marked), marked, mark + 1);
        struct sql_error err;
        ck_assert_msg(!parse(buf_string(&sql), &err), "%s is accepted", marked);
        ck_assert_msg(strstr(err.error.text, mistakes[i].message) &&
                          marked + (marked[0] == '?') + err.at == mark,
                      "%s: at %zu: %s", marked, err.at, err.error.text);
        buf_free(&sql);
    }
}
END_TEST

START_TEST(depth_and_size_are_bounded)
{
    struct buf sql = {0};
    buf_add(&sql, slice_of(giants[_i].before));
    for (int i = 0; i < giants[_i].count; i++)
        buf_add(&sql, slice_of(giants[_i].opening));
    buf_add(&sql, slice_of(giants[_i].middle));
    for (int i = 0; i < giants[_i].count; i++)
        buf_add(&sql, slice_of(giants[_i].closing));
    struct sql_error err;
    struct statement *s = parse(buf_string(&sql), &err);
    const char *message = giants[_i].message;
    ck_assert_msg(message ? !s && strstr(err.error.text, message) : s != NULL, "%s",
                  s ? "accepted" : err.error.text);
    statement_free(s);
    buf_free(&sql);
}
END_TEST

START_TEST(a_long_name_is_not_cut)
{
    char name[201] = {0};
    memset(name, 'N', sizeof name - 1);
    struct buf sql = {0};
    buf_format(&sql, "SELECT %s FROM t", name);
    struct statement *s = parse(buf_string(&sql), &(struct sql_error){0});
    ck_assert_str_eq(s->scans[0]->scan.fields[0].path, name);
    ck_assert_str_eq(s->plan->columns[0]->name, name);
    statement_free(s);
    buf_free(&sql);
}
END_TEST

static bool count_scan(void *count, const struct plan *plan)
{
    *(size_t *)count += plan->kind == PLAN_SCAN;
    return true;
}

START_TEST(scans_are_those_of_the_plan)
{
    struct statement *s =
        parse("WITH unused AS (SELECT a FROM u) "
              "SELECT sum((SELECT 1 FROM u) + a) FROM t WHERE a IN (SELECT b FROM u)",
              &(struct sql_error){0});
    size_t count = 0;
    ck_assert(plan_walk(s->plan, count_scan, &count));
    ck_assert_uint_eq(count, 3);
    ck_assert_uint_eq(s->scan_count, 3);
    statement_free(s);
}
END_TEST

#endif

TCase *statement_tests(void)
{
    TCase *tests = tcase_create("statements");
#ifdef HAVE_PG_QUERY
    tcase_add_test(tests, statements_become_plans);
    tcase_add_test(tests, mistakes_are_named_at_their_places);
    tcase_add_loop_test(tests, depth_and_size_are_bounded, 0, COUNT_OF(giants));
    tcase_add_test(tests, a_long_name_is_not_cut);
    tcase_add_test(tests, scans_are_those_of_the_plan);
#endif
    return tests;
}
