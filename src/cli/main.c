#include <signal.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sudden_end.h"

int main(int argc, char **argv)
{
    if (argc < 1)
        return ERROR_INPUT;

    // A closed pipe and a limit on file size become errors that we can name. A launched program gets both signals back.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sudden_end_prepare();

    const char *program = text_basename(argv[0]);
    const struct command *tool = command_for_program(program);
    int exit_code = 0;
    AUTO(error)
    struct error *err = command_dispatch(tool, tool == &clrlens_command ? tool->name : program, argv + 1, &exit_code);
    if (!err)
        return exit_code;
    console_error(err);
    return (int)err->kind;
}
