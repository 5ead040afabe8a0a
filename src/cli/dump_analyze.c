#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dump_args.h"
#include "cli/interrupts.h"
#include "cli/line_editor.h"
#include "sos/shell.h"

struct analyze_args {
    struct text_list commands;
    struct clr_options clr;
    bool marks_ends;
};

#define FIELD(name) offsetof(struct analyze_args, name)

static const struct option_spec options[] = {
    {"command", 'c', OPTION_LIST, FIELD(commands), "COMMAND", "run this first; may be given several times"},
    DUMP_OPTIONS(struct analyze_args, clr),
    {"markers", 0, OPTION_FLAG, FIELD(marks_ends), NULL,
     "end each answer to standard input with <END_COMMAND_OUTPUT> or <END_COMMAND_ERROR>, as dotnet-dump does"},
    {0},
};

// A signal handler can reach nothing but a global.
static volatile sig_atomic_t is_interrupted; // NOLINT(*-avoid-non-const-global-variables)

static void on_interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

// Returns the exit code that the line earns.
static int execute(struct shell *shell, const char *line)
{
    is_interrupted = false;
    AUTO(error) struct error *err = shell_execute(shell, line);
    if (err)
        console_error(err);
    return err ? (int)err->kind : 0;
}

// Here Ctrl+C ends a command, and not the program.
static void converse(struct shell *shell)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    AUTO(line_editor) struct line_editor *editor = line_editor_create("dump-history", shell_complete);
    console_line("Type 'help' for the commands, and 'exit' to leave. Tab completes.");
    for (const char *line; !shell_is_over(shell) && (line = line_editor_read(editor));)
        execute(shell, line);
}

static void mark_end(const struct analyze_args *args, struct output *output, int code)
{
    if (args->marks_ends) {
        buffer_puts(&output->buffer, code ? "<END_COMMAND_ERROR>\n" : "<END_COMMAND_OUTPUT>\n");
        output_flush(output);
    }
}

// Returns the exit code of the first line that failed.
static int follow_script(struct shell *shell, const struct analyze_args *args, struct output *output)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    int first = 0;
    mark_end(args, output, 0);
    while (!shell_is_over(shell) && getline(&line, &capacity, stdin) > 0) {
        int code = execute(shell, line + (text_starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0));
        mark_end(args, output, code);
        first = first ? first : code;
    }
    return first;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct analyze_args *args = arguments;
    const char *path = call->operands.items[0];
    bool has_input = !text_equal(path, "-");
    if (!has_input && !args->commands.count)
        return error_hint(error_create(ERROR_INPUT, "standard input cannot bring both the dump and the commands"),
                          "give them with -c");
    AUTO(output) struct output *output = NULL;
    AUTO(clr) struct clr *clr = NULL;
    args->clr.messenger = (struct messenger){console_deliver};
    TRY(output_open(NULL, &output));
    TRY(clr_open_dump(path, &args->clr, &clr));
    AUTO(shell)
    struct shell *shell = shell_create(clr, &(struct shell_options){output, args->clr.messenger, &is_interrupted});

    int code = execute(shell, ""); // for the warnings about the dump
    for (size_t i = 0; i < args->commands.count && !shell_is_over(shell); i++) {
        int next = execute(shell, args->commands.items[i]);
        code = code ? code : next;
    }
    if (has_input && !shell_is_over(shell)) {
        if (interrupts_have_keyboard()) {
            converse(shell);
        } else if (!isatty(STDIN_FILENO)) {
            int next = follow_script(shell, args, output);
            code = code ? code : next;
        }
    }
    call->exit_code = code;
    return output_commit(output);
}

const struct command dump_analyze_command = {
    .name = "analyze",
    .summary = "explore a dump in a shell, with SOS's commands",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{NULL, options}, {0}},
    .details = "After those of -c, commands come from standard input, until `exit` or its end. `help` lists them. A "
               "script goes\n"
               "on after a command that fails, and exits with the code of the first.\n"
               "\n"
               "  clrlens dump analyze hang.dmp\n"
               "  clrlens dump analyze hang.dmp -c syncblk -c parallelstacks -c exit\n"
               "  echo 'dumpheap -stat -live' | clrlens dump analyze leak.dmp\n",
    .args_size = sizeof(struct analyze_args),
    .run = run,
};
