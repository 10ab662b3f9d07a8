/* The types of options. */
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "config/option.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LONGEST_NAME = 64
};

/* Gives the value that the text stands for, or NULL. */
typedef json_t *converter(const struct option *option, const char *text);

static json_t *convert(struct checker *c, const struct option *option, const struct node *node,
                       converter *from_text, const char *what)
{
    json_t *text = option_expand(c, option, node, what);
    if (!text)
        return NULL;
    const char *string = json_string_value(text);
    json_t *value = strlen(string) == json_string_length(text) ? from_text(option, string) : NULL;
    json_decref(text);
    return value ? value : option_expected(c, option, node, "%s", what);
}

/* As convert(), and takes `what`. */
static json_t *convert_as(struct checker *c, const struct option *option, const struct node *node,
                          converter *from_text, char *what)
{
    json_t *value = convert(c, option, node, from_text, what);
    free(what);
    return value;
}

static json_t *in_range(const struct option *option, int64_t number)
{
    return number >= option->min && (!option->max || number <= option->max) ? json_integer(number)
                                                                            : NULL;
}

static json_t *to_bool(const struct option *option, const char *text)
{
    (void)option;
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return json_boolean(i % 2);
    return NULL;
}

json_t *option_bool(struct checker *c, const struct option *option, const struct node *node)
{
    return convert(c, option, node, to_bool, "true or false");
}

static json_t *to_int(const struct option *option, const char *text)
{
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    return errno || end == text || *end ? NULL : in_range(option, number);
}

json_t *option_int(struct checker *c, const struct option *option, const struct node *node)
{
    return convert_as(c, option, node, to_int,
                      mem_format("a whole number from %lld to %lld", (long long)option->min,
                                 (long long)option->max));
}

static json_t *to_size(const struct option *option, const char *text)
{
    int64_t bytes = 0;
    return units_parse_size(text, &bytes) ? in_range(option, bytes) : NULL;
}

json_t *option_size(struct checker *c, const struct option *option, const struct node *node)
{
    return convert_as(c, option, node, to_size,
                      mem_format("a size such as 512KB or 16MiB, from %s to %s",
                                 units_size(option->min).text, units_size(option->max).text));
}

static json_t *to_duration(const struct option *option, const char *text)
{
    int64_t ms = 0;
    if (option->words && strcmp(text, option->words) == 0)
        return json_integer(CLOCK_NEVER);
    return units_parse_duration(text, &ms) ? in_range(option, ms) : NULL;
}

json_t *option_duration(struct checker *c, const struct option *option, const struct node *node)
{
    return convert_as(c, option, node, to_duration,
                      mem_format("a duration%s with its unit, such as 250ms, 30s, 5m, 2h or 7d%s%s",
                                 option->min > 0 ? " above 0" : "", option->words ? ", or " : "",
                                 option->words ? option->words : ""));
}

static json_t *to_word(const struct option *option, const char *text)
{
    for (const char *word = option->words; *word;) {
        size_t length = strcspn(word, "|");
        if (slice_equal((struct slice){word, length}, slice_of(text)))
            return json_string(text);
        word += length + (word[length] == '|');
    }
    return NULL;
}

json_t *option_word(struct checker *c, const struct option *option, const struct node *node)
{
    struct buf choices = {0};
    for (const char *at = option->words; *at; at++) {
        if (*at == '|')
            buf_add(&choices, slice_of(strchr(at + 1, '|') ? ", " : " or "));
        else
            buf_add_byte(&choices, *at);
    }
    return convert_as(c, option, node, to_word, buf_string(&choices));
}

static json_t *to_text(const struct option *option, const char *text)
{
    (void)option;
    return *text ? json_string(text) : NULL;
}

json_t *option_text(struct checker *c, const struct option *option, const struct node *node)
{
    return convert(c, option, node, to_text, "some text");
}

json_t *option_bytes(struct checker *c, const struct option *option, const struct node *node)
{
    return option_expand(c, option, node, "text");
}

bool option_is_name(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return isalpha((unsigned char)text[0]) && !text[length] && length <= LONGEST_NAME;
}

static json_t *to_name(const struct option *option, const char *text)
{
    (void)option;
    return option_is_name(text) ? json_string(text) : NULL;
}

json_t *option_name(struct checker *c, const struct option *option, const struct node *node)
{
    return convert(c, option, node, to_name,
                   "a name: a letter, then up to 63 letters, digits, '_' or '-'");
}

json_t *option_path(struct checker *c, const struct option *option, const struct node *node)
{
    json_t *text = convert(c, option, node, to_text, "a path");
    if (!text)
        return NULL;
    const char *written = json_string_value(text);
    const char *home = strncmp(written, "~/", 2) == 0 ? getenv("HOME") : NULL;
    char *path = home ? file_join(home, written + 2) : file_join(c->folder, written);
    json_t *value = json_string(path);
    free(path);
    json_decref(text);
    return value ? value : option_fail(c, node->place, "the whole path is not UTF-8; rename it");
}

static json_t *to_field(const struct option *option, const char *text)
{
    bool has_gap = !*text || *text == '.' || text[strlen(text) - 1] == '.' || strstr(text, "..");
    return has_gap || strncmp(text, "$.", 2) == 0 ? NULL : to_text(option, text);
}

json_t *option_field(struct checker *c, const struct option *option, const struct node *node)
{
    return convert(c, option, node, to_field, "a field path such as id or meta.id");
}

static json_t *to_argument(const struct option *option, const char *text)
{
    (void)option;
    return json_string(text);
}

static json_t *parse_argument(struct checker *c, const struct option *option,
                              const struct node *node)
{
    struct node word = *node;
    if (node->type == NODE_NULL && node->text.size > 0)
        word.type = NODE_TEXT;
    return convert(c, option, &word, to_argument,
                   "a list of words, with those that hold ': ', ',' or brackets in quotes");
}

json_t *option_command(struct checker *c, const struct option *option, const struct node *node)
{
    if (node->type == NODE_LIST)
        return option_list(
            c, &(struct option){.name = option->name, .item = parse_argument, .not_empty = true},
            node);
    if (node->type != NODE_TEXT || strlen(node->text.data) != node->text.size ||
        !node->text.data[strspn(node->text.data, " \t\n")])
        return option_expected(c, option, node, "a command%s",
                               node->type == NODE_MAP ? " (in quotes, if it holds ': ')" : "");
    return json_pack("[sss]", "/bin/sh", "-c", node->text.data);
}
