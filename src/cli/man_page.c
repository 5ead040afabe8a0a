#include "cli/man_page.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"

// Ends the last line. \& keeps a line that begins with a dot or a quote from being a request.
static void put_text(struct buffer *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && strchr(".'", *at))
            buffer_puts(out, "\\&");
        const char *escape = *at == '\\' ? "\\e" : *at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : NULL;
        if (escape)
            buffer_puts(out, escape);
        else
            buffer_put_char(out, *at);
    }
    if (!text_ends_with(text, "\n"))
        buffer_put_char(out, '\n');
}

static void put_entry(struct buffer *out, const char *term, const char *explanation)
{
    buffer_puts(out, ".TP\n.B\n");
    put_text(out, term + strspn(term, " "));
    put_text(out, explanation);
}

static void put_as_laid_out(struct buffer *out, const char *text)
{
    buffer_puts(out, ".PP\n.nf\n");
    put_text(out, text);
    buffer_puts(out, ".fi\n");
}

static void put_options(struct buffer *out, const struct option_group *group)
{
    if (group->title)
        buffer_printf(out, ".SS %s\n", group->title);
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        SCOPED(buffer) struct buffer term = {0};
        help_put_term(&term, spec);
        if (spec->help)
            put_entry(out, buffer_text(&term), spec->help);
    }
}

static void put_command(const struct command *command, const char *name, struct buffer *out)
{
    if (command->subcommands || !command->summary)
        return;
    SCOPED(buffer) struct buffer usage = {0}, more = {0};
    help_put_usage(&usage, command, name);
    buffer_printf(out, ".SH \"%s\"\n", name);
    put_entry(out, buffer_text(&usage), command->summary);
    if (command->describe) {
        command->describe(&more);
        put_as_laid_out(out, buffer_text(&more));
    }
    if (command->details)
        put_as_laid_out(out, command->details);
    for (const struct option_group *group = command->groups; group && group->options; group++)
        put_options(out, group);
}

static void put_overview(struct buffer *out)
{
    static const char *const exit_codes[][2] = {
        {"0", "done"},
        {"1", "could not reach the target, or start"},
        {"2", "broke part-way; what was gathered is kept"},
        {"3", "a bad argument or input"},
        {"4", "not supported"},
        {"6", "a --fail-on rule tripped"},
    };
    buffer_puts(out, ".SH COMMANDS\n");
    for (const struct command *const *command = clrlens_command.subcommands; *command; command++) {
        AUTO_FREE char *page = xasprintf("clrlens-%s(1)", (*command)->name);
        if ((*command)->summary)
            put_entry(out, page, (*command)->summary);
    }
    put_as_laid_out(out, clrlens_command.details);
    buffer_puts(out, ".SH \"EXIT STATUS\"\n");
    for (size_t i = 0; i < COUNT_OF(exit_codes); i++)
        put_entry(out, exit_codes[i][0], exit_codes[i][1]);
}

void man_page_put(const struct command *command, struct buffer *out)
{
    bool is_root = command == &clrlens_command;
    AUTO_FREE char *page = xasprintf("%s%s", is_root ? "" : "clrlens-", command->name);
    buffer_printf(out, ".TH %s 1 \"\" \"clrlens " CLRLENS_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- ", page, page);
    put_text(out, command->summary);
    if (is_root) {
        put_overview(out);
        return;
    }
    AUTO_FREE char *name = xasprintf("clrlens %s", command->name);
    command_walk(command, name, put_command, out);
    buffer_puts(out, ".SH \"SEE ALSO\"\n.BR clrlens (1)\n");
}
