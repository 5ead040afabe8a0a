#include <signal.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

// A link named dotnet-X stands for `clrlens X`.
static const struct command *command_for_link(const char *program)
{
    static const char prefix[] = "dotnet-";
    if (!text_starts_with(program, prefix))
        return NULL;
    for (const struct command *const *tool = clrlens_command.subcommands; *tool; tool++)
        if ((*tool)->subcommands && text_equal((*tool)->name, program + strlen(prefix)))
            return *tool;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return ERROR_INPUT;

    // A closed pipe and a limit on file size become errors that we can name. A launched program gets both signals back.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    const char *program = text_basename(argv[0]);
    const struct command *tool = command_for_link(program);
    int exit_code = 0;
    AUTO(error)
    struct error *err = tool ? command_dispatch(tool, program, argv + 1, &exit_code)
                             : command_dispatch(&clrlens_command, "clrlens", argv + 1, &exit_code);
    if (!err)
        return exit_code;
    console_error(err);
    return (int)err->kind;
}
