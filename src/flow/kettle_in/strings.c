/* Steps that change text: ReplaceString, StringOperations and StringCut. */
#include "flow/kettle_in/steps.h"

#include <ctype.h>
#include <strings.h>

enum {
    FARTHEST_CUT = 1 << 30
};

/* Gives a new expression for what one entry of the step makes of the text. */
typedef struct expr *text_change(struct ktr *r, const struct ktr_rows *rows, const struct xml *x,
                                 struct expr *text);

/* An entry puts its result in a new field, or in the place of the old. If `in_turn`, it sees what
 * those before it have put there. */
static void change_fields(struct ktr *r, struct ktr_rows *rows, text_change *change, bool in_turn)
{
    const struct ktr_rows before = {.fields = ktr_copy_fields(r, &rows->fields)};
    XML_EACH(x, xml_child(r->xml, "fields"), "field") {
        const char *name = ktr_text(x, "in_stream_name"),
                   *new_name = ktr_expanded(r, x, "out_stream_name");
        struct ktr_field in = in_turn ? ktr_operand(r, rows, name) : *ktr_find(r, &before, name);
        if (in.value->type != TYPE_TEXT)
            ktr_refuse(r, "needs a String, and '%s' is none", name);
        if (ktr_stopped(r))
            return;
        struct expr *out = change(r, rows, x, ktr_value(r, &in));
        if (*new_name)
            ktr_add(r, &rows->fields, ktr_field_of(new_name, out));
        else
            ktr_assign(ktr_find(r, rows, name), out);
    }
}

static bool has_letters(const char *text)
{
    while (*text && !isalpha((unsigned char)*text))
        text++;
    return *text;
}

static struct expr *replace(struct ktr *r, const struct ktr_rows *rows, const struct xml *x,
                            struct expr *text)
{
    ktr_forbid(r, x, "is_unicode");
    const char *sought = ktr_expanded(r, x, "replace_string"),
               *with = ktr_expanded(r, x, "replace_by_string"),
               *field = ktr_text(x, "replace_field_by_string");
    bool is_regex = ktr_flag(x, "use_regex"), whole_words = ktr_flag(x, "whole_word");
    if (ktr_flag(x, "set_empty_string"))
        with = field = "";

    struct ktr_regex regex =
        is_regex ? ktr_regex(r, sought) : (struct ktr_regex){ktr_regex_quote(r, sought), false};
    regex.ignores_case |= !ktr_flag(x, "case_sensitive") && has_letters(sought);
    bool is_plain = *sought && !whole_words && !regex.ignores_case &&
                    (!is_regex || !strpbrk(sought, "\\.[{(*+?^$|"));
    struct expr *replacement = NULL;
    if (*field) {
        ktr_remark(r, "takes its replacement from a field, where \\ and $ and null have other "
                      "meanings here than in Kettle");
        replacement = ktr_convert(r, ktr_find(r, rows, field), TYPE_TEXT);
    } else {
        is_plain &= !strpbrk(with, "\\$");
        replacement = ktr_string(r, ktr_regex_replacement(r, with));
    }
    if (is_plain)
        return KTR_SQL(r, "replace($1, $2, $3)", text, ktr_string(r, sought), replacement);
    return KTR_SQL(
        r, "regexp_replace($1, $2, $3, $4)", text,
        ktr_string(r, binder_format(r->b, whole_words ? "\\y%s\\y" : "%s", regex.pattern)),
        replacement, ktr_string(r, regex.ignores_case ? "gi" : "g"));
}

static const struct ktr_outlet *read_replace(struct ktr *r, struct ktr_rows *rows)
{
    change_fields(r, rows, replace, true);
    return NULL;
}

/* The choices of StringOperations, as rules of the dictionary. */
static const struct {
    const char *option, *choice, *rule;
} operations[] = {
    {"trim_type", "left", "TRIM_LEFT"},
    {"trim_type", "right", "TRIM_RIGHT"},
    {"trim_type", "both", "TRIM"},
    {"lower_upper", "lower", "LOWER_CASE"},
    {"lower_upper", "upper", "UPPER_CASE"},
    {"init_cap", "yes", "INIT_CAP"},
    {"mask_xml", "escapexml", "MASK_XML"},
    {"mask_xml", "cdata", "USE_CDATA"},
    {"mask_xml", "unescapexml", "UNESCAPE_XML"},
    {"mask_xml", "escapesql", "ESCAPE_SQL"},
    {"mask_xml", "escapehtml", "ESCAPE_HTML"},
    {"mask_xml", "unescapehtml", "UNESCAPE_HTML"},
    {"digits", "digits_only", "GET_ONLY_DIGITS"},
    {"digits", "remove_digits", "REMOVE_DIGITS"},
    {"remove_special_characters", "cr", "REMOVE_CR"},
    {"remove_special_characters", "lf", "REMOVE_LF"},
    {"remove_special_characters", "crlf", "REMOVE_CRLF"},
    {"remove_special_characters", "tab", "REMOVE_TAB"},
    {"remove_special_characters", "espace", "REMOVE_SPACES"},
};

static struct expr *apply_option(struct ktr *r, const struct xml *x, const char *option,
                                 struct expr *text)
{
    const char *choice = ktr_text(x, option);
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].option, option) == 0 &&
            strcasecmp(operations[i].choice, choice) == 0)
            return ktr_apply_rule(r, operations[i].rule, EXPRS(text), NULL);
    ktr_forbid(r, x, option);
    return text;
}

static struct expr *pad(struct ktr *r, const struct xml *x, struct expr *text)
{
    const char *side = ktr_text(x, "padding_type"), *with = ktr_expanded(r, x, "pad_char");
    int64_t length = ktr_integer(r, x, "pad_len", 0);
    if (!ktr_is_among(side, "left right")) {
        ktr_forbid(r, x, "padding_type");
        return text;
    }
    if (!*with || length <= 0)
        return text;
    if (with[1] && !(with[1] & 0x80))
        ktr_box(r, "it pads with '%.20s'; pad with one character", with);
    return ktr_apply_rule(
        r, strcasecmp(side, "left") == 0 ? "PAD_LEFT" : "PAD_RIGHT",
        EXPRS(text, expr_integer(r->b, MIN(length, FARTHEST_CUT), r->at), ktr_string(r, with)),
        NULL);
}

static struct expr *operate(struct ktr *r, const struct ktr_rows *rows, const struct xml *x,
                            struct expr *text)
{
    (void)rows;
    static const char *const after_padding[] = {"init_cap", "mask_xml", "digits",
                                                "remove_special_characters"};
    text = pad(r, x, apply_option(r, x, "lower_upper", apply_option(r, x, "trim_type", text)));
    for (size_t i = 0; i < COUNT_OF(after_padding); i++)
        text = apply_option(r, x, after_padding[i], text);
    return text;
}

static const struct ktr_outlet *read_operations(struct ktr *r, struct ktr_rows *rows)
{
    change_fields(r, rows, operate, false);
    return NULL;
}

static int64_t cut_place(struct ktr *r, const struct xml *x, const char *name)
{
    int64_t place = ktr_integer(r, x, name, 0);
    return MAX(-FARTHEST_CUT, MIN(place, FARTHEST_CUT));
}

/* Places count from 0. Negative ones count from the end, and then `to` is the farther from it. */
static struct expr *cut(struct ktr *r, const struct ktr_rows *rows, const struct xml *x,
                        struct expr *text)
{
    (void)rows;
    int64_t from = cut_place(r, x, "cut_from"), to = cut_place(r, x, "cut_to");
    if ((from > to && to >= 0) || (from < to && to < 0))
        return expr_null(r->b, declared_plain(TYPE_TEXT), r->at);
    if (from >= 0 && to > 0)
        return KTR_SQL(r, "substr($1, $2, $3)", text, ktr_number(r, from + 1),
                       ktr_number(r, to - from));
    if (from <= 0 && to < 0)
        return KTR_SQL(r, from == 0 ? "right($1, $2)" : "left(right($1, $2), $3)", text,
                       ktr_number(r, -to), ktr_number(r, from));
    return text;
}

static const struct ktr_outlet *read_cut(struct ktr *r, struct ktr_rows *rows)
{
    change_fields(r, rows, cut, false);
    return NULL;
}

const struct ktr_step ktr_string_steps[] = {
    {"ReplaceString", read_replace, KTR_ROW_BY_ROW},
    {"StringOperations", read_operations, KTR_ROW_BY_ROW},
    {"StringCut", read_cut, KTR_ROW_BY_ROW},
    {0},
};
