/* The names of declared types. */
#include "sql/build.h"

#include <stdlib.h>

struct declared_type expr_declared(const struct expr *x)
{
    if (x->kind == EXPR_COLUMN && x->column->declared.type == x->type)
        return x->column->declared;
    if (x->kind == EXPR_SCALAR && x->subquery->column_count == 1 &&
        x->subquery->columns[0]->declared.type == x->type)
        return x->subquery->columns[0]->declared;
    return x->cast.type == x->type && x->type != TYPE_ANY ? x->cast : declared_plain(x->type);
}

static const struct {
    const char *name;
    enum type type;
    int width;
    bool is_padded;
} spellings[] = {
    {"boolean", TYPE_BOOLEAN, 0, false},
    {"smallint", TYPE_INTEGER, 2, false},
    {"integer", TYPE_INTEGER, 4, false},
    {"bigint", TYPE_INTEGER, 8, false},
    {"numeric", TYPE_NUMERIC, 0, false},
    {"real", TYPE_FLOAT, 4, false},
    {"double precision", TYPE_FLOAT, 8, false},
    {"text", TYPE_TEXT, 0, false},
    {"varchar", TYPE_TEXT, 0, false},
    {"bpchar", TYPE_TEXT, 0, true},
    {"char", TYPE_TEXT, 0, true},
    {"date", TYPE_DATE, 0, false},
    {"time", TYPE_TIME, 0, false},
    {"timestamp", TYPE_TIMESTAMP, 0, false},
    {"timestamptz", TYPE_TIMESTAMPTZ, 0, false},
    {"interval", TYPE_INTERVAL, 0, false},
    {"jsonb", TYPE_JSON, 0, false},
};

const char *declared_name(struct binder *b, struct declared_type type)
{
    const char *name = "unknown";
    for (size_t i = COUNT_OF(spellings); i-- > 0;)
        if (spellings[i].type == type.type && spellings[i].is_padded == type.is_padded &&
            (spellings[i].width == 0 || spellings[i].width == type.width))
            name = spellings[i].name;
    if (type.precision < 0)
        return name;
    if (type.type == TYPE_NUMERIC)
        return binder_format(b, "numeric(%d,%d)", type.precision, type.scale);
    if (type.type == TYPE_TEXT)
        name = type.is_padded ? "char" : "varchar";
    return binder_format(b, "%s(%d)", name, type.precision);
}

bool declared_parse(const char *text, struct declared_type *type)
{
    struct slice name = {text, strcspn(text, "(")};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!slice_equal(name, slice_of(spellings[i].name)))
            continue;
        *type = declared_plain(spellings[i].type);
        type->width = spellings[i].width;
        type->is_padded = spellings[i].is_padded;
        if (!text[name.size])
            return true;
        char *end = NULL;
        long precision = strtol(text + name.size + 1, &end, 10);
        long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0;
        type->precision = (int)precision;
        type->scale = (int)scale;
        bool has_time = type->type >= TYPE_TIME && type->type <= TYPE_TIMESTAMPTZ;
        long most = type->type == TYPE_TEXT      ? 10 << 20
                    : type->type == TYPE_NUMERIC ? 1000
                    : has_time                   ? 6
                                                 : -1;
        return strcmp(end, ")") == 0 && precision >= 0 && precision <= most && labs(scale) <= 1000;
    }
    return false;
}
