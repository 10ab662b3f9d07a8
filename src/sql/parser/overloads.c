/* Which of PostgreSQL's functions of one name a call means, and so the type of its result. */
#include "sql/parser/binder.h"

#ifdef HAVE_PG_QUERY

/* A form is a letter for each argument, a colon, and one for the result: b boolean, s smallint,
 * i integer, l bigint, n numeric, r real, f double precision, t text, d date, h time, m timestamp,
 * z timestamptz, v interval, j JSON. '?' takes anything, and gives the type of the first argument.
 * Of forms that fit equally well, the first counts. A function that is not listed has only the form
 * that its own table gives it. */
#define SAME_NUMBERS "ff:f rr:r nn:n ll:l ii:i ss:s"
static const struct {
    const char *names; /* each between spaces */
    const char *forms;
} overloads[] = {
    {" + ", SAME_NUMBERS " f:f r:r n:n l:l i:i s:s vv:v zv:z vz:z mv:m vm:m dv:m vd:m hv:h vh:h "
                         "di:d id:d dh:m hd:m"},
    {" - ", SAME_NUMBERS " f:f r:r n:n l:l i:i s:s v:v vv:v zv:z mv:m dv:m hv:h di:d dd:i zz:v "
                         "mm:v hh:v"},
    {" * ", SAME_NUMBERS " vf:v fv:v"},
    {" / ", SAME_NUMBERS " vf:v"},
    {" % mod ", "nn:n ll:l ii:i ss:s"},
    {" & | # ", "ll:l ii:i ss:s"},
    {" ~ ", "tt:b l:l i:i s:s"},
    {" << >> ", "li:l ii:i si:s"},
    {" ^ power pow ", "ff:f nn:n"},
    {" abs ", "f:f r:r n:n l:l i:i s:s"},
    {" sign ceil ceiling floor sqrt exp ln log10 ", "f:f n:n"},
    {" round trunc ", "f:f n:n ni:n"},
    {" log ", "f:f n:n nn:n"},
    {" width_bucket ", "fffi:i nnni:i"},
    {" length char_length character_length octet_length ascii ", "t:i"},
    {" position strpos ", "tt:i"},
    {" substr ", "ti:t tii:t"},
    {" substring ", "tt:t ttt:t ti:t tii:t"},
    {" left right repeat ", "ti:t"},
    {" lpad rpad ", "ti:t tit:t"},
    {" overlay ", "tti:t ttii:t"},
    {" split_part ", "tti:t"},
    {" regexp_substr ", "tt:t tti:t ttii:t ttiit:t ttiiti:t"},
    {" chr ", "i:t"},
    {" to_hex ", "l:t i:t"},
    {" extract ", "tz:n tm:n td:n th:n tv:n"},
    {" date_part ", "tz:f tm:f td:f th:f tv:f"},
    {" date_trunc ", "tz:z tm:m tv:v tzt:z"},
    {" date_bin ", "vzz:z vmm:m"},
    {" timezone ", "tz:m tm:z vz:m vm:z"},
    {" age ", "zz:v mm:v z:v m:v"},
    {" to_char ", "zt:t mt:t vt:t ft:t rt:t nt:t lt:t it:t"},
    {" make_date ", "iii:d"},
    {" make_time ", "iif:h"},
    {" make_timestamp ", "iiiiif:m"},
    {" make_timestamptz ", "iiiiif:z iiiiift:z"},
    {" make_interval ", ":v i:v ii:v iii:v iiii:v iiiii:v iiiiii:v iiiiiif:v"},
    {" -> ", "jt:j ji:j"},
    {" ->> ", "jt:t ji:t"},
    {" #> ", "jt:j jj:j"},
    {" #>> ", "jt:t jj:t"},
    {" json_array_length jsonb_array_length cardinality ", "j:i"},
    {" array_length ", "ji:i"},
    {" json_typeof jsonb_typeof ", "j:t"},
    {" sum ", "f:f r:r n:n l:n i:l s:l v:v"},
    {" avg ", "f:f n:n l:n i:n s:n v:v"},
    {" variance var_samp var_pop stddev stddev_samp stddev_pop ", "f:f n:n l:n i:n s:n"},
    {" ntile ", "i:i"},
    {" lag lead ", "?:? ?i:?"},
    {" nth_value ", "?i:?"},
};

/* These see the spaces at the end of a char(n). */
static const char sees_padding[] = " ~~ !~~ ~~* !~~* ~ ~* !~ !~* octet_length ";
static const char comparisons[] = " = <> < <= > >= ";
/* In PostgreSQL these take or give arrays, for which JSON is no stand-in. */
static const char with_arrays[] =
    " array_agg string_to_array regexp_match array_to_string array_length cardinality subscript ";

static bool is_among(const char *names, const char *name)
{
    size_t size = strlen(name);
    for (const char *found = names; size > 0 && (found = strstr(found + 1, name));)
        if (found[-1] == ' ' && found[size] == ' ' && !strchr(name, ' '))
            return true;
    return false;
}

static struct declared_type type_of_letter(char letter)
{
    static const char letters[] = "bsilnrftdhmzvj";
    static const struct {
        enum type type;
        int width;
    } types[] = {{TYPE_BOOLEAN, 0},  {TYPE_INTEGER, 2}, {TYPE_INTEGER, 4},   {TYPE_INTEGER, 8},
                 {TYPE_NUMERIC, 0},  {TYPE_FLOAT, 4},   {TYPE_FLOAT, 8},     {TYPE_TEXT, 0},
                 {TYPE_DATE, 0},     {TYPE_TIME, 0},    {TYPE_TIMESTAMP, 0}, {TYPE_TIMESTAMPTZ, 0},
                 {TYPE_INTERVAL, 0}, {TYPE_JSON, 0}};
    const char *found = strchr(letters, letter);
    return found ? declared_sized(types[found - letters].type, types[found - letters].width)
                 : declared_plain(TYPE_ANY);
}

/* How well the arguments fit a form; below 0 if they do not. Only PostgreSQL's own scripts are held
 * to its rule that a bigint is no integer. */
static int fitness(const struct binder *b, const char *form, struct expr *const *args, size_t count)
{
    if (strcspn(form, ":") != count)
        return -1;
    int score = 100;
    for (size_t i = 0; i < count; i++) {
        struct declared_type from = expr_declared(args[i]), to = type_of_letter(form[i]);
        if (to.type == TYPE_ANY)
            continue;
        if (typed_is_literal(args[i]))
            score += to.type == TYPE_TEXT ? 2 : count == 2 && form[0] == form[1];
        else if (from.type == to.type && from.width == to.width)
            score += 10;
        else if (typed_converts(from, to))
            continue;
        else if (from.type == TYPE_INTEGER && form[i] == 'i' && (!b->host || b->host->is_sqlite))
            score -= 11;
        else
            return -1;
    }
    return score;
}

static struct declared_type refuse_arguments(struct binder *b, const char *name,
                                             struct expr *const *args, size_t count, size_t at)
{
    const char *list = "";
    bool is_operator = strchr("+-*/%&|#~!<>^@?", name[0]) != NULL;
    for (size_t i = 0; i < count && !b->failed; i++) {
        struct declared_type type = expr_declared(args[i]);
        type.precision = -1;
        const char *word = typed_is_literal(args[i]) ? "unknown" : declared_name(b, type);
        if (is_operator && i + 1 == count)
            list = binder_format(b, "%s%s%s %s", list, i > 0 ? " " : "", name, word);
        else
            list = binder_format(b, "%s%s%s", list, i > 0 ? ", " : "", word);
    }
    if (is_operator)
        refuse(b, at, "operator does not exist: %s; add a cast", list);
    else
        refuse(b, at, "function %s(%s) does not exist; add a cast", name, list);
    return declared_plain(TYPE_TEXT);
}

static struct expr *as_letter(struct binder *b, struct expr *x, char letter)
{
    if (letter != '?')
        return typed_coerce(b, x, type_of_letter(letter));
    return typed_is_literal(x) ? typed_coerce(b, x, declared_plain(TYPE_TEXT)) : x;
}

static struct declared_type resolve(struct binder *b, const char *name, const char *forms,
                                    struct expr **args, size_t count, size_t at)
{
    const char *best = NULL;
    int most = -1;
    for (const char *form = forms; *form; form += strcspn(form, " "), form += *form == ' ') {
        int score = fitness(b, form, args, count);
        if (score > most) {
            most = score;
            best = form;
        }
    }
    if (!best)
        return refuse_arguments(b, name, args, count, at);
    /* A real with another kind of number is worked in double precision. */
    if (count == 2 && best[0] == 'r' && best[1] == 'r' && args[0]->type != args[1]->type &&
        !typed_is_literal(args[0]) && !typed_is_literal(args[1]))
        best = "ff:f";
    for (size_t i = 0; i < count; i++)
        args[i] = as_letter(b, args[i], best[i]);
    return best[count + 1] == '?' ? expr_declared(args[0]) : type_of_letter(best[count + 1]);
}

/* By what the function's own table says. */
static struct declared_type as_declared(struct binder *b, const struct function *f,
                                        struct expr **args, size_t count, size_t at)
{
    const char *takes = f->takes;
    char letter = '?';
    for (size_t i = 0; i < count; i++) {
        takes += *takes == '|';
        if (*takes != '*')
            letter = *takes++;
        char wide = (char)(letter == 'i' ? 'l' : letter);
        if (fitness(b, (char[]){wide, ':', '\0'}, &args[i], 1) < 0)
            return refuse_arguments(b, f->name, args, count, at);
        if (letter == '?' && is_among(" concat concat_ws format to_json to_jsonb ", f->name))
            args[i] = typed_padded(b, args[i]);
        args[i] = as_letter(b, args[i], wide);
    }
    if (f->gives != TYPE_ANY)
        return f->width > 0 ? declared_sized(f->gives, f->width) : declared_plain(f->gives);
    return count > 0 ? expr_declared(args[0]) : declared_plain(TYPE_TEXT);
}

static struct declared_type concatenate(struct binder *b, struct expr **args, size_t at)
{
    bool is_json = args[0]->type == TYPE_JSON || args[1]->type == TYPE_JSON, has_text = false;
    for (size_t i = 0; i < 2; i++) {
        is_json &= args[i]->type == TYPE_JSON || typed_is_literal(args[i]);
        has_text |= args[i]->type == TYPE_TEXT || typed_is_literal(args[i]);
    }
    if (!is_json && !has_text && !(b->host && b->host->is_sqlite))
        return refuse_arguments(b, "||", args, 2, at);
    struct declared_type type = declared_plain(is_json ? TYPE_JSON : TYPE_TEXT);
    for (size_t i = 0; i < 2; i++)
        args[i] = args[i]->type == type.type || typed_is_literal(args[i])
                      ? typed_coerce(b, args[i], type)
                      : typed_cast(b, args[i], type, args[i]->at);
    return type;
}

/* Whether a LIKE pattern ends in a plain character and then %, so that padding is nothing to it. */
static bool ignores_padding(const char *name, struct expr *const *args, size_t count)
{
    if (count != 2 || !strstr(name, "~~") || args[1]->constant.type != TYPE_TEXT)
        return false;
    struct slice pattern = value_bytes(args[1]->constant);
    size_t size = pattern.size;
    while (size > 0 && pattern.data[size - 1] == '%')
        size--;
    return size < pattern.size && (size == 0 || !strchr(" _\\", pattern.data[size - 1]));
}

static struct declared_type pick(struct binder *b, const char *name, struct expr **args,
                                 size_t count)
{
    struct expr ***slots = binder_new(b, count, sizeof *slots);
    for (size_t i = 0; i < count; i++)
        slots[i] = &args[i];
    return typed_unify(b, slots, count, name);
}

struct declared_type typed_call(struct binder *b, const struct function *f, struct expr **args,
                                size_t count, size_t at)
{
    const char *name = f->name;
    bool is_nullif = strcmp(name, "nullif") == 0;
    if (is_nullif || is_among(comparisons, name) || strcmp(name, "is distinct from") == 0) {
        typed_compare(b, is_nullif ? "=" : name, &args[0], &args[1], at);
        return is_nullif ? expr_declared(args[0]) : declared_plain(TYPE_BOOLEAN);
    }
    if (strcmp(name, "||") == 0)
        return concatenate(b, args, at);
    if (is_among(" greatest least ", name))
        return pick(b, name, args, count);
    if (b->host && !b->allows_arrays && is_among(with_arrays, name))
        decline(b, at, "%s is not supported, since arrays are not; use jsonb", name);
    else if (is_among(" either subscript ", name))
        refuse(b, at, "function %s does not exist", name);
    else if (is_among(" min max ", name) && b->host && !b->host->is_sqlite &&
             (args[0]->type == TYPE_BOOLEAN || args[0]->type == TYPE_JSON))
        return refuse_arguments(b, name, args, count, at);
    /* Its body knows no widths. */
    if (strcmp(name, "to_hex") == 0 && args[0]->type == TYPE_INTEGER &&
        expr_declared(args[0]).width < 8)
        args[0] = expr_template(b, "$1 & 4294967295", args, 1, NULL, at);
    if (is_among(sees_padding, name) && !ignores_padding(name, args, count))
        args[0] = typed_padded(b, args[0]);
    for (size_t i = 0; i < COUNT_OF(overloads); i++)
        if (is_among(overloads[i].names, name))
            return resolve(b, name, overloads[i].forms, args, count, at);
    return as_declared(b, f, args, count, at);
}

#endif
