#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dump_args.h"
#include "cli/gcdump_console.h"
#include "jobs/heap_file.h"

struct convert_args {
    const char *output;
    bool verbose;
    struct clr_options dump;
};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, offsetof(struct convert_args, output), "FILE",
     "where to write, or - for standard output (the input's name, with .gcdump)"},
    {"verbose", 'v', OPTION_FLAG, offsetof(struct convert_args, verbose), NULL, "tell what the snapshot holds"},
    DUMP_OPTIONS(struct convert_args, dump),
    {0},
};

static char *output_name(const char *input, const char *output)
{
    if (output || file_is_stream(input))
        return heap_file_name(output ? output : "heap");
    return xasprintf("%.*s.gcdump", (int)output_stem_length(input), input);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct convert_args *args = arguments;
    const char *input = call->operands.items[0];
    AUTO_FREE char *path = output_name(input, args->output);
    if (!file_is_stream(path) && file_same(input, path))
        return error_hint(error_create(ERROR_INPUT, "the output would replace the input, %s", input),
                          "a .gcdump needs no conversion: `clrlens report` reads it");

    AUTO(output) struct output *output = NULL;
    AUTO(heap_graph) struct heap_graph *graph = NULL;
    TRY(heap_file_create(path, &output));
    TRY(heap_file_load(input, &args->dump, &graph));
    if (graph->origin.stored_nodes)
        return error_hint(error_create(ERROR_INPUT, "%s is a .gcdump already", input), "`clrlens report` reads it");
    TRY(heap_file_write(graph, output));
    if (args->verbose)
        gcdump_console_describe(graph);
    call->exit_code = gcdump_console_conclude(graph, path);
    return NULL;
}

const struct command gcdump_convert_command = {
    .name = "convert",
    .summary = "make a snapshot of the heap walk in a trace, or of a dump",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{NULL, options}, {0}},
    .details = "Such a trace comes from --providers Microsoft-Windows-DotNETRuntime:0x1980001:5.\n",
    .args_size = sizeof(struct convert_args),
    .run = run,
};
