#include "base/spec.h"
#include "cli/diagram.h"
#include "cli/facts.h"
#include "cli/output.h"
#include "cli/site.h"
#include "supervisor/report.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

/* The names of stages and outputs are letters, digits, "_" and "-". In quotes, they are safe in
 * both languages. No option's value is shown, since it may have come from a variable. */

/* A tap's stream may have any name. Both languages read entities, DOT's beginning with "&#". */
static void print_output(const char *name, const char *entity)
{
    putchar('"');
    for (; *name; name++)
        if (iscntrl((unsigned char)*name))
            putchar(' ');
        else if (strchr("\"\\&#<>|`;", *name))
            printf("%s%d;", entity, *name);
        else
            putchar(*name);
    putchar('"');
}

static void print_text(const json_t *graph)
{
    struct canvas c = {.terminal = terminal_of(STDOUT_FILENO), .clips = true};
    diagram_draw(&c, json_object_get(graph, "stages"));
    output_canvas(&c);
}

static void print_label(const char *name, const json_t *stage, const char *line_break)
{
    struct buf kind = {0};
    facts_add_kind(&kind, stage);
    printf("\"%s%s%s\"", name, line_break, buf_string(&kind));
    buf_free(&kind);
}

static void print_dot(const json_t *graph)
{
    printf("digraph \"%s\" {\n    rankdir=LR\n    node [shape=box, fontname=Helvetica]\n"
           "    edge [fontname=Helvetica, fontsize=11]\n",
           spec_string(graph, "name"));
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(graph, "stages"), name, stage) {
        printf("    \"%s\" [label=", name);
        print_label(name, stage, "\\n");
        puts(spec_is(stage, "role", "source") ? ", style=rounded]"
             : spec_is(stage, "role", "sink") ? ", shape=cylinder]"
                                              : "]");
        size_t i = 0;
        const json_t *input = NULL;
        json_array_foreach(json_object_get(stage, "from"), i, input) {
            printf("    \"%s\" -> \"%s\"", spec_string(input, "stage"), name);
            if (spec_string(input, "output")) {
                printf(" [label=");
                print_output(spec_string(input, "output"), "&#");
                printf(spec_is(input, "output", TOPOLOGY_DEAD) ? ", style=dashed, color=red]"
                                                               : "]");
            }
            putchar('\n');
        }
        json_array_foreach(json_object_get(stage, "after"), i, input)
            printf("    \"%s\" -> \"%s\" [label=after, style=dotted]\n", json_string_value(input),
                   name);
    }
    puts("}");
}

/* Mermaid has no quotes for ids, and takes some words, and "--", as its own. */
static void print_id(const char *name)
{
    printf("s_");
    for (; *name; name++)
        if (*name == '-' || *name == '_')
            printf(*name == '-' ? "_0" : "__");
        else
            putchar(*name);
}

static void print_mermaid(const json_t *graph)
{
    puts("flowchart LR");
    const char *name = NULL;
    json_t *stage = NULL;
    json_object_foreach(json_object_get(graph, "stages"), name, stage) {
        bool is_source = spec_is(stage, "role", "source");
        bool is_sink = spec_is(stage, "role", "sink");
        printf("    ");
        print_id(name);
        printf(is_source ? "([" : is_sink ? "[(" : "[");
        print_label(name, stage, "<br>");
        puts(is_source ? "])" : is_sink ? ")]" : "]");
        size_t i = 0;
        const json_t *input = NULL;
        json_array_foreach(json_object_get(stage, "from"), i, input) {
            printf("    ");
            print_id(spec_string(input, "stage"));
            printf(spec_is(input, "output", TOPOLOGY_DEAD) ? " -.->" : " -->");
            if (spec_string(input, "output")) {
                putchar('|');
                print_output(spec_string(input, "output"), "#");
                putchar('|');
            }
            putchar(' ');
            print_id(name);
            putchar('\n');
        }
        json_array_foreach(json_object_get(stage, "after"), i, input) {
            printf("    ");
            print_id(json_string_value(input));
            printf(" -.->|after| ");
            print_id(name);
            putchar('\n');
        }
    }
}

static void print_json(const json_t *graph)
{
    output_json(json_incref((json_t *)graph));
}

static json_t *named_outputs(const json_t *spec)
{
    json_t *names = json_array();
    size_t i = 0;
    json_t *name = NULL;
    json_array_foreach(json_object_get(json_object_get(spec, "options"), "outputs"), i, name) {
        if (strcmp(json_string_value(name), TOPOLOGY_QUERIES) != 0)
            json_array_append(names, name);
    }
    return names;
}

static json_t *describe(const struct topology *t)
{
    json_t *stages = json_object();
    const char *name = NULL;
    json_t *spec = NULL;
    json_object_foreach(t->stages, name, spec) {
        json_t *stage = report_place(spec);
        json_object_set_new(stage, "outputs", named_outputs(spec));
        json_object_set_new(stages, name, stage);
    }
    return json_pack("{ss so}", "name", spec_string(t->top, "name"), "stages", stages);
}

static enum exit_status print_graph(struct site *site)
{
    static const struct {
        const char *name;
        void (*print)(const json_t *graph);
    } formats[] = {
        {"text", print_text}, {"dot", print_dot}, {"mermaid", print_mermaid}, {"json", print_json}};
    const char *format =
        argument(site->arguments, "--json") ? "json" : argument(site->arguments, "--format");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!format || strcmp(format, formats[i].name) == 0) {
            json_t *graph = describe(&site->topology);
            formats[i].print(graph);
            json_decref(graph);
            return STATUS_OK;
        }
    }
    return complain(STATUS_USAGE, "--format takes text, dot or mermaid, not '%s'", format);
}

static enum exit_status graph(const struct arguments *a)
{
    return site_with(a, SITE_FILE, print_graph);
}

const struct command graph_command = {
    .name = "graph",
    .usage = "",
    .summary = "draw the stages, and what each reads",
    .flags = {{"--format", "text|dot|mermaid", "what to draw it in (text)", NULL}, FLAG_JSON},
    .run = graph,
};
