/* SQL scripts. The grammar is in a library that the fuzzer cannot see into, so most inputs choose
 * their way through a small grammar here, which gives valid syntax. The others are the text. */
#include "flows.h"

/* In each, @ and a letter stand for a choice among that letter's. The first of each has none. */
/* clang-format off */
static const char *const statements[] = {
    "TABLE t", "@q", "@q", "@q", "INSERT INTO @n @q", "INSERT INTO @n (a) VALUES (@e), (DEFAULT)",
    "INSERT INTO @n VALUES (1, @e)", "CREATE TABLE w AS @q", "CREATE TEMP TABLE w AS @q",
    "CREATE OR REPLACE VIEW w (a) AS @q", "CREATE TEMP VIEW t AS @q", "DROP VIEW w",
    "CREATE TEMP TABLE w (LIKE t, k @y DEFAULT @e)", "DROP TABLE IF EXISTS @n CASCADE",
    "UPDATE @n SET a = @e WHERE @p", "UPDATE @n x SET b = @e FROM @f WHERE @p", "TRUNCATE @n",
    "DELETE FROM @n WHERE @p", "DELETE FROM @n x USING @f", "COPY @n FROM 'f' CSV",
    "COPY (@q) TO 'f' CSV", "COPY @n (a, b) FROM STDIN;\n1\tx\n\\.\n", NULL};
static const char *const queries[] = {
    "SELECT a FROM t", "SELECT @e a FROM @f", "SELECT @e a, @e b FROM @f WHERE @p",
    "SELECT * FROM @f", "SELECT @e a", "SELECT DISTINCT @e a FROM @f ORDER BY 1 LIMIT 2",
    "SELECT DISTINCT ON (a) @e a FROM @f", "SELECT @e a, max(@e) b FROM @f GROUP BY 1",
    "SELECT a, grouping(a) b, sum(@e) FROM @f GROUP BY CUBE (a, @e) HAVING @p",
    "SELECT count(@e) a FROM @f", "SELECT @e a FROM @f GROUP BY ROLLUP (a), ()",
    "(@q) UNION (@q)", "(@q) EXCEPT ALL (@q)", "WITH w AS (@q) SELECT @e a FROM w",
    "VALUES (@e), (@e)", NULL};
static const char *const tables[] = {
    "t", "u", "w", "(@q) s", "t, u", "t JOIN u USING (a)", "u NATURAL FULL JOIN (@q) s",
    "u LEFT JOIN (@q) s ON @p", "t, LATERAL (SELECT @e x) l", "u, LATERAL (@q) l",
    "u LEFT JOIN LATERAL (@q) l ON true", "generate_series(1, 3) a",
    "t, jsonb_array_elements_text(j) x", NULL};
static const char *const conditions[] = {
    "true", "@e = @e", "@e < @e", "@p AND @p", "NOT @p", "@e IN (@e, @e)", "@e IN (@q)",
    "@e > ALL (@q)", "(a, b) IN (@q)", "EXISTS (@q)", "@e LIKE 'a_'", "@e IS NULL",
    "@e BETWEEN @e AND @e", NULL};
static const char *const expressions[] = {
    "a", "b", "c", "d", "n", "r", "t.a", "u.a", "1", "2.5", "'1'", "NULL", "3000000000",
    "(@e + @e)", "(@e / @e)", "(@e || @e)", "CAST(@e AS @y)", "coalesce(@e, @e)", "nullif(@e, @e)",
    "CASE WHEN @p THEN @e END", "greatest(@e, @e)", "(@p)", "(@q)", "round(@e)", "substr(@e, @e)",
    "sum(@e) OVER (ORDER BY @e)", "lag(@e, 1, @e) OVER ()", "extract(year FROM @e)",
    "INTERVAL '1' DAY", NULL};
static const char *const types[] = {
    "int", "bigint", "numeric(4,1)", "real", "text", "char(2)", "date", "timestamp", "boolean", NULL};
static const char *const names[] = {"t", "u", "w", NULL};
/* clang-format on */

static void expand(struct buf *out, char letter, struct slice *input, size_t depth)
{
    static const char letters[] = "sqfpeyn";
    static const char *const *const lists[] = {statements,  queries, tables, conditions,
                                               expressions, types,   names};
    const char *const *list = lists[strchr(letters, letter) - letters];
    size_t count = 1;
    while (list[count])
        count++;
    for (const char *c = list[depth < 12 ? take_choice(input) % count : 0]; *c; c++)
        if (*c == '@')
            expand(out, *++c, input, depth + 1);
        else
            buf_add_byte(out, *c);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    unsigned choice = take_choice(&input);
    struct buf text = {0};
    buf_add(&text,
            SLICE_LITERAL("CREATE TABLE t (a int PRIMARY KEY, b text, c char(3), d date, j jsonb);"
                          "CREATE TABLE u (a bigint, n numeric(5,2) DEFAULT 1, r real);"));
    if (choice / 4 % 8 == 0)
        buf_add(&text, input);
    for (int i = 0; choice / 4 % 8 != 0 && input.size > 0 && i < 8; i++) {
        expand(&text, 's', &input, 0);
        buf_add_byte(&text, ';');
    }
    fuzz_flow(choice % 4 == 0 ? &sqlite_language : &postgres_language, (const uint8_t *)text.data,
              text.size);
    buf_free(&text);
    return 0;
}
