#include "analysis/thread_groups.h"
#include "base/output.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/show.h"
#include "cli/target_options.h"
#include "jobs/stacks.h"
#include "render/compat/thread_stacks.h"

struct stack_args {
    struct target_args target;
    struct show_args show;
    int64_t duration_ns;
    bool group, raw_names;
};

#define FIELD(name) offsetof(struct stack_args, name)

static const struct option_spec options[] = {
    {"group", 0, OPTION_FLAG, FIELD(group), NULL,
     "merge equal stacks, largest group first, with each thread's name, state and CPU use"},
    {"raw-names", 0, OPTION_FLAG, FIELD(raw_names), NULL,
     "with --group or --format: spell methods as the runtime does, not as C# does"},
    {"duration", 0, OPTION_DURATION, FIELD(duration_ns), "DURATION"},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    const struct stack_args *args = arguments;
    struct target_spec spec;
    TRY(target_args_resolve(&args->target, call, &spec));
    bool as_microsoft = !args->group && args->show.format == SHOW_TEXT;
    struct stacks_options wanted = {
        args->duration_ns, !as_microsoft, as_microsoft || args->raw_names, {console_deliver}};
    SCOPED(thread_groups) struct thread_groups groups = {0};
    TRY(stacks_take(&spec, &wanted, &groups));

    if (args->show.format != SHOW_TEXT) {
        AUTO(report) struct report *report = thread_groups_report(&groups);
        return show_report(report, &args->show);
    }
    AUTO(output) struct output *out = NULL;
    TRY(output_open(args->show.output, &out));
    (as_microsoft ? render_each_thread : render_thread_groups)(&groups, &out->buffer);
    return output_commit(out);
}

const struct command stack_report_command = {
    .name = "report",
    .summary = "print the stack of every managed thread",
    .groups =
        (const struct option_group[]){
            {"Process", target_options, FIELD(target)}, {"Output", options}, {NULL, show_options, FIELD(show)}, {0}},
    .details = "The process is paused for a few milliseconds. The runtime gives the innermost 100 frames of a stack.\n"
               "\n"
               "  clrlens stack report -p 4312 --group\n",
    .args_size = sizeof(struct stack_args),
    .defaults = &(const struct stack_args){.target = TARGET_ARGS_DEFAULTS},
    .run = run,
};
