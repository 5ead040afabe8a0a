// Writes the command tables out as a reference.
#include "analysis/view.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/man_page.h"
#include "monitor/config.h"

enum manual_format { MANUAL_MARKDOWN, MANUAL_MAN, MANUAL_NAMES };

struct manual_args {
    enum manual_format format;
    const char *output;
};

static const struct option_spec manual_options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct manual_args, format), "FORMAT",
     "markdown (the default); man, a page for each command; or names, a line for all that a script may say",
     .choices = (const char *const[]){"markdown", "man", "names", NULL}},
    {"output", 'o', OPTION_TEXT, offsetof(struct manual_args, output), "PATH", "the file, or for man the folder"},
    {0},
};

static void put_section(const struct command *command, const char *name, struct buffer *out)
{
    if (command->subcommands || !command->summary)
        return;
    const struct command *namesake = command_find(&clrlens_command, command->name);
    if (namesake == command && !text_equal(name + strlen("clrlens "), command->name))
        return; // `ps`, which every tool has
    buffer_printf(out, "\n## %s\n\n```text\n", name);
    help_describe(command, name, out);
    buffer_puts(out, "```\n");
}

static void put_names(const struct command *command, const char *name, struct buffer *out)
{
    buffer_printf(out, "%s\n", name);
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        for (const struct option_spec *spec = group->options; spec->name; spec++) {
            buffer_printf(out, "%s --%s\n", name, spec->name);
            if (spec->alias)
                buffer_printf(out, "%s --%s\n", name, spec->alias);
            if (spec->letter)
                buffer_printf(out, "%s -%c\n", name, spec->letter);
            for (const char *const *choice = spec->choices; choice && *choice; choice++)
                buffer_printf(out, "%s --%s %s\n", name, spec->name, *choice);
        }
    }
    for (const struct view *const *view = named_views; command == &report_command && *view; view++)
        if ((*view)->summary)
            buffer_printf(out, "%s FILE %s\n", name, (*view)->name);
}

static struct error *write_man_page(const char *folder, const struct command *command)
{
    bool is_root = command == &clrlens_command;
    AUTO_FREE char *path = xasprintf("%s/%s%s.1", folder, is_root ? "" : "clrlens-", command->name);
    AUTO(output) struct output *out = NULL;
    TRY(output_open(path, &out));
    man_page_put(command, &out->buffer);
    return output_commit(out);
}

static struct error *write_man_pages(const char *folder)
{
    for (const struct command *const *command = clrlens_command.subcommands; *command; command++)
        if ((*command)->summary)
            TRY(write_man_page(folder, *command));
    return write_man_page(folder, &clrlens_command);
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct manual_args *args = arguments;
    if (args->format == MANUAL_MAN)
        return write_man_pages(args->output ? args->output : ".");
    AUTO(output) struct output *out = NULL;
    TRY(output_open(args->output, &out));
    if (args->format == MANUAL_MARKDOWN)
        buffer_puts(&out->buffer, "# Commands\n\n`clrlens manual` writes this page, from the tables that parse the "
                                  "command line.\n");
    command_walk(&clrlens_command, "clrlens", args->format == MANUAL_NAMES ? put_names : put_section, &out->buffer);
    if (args->format == MANUAL_NAMES) {
        settings_put_names(config_settings, "setting ", &out->buffer);
        rule_types_put_names(&out->buffer);
    }
    return output_commit(out);
}

const struct command manual_command = {
    .name = "manual",
    .summary = "write the reference of all commands",
    .groups = (const struct option_group[]){{"Options", manual_options}, {0}},
    .args_size = sizeof(struct manual_args),
    .run = run,
};
