/* Tuples, bags and maps between Pig's text and JSON, guided by their shape. */
#include "base/jwalk.h"
#include "flow/files/pig.h"

enum {
    DEEPEST_SHAPE = 64
};

/* Shapes. Each is a slice such as "t:tuple(a:int,b:map[])", of which any part may be missing. */

/* Takes all up to the first comma or closing bracket that is outside of brackets. */
static struct slice take_balanced(struct slice *text)
{
    size_t size = 0;
    for (size_t depth = 0; size < text->size; size++) {
        char c = text->data[size];
        bool closes = c == ')' || c == '}' || c == ']';
        if (depth == 0 && (closes || c == ','))
            break;
        depth += c == '(' || c == '{' || c == '[';
        depth -= closes;
    }
    struct slice taken = {text->data, size};
    *text = slice_from(*text, size);
    return taken;
}

/* Gives its opening bracket and sets `inner` to what follows; or NUL, and the name of its type. */
static char open_shape(struct slice shape, struct slice *inner)
{
    *inner = shape;
    for (size_t i = 0; i < shape.size; i++) {
        char c = shape.data[i];
        if (c == ':' || c == ' ' || c == '(' || c == '{' || c == '[')
            *inner = slice_from(shape, i + 1);
        if (c == '(' || c == '{' || c == '[')
            return c;
    }
    return '\0';
}

/* The shape of a tuple's next field; empty after the last. */
static struct slice next_field(struct slice *fields)
{
    struct slice field = take_balanced(fields);
    *fields = slice_from(*fields, fields->size > 0 && fields->data[0] == ',');
    return field;
}

static struct declared_type atom_type(struct slice name)
{
    static const struct {
        const char *name;
        enum type type;
        int width;
    } atoms[] = {
        {"boolean", TYPE_BOOLEAN, 0},    {"int", TYPE_INTEGER, 4},
        {"long", TYPE_INTEGER, 8},       {"float", TYPE_FLOAT, 4},
        {"double", TYPE_FLOAT, 8},       {"bigdecimal", TYPE_NUMERIC, 0},
        {"biginteger", TYPE_NUMERIC, 0}, {"datetime", TYPE_TIMESTAMPTZ, 0},
    };
    for (size_t i = 0; i < COUNT_OF(atoms); i++)
        if (slice_equal(name, slice_of(atoms[i].name)))
            return (struct declared_type){atoms[i].type, atoms[i].width, .precision = -1};
    return declared_plain(TYPE_TEXT);
}

/* Reading. Like Pig, it passes over whatever comes before a bracket that it waits for. */

struct nesting_reader {
    struct slice rest;
    struct arena *arena;
    struct buf *json;
    int depth;
};

/* Takes all before the first of `marks`, and that too, which it gives; NUL if there is none. */
static char take_until(struct nesting_reader *r, const char *marks, struct slice *before)
{
    size_t size = 0;
    while (size < r->rest.size && (!r->rest.data[size] || !strchr(marks, r->rest.data[size])))
        size++;
    if (before)
        *before = (struct slice){r->rest.data, size};
    if (size == r->rest.size)
        return '\0';
    r->rest = slice_from(r->rest, size + 1);
    return r->rest.data[-1];
}

static void add_atom(struct nesting_reader *r, struct slice text, struct slice type)
{
    value_add_json(r->json, pig_text_parse(text, atom_type(type), NULL, r->arena));
}

static bool read_nested(struct nesting_reader *r, struct slice shape);

/* These three begin after the opening bracket. */
static bool read_tuple(struct nesting_reader *r, struct slice fields)
{
    bool is_open = fields.size == 0 || fields.data[0] == ')';
    buf_add_byte(r->json, '[');
    for (char mark = ','; mark == ',';) {
        struct slice field = next_field(&fields), type, text;
        const char *end = fields.size == 0 || fields.data[0] == ')' ? ")" : ",";
        if (is_open) {
            add_atom(r, take_balanced(&r->rest), field);
            mark = take_until(r, ",)", NULL);
        } else if (open_shape(field, &type)) {
            if (!read_nested(r, field))
                return false;
            mark = take_until(r, end, NULL);
        } else {
            mark = take_until(r, end, &text);
            add_atom(r, text, type);
        }
        if (!mark)
            return false;
        buf_add_byte(r->json, mark == ',' ? ',' : ']');
    }
    return true;
}

static bool read_bag(struct nesting_reader *r, struct slice tuple)
{
    struct slice fields;
    if (!open_shape(tuple, &fields))
        fields.size = 0;
    buf_add_byte(r->json, '[');
    char mark = ',';
    for (bool is_first = true; mark == ',' && (mark = take_until(r, "(}", NULL)) == '(';
         is_first = false) {
        if (!is_first)
            buf_add_byte(r->json, ',');
        if (!read_tuple(r, fields))
            return false;
        mark = take_until(r, ",}", NULL);
    }
    buf_add_byte(r->json, ']');
    return mark == '}';
}

static bool read_map(struct nesting_reader *r, struct slice shape)
{
    shape = take_balanced(&shape);
    buf_add_byte(r->json, '{');
    char mark = ',';
    if (slice_starts_with(r->rest, SLICE_LITERAL("]")))
        mark = take_until(r, "]", NULL);
    while (mark == ',') {
        struct slice key, type;
        if (!take_until(r, "#", &key) || key.size == 0)
            return false;
        add_atom(r, key, SLICE_LITERAL(""));
        buf_add_byte(r->json, ':');
        struct nesting_reader value = *r;
        value.rest = take_balanced(&r->rest);
        if (value.rest.size == 0)
            buf_add(r->json, SLICE_LITERAL("null"));
        else if (!open_shape(shape, &type))
            add_atom(r, value.rest, type);
        else if (!read_nested(&value, shape))
            return false;
        if ((mark = take_until(r, ",]", NULL)) == ',')
            buf_add_byte(r->json, ',');
    }
    buf_add_byte(r->json, '}');
    return mark == ']';
}

static bool read_nested(struct nesting_reader *r, struct slice shape)
{
    struct slice inner;
    const char bracket[2] = {open_shape(shape, &inner)};
    bool ok = ++r->depth < DEEPEST_SHAPE && take_until(r, bracket, NULL) &&
              (*bracket == '('   ? read_tuple
               : *bracket == '{' ? read_bag
                                 : read_map)(r, inner);
    r->depth--;
    return ok;
}

bool pig_nested_parse(struct slice text, const char *shape, struct arena *a, struct buf *json)
{
    return read_nested(&(struct nesting_reader){text, a, json, 0}, slice_of(shape));
}

/* Writing. JSON is only so deep, which bounds the recursion. */

static void print_atom(struct buf *out, struct slice json, struct slice name)
{
    struct buf scratch = {0};
    struct arena arena = {0};
    struct slice text = json.data[0] == '"' ? jwalk_text(json, &scratch) : json;
    struct declared_type type = atom_type(name);
    struct value v = pig_text_parse(text, type, NULL, &arena);
    pig_text_print(out, value_is_null(v) ? value_over(TYPE_TEXT, text) : v, NULL);
    arena_free(&arena);
    buf_free(&scratch);
}

static void print_nested(struct buf *out, struct slice json, struct slice shape, bool is_in_bag)
{
    struct slice inner;
    char bracket = open_shape(shape, &inner);
    if (json.data[0] != '[' && json.data[0] != '{') {
        if (!jwalk_is_null(json))
            print_atom(out, json, inner);
        return;
    }
    const char *pair = json.data[0] == '{' ? "[]" : bracket == '{' && !is_in_bag ? "{}" : "()";
    buf_add_byte(out, pair[0]);
    struct slice item = SLICE_NONE;
    for (struct jwalk w = jwalk_into(json); jwalk_next(&w);) {
        if (item.data)
            buf_add_byte(out, ',');
        if (!item.data || pair[0] == '(')
            item = next_field(&inner);
        if (w.object) {
            print_atom(out, w.name, SLICE_LITERAL(""));
            buf_add_byte(out, '#');
        }
        print_nested(out, w.value, item, pair[0] == '{');
    }
    buf_add_byte(out, pair[1]);
}

void pig_nested_print(struct buf *out, struct slice json, const char *shape)
{
    print_nested(out, json, slice_of(shape), false);
}
