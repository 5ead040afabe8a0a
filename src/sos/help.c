#include "sos/command.h"

enum { TERM_WIDTH = 28 };

struct help_args {
    const char *command;
};

static void print_entry(struct shell *shell, const char *names, const char *value_name, const char *help)
{
    SCOPED(buffer) struct buffer term = {0};
    sos_each_name (name, size, names)
        buffer_printf(&term, "%s%.*s", term.size ? ", " : "", (int)size, name);
    if (value_name)
        buffer_printf(&term, " %s", value_name);
    session_print(shell, "  %-*s %s", TERM_WIDTH, buffer_text(&term), help);
}

static void print_lines(struct shell *shell, const char *text)
{
    for (size_t size; *text; text += size + 1)
        session_print(shell, "%.*s", (int)(size = strcspn(text, "\n")), text);
}

static void describe(struct shell *shell, const struct sos_command *command)
{
    SCOPED(buffer) struct buffer operands = {0};
    bool has_options = false;
    for (const struct sos_option *option = command->options; option && option->names; option++) {
        has_options |= *option->names == '-';
        if (*option->names != '-')
            buffer_printf(&operands, " %s", option->names);
    }
    session_print(shell, "%.*s%s%s: %s", (int)strcspn(command->names, " "), command->names,
                  has_options ? " [OPTIONS]" : "", buffer_text(&operands), command->summary);
    for (const struct sos_option *option = command->options; option && option->names; option++)
        if (option->help && option->kind != SOS_REFUSED)
            print_entry(shell, option->names, option->value_name, option->help);
    if (command->details) {
        session_blank(shell);
        print_lines(shell, command->details);
    }
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct help_args *args = arguments;
    if (args->command) {
        const struct sos_command *command;
        TRY(sos_find_command(args->command, &command));
        describe(shell, command);
        return NULL;
    }
    for (const struct sos_command *const *command = sos_commands; *command; command++)
        print_entry(shell, (*command)->names, NULL, (*command)->summary);
    print_lines(shell, "\n"
                       "A hang:   syncblk, parallelstacks, dumpasync\n"
                       "A leak:   dumpheap -stat, dumpheap -mt MT, gcroot ADDRESS\n"
                       "A crash:  printexception -nested, clrstack\n");
    return NULL;
}

const struct sos_command sos_help = {
    .names = "help soshelp ?",
    .summary = "list the commands, or explain one",
    .options = (const struct sos_option[]){{"[COMMAND]", SOS_TEXT, offsetof(struct help_args, command)}, {0}},
    .args_size = sizeof(struct help_args),
    .run = run,
};
