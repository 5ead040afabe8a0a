// What the shells' completion scripts (packaging/completions) ask: the words that may come next.
#include "analysis/view.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"

// A line of the answer is a word, a tab and its meaning. This line asks the shell to offer files too.
#define FILES_TOO ":files\n"

struct offers {
    const char *typed;
    struct buffer *out;
};

static void offer(const struct offers *offers, const char *dashes, const char *word, const char *meaning)
{
    AUTO_FREE char *whole = xasprintf("%s%s", dashes, word);
    if (meaning && text_starts_with(whole, offers->typed))
        buffer_printf(offers->out, "%s\t%s\n", whole, meaning);
}

static void offer_options(const struct offers *offers, const struct command *command)
{
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            offer(offers, "--", spec->name, spec->help);
    offer(offers, "--", "help", "say what the command does");
}

static void offer_values(const struct offers *offers, const struct option_spec *spec)
{
    for (const char *const *choice = spec->choices; choice && *choice; choice++)
        offer(offers, "", *choice, "");
    if (spec->kind == OPTION_TEXT || spec->kind == OPTION_LIST)
        buffer_puts(offers->out, FILES_TOO);
}

static void offer_operands(const struct offers *offers, const struct command *command)
{
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        offer(offers, "", (*sub)->name, (*sub)->summary);
    if (command->operands && strstr(command->operands, "VIEW"))
        for (const struct view *const *view = named_views; *view; view++)
            offer(offers, "", (*view)->name, (*view)->summary);
    if (command->max_operands)
        buffer_puts(offers->out, FILES_TOO);
}

// `words` are those before the one that is being typed, from the program's name on.
static void answer(const struct offers *offers, const char *const *words, size_t count)
{
    const struct command *command = command_for_program(text_basename(words[0]));
    for (size_t i = 1; i < count && command; i++)
        if (text_equal(words[i], "--"))
            command = NULL; // a program to launch
        else if (command->subcommands)
            command = command_find(command, words[i]);
    const struct option_spec *option = command ? options_awaiting_value(command, words[count - 1]) : NULL;
    if (!command)
        buffer_puts(offers->out, FILES_TOO);
    else if (option)
        offer_values(offers, option);
    else if (*offers->typed == '-')
        offer_options(offers, command);
    else
        offer_operands(offers, command);
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)arguments;
    AUTO(output) struct output *out = NULL;
    TRY(output_open(NULL, &out));
    size_t before = call->operands.count - 1;
    answer(&(struct offers){call->operands.items[before], &out->buffer}, call->operands.items, before);
    return output_commit(out);
}

const struct command complete_command = {
    .name = "complete",
    .operands = "-- PROGRAM [WORD...] TYPED",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};
