#include <strings.h>

#include "base/text.h"
#include "sos/command.h"

struct shell *shell_create(struct clr *clr, const struct shell_options *options)
{
    struct shell *shell = NEW(struct shell);
    *shell = (struct shell){clr, *options, process_state_create(), clr_sources_create(clr), .thread = SIZE_MAX};
    return shell;
}

void shell_destroy(struct shell *shell)
{
    if (!shell)
        return;
    process_state_destroy(shell->state);
    clr_sources_destroy(shell->sources);
    buffer_deinit(&shell->line);
    free(shell);
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "-?");
}

static struct error *dispatch(struct shell *shell, char **words, size_t count)
{
    if (count > 1 && text_same(words[0], "sos"))
        return dispatch(shell, words + 1, count - 1);
    const struct sos_command *command;
    TRY(sos_find_command(words[0], &command));
    bool is_help = count == 2 && asks_for_help(words[1]);
    command = is_help ? &sos_help : command;
    AUTO_FREE void *args = xcalloc(1, command->args_size + 1);
    TRY(sos_parse(command, words + !is_help, count - 1, args));
    return command->run(shell, args);
}

static void tell_notices(struct shell *shell)
{
    size_t count;
    const struct warning *notices = clr_notices(shell->clr, &count);
    for (size_t i = shell->notices_told; i < count; i++)
        messenger_say(&shell->options.messenger, MESSAGE_WARNING, "%s [%s]", notices[i].message, notices[i].code);
    shell->notices_told = count;
}

struct error *shell_execute(struct shell *shell, const char *line)
{
    AUTO_FREE char *copy = xstrdup(line);
    AUTO_ARRAY struct sos_words words = {0};
    TRY(sos_split(copy, &words));
    AUTO(error) struct error *err = words.count ? dispatch(shell, words.items, words.count) : NULL;
    output_flush(shell->options.output);
    tell_notices(shell);

    struct error *failure = clr_check(shell->clr);
    if (failure) { // whatever else went wrong follows from this, and what was read meanwhile has gaps
        process_state_destroy(shell->state);
        clr_sources_destroy(shell->sources);
        shell->state = process_state_create();
        shell->sources = clr_sources_create(shell->clr);
        return failure;
    }
    return !err && *shell->options.is_interrupted ? error_create(ERROR_PARTIAL, "interrupted") : STEAL(err);
}

bool shell_is_over(const struct shell *shell)
{
    return shell->is_over || shell->options.output->failed;
}

static void put_matches(struct buffer *out, const char *names, const char *start)
{
    sos_each_name (name, size, names)
        if (strlen(start) <= size && strncasecmp(name, start, strlen(start)) == 0)
            buffer_printf(out, "%.*s ", (int)size, name);
}

void shell_complete(const char *line, struct buffer *out)
{
    line += strspn(line, " ");
    const char *last = strrchr(line, ' ');
    AUTO_FREE char *first = xstrndup(line, strcspn(line, " "));
    const struct sos_command *command = &sos_help;
    AUTO(error) struct error *err = last ? sos_find_command(first, &command) : NULL;
    if (err)
        return;
    for (const struct sos_command *const *other = sos_commands; command == &sos_help && *other; other++)
        put_matches(out, (*other)->names, last ? last + 1 : line);
    for (const struct sos_option *option = command->options; last && option && option->names; option++)
        if (*option->names == '-' && option->kind != SOS_REFUSED)
            put_matches(out, option->names, last + 1);
}

static struct error *run_exit(struct shell *shell, const void *args)
{
    (void)args;
    shell->is_over = true;
    return NULL;
}

const struct sos_command sos_exit = {.names = "exit quit q", .summary = "leave the shell", .run = run_exit};
