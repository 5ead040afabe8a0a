#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/counters_run.h"
#include "cli/interrupts.h"
#include "jobs/counter_log.h"

struct collect_args {
    struct counters_args common;
    enum counter_format format;
    const char *path;
};

#define FIELD(name) offsetof(struct collect_args, name)

enum { FORMAT_BY_NAME = -1 };
static const char *const formats[] = {[COUNTERS_CSV] = "csv", [COUNTERS_JSON] = "json", NULL};

static const struct option_spec output_options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(path), "FILE",
     "where to write (counter); the format's extension is added, and - is standard output"},
    {"format", 0, OPTION_CHOICE, FIELD(format), NULL, "the file's layout (csv, unless the name ends in .json)",
     .choices = formats},
    {0},
};

struct collection {
    struct counter_log *log;
    bool has_keyboard, has_started;
};

static void on_started(void *context, struct counters_run *run, const struct process *process)
{
    (void)run;
    struct collection *collection = context;
    collection->has_started = true;
    counter_log_begin(collection->log, process->name);
    console_line("Collecting the counters of %s. %s stops it.", process->name,
                 collection->has_keyboard ? "Enter or Ctrl+C" : "Ctrl+C or SIGTERM");
}

static void on_reading(void *context, const struct reading *reading)
{
    counter_log_add(((struct collection *)context)->log, reading);
}

static struct error *flush(void *context)
{
    struct counter_log *log = ((struct collection *)context)->log;
    TRY(counter_log_flush(log));
    if (!text_equal(counter_log_path(log), "-"))
        console_progress("%s values", format_count((int64_t)counter_log_rows(log)).text);
    return NULL;
}

static void summarize(const struct counter_log *log)
{
    SCOPED(buffer) struct buffer path = {0};
    text_put_shell_word(&path, counter_log_path(log));
    console_line("File saved to %s: %s values", counter_log_path(log),
                 format_count((int64_t)counter_log_rows(log)).text);
    if (counter_log_rows(log))
        console_line("Next: clrlens report %s counters", buffer_text(&path));
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct collect_args *args = arguments;
    enum counter_format format = args->format;
    if ((int)format == FORMAT_BY_NAME)
        format = text_has_extension(args->path, ".json") ? COUNTERS_JSON : COUNTERS_CSV;
    AUTO(loop) struct loop *loop = NULL;
    AUTO(counter_log) struct counter_log *log = NULL;
    TRY(loop_create(&loop));
    TRY(counter_log_create(args->path, format, &(struct messenger){console_deliver}, &log));

    bool to_stdout = text_equal(args->path, "-");
    bool has_keyboard = interrupts_have_keyboard() && !(call->program && args->common.target.spec.launch.show_output);
    struct collection collection = {log, has_keyboard};
    struct counters_consumer consumer = {
        &collection, on_started, on_reading, flush, {console_deliver}, has_keyboard, to_stdout, has_keyboard,
    };
    AUTO(error) struct error *err = counters_run(loop, &args->common, call, &consumer);
    TRY(counter_log_finish(log));
    if (collection.has_started && !to_stdout && (!err || counter_log_rows(log)))
        summarize(log);
    if (err && counter_log_rows(log))
        err->kind = ERROR_PARTIAL;
    return STEAL(err);
}

const struct command counters_collect_command = {
    .name = "collect",
    .summary = "write a process's counters to a CSV or JSON file",
    .operands = "[PROVIDER...]",
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .groups = (const struct option_group[]){COUNTERS_GROUPS(FIELD(common)), {"Output", output_options}, {0}},
    .details = "Enter, Ctrl+C or SIGTERM stops it. The file is valid whenever it ends, even in a crash.\n"
               "\n"
               "  clrlens counters collect -p 4312 --duration 10m\n"
               "  clrlens counters collect -n Orders.Api --counters System.Runtime,MyApp.Orders -o orders.json\n",
    .args_size = sizeof(struct collect_args),
    .defaults = &(const struct collect_args){COUNTERS_ARGS_DEFAULTS, (enum counter_format)FORMAT_BY_NAME, "counter"},
    .run = run,
};
