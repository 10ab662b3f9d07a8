/* The shell commands that run pieces. */
#include "flow/split/cutter.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"

const char *split_quote(struct flow *f, const char *text)
{
    if (*text && !text[strspn(text, PLAIN)])
        return text;
    struct buf word = {0};
    for (; *text; text++)
        buf_add(&word, *text == '\'' ? SLICE_LITERAL("'\\''") : (struct slice){text, 1});
    const char *quoted = binder_format(f->binder, "'%s'", buf_string(&word));
    buf_free(&word);
    return quoted;
}

static const char choosing[] =
    "\n"
    "# is_real PROGRAM: whether the engine itself is to run a piece, and not etlctl.\n"
    "is_real() {\n"
    "    case ${ETLCTL_ENGINES:-} in\n"
    "    real) ;;\n"
    "    etlctl) return 1 ;;\n"
    "    '') command -v \"$1\" >/dev/null || return 1 ;;\n"
    "    *) say \"ETLCTL_ENGINES takes real or etlctl, not '$ETLCTL_ENGINES'\" && exit 2 ;;\n"
    "    esac\n"
    "}\n";

/* by_ENGINE takes a file and the engine's flags. */
static const struct program {
    const struct language *engine;
    const char *name, *invocation;
    const char *parameter; /* what comes before NAME=VALUE */
} programs[] = {
    {&postgres_language, "psql",
     "psql -X -q -v ON_ERROR_STOP=1 -d \"${ETLCTL_DB:?set it to the URL of the database}\" \\\n"
     "        \"$@\" -f \"$file\"",
     "-v "},
    {&sqlite_language, "sqlite3", "sqlite3 -bail -batch -init /dev/null \"$@\" <\"$file\"", NULL},
    {&pig_language, "pig", "TZ=UTC pig -x local -l \"$work\" \"$@\" -f \"$file\"", "-param "},
    {&kettle_language, "pan.sh",
     "case $file in /*) ;; *) file=$PWD/$file ;; esac\n"
     "    TZ=UTC pan.sh -file=\"$file\" -level=Minimal \"$@\" >&2",
     "-param:"},
};

static void add_functions(const struct program *p, struct buf *out)
{
    const char *name = p->engine->name;
    buf_format(out,
               "\nby_%s() {\n"
               "    file=$folder/$1\n"
               "    say \"$1: run by %s\"\n"
               "    shift\n"
               "    %s\n"
               "}\n",
               name, p->name, p->invocation);
    if (p->engine == &postgres_language)
        return;
    bool is_sqlite = p->engine == &sqlite_language;
    const char *scratch = " \"$work/" SCRATCH_DATABASE "\"";
    buf_format(out,
               "\n# on_%s FILE [TWIN]: TWIN does the same, if etlctl cannot read FILE.\n"
               "on_%s() {\n"
               "    if is_real %s; then by_%s \"$1\"%s; else by_etlctl \"${2:-$1}\"%s%s; fi\n"
               "}\n",
               name, name, p->name, name, is_sqlite ? scratch : "", is_sqlite ? " --db" : "",
               is_sqlite ? scratch : "");
}

const char *cutter_prelude(struct cutter *c, const struct cut *cut)
{
    struct flow *f = c->whole;
    struct buf out = {0};
    buf_format(&out,
               "cd %s || exit\n"
               "folder=%s\n"
               "work=$folder/work\n"
               "\n"
               "say() { printf '%%s\\n' \"$*\" >&2; }\n"
               "\n"
               "by_etlctl() {\n"
               "    file=$folder/$1\n"
               "    say \"$1: run by etlctl\"\n"
               "    shift\n"
               "    \"${ETLCTL:-etlctl}\" flow run \"$file\" \"$@\"",
               split_quote(f, c->directory), split_quote(f, c->folder));
    for (size_t i = 0; i < c->request->dictionary_count; i++)
        buf_format(&out, " --dictionary %s", split_quote(f, c->request->dictionaries[i]));
    buf_format(&out, "\n}\n");
    bool has_choice = false;
    for (const struct program *p = programs; p < programs + COUNT_OF(programs); p++) {
        size_t i = 0;
        while (i < cut->count && cut->pieces[i].engine != p->engine)
            i++;
        if (i < cut->count)
            add_functions(p, &out);
        has_choice |= i < cut->count && p->engine != &postgres_language;
    }
    buf_format(&out, "%s", has_choice ? choosing : "");
    const char *prelude = binder_format(f->binder, "%s", buf_string(&out));
    buf_free(&out);
    return prelude;
}

/* With no --db, the tables of SQLite are in a file beside the pieces. */
static const char *tables_of(struct cutter *c)
{
    const char *path = c->request->sqlite_path;
    if (!path) {
        flow_remark(
            c->whole, 0,
            "there is no --db, so tables are in the SQLite file tables.db beside the pieces, "
            "where a decimal keeps 15 digits; `flow run` removes that at the end");
        return "\"$folder/tables.db\"";
    }
    return split_quote(c->whole,
                       binder_format(c->whole->binder, "%s%s", *path == '/' ? "" : "./", path));
}

/* A password stays out of the script, which takes it from the environment. */
static const char *spell_parameter(struct flow *f, const struct trait *p)
{
    if (!strcasestr(p->name, "passw"))
        return split_quote(f, binder_format(f->binder, "%s=%s", p->name, p->value));
    const char *variable = binder_format(f->binder, "ETLCTL_PARAM_%s", split_word(f, p->name));
    flow_remark(f, 0, "the parameter %s is not saved; the script takes it from the variable %s",
                p->name, variable);
    return binder_format(f->binder, "%s=\"${%s:?}\"", split_quote(f, p->name), variable);
}

static void add_kept_command(struct cutter *c, const struct piece *p, struct buf *out)
{
    struct flow *f = c->whole;
    buf_format(out, "by_%s %s", p->engine->name, p->name);
    if (p->engine == &postgres_language)
        buf_format(out, " --csv --single-transaction");
    else if (p->engine == &sqlite_language)
        buf_format(out, " -csv -header %s", tables_of(c));
    for (const struct program *x = programs; x < programs + COUNT_OF(programs); x++)
        for (size_t i = 0; x->engine == p->engine && x->parameter && i < f->parameters.count; i++)
            buf_format(out, " %s%s", x->parameter, spell_parameter(f, &f->parameters.list[i]));
}

const char *cutter_command(struct cutter *c, const struct piece *p, const struct piece_needs *needs)
{
    struct buf out = {0};
    for (size_t i = 0; i < needs->made_count; i++)
        buf_format(&out, "rm -rf %s && ", split_quote(c->whole, needs->made[i]));
    if (p->is_kept)
        add_kept_command(c, p, &out);
    else if (p->engine == &postgres_language)
        buf_format(&out, "by_postgres %s -At", p->name);
    else if (p->engine != &xlm_language)
        buf_format(&out, "on_%s %s%s%s", p->engine->name, p->name, p->twin_name ? " " : "",
                   p->twin_name ? p->twin_name : "");
    else if (needs->has_scratch || needs->has_tables)
        buf_format(&out, "by_etlctl %s --db %s", p->name,
                   needs->has_scratch ? "\"$work/" SCRATCH_DATABASE "\"" : tables_of(c));
    else
        buf_format(&out, "by_etlctl %s", p->name);
    const char *command = binder_format(c->whole->binder, "%s", buf_string(&out));
    buf_free(&out);
    return command;
}
