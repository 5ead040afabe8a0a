#include "cli/command.h"

#include "base/output.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/options.h"

static bool asks_for_help(const char *word)
{
    return text_equal(word, "-h") || text_equal(word, "--help") || text_equal(word, "-?");
}

static struct error *print_help(const struct command *command, const char *name)
{
    AUTO(output) struct output *out = NULL;
    TRY(output_open(NULL, &out));
    help_describe(command, name, &out->buffer);
    return output_commit(out);
}

static struct error *print_version(void)
{
    AUTO(output) struct output *out = NULL;
    TRY(output_open(NULL, &out));
    buffer_puts(&out->buffer, "clrlens " CLRLENS_VERSION "\n");
    return output_commit(out);
}

static struct error *check_operands(const struct command *command, const struct invocation *call)
{
    struct error *err = NULL;
    if (call->operands.count < command->min_operands)
        err = error_create(ERROR_INPUT, "`%s` needs %s", call->name, command->operands);
    else if (call->operands.count > command->max_operands)
        err = error_create(ERROR_INPUT, "unexpected argument '%s'", call->operands.items[command->max_operands]);
    return err ? error_hint(err, "see `%s --help`", call->name) : NULL;
}

static struct error *run(const struct command *command, const char *name, char *const *words, int *out_exit_code)
{
    for (char *const *word = words; *word && !text_equal(*word, "--"); word++)
        if (asks_for_help(*word))
            return print_help(command, name);

    AUTO_FREE void *args = xcalloc(1, command->args_size);
    if (command->defaults)
        memcpy(args, command->defaults, command->args_size);
    struct invocation call = {.name = name};
    struct error *err = options_parse(command, words, args, &call);
    if (!err)
        err = check_operands(command, &call);
    if (!err)
        err = command->run(args, &call);
    *out_exit_code = call.exit_code;
    options_release(command, args, &call);
    return err;
}

const struct command *command_find(const struct command *parent, const char *name)
{
    const struct command *const *sub = parent->subcommands;
    while (*sub && !text_equal((*sub)->name, name))
        sub++;
    return *sub;
}

void command_walk(const struct command *command, const char *name,
                  void (*put)(const struct command *command, const char *name, struct buffer *out), struct buffer *out)
{
    put(command, name, out);
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++) {
        AUTO_FREE char *longer = xasprintf("%s %s", name, (*sub)->name);
        command_walk(*sub, longer, put, out);
    }
}

struct error *command_dispatch(const struct command *command, const char *name, char *const *words, int *out_exit_code)
{
    if (!command->subcommands)
        return run(command, name, words, out_exit_code);
    if (!*words) {
        TRY(print_help(command, name));
        return error_create(ERROR_INPUT, "`%s` needs one of the commands above", name);
    }
    if (text_equal(*words, "--version"))
        return print_version();
    if (text_equal(*words, "help") && words[1]) {
        char *const asked[] = {words[1], words[2] ? words[2] : (char *)"-h", (char *)"-h", NULL};
        return command_dispatch(command, name, asked, out_exit_code);
    }
    if (asks_for_help(*words) || text_equal(*words, "help"))
        return print_help(command, name);

    const struct command *found = command_find(command, *words);
    if (found) {
        AUTO_FREE char *longer = xasprintf("%s %s", name, *words);
        return command_dispatch(found, longer, words + 1, out_exit_code);
    }
    struct suggestion near = {.typed = *words};
    for (const struct command *const *sub = command->subcommands; *sub; sub++)
        suggestion_offer(&near, (*sub)->name);
    struct error *err = error_create(ERROR_INPUT, "`%s` has no command '%s'", name, *words);
    return near.best ? error_hint(err, "did you mean `%s %s`?", name, near.best)
                     : error_hint(err, "see `%s --help`", name);
}
