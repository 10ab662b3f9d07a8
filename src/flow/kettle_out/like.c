/* LIKE as a test of FilterRows. Kettle's own LIKE takes most characters for a regular expression's,
 * so it is of no use here. */
#include "flow/kettle_out/writer.h"

struct like_pattern {
    struct buf plain, regex;
    bool starts_open, ends_open;
    bool is_plain; /* but for a % at either end */
};

static void translate(struct like_pattern *p, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool is_escaped = c == '\\' && i + 1 < text.size;
        if (is_escaped)
            c = text.data[++i];
        if (!is_escaped && c == '%') {
            buf_add(&p->regex, p->ends_open ? SLICE_NONE : SLICE_LITERAL(".*"));
            p->starts_open |= i == 0;
            p->ends_open = true;
            continue;
        }
        bool is_any = !is_escaped && c == '_';
        p->is_plain &= !is_any && !(p->ends_open && p->plain.size > 0);
        p->ends_open = false;
        if (!is_any && strchr("\\.[]{}()*+?^$|", c))
            buf_add_byte(&p->regex, '\\');
        buf_add_byte(&p->regex, (char)(is_any ? '.' : c));
        buf_add_byte(&p->plain, c);
    }
}

const char *kout_like(struct kout *w, const struct expr *x, struct expr **right)
{
    static const char *const tests[2][2] = {{"=", "STARTS WITH"}, {"ENDS WITH", "CONTAINS"}};
    const char *name = x->function->name;
    if (strncmp(name + (name[0] == '!'), "~~", 2) != 0 || x->args[1]->constant.type != TYPE_TEXT)
        return NULL;
    bool ignores_case = strchr(name, '*') != NULL;
    struct like_pattern p = {.is_plain = !ignores_case};
    buf_add(&p.regex, slice_of(ignores_case ? "(?siu)" : "(?s)"));
    translate(&p, value_bytes(x->args[1]->constant));
    bool is_plain = p.is_plain && p.plain.size > 0;
    *right = expr_text(w->b, buf_string(is_plain ? &p.plain : &p.regex), x->at);
    buf_free(&p.plain);
    buf_free(&p.regex);
    return is_plain ? tests[p.starts_open][p.ends_open] : "REGEXP";
}
