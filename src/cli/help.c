#include "cli/help.h"

#include "base/text.h"

enum { TERM_WIDTH = 30, LINE_WIDTH = 100 };

void help_put_entry(struct buffer *out, const char *term, const char *explanation)
{
    buffer_printf(out, "  %s", term);
    size_t column = 2 + strlen(term);
    for (bool first = true; *explanation; first = false) {
        size_t size = strcspn(explanation, " ");
        if (first ? column + 1 >= TERM_WIDTH : column + 1 + size > LINE_WIDTH) {
            buffer_put_char(out, '\n');
            column = 0;
        }
        size_t gap = column < TERM_WIDTH ? TERM_WIDTH - column : 1;
        buffer_fill(out, ' ', gap);
        buffer_put(out, explanation, size);
        column += gap + size;
        explanation += size + (explanation[size] == ' ');
    }
    buffer_put_char(out, '\n');
}

void help_put_term(struct buffer *out, const struct option_spec *spec)
{
    if (spec->letter)
        buffer_printf(out, "-%c, ", spec->letter);
    buffer_printf(out, "%s--%s", spec->letter ? "" : "    ", spec->name);
    if (spec->alias)
        buffer_printf(out, ", --%s", spec->alias);
    if (spec->value_name)
        buffer_printf(out, spec->kind == OPTION_OPTIONAL ? "[=%s]" : " %s", spec->value_name);
    for (size_t i = 0; !spec->value_name && spec->choices && spec->choices[i]; i++)
        buffer_printf(out, "%c%s", i ? '|' : ' ', spec->choices[i]);
}

static void put_option(struct buffer *out, const struct option_spec *spec)
{
    SCOPED(buffer) struct buffer term = {0};
    help_put_term(&term, spec);
    help_put_entry(out, buffer_text(&term), spec->help);
}

void help_put_usage(struct buffer *out, const struct command *command, const char *name)
{
    buffer_puts(out, name);
    if (command->operands || command->subcommands)
        buffer_printf(out, " %s", command->subcommands ? "COMMAND" : command->operands);
    buffer_printf(out, "%s%s\n", command->groups || command->subcommands ? " [OPTIONS]" : "",
                  command->takes_program ? " [-- COMMAND...]" : "");
}

void help_describe(const struct command *command, const char *name, struct buffer *out)
{
    if (command->summary)
        buffer_printf(out, "%s: %s\n\n", name, command->summary);
    buffer_puts(out, "Usage: ");
    help_put_usage(out, command, name);
    if (command->subcommands)
        buffer_puts(out, "\nCommands:\n");
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        if ((*sub)->summary)
            help_put_entry(out, (*sub)->name, (*sub)->summary);
    if (command->describe) {
        buffer_put_char(out, '\n');
        command->describe(out);
    }
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        if (group->title || group == command->groups)
            buffer_printf(out, "\n%s:\n", group->title ? group->title : "Options");
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            if (spec->help)
                put_option(out, spec);
    }
    if (command->details)
        buffer_printf(out, "\n%s", command->details);
}
