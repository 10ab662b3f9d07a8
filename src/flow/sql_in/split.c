#include "flow/sql_in/split.h"

#include "base/text.h"

#include <strings.h>

#define SPACES " \t\r\n\f\v"

/* What a semicolon may be inside of. */
struct nest {
    size_t parentheses, brackets, blocks;
    bool creates; /* the statement may have BEGIN and END around others */
};

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80);
}

static bool is_name_part(char c)
{
    return is_letter(c) || (c >= '0' && c <= '9');
}

static size_t name_length(const char *text, bool has_dollars)
{
    size_t size = 0;
    while (is_name_part(text[size]) || (has_dollars && size > 0 && text[size] == '$'))
        size++;
    return size;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

/* Each of these gives 0 if no such thing begins at `text`, and all the rest if it has no end. */

static size_t comment_length(const char *text, bool nests, bool *is_open)
{
    if (text[0] == '-' && text[1] == '-')
        return strcspn(text, "\r\n");
    if (text[0] != '/' || text[1] != '*')
        return 0;
    size_t size = 2;
    for (size_t depth = 1; depth > 0; size++) {
        *is_open = !text[size];
        if (*is_open)
            break;
        bool opens = nests && text[size] == '/' && text[size + 1] == '*';
        bool closes = text[size] == '*' && text[size + 1] == '/';
        depth = depth + opens - closes;
        size += opens || closes;
    }
    return size;
}

static size_t quoted_length(const char *text, char end, bool has_escapes)
{
    size_t size = 1;
    while (text[size] && (text[size] != end || (end != ']' && text[size + 1] == end)))
        size +=
            text[size + 1] && (text[size] == end || (has_escapes && text[size] == '\\')) ? 2 : 1;
    return size + (text[size] != '\0');
}

static size_t dollars_length(struct slice rest)
{
    size_t tag = is_letter(rest.data[1]) ? name_length(rest.data + 1, false) + 2 : 2;
    if (rest.data[0] != '$' || rest.data[tag - 1] != '$')
        return 0;
    const char *end = slice_find(slice_from(rest, tag), (struct slice){rest.data, tag});
    return end ? (size_t)(end - rest.data) + tag : rest.size;
}

static size_t token_length(const struct sql_splitter *s)
{
    const char *text = s->text.data + s->next;
    if (*text == '\'' || *text == '"')
        return quoted_length(text, *text, false);
    if (!s->is_sqlite && (*text == 'e' || *text == 'E') && text[1] == '\'')
        return 1 + quoted_length(text + 1, '\'', true);
    if (text[0] == ':' && text[1] == ':')
        return 2;
    size_t size =
        *text == '$' ? dollars_length(slice_from(s->text, s->next)) : name_length(text, true);
    return MAX(size, 1);
}

static void anchor(struct sql_splitter *s, struct sql_piece *piece)
{
    *APPEND(s->flow->binder, piece->anchors, piece->anchor_count) =
        (struct sql_anchor){piece->text.size, s->base + s->next};
}

static void add_quoted(struct buf *out, struct slice text, char quote)
{
    buf_add_byte(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote)
            buf_add_byte(out, quote);
        buf_add_byte(out, text.data[i]);
    }
    buf_add_byte(out, quote);
}

/* Puts other text for the next `size` bytes; in quotes, unless `quote` is NUL. */
static void replace(struct sql_splitter *s, struct sql_piece *piece, size_t size, struct slice text,
                    char quote)
{
    if (quote)
        add_quoted(&piece->text, text, quote);
    else
        buf_add(&piece->text, text);
    s->next += size;
    anchor(s, piece);
    if (piece->text.size > 2 * (size_t)LONGEST_PART)
        refuse(s->flow->binder, piece->at, "the statement is too long with its parameters");
}

/* :name, :'name' or :"name". */
static bool take_variable(struct sql_splitter *s, struct sql_piece *piece)
{
    const char *text = s->text.data + s->next;
    char quote = (char)(text[0] == ':' && (text[1] == '\'' || text[1] == '"') ? text[1] : '\0');
    struct slice name = {text + 1 + (quote != '\0'), 0};
    if (text[0] != ':' || !is_letter(name.data[0]))
        return false;
    name.size = name_length(name.data, false);
    if (quote && name.data[name.size] != quote)
        return false;
    const char *word = arena_copy(binder_arena(s->flow->binder), name);
    const char *value = trait(&s->variables, word);
    value = value ? value : trait(&s->flow->parameters, word);
    if (value)
        replace(s, piece, name.size + (quote ? 3 : 1), slice_of(value), quote);
    else
        refuse(s->flow->binder, s->base + s->next,
               "the variable %s has no value; give --param %s=VALUE", word, word);
    return true;
}

/* SQLite's `name` and [name]; and AUTOINCREMENT, which is as a sequence is. */
static bool take_odd_name(struct sql_splitter *s, struct sql_piece *piece)
{
    const char *text = s->text.data + s->next;
    if (s->is_sqlite && is_word(text, name_length(text, true), "autoincrement")) {
        replace(s, piece, strlen("autoincrement"), SLICE_LITERAL(" "), '\0');
        return true;
    }
    if (!s->is_sqlite || (*text != '`' && *text != '['))
        return false;
    char end = *text == '[' ? ']' : '`';
    size_t size = quoted_length(text, end, false);
    if (size < 2 || text[size - 1] != end || memchr(text + 1, '`', size - 2))
        return false;
    replace(s, piece, size, (struct slice){text + 1, size - 2}, '"');
    return true;
}

static void take(struct sql_splitter *s, struct sql_piece *piece, size_t size)
{
    struct slice token = {s->text.data + s->next, size};
    if (!text_is_utf8(token))
        refuse(s->flow->binder, s->base + s->next, "this is not UTF-8; save the file as UTF-8");
    buf_add(&piece->text, token);
    s->next += size;
}

/* Gives how many bytes of comment it has passed. */
static size_t skip_comment(struct sql_splitter *s)
{
    bool is_open = false;
    size_t size = comment_length(s->text.data + s->next, !s->is_sqlite, &is_open);
    if (is_open && !s->is_sqlite)
        refuse(s->flow->binder, s->base + s->next, "this comment has no end; add */");
    s->next += size;
    return size;
}

static void follow_nesting(struct nest *n, const char *text, size_t size)
{
    n->parentheses += (*text == '(') - (*text == ')' && n->parentheses > 0);
    n->brackets += (*text == '[') - (*text == ']' && n->brackets > 0);
    n->creates |= is_word(text, size, "atomic") || is_word(text, size, "trigger");
    if (!n->creates || n->parentheses > 0)
        return;
    n->blocks += is_word(text, size, "begin") || is_word(text, size, "atomic") ? n->blocks == 0
                 : is_word(text, size, "case")                                 ? n->blocks > 0
                                                                               : 0;
    n->blocks -= is_word(text, size, "end") && n->blocks > 0;
}

static void take_statement(struct sql_splitter *s, struct sql_piece *piece)
{
    struct nest n = {0};
    const char *first = s->text.data + s->next;
    bool may_have_blocks = is_word(first, name_length(first, true), "create");
    while (s->next < s->text.size && !flow_failed(s->flow)) {
        const char *text = s->text.data + s->next;
        if (*text == '\\' ||
            (*text == ';' && n.parentheses == 0 && (n.blocks == 0 || !may_have_blocks)))
            return;
        size_t size = skip_comment(s);
        if (size > 0) {
            memset(buf_reserve(&piece->text, size), ' ', size);
            piece->text.size += size;
        } else if (!take_odd_name(s, piece) && (n.brackets > 0 || !take_variable(s, piece))) {
            size = token_length(s);
            follow_nesting(&n, text, size);
            take(s, piece, size);
        }
    }
}

/* After FROM or TO in \copy, a file's name needs no quotes. */
static void take_file_name(struct sql_splitter *s, struct sql_piece *piece)
{
    take(s, piece, strspn(s->text.data + s->next, " \t"));
    const char *text = s->text.data + s->next;
    size_t size = strcspn(text, SPACES ";");
    if (is_word(text, size, "pstdout"))
        replace(s, piece, size, SLICE_LITERAL("stdout"), '\0');
    else if (size > 0 && *text != '\'' && !is_word(text, size, "stdin") &&
             !is_word(text, size, "stdout") && !is_word(text, size, "program"))
        replace(s, piece, size, (struct slice){text, size}, '\'');
}

static void take_command(struct sql_splitter *s, struct sql_piece *piece)
{
    s->next++;
    anchor(s, piece);
    const char *line = s->text.data + s->next;
    size_t end = s->next + strcspn(line, "\r\n");
    piece->is_command = !is_word(line, name_length(line, false), "copy");
    struct nest n = {0};
    while (s->next < end && !flow_failed(s->flow)) {
        const char *text = s->text.data + s->next;
        size_t size = token_length(s);
        size = MIN(size, end - s->next);
        follow_nesting(&n, text, size);
        take(s, piece, size);
        if (!piece->is_command && n.parentheses == 0 &&
            (is_word(text, size, "from") || is_word(text, size, "to")))
            take_file_name(s, piece);
    }
}

bool sql_split(struct sql_splitter *s, struct sql_piece *piece)
{
    if (s->next == 0 && strlen(s->text.data) < s->text.size)
        refuse(s->flow->binder, s->base + strlen(s->text.data),
               "SQL cannot have a NUL byte; save the file as UTF-8");
    if (flow_failed(s->flow))
        return false;
    do
        s->next += strspn(s->text.data + s->next, SPACES ";");
    while (skip_comment(s) > 0);
    if (s->next == s->text.size)
        return false;
    piece->text.size = piece->anchor_count = 0;
    piece->at = s->base + s->next;
    piece->is_command = false;
    const char *text = s->text.data + s->next;
    if (*text == '\\' || (s->is_sqlite && *text == '.')) {
        take_command(s, piece);
    } else {
        anchor(s, piece);
        take_statement(s, piece);
        piece->is_command = s->is_sqlite && is_word(text, name_length(text, true), "pragma");
    }
    return !flow_failed(s->flow);
}

struct slice sql_split_data(struct sql_splitter *s)
{
    const char *start = s->text.data + s->next;
    start += strcspn(start, "\n");
    start += *start != '\0';
    const char *line = start;
    while (*line && !(line[0] == '\\' && line[1] == '.' && strchr("\r\n", line[2]))) {
        line += strcspn(line, "\n");
        line += *line != '\0';
    }
    s->next = (size_t)(line - s->text.data) + (*line ? 2 : 0);
    return slice_between(start, line);
}

size_t sql_piece_place(const void *piece, size_t offset)
{
    const struct sql_piece *p = piece;
    size_t low = 0, high = p->anchor_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (p->anchors[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    size_t place = p->anchors[low].place + (offset - p->anchors[low].offset);
    return high < p->anchor_count ? MIN(place, p->anchors[high].place - 1) : place;
}
