#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/view_args.h"

struct page_args {
    const char *output;
    struct view_args view;
};

#define AT(member) offsetof(struct page_args, member)

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", "write the page there (the first file's name, with .html)"},
    {"redact", 0, OPTION_FLAG, AT(view.options.redact), NULL, REDACT_HELP},
    {"from", 0, OPTION_TEXT, AT(view.from), "T", "from this offset (2.5s) or ISO time, in finer steps of time"},
    {"to", 0, OPTION_TEXT, AT(view.to), "T", "up to this one"},
    {"process", 0, OPTION_INTEGER, AT(view.options.selection.process), "PID",
     "only this process, of a trace that holds several", .min = 1, .max = INT32_MAX},
    {"raw-names", 0, OPTION_FLAG, AT(view.options.raw_names), NULL,
     "spell methods as the runtime does, not as C# does"},
    {0},
};

// In the current folder. The caller frees it.
static char *default_output(const char *path)
{
    const char *name = file_is_stream(path) ? "page" : text_basename(path);
    return xasprintf("%.*s.html", (int)output_stem_length(name), name);
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct page_args *args = arguments;
    SCOPED(view_request) struct view_request request = {&args->view, call->operands};
    TRY(view_request_settle(&request, &overview));
    AUTO_FREE char *usual = default_output(request.paths.items[0]);
    struct show_args show = {.output = args->output ? args->output : usual};
    for (size_t i = 0; i < request.paths.count; i++)
        TRY(report_check_output(request.paths.items[i], &show));
    TRY(report_page(request.paths, request.view, &args->view.options, show.output, call));
    if (!file_is_stream(show.output))
        console_note("wrote %s: open it in a browser", show.output);
    return NULL;
}

const struct command view_command = {
    .name = "view",
    .summary = "make one interactive page of recordings, which works offline",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .details = "The files may be traces, which are laid end to end, heap snapshots and files of counters. Examples:\n"
               "  clrlens view trace.nettrace\n"
               "  clrlens view trace.nettrace heap.gcdump --redact -o for-the-ticket.html\n",
    .args_size = sizeof(struct page_args),
    .defaults = &(const struct page_args){.view = VIEW_ARGS_DEFAULTS},
    .run = run,
};
