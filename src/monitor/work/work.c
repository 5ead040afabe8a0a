#include "monitor/work/work.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

void work_end(struct work *work, struct error *err)
{
    error_keep_first(&work->failure, err);
    loop_quit(work->loop);
}

struct error *work_wait(struct work *work)
{
    if (!work->failure)
        loop_run(work->loop);
    return STEAL(work->failure);
}

static void on_stop(void *context)
{
    struct work *work = context;
    if (work->stop)
        work->stop(work->stop_context);
    else
        work_end(work, error_create(ERROR_UNREACHABLE, "stopped before anything was captured"));
}

static void on_deadline(void *context)
{
    ((struct work *)context)->is_due = true;
    on_stop(context);
}

void work_started(struct work *work)
{
    int64_t duration_ns = order_duration_ns(work->kind, work->settings);
    file_write_all(STDERR_FILENO, WORK_STARTED "\n", strlen(WORK_STARTED "\n"));
    if (duration_ns)
        watch_schedule(work->deadline, duration_ns);
}

void work_flush(struct work *work)
{
    output_flush(work->output);
    if (work->output->failed)
        work_end(work, NULL);
}

struct json work_open_record(struct work *work, enum record_format format)
{
    struct json json = {&work->output->buffer};
    if (format == RECORDS_SEQUENCE)
        buffer_put_char(json.out, '\x1e'); // RFC 7464
    json_open(&json, '{');
    return json;
}

void work_close_record(struct json *json)
{
    json_close(json, '}');
    buffer_put_char(json->out, '\n');
}

static void on_found(void *context, struct runtime *runtime)
{
    struct work *work = context;
    work->runtime = runtime;
    work_end(work, NULL);
}

static void on_failed(void *context, struct error *err)
{
    work_end(context, err);
}

static struct error *perform(struct work *work)
{
    static struct error *(*const on_runtime[ORDER_KIND_COUNT])(struct work *) = {
        [ORDER_LOGS] = work_logs,
        [ORDER_LIVE_METRICS] = work_live_metrics,
        [ORDER_STACKS] = work_stacks,
        [ORDER_EXCEPTIONS] = work_exceptions,
    };
    if (work->kind == ORDER_TRACE || work->kind == ORDER_REPORT)
        return work->kind == ORDER_TRACE ? work_trace(work) : work_report(work);
    if (work->kind == ORDER_KIND_COUNT || !on_runtime[work->kind])
        return error_create(ERROR_INPUT, "there is no such work");
    AUTO(output) struct output *output = NULL;
    TRY(output_open("-", &output));
    work->output = output;
    struct target *target = NULL;
    struct target_listener listener = {work, on_found, on_failed, .messenger = work->messenger};
    TRY(target_create(work->loop, &work->spec, &listener, &target));
    struct error *err = work_wait(work);
    err = err ? err : on_runtime[work->kind](work);
    target_destroy(target);
    return err ? err : output_commit(output);
}

struct error *work_run(const char *kind, const struct target_spec *spec, struct messenger messenger)
{
    SCOPED(buffer) struct buffer order = {0};
    int errnum = file_read_whole("/proc/self/fd/0", 256 * MIB, &order);
    if (errnum)
        return error_errno(ERROR_INPUT, errnum, "cannot read the order");
    const char *text = buffer_text(&order);
    size_t size = strlen(text);
    AUTO(settings) struct settings *settings = settings_create();
    TRY(settings_add_json(settings, text, size, "the order"));
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));

    struct work work = {0, loop, *spec, messenger, settings->root, cursor_over(text + size, order.size - size)};
    cursor_skip(&work.extra, 1);
    while (work.kind < ORDER_KIND_COUNT && !text_equal(order_types[work.kind].name, kind))
        work.kind++;
    struct watch *termination = watch_signal(loop, SIGTERM, on_stop, &work);
    work.deadline = watch_timer(loop, on_deadline, &work);
    struct error *err = perform(&work);
    watch_destroy(termination);
    watch_destroy(work.deadline);
    return err;
}
