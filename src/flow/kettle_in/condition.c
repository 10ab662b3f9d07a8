/* The conditions of FilterRows and JoinRows.
 *
 * Kettle's are true or false, never unknown. So each is built for the answer that is wanted of it,
 * as an expression that is true just when Kettle gives that answer. */
#include "flow/kettle_in/values.h"

#include <strings.h>

enum {
    MOST_CONDITIONS = 1000
};

struct builder {
    struct ktr *r;
    struct ktr_rows *rows;
    size_t count;
};

/* A condition on one field. */
struct atom {
    struct ktr *r;
    struct ktr_field left, right;
    bool wanted;
};

/* Null is the least value, save that it is not less than another, or at most another. */
static const struct comparison {
    const char *sign, *opposite;
    bool of_both_null, of_left_null, of_right_null;
} comparisons[] = {
    {"=", "<>", true, false, false},  {"<>", "=", false, true, true},
    {"<", ">=", false, false, false}, {"<=", ">", false, false, false},
    {">", "<=", false, false, true},  {">=", "<", true, false, true},
};

static struct expr *truth(struct ktr *r, bool is_true)
{
    return expr_constant(r->b, value_of(TYPE_BOOLEAN, is_true), r->at);
}

struct expr *ktr_connect(struct ktr *r, enum expr_kind kind, struct expr *x, struct expr *y)
{
    if (!x)
        return y;
    if (x->kind == EXPR_CONSTANT || y->kind == EXPR_CONSTANT) {
        struct expr *constant = x->kind == EXPR_CONSTANT ? x : y;
        bool decides = (constant->constant.integer != 0) == (kind == EXPR_OR);
        return decides ? constant : constant == x ? y : x;
    }
    if (x->kind != kind)
        return expr_form(r->b, kind, EXPRS(x, y), r->at);
    expr_add(r->b, x, y);
    return x;
}

static bool is_never_blank(const struct ktr_field *field)
{
    return field->never_null && field->never_empty;
}

static struct expr *is_blank(struct ktr *r, const struct ktr_field *field, bool wanted)
{
    if (is_never_blank(field))
        return truth(r, !wanted);
    if (!wanted && !field->never_empty)
        return KTR_SQL(r, "$1 <> ''", field->value);
    return expr_function(r->b, wanted ? "is null" : "is not null", EXPRS(ktr_filled(r, field)),
                         r->at);
}

struct expr *ktr_equal(struct ktr *r, const struct ktr_field *left, const struct ktr_field *right)
{
    struct ktr_field x = *left, y = *right;
    bool is_plain = is_never_blank(&x) || is_never_blank(&y);
    if (is_plain)
        x.never_empty = y.never_empty = true;
    return KTR_SQL(r, is_plain ? "$1 = $2" : "$1 IS NOT DISTINCT FROM $2", ktr_compared(r, &x),
                   ktr_compared(r, &y));
}

static struct expr *or_if_blank(struct atom *a, struct expr *x, bool left, bool right)
{
    return ktr_connect(a->r, EXPR_OR, x,
                       ktr_connect(a->r, EXPR_AND, is_blank(a->r, &a->left, left),
                                   is_blank(a->r, &a->right, right)));
}

static struct expr *compare(struct atom *a, const struct comparison *c)
{
    struct ktr *r = a->r;
    ktr_align(r, &a->left, &a->right);
    const char *sign = a->wanted ? c->sign : c->opposite;
    if (strcmp(sign, "=") == 0)
        return ktr_equal(r, &a->left, &a->right);
    /* Against other text, empty text gives by itself the answer that null is to give. */
    if (is_never_blank(&a->right) && (*c->sign != '<' || c->of_left_null))
        a->left.never_empty = true;

    struct expr *x = expr_function(
        r->b, sign, EXPRS(ktr_compared(r, &a->left), ktr_compared(r, &a->right)), r->at);
    bool both = c->of_both_null == a->wanted, left = c->of_left_null == a->wanted,
         right = c->of_right_null == a->wanted;
    if (left)
        x = both ? ktr_connect(r, EXPR_OR, x, is_blank(r, &a->left, true))
                 : or_if_blank(a, x, true, false);
    if (right)
        x = both ? ktr_connect(r, EXPR_OR, x, is_blank(r, &a->right, true))
                 : or_if_blank(a, x, false, true);
    return both && !left && !right ? or_if_blank(a, x, true, true) : x;
}

/* The text on the right; NULL if it is not the same for every row. */
static const char *constant_text(struct atom *a)
{
    const struct expr *x = ktr_convert(a->r, &a->right, TYPE_TEXT);
    return x->kind == EXPR_CONSTANT ? arena_copy(binder_arena(a->r->b), value_bytes(x->constant))
                                    : NULL;
}

static struct expr *like(struct atom *a, const char *before, const char *text, const char *after,
                         bool has_wildcards)
{
    struct buf pattern = {0};
    for (buf_add(&pattern, slice_of(before)); *text; text++) {
        if (*text == '\\' || *text == '_' || (*text == '%' && !has_wildcards))
            buf_add_byte(&pattern, '\\');
        buf_add_byte(&pattern, (char)(*text == '?' && has_wildcards ? '_' : *text));
    }
    buf_add(&pattern, slice_of(after));
    struct expr *x = KTR_SQL(a->r, "$1 LIKE $2", ktr_plain_text(a->r, &a->left),
                             expr_text(a->r->b, buf_string(&pattern), a->r->at));
    buf_free(&pattern);
    return x;
}

static struct expr *holds_text(struct atom *a, const char *before, const char *after,
                               const char *sql)
{
    const char *text = a->right.value->type == TYPE_TEXT ? constant_text(a) : NULL;
    if (text && *text)
        return like(a, before, text, after, false);
    return KTR_SQL(a->r, sql, ktr_plain_text(a->r, &a->left), ktr_plain_text(a->r, &a->right));
}

static struct expr *contains(struct atom *a)
{
    return holds_text(a, "%", "%", "strpos($1, $2) > 0");
}

static struct expr *starts_with(struct atom *a)
{
    return holds_text(a, "", "%", "left($1, length($2)) = $2");
}

static struct expr *ends_with(struct atom *a)
{
    return holds_text(a, "%", "", "$1 <> '' AND right($1, length($2)) = $2");
}

static const char *constant_operand(struct atom *a, const char *what)
{
    const char *text = constant_text(a);
    if (!text)
        ktr_box(a->r, "it takes %s from the field '%s'; give a constant", what, a->right.name);
    return text ? text : "";
}

static struct expr *unless_empty(struct atom *a, struct expr *x)
{
    return a->left.never_empty ? x
                               : ktr_connect(a->r, EXPR_AND, x, is_blank(a->r, &a->left, false));
}

static struct expr *matches_pattern(struct atom *a, const char *java)
{
    struct ktr *r = a->r;
    struct ktr_regex regex = ktr_regex(r, java);
    const char *whole =
        binder_format(r->b, strchr(regex.pattern, '|') ? "^(?:%s)$" : "^%s$", regex.pattern);
    return unless_empty(a, KTR_SQL(r, regex.ignores_case ? "$1 ~* $2" : "$1 ~ $2",
                                   ktr_plain_text(r, &a->left), ktr_string(r, whole)));
}

static struct expr *matches(struct atom *a)
{
    return matches_pattern(a, constant_operand(a, "a regular expression"));
}

/* Kettle makes a regular expression of the pattern, and quotes nothing in it. */
static struct expr *is_like(struct atom *a)
{
    const char *text = constant_operand(a, "a pattern");
    if (!strpbrk(text, "\\.[]{}()*+^$|")) {
        flow_remark(a->r->flow, a->r->at,
                    "the wildcards of LIKE match line breaks here, which they do not in Kettle");
        struct expr *x = like(a, "", text, "", true);
        return text[strspn(text, "%")] ? x : unless_empty(a, x);
    }
    struct buf java = {0};
    for (; *text; text++)
        buf_add(&java, *text == '%' || *text == '?' ? slice_of(*text == '%' ? ".*" : ".")
                                                    : (struct slice){text, 1});
    struct expr *x = matches_pattern(a, buf_string(&java));
    buf_free(&java);
    return x;
}

static struct expr *is_in_list(struct atom *a)
{
    struct ktr *r = a->r;
    const struct expr *left = ktr_plain_text(r, &a->left);
    struct expr *any = truth(r, false);
    struct buf item = {0};
    for (const char *text = constant_operand(a, "a list"); *text && !ktr_stopped(r);) {
        for (item.size = 0; *text && *text != ';'; text++) {
            text += text[0] == '\\' && text[1] == ';';
            if (*text != '\\')
                buf_add_byte(&item, *text);
        }
        text += *text == ';';
        struct expr *value = ktr_string(r, buf_string(&item));
        any = ktr_connect(
            r, EXPR_OR, any,
            expr_function(r->b, "=", EXPRS(expr_copy(r->b, left, r->at), value), r->at));
    }
    buf_free(&item);
    return any;
}

/* Each gives an expression that is true just where the test holds. */
static const struct {
    const char *name;
    struct expr *(*build)(struct atom *a);
} text_tests[] = {
    {"REGEXP", matches},          {"LIKE", is_like},        {"IN LIST", is_in_list},
    {"STARTS WITH", starts_with}, {"ENDS WITH", ends_with}, {"CONTAINS", contains},
};

static struct ktr_field constant_side(struct ktr *r, const struct xml *value)
{
    static const struct ktr_format_names names = {"type", "mask", .length = "length",
                                                  .precision = "precision"};
    ktr_ignore(value, "name");
    struct ktr_format format = ktr_format(r, value, &names);
    /* The text of a constant is in the default mask of its type, whatever mask it is shown in. */
    struct ktr_format stored = {format.type, {.is_timestamp = format.mask.is_timestamp}};
    const char *text = ktr_text(value, "text");
    struct value v;
    struct error err;
    if (format.type == TYPE_TIMESTAMP &&
        !mask_parse(&stored.mask, slice_of(text), format.type, binder_arena(r->b), &v, &err))
        stored = format;
    struct ktr_field field =
        ktr_field_of("constant", ktr_constant(r, ktr_flag(value, "isnull") ? "" : text, &stored));
    field.mask = format.mask;
    return field;
}

static struct expr *test_field(struct builder *c, const struct xml *x, bool wanted)
{
    struct ktr *r = c->r;
    const char *function = ktr_text_or(x, "function", "="), *left = ktr_text(x, "leftvalue"),
               *right = ktr_text(x, "rightvalue");
    const struct xml *value = xml_child(x, "value");
    struct atom a = {.r = r, .right = constant_side(r, value), .wanted = wanted};
    if (strcasecmp(function, "TRUE") == 0)
        return truth(r, wanted);
    if (!*left) /* it is false, even if it is negated */
        return truth(r, wanted == ktr_flag(x, "negated"));
    a.left = ktr_operand(r, c->rows, left);
    if (strcasecmp(function, "IS NULL") == 0 || strcasecmp(function, "IS NOT NULL") == 0)
        return is_blank(r, &a.left, wanted == (strcasecmp(function, "IS NULL") == 0));

    if (*right && !a.right.never_null)
        a.right = ktr_operand(r, c->rows, right);
    else if (!value)
        ktr_refuse(r, "has nothing to compare '%s' with", left);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (strcmp(comparisons[i].sign, function) == 0)
            return compare(&a, &comparisons[i]);
    for (size_t i = 0; i < COUNT_OF(text_tests); i++) {
        if (strcasecmp(text_tests[i].name, function) == 0) {
            struct expr *holds = text_tests[i].build(&a);
            bool is_decided = a.left.never_null && a.right.never_null;
            return wanted ? holds : KTR_SQL(r, is_decided ? "NOT $1" : "$1 IS NOT TRUE", holds);
        }
    }
    ktr_box(r, "its condition has the function '%s', which is not known", function);
    return truth(r, false);
}

static struct expr *test(struct builder *c, const struct xml *x, bool wanted);

static bool has_operator(const struct xml *x, const char *one, const char *other)
{
    const char *name = ktr_text(x, "operator");
    return strcasecmp(name, one) == 0 || strcasecmp(name, other) == 0;
}

/* From left to right, with no precedence. What comes before an XOR is built for true. */
static struct expr *test_list(struct builder *c, const struct xml *first, bool wanted)
{
    struct ktr *r = c->r;
    const struct xml *last_xor = NULL;
    for (const struct xml *x = xml_again(first); x; x = xml_again(x))
        if (has_operator(x, "XOR", "XOR"))
            last_xor = x;
    bool sense = last_xor || wanted;
    ktr_ignore(first, "operator");
    struct expr *sum = test(c, first, sense);
    for (const struct xml *x = xml_again(first); x && !ktr_stopped(r); x = xml_again(x)) {
        bool is_or = has_operator(x, "OR", "OR NOT");
        if (has_operator(x, "XOR", "XOR")) {
            sense = x != last_xor || wanted;
            sum =
                expr_function(r->b, sense ? "<>" : "=",
                              EXPRS(expr_function(r->b, "is true", EXPRS(sum), r->at),
                                    expr_function(r->b, "is true", EXPRS(test(c, x, true)), r->at)),
                              r->at);
        } else if (is_or || has_operator(x, "AND", "AND NOT")) {
            sum = ktr_connect(r, is_or == sense ? EXPR_OR : EXPR_AND, sum,
                              test(c, x, sense != has_operator(x, "OR NOT", "AND NOT")));
        } else {
            ktr_box(r, "its condition has the operator '%s', which is not known",
                    ktr_text(x, "operator"));
        }
    }
    return sum;
}

static struct expr *test(struct builder *c, const struct xml *x, bool wanted)
{
    struct ktr *r = c->r;
    if (++c->count > MOST_CONDITIONS)
        ktr_refuse(r, "has more than %d conditions; split it", MOST_CONDITIONS);
    if (ktr_stopped(r) || !binder_descend(r->b))
        return truth(r, false);
    wanted ^= ktr_flag(x, "negated");
    const struct xml *first = xml_child(xml_child(x, "conditions"), "condition");
    struct expr *result = first ? test_list(c, first, wanted) : test_field(c, x, wanted);
    binder_ascend(r->b);
    return result;
}

/* Notes the fields that a condition which holds shows to have a value. */
static void learn(struct ktr_rows *rows, const struct expr *x)
{
    for (size_t i = 0; x->kind == EXPR_AND && i < x->count; i++)
        learn(rows, x->args[i]);
    if (x->kind != EXPR_CALL || !(strcmp(x->function->name, "is not null") == 0 ||
                                  ktr_is_among(x->function->name, "= <> < <= > >=")))
        return;
    bool excludes_empty = strcmp(x->function->name, "<>") == 0 && x->args[1]->type == TYPE_TEXT &&
                          x->args[1]->kind == EXPR_CONSTANT && x->args[1]->constant.size == 0;
    for (size_t i = 0; i < rows->fields.count; i++) {
        struct ktr_field *field = &rows->fields.list[i];
        if (expr_equal(field->value, x->args[0], false)) {
            field->never_null = true;
            field->never_empty |= excludes_empty;
        }
    }
}

void ktr_keep(struct ktr *r, struct ktr_rows *rows, const struct xml *condition, bool wanted)
{
    struct expr *x = test(&(struct builder){.r = r, .rows = rows}, condition, wanted);
    if (x->kind == EXPR_CONSTANT && x->constant.integer)
        return;
    ktr_filter(r, rows, x);
    learn(rows, x);
}
