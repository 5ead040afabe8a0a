#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/show.h"
#include "jobs/convert.h"

struct convert_args {
    int format; // an enum convert_format, or -1
    const char *output;
};

static const struct option_spec options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct convert_args, format), NULL,
     "another viewer's format; or nettrace, which repairs a cut file for Microsoft's readers",
     .choices = convert_format_names},
    {"output", 'o', OPTION_TEXT, offsetof(struct convert_args, output), "FILE",
     "where to write, or - for standard output (the input's name, with the format's suffix)"},
    {0},
};

#define LISTED(id, word) #word ", "

static struct error *run(void *arguments, struct invocation *call)
{
    const struct convert_args *args = arguments;
    if (args->format < 0)
        return error_hint(error_create(ERROR_INPUT, "`%s` needs --format", call->name),
                          "choose one of " EXPORTERS(LISTED) "nettrace");
    const char *input = call->operands.items[0];
    AUTO_FREE char *output = convert_output_path(input, args->output, args->format);
    AUTO(report) struct report *notes = NULL;
    TRY(convert_run(&(struct conversion){input, output, args->format}, &notes));
    show_warnings(notes);
    if (!file_is_stream(output))
        console_line("Conversion complete: %s", output);
    return NULL;
}

const struct command trace_convert_command = {
    .name = "convert",
    .summary = "write a trace's samples for another viewer, or repair it",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{NULL, options}, {0}},
    .details =
        "A recording made with the cpu-sampling profile gives CPU time, and any other the time of every thread.\n"
        "To choose, or to export allocations: clrlens report FILE cpu|wall|alloc --format FORMAT -o OUT\n",
    .args_size = sizeof(struct convert_args),
    .defaults = &(const struct convert_args){.format = -1},
    .run = run,
};
