/* The functions and operators on JSON, whose arrays also stand for SQL's. */
#include "base/jscan.h"
#include "base/jwalk.h"
#include "sql/functions/results.h"
#include "sql/values/cursor.h"

static bool is_array(struct slice json)
{
    return json.data && json.data[0] == '[';
}

static bool is_object(struct slice json)
{
    return json.data && json.data[0] == '{';
}

static bool is_string_of(struct slice json, struct slice text)
{
    struct buf scratch = {0};
    bool same = json.data[0] == '"' && slice_equal(jwalk_text(json, &scratch), text);
    buf_free(&scratch);
    return same;
}

static int64_t item_count(struct slice json)
{
    int64_t count = 0;
    for (struct jwalk w = jwalk_into(json); jwalk_next(&w);)
        count++;
    return count;
}

/* These take and give an absent slice for nothing. Of repeated names the last counts. */
static struct slice member(struct slice json, struct slice name)
{
    struct slice found = SLICE_NONE;
    if (is_object(json))
        for (struct jwalk w = jwalk_into(json); jwalk_next(&w);)
            if (is_string_of(w.name, name))
                found = w.value;
    return found;
}

/* By a name that is itself JSON. */
static struct slice namesake(struct slice json, struct slice name)
{
    struct buf scratch = {0};
    struct slice found = member(json, jwalk_text(name, &scratch));
    buf_free(&scratch);
    return found;
}

/* From 0, or from -1 for the last. */
static struct slice element(struct slice json, int64_t index)
{
    if (!is_array(json))
        return SLICE_NONE;
    if (index < 0)
        index += item_count(json);
    for (struct jwalk w = jwalk_into(json); index >= 0 && jwalk_next(&w); index--)
        if (index == 0)
            return w.value;
    return SLICE_NONE;
}

static struct slice step(struct slice json, struct slice name)
{
    if (!is_array(json))
        return member(json, name);
    struct cursor r = cursor_over(name);
    int64_t index = 0;
    int sign = cursor_sign(&r);
    return cursor_digits(&r, 18, &index) && cursor_done(&r) ? element(json, sign * index)
                                                            : SLICE_NONE;
}

static bool give_json(struct value *result, struct slice json)
{
    return give(result, json.data ? value_over(TYPE_JSON, json) : VALUE_NULL);
}

/* Turns JSON, or NULL, into what ->> gives. */
static bool as_text(struct calling *c, struct value *v)
{
    if (value_is_null(*v))
        return true;
    if (v->bytes[0] == '"' || v->bytes[0] == 'n')
        return value_from_json(value_bytes(*v), c->arena, v, c->err);
    return give_text(v, value_bytes(*v));
}

static FUNCTION_BODY(get)
{
    if (args[1].type == TYPE_TEXT)
        return give_json(result, member(value_bytes(args[0]), value_bytes(args[1])));
    return value_coerce(&args[1], TYPE_INTEGER, c->arena, c->err) &&
           give_json(result, element(value_bytes(args[0]), args[1].integer));
}

static FUNCTION_BODY(get_text)
{
    return get(c, args, count, result) && as_text(c, result);
}

static FUNCTION_BODY(subscript)
{
    struct slice json = value_bytes(args[0]);
    if (args[1].type == TYPE_TEXT)
        json = member(json, value_bytes(args[1]));
    else if (value_coerce(&args[1], TYPE_INTEGER, c->arena, c->err))
        json = args[1].integer > 0 ? element(json, args[1].integer - 1) : SLICE_NONE;
    else
        return false;
    return value_from_json(json, c->arena, result, c->err);
}

static FUNCTION_BODY(extract_path)
{
    struct slice json = value_bytes(args[0]);
    for (size_t i = 1; i < count; i++)
        json = step(json, value_bytes(args[i]));
    return give_json(result, json);
}

static FUNCTION_BODY(extract_path_text)
{
    return extract_path(c, args, count, result) && as_text(c, result);
}

/* One name of a path such as {a,"b c",0}. */
static bool take_name(struct cursor *r, struct buf *name)
{
    cursor_spaces(r);
    bool quoted = cursor_take(r, '"');
    size_t kept = 0;
    for (name->size = 0; !cursor_done(r) && !strchr(quoted ? "\"" : ",{}\"", *r->at);) {
        bool escaped = cursor_take(r, '\\');
        if (cursor_done(r))
            return false;
        buf_add_byte(name, *r->at++);
        if (quoted || escaped || r->at[-1] != ' ')
            kept = name->size;
    }
    name->size = kept;
    bool ok = quoted ? cursor_take(r, '"') : kept > 0;
    cursor_spaces(r);
    return ok;
}

static bool follow_literal(struct slice *json, struct slice path)
{
    struct cursor r = cursor_over(path);
    struct buf name = {0};
    bool ok = cursor_take(&r, '{');
    for (bool more = cursor_peek(&r) != '}'; ok && more; more = cursor_take(&r, ',')) {
        ok = take_name(&r, &name);
        *json = step(*json, buf_slice(&name));
    }
    buf_free(&name);
    return ok && cursor_take(&r, '}') && cursor_done(&r);
}

static FUNCTION_BODY(follow)
{
    struct slice json = value_bytes(args[0]);
    if (args[1].type == TYPE_TEXT && follow_literal(&json, text_trimmed(args[1])))
        return give_json(result, json);
    if (args[1].type != TYPE_JSON || !is_array(value_bytes(args[1])))
        return error_set(c->err, "malformed array literal; write a path like '{a,b,0}'");
    for (struct jwalk w = jwalk_into(value_bytes(args[1])); jwalk_next(&w);) {
        struct value name = value_over(TYPE_JSON, w.value);
        if (!as_text(c, &name))
            return false;
        json = value_is_null(name) ? SLICE_NONE : step(json, value_bytes(name));
    }
    return give_json(result, json);
}

static FUNCTION_BODY(follow_text)
{
    return follow(c, args, count, result) && as_text(c, result);
}

static FUNCTION_BODY(has)
{
    struct slice json = value_bytes(args[0]);
    struct slice name = value_bytes(args[1]);
    bool found = is_string_of(json, name);
    for (struct jwalk w = jwalk_into(json); !found && jwalk_next(&w);)
        found = is_string_of(w.object ? w.name : w.value, name);
    return give(result, value_of(TYPE_BOOLEAN, found));
}

static bool same_scalar(struct slice x, struct slice y)
{
    struct buf keys = {0};
    value_add_key(&keys, value_over(TYPE_JSON, x));
    size_t size = keys.size;
    value_add_key(&keys, value_over(TYPE_JSON, y));
    bool same = slice_equal((struct slice){keys.data, size}, slice_from(buf_slice(&keys), size));
    buf_free(&keys);
    return same;
}

static bool holds(struct slice whole, struct slice part);

static bool any_holds(struct slice array, struct slice part)
{
    for (struct jwalk w = jwalk_into(array); jwalk_next(&w);)
        if (holds(w.value, part))
            return true;
    return false;
}

static bool holds(struct slice whole, struct slice part)
{
    if (!whole.data || is_array(whole) != is_array(part) || is_object(whole) != is_object(part))
        return false;
    if (!is_array(part) && !is_object(part))
        return same_scalar(whole, part);
    for (struct jwalk w = jwalk_into(part); jwalk_next(&w);) {
        if (w.object && namesake(part, w.name).data != w.value.data)
            continue;
        if (w.object ? !holds(namesake(whole, w.name), w.value) : !any_holds(whole, w.value))
            return false;
    }
    return true;
}

static FUNCTION_BODY(contains)
{
    struct slice whole = value_bytes(args[0]);
    struct slice part = value_bytes(args[1]);
    bool is_element = is_array(whole) && !is_array(part) && !is_object(part);
    return give(result,
                value_of(TYPE_BOOLEAN, is_element ? any_holds(whole, part) : holds(whole, part)));
}

static FUNCTION_BODY(is_contained)
{
    return contains(c, (struct value[]){args[1], args[0]}, count, result);
}

/* `out` begins with a bracket. */
static void add_comma(struct buf *out)
{
    if (out->size > 1)
        buf_add_byte(out, ',');
}

static void add_item(struct buf *out, struct slice name, struct slice value)
{
    add_comma(out);
    buf_add(out, name);
    if (name.data)
        buf_add_byte(out, ':');
    buf_add(out, value);
}

FUNCTION_BODY(json_concatenate)
{
    if (!function_prepare(c, "jj", args, count))
        return false;
    struct slice second = value_bytes(args[1]);
    bool merges = is_object(value_bytes(args[0])) && is_object(second);
    struct buf out = {0};
    buf_add_byte(&out, merges ? '{' : '[');
    for (size_t i = 0; i < 2; i++) {
        struct slice json = value_bytes(args[i]);
        if (!merges && !is_array(json)) {
            add_item(&out, SLICE_NONE, json);
            continue;
        }
        for (struct jwalk w = jwalk_into(json); jwalk_next(&w);)
            if (!merges || i == 1 || !namesake(second, w.name).data)
                add_item(&out, w.name, w.value);
    }
    buf_add_byte(&out, merges ? '}' : ']');
    return give_built(c, TYPE_JSON, &out, result);
}

static bool check_array(struct calling *c, struct value json)
{
    return is_array(value_bytes(json)) ||
           error_set(c->err, "an array is called for, not %s",
                     json.bytes[0] == '{' ? "an object" : "a scalar");
}

static FUNCTION_BODY(cardinality)
{
    return check_array(c, args[0]) &&
           give(result, value_of(TYPE_INTEGER, item_count(value_bytes(args[0]))));
}

static FUNCTION_BODY(array_length)
{
    if (!cardinality(c, args, count, result))
        return false;
    return (args[1].integer == 1 && result->integer > 0) || give(result, VALUE_NULL);
}

static FUNCTION_BODY(array_to_string)
{
    if (value_is_null(args[0]) || value_is_null(args[1]))
        return give(result, VALUE_NULL);
    if (!check_array(c, args[0]))
        return false;
    struct buf out = {0};
    struct slice gap = SLICE_NONE;
    for (struct jwalk w = jwalk_into(value_bytes(args[0])); has_room(&out) && jwalk_next(&w);) {
        struct value item = value_over(TYPE_JSON, w.value);
        if (!as_text(c, &item))
            return give_up(&out);
        if (value_is_null(item) && count == 3)
            item = args[2];
        if (value_is_null(item))
            continue;
        buf_add(&out, gap);
        buf_add(&out, value_bytes(item));
        gap = value_bytes(args[1]);
    }
    return give_built(c, TYPE_TEXT, &out, result);
}

static FUNCTION_BODY(json_typeof)
{
    /* A field that is a string has come here as text. */
    if (args[0].type == TYPE_TEXT && !jscan_valid(value_bytes(args[0])))
        return give_text(result, SLICE_LITERAL("string"));
    if (!function_prepare(c, "j", args, count))
        return false;
    static const char *const names[UINT8_MAX + 1] = {
        ['{'] = "object",  ['['] = "array",   ['"'] = "string",
        ['t'] = "boolean", ['f'] = "boolean", ['n'] = "null",
    };
    const char *name = names[(uint8_t)args[0].bytes[0]];
    return give_text(result, slice_of(name ? name : "number"));
}

static FUNCTION_BODY(to_json)
{
    struct buf out = {0};
    value_add_json(&out, args[0]);
    return give_built(c, TYPE_JSON, &out, result);
}

static FUNCTION_BODY(build_array)
{
    struct buf out = {0};
    buf_add_byte(&out, '[');
    for (size_t i = 0; i < count && has_room(&out); i++) {
        add_comma(&out);
        value_add_json(&out, args[i]);
    }
    buf_add_byte(&out, ']');
    return give_built(c, TYPE_JSON, &out, result);
}

static FUNCTION_BODY(build_object)
{
    if (count % 2 == 1)
        return error_set(c->err, "argument list must have even number of elements");
    struct buf out = {0};
    buf_add_byte(&out, '{');
    for (size_t i = 0; i < count && has_room(&out); i += 2) {
        if (value_is_null(args[i]) || args[i].type == TYPE_JSON)
            return error_set(c->err, "argument %zu is a name, and cannot be null or JSON", i + 1) ||
                   give_up(&out);
        if (!value_cast(&args[i], (struct declared_type){.type = TYPE_TEXT, .precision = -1},
                        c->arena, c->err))
            return give_up(&out);
        add_comma(&out);
        value_add_json(&out, args[i]);
        buf_add_byte(&out, ':');
        value_add_json(&out, args[i + 1]);
    }
    buf_add_byte(&out, '}');
    return give_built(c, TYPE_JSON, &out, result);
}

const struct function json_functions[] = {
    {"->", "j?", TYPE_JSON, .body = get},
    {"->>", "j?", TYPE_TEXT, .body = get_text},
    {"#>", "j?", TYPE_JSON, .body = follow},
    {"#>>", "j?", TYPE_TEXT, .body = follow_text},
    {"?", "jt", TYPE_BOOLEAN, .body = has},
    {"@>", "jj", TYPE_BOOLEAN, .body = contains},
    {"<@", "jj", TYPE_BOOLEAN, .body = is_contained},
    {"subscript", "j?", TYPE_ANY, .body = subscript},
    {"json_extract_path", "jt*", TYPE_JSON, .body = extract_path},
    {"jsonb_extract_path", "jt*", TYPE_JSON, .body = extract_path},
    {"json_extract_path_text", "jt*", TYPE_TEXT, .body = extract_path_text},
    {"jsonb_extract_path_text", "jt*", TYPE_TEXT, .body = extract_path_text},
    {"json_array_length", "j", TYPE_INTEGER, .body = cardinality},
    {"jsonb_array_length", "j", TYPE_INTEGER, .body = cardinality},
    {"cardinality", "j", TYPE_INTEGER, .body = cardinality},
    {"array_length", "ji", TYPE_INTEGER, .body = array_length},
    {"array_to_string", "jt|t", TYPE_TEXT, array_to_string, .sees_nulls = true},
    {"json_typeof", "?", TYPE_TEXT, .body = json_typeof},
    {"jsonb_typeof", "?", TYPE_TEXT, .body = json_typeof},
    {"to_json", "?", TYPE_JSON, .body = to_json},
    {"to_jsonb", "?", TYPE_JSON, .body = to_json},
    {"json_build_array", "|?*", TYPE_JSON, build_array, .sees_nulls = true},
    {"jsonb_build_array", "|?*", TYPE_JSON, build_array, .sees_nulls = true},
    {"json_build_object", "|?*", TYPE_JSON, build_object, .sees_nulls = true},
    {"jsonb_build_object", "|?*", TYPE_JSON, build_object, .sees_nulls = true},
    {0},
};
