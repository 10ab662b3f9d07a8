/* The options of a step, and what is said about it. */
#include "flow/kettle_in/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

PRINTF_LIKE(2, 0) static const char *worded(struct ktr *r, const char *format, va_list args)
{
    char text[900];
    (void)vsnprintf(text, sizeof text, format, args);
    return binder_format(r->b, "%s", text);
}

void ktr_box(struct ktr *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!ktr_stopped(r))
        r->why = worded(r, format, args);
    va_end(args);
}

void ktr_refuse(struct ktr *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!ktr_stopped(r))
        refuse(r->b, r->at, "the step '%s' %s", r->node->name, worded(r, format, args));
    va_end(args);
}

void ktr_remark(struct ktr *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!ktr_stopped(r))
        flow_remark(r->flow, r->at, "the step '%s' %s", r->node->name, worded(r, format, args));
    va_end(args);
}

const char *ktr_text_or(const struct xml *x, const char *name, const char *otherwise)
{
    const char *text = name ? xml_text(x, name) : NULL;
    return text && *text ? text : otherwise;
}

const char *ktr_text(const struct xml *x, const char *name)
{
    return ktr_text_or(x, name, "");
}

bool ktr_flag(const struct xml *x, const char *name)
{
    return ktr_is_among(ktr_text(x, name), "Y yes true");
}

const char *ktr_expanded(struct ktr *r, const struct xml *x, const char *name)
{
    return ktr_expand(r, ktr_text(x, name));
}

int64_t ktr_integer(struct ktr *r, const struct xml *x, const char *name, int64_t otherwise)
{
    const char *text = ktr_expanded(r, x, name);
    char *end = NULL;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (*text && errno == 0 && end > text && !end[strspn(end, " ")])
        return integer;
    if (*text)
        ktr_refuse(r, "has '%s' for <%s>, which must be a whole number", text, name);
    return otherwise;
}

bool ktr_is_among(const char *word, const char *list)
{
    size_t size = strlen(word);
    while (*list) {
        size_t length = strcspn(list, " ");
        if (length == size && strncasecmp(list, word, size) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

/* This and what follows recurse no deeper than xml_parse() lets elements nest. */
static void see(struct xml *x)
{
    x->is_seen = true;
    for (struct xml *child = x->first; child; child = child->next)
        see(child);
}

void ktr_ignore(const struct xml *x, const char *names)
{
    for (struct xml *child = x ? x->first : NULL; child; child = child->next)
        if (ktr_is_among(child->name, names))
            see(child);
}

static bool is_set(const struct xml *x)
{
    return x->text[strspn(x->text, " \t\r\n")] && !ktr_is_among(x->text, "N no false none 0 -1");
}

void ktr_forbid(struct ktr *r, const struct xml *x, const char *names)
{
    for (struct xml *child = x ? x->first : NULL; child; child = child->next)
        if (is_set(child) && ktr_is_among(child->name, names))
            ktr_box(r, "its option <%s> is '%.60s', which is not supported; do without it",
                    child->name, child->text);
}

void ktr_report_unseen(struct ktr *r, const struct xml *x)
{
    for (const struct xml *child = x->first; child; child = child->next) {
        if (!child->is_seen && is_set(child))
            flow_remark(r->flow, child->at,
                        "the option <%s> of the step '%s' is not understood, and is left out",
                        child->name, r->node->name);
        ktr_report_unseen(r, child);
    }
}
