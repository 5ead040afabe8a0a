#include "fleet/agent/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/worker.h"

#define LARGEST_TRACE (256 * MIB) // before compression
#define WORKER_MEMORY ((uint64_t)GIB)
#define WORKER_SLACK_NS (300 * NS_PER_SECOND) // for the rundown of a large app on a busy machine
#define TARGET_BUFFER_MB "64"

struct errand {
    struct errand_options options;
    struct loop *loop;
    char *title;
    struct worker *worker;
    struct error *outcome;
    bool is_stopped;

    char *draft_path;
    struct output *draft;
    int64_t size;

    int trace;                         // the finished file, which the spool may have sent and removed by now
    const struct pyroscope_kind *kind; // being converted
    struct buffer pprof;
};

static void on_line(void *context, const char *text)
{
    static const char *const labels[] = {[MESSAGE_NOTE] = "note: ", [MESSAGE_WARNING] = "warning: "};
    struct errand *errand = context;
    for (size_t kind = 0; kind < COUNT_OF(labels); kind++)
        if (text_starts_with(text, labels[kind]))
            messenger_say(&errand->options.messenger, (enum message_kind)kind, "%s: %s", errand->title,
                          text + strlen(labels[kind]));
}

static void on_pprof(void *context, const void *data, size_t size)
{
    buffer_put(&((struct errand *)context)->pprof, data, size);
}

static void on_converted(void *context, struct error *err, int exit_code);

static struct error *start_conversion(struct errand *errand)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", WORKER_PASSED_FD);
    const char *arguments[] = {"report", path, errand->kind->view, "--format=pprof", "--output=-", NULL};
    struct worker_options options = {arguments, .passed_fd = errand->trace, WORKER_MEMORY, WORKER_SLACK_NS};
    errand->pprof.size = 0;
    return worker_create(errand->loop, &options, &(struct worker_listener){errand, on_pprof, NULL, on_converted},
                         &errand->worker);
}

static void convert_next(struct errand *errand)
{
    const struct errand_options *options = &errand->options;
    worker_destroy(STEAL(errand->worker));
    bool is_wanted = errand->trace >= 0 && courier_has_pyroscope(options->courier);
    errand->kind = errand->kind ? errand->kind + 1 : pyroscope_kinds;
    for (; is_wanted && errand->kind->view; errand->kind++) {
        if (assignment_records(options->assignment, errand->kind->view))
            error_keep_first(&errand->outcome, start_conversion(errand));
        if (errand->worker)
            return;
    }
    options->done(options->context, STEAL(errand->outcome));
}

static void on_converted(void *context, struct error *err, int exit_code)
{
    struct errand *errand = context;
    const struct errand_options *options = &errand->options;
    if (!err)
        err = courier_add_pprof(options->courier, options->assignment, options->labels, errand->kind, &errand->pprof);
    // An idle process gives no samples, and that is no fault.
    if (exit_code == ERROR_INPUT && text_starts_with(err->message, "there is nothing to convert"))
        error_destroy(STEAL(err));
    error_keep_first(&errand->outcome, error_wrap(err, "cannot convert it for Pyroscope"));
    convert_next(errand);
}

static void on_trace(void *context, const void *data, size_t size)
{
    struct errand *errand = context;
    buffer_put(&errand->draft->buffer, data, size);
    output_pace(errand->draft);
    errand->size += (int64_t)size;
    if (errand->size > LARGEST_TRACE && !errand->is_stopped)
        error_keep_first(&errand->outcome,
                         error_create(ERROR_PARTIAL, "it was ended early, at %s", format_size(LARGEST_TRACE).text));
    if (errand->size > LARGEST_TRACE || errand->draft->failed)
        errand_stop(errand);
}

static struct error *keep(struct errand *errand)
{
    const struct errand_options *options = &errand->options;
    TRY(output_commit(errand->draft));
    errand->trace = open(errand->draft_path, O_RDONLY | O_CLOEXEC);
    if (errand->trace < 0)
        return error_errno(ERROR_PARTIAL, errno, "cannot open %s", errand->draft_path);
    if (options->assignment->is_local)
        return NULL;
    return courier_add_trace(options->courier, options->assignment, options->labels, errand->draft_path);
}

static void on_recorded(void *context, struct error *err, int exit_code)
{
    struct errand *errand = context;
    bool is_cancelled = err && err->errnum == ECANCELED;
    if (is_cancelled || (errand->is_stopped && !errand->size))
        error_destroy(STEAL(err));
    bool has_its_end = !exit_code || (exit_code == ERROR_PARTIAL && !(err && err->errnum == ENOMEM));
    if (!is_cancelled && errand->size && has_its_end)
        error_keep_first(&errand->outcome, keep(errand));
    error_keep_first(&errand->outcome, err);
    output_destroy(STEAL(errand->draft));
    convert_next(errand);
}

// Of the assignment, only a number and the names of our own profiles reach the command line.
static struct error *start_worker(struct errand *errand)
{
    const struct assignment *assignment = errand->options.assignment;
    AUTO_FREE char *pid = xasprintf("--process-id=%d", errand->options.pid);
    AUTO_FREE char *profile = xasprintf("--profile=%s", assignment->profile);
    AUTO_FREE char *duration = xasprintf("--duration=%" PRId64 "ms", assignment->duration_ns / NS_PER_MS);
    AUTO_FREE char *gap = xasprintf("--burst-gap=%" PRId64 "ms", errand->options.burst_gap_ns / NS_PER_MS);
    const char *arguments[] = {"trace",
                               "collect",
                               pid,
                               profile,
                               duration,
                               gap,
                               "--continuous",
                               "--output=-",
                               "--buffersize",
                               TARGET_BUFFER_MB,
                               "--resume-runtime:false",
                               NULL};
    struct worker_options options = {arguments, .memory_bytes = WORKER_MEMORY,
                                     assignment->duration_ns + WORKER_SLACK_NS};
    return worker_create(errand->loop, &options, &(struct worker_listener){errand, on_trace, on_line, on_recorded},
                         &errand->worker);
}

struct error *errand_start(struct loop *loop, const struct errand_options *options, struct errand **out)
{
    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){*options, loop, assignment_title(options->assignment), .trace = -1,
                              .draft_path = courier_draft_path(options->courier)};
    struct error *err = output_open_gzip(errand->draft_path, &errand->draft);
    if (err || (err = start_worker(errand))) {
        errand_destroy(errand);
        return err;
    }
    *out = errand;
    return NULL;
}

void errand_destroy(struct errand *errand)
{
    if (!errand)
        return;
    worker_destroy(errand->worker);
    output_destroy(errand->draft);
    unlink(errand->draft_path); // unless the spool has taken it
    free(errand->draft_path);
    file_close(&errand->trace);
    buffer_deinit(&errand->pprof);
    error_destroy(errand->outcome);
    free(errand->title);
    free(errand);
}

void errand_stop(struct errand *errand)
{
    if (errand->draft && !errand->is_stopped)
        worker_signal(errand->worker, SIGTERM);
    errand->is_stopped = true;
}

void errand_cancel(struct errand *errand)
{
    if (errand->draft)
        worker_cancel(errand->worker);
}
