// A trace, and a report on one.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/record.h"
#include "monitor/trace_wishes.h"
#include "monitor/work/work.h"

struct tracing {
    struct work *work;
    struct record *record;
    bool stands_by; // a ring, until SIGUSR1 tells that its rule has fired
    bool is_fired;
};

static void on_fired(void *context)
{
    struct tracing *tracing = context;
    const char *rule = setting_text(tracing->work->settings, "Rule", NULL);
    tracing->is_fired = true;
    if (rule)
        record_mark_trigger(tracing->record, rule, "the collection rule fired");
    work_started(tracing->work);
}

static void on_started(void *context, struct runtime *runtime)
{
    (void)runtime;
    struct tracing *tracing = context;
    if (tracing->stands_by)
        file_write_all(STDERR_FILENO, WORK_STANDS_BY "\n", strlen(WORK_STANDS_BY "\n"));
    else
        on_fired(tracing);
}

static void on_done(void *context, struct error *err)
{
    work_end(((struct tracing *)context)->work, err);
}

static void stop(void *context)
{
    struct tracing *tracing = context;
    record_stop(tracing->record, tracing->work->is_due ? "duration" : "signal");
}

// A ring whose rule never fired is nobody's.
static struct error *record_into(struct work *work, struct record_options *options)
{
    struct tracing tracing = {work, .stands_by = options->ring.last_ns};
    struct record_listener listener = {&tracing, on_started, on_done, work->messenger};
    options->target = work->spec;
    options->buffer_mb = setting_integer(work->settings, "BufferSizeMegabytes", 256);
    TRY(record_create(work->loop, options, &listener, &tracing.record));
    AUTO(record) struct record *record = tracing.record;
    struct watch *firing = watch_signal(work->loop, SIGUSR1, on_fired, &tracing);
    work->stop = stop;
    work->stop_context = &tracing;
    AUTO(error) struct error *err = work_wait(work);
    work->stop = NULL;
    watch_destroy(firing);

    struct capture_status status = record_status(record);
    if (status.totals.lost)
        messenger_say(&work->messenger, MESSAGE_WARNING, "%s events were lost",
                      format_count((int64_t)status.totals.lost).text);
    if (!tracing.stands_by)
        return STEAL(err);
    AUTO_FREE char *ring = xstrdup(record_path(record));
    struct error *unsent = status.bytes && tracing.is_fired ? record_pack(record) : NULL;
    unlink(ring);
    if (unsent)
        unsent->kind = ERROR_UNREACHABLE; // and not a part that is worth keeping
    return unsent ? unsent : STEAL(err);
}

struct error *work_trace(struct work *work)
{
    const struct setting *settings = work->settings, *stopping = setting_find(settings, "StoppingEvent");
    SCOPED(trace_wishes) struct trace_wishes wishes;
    TRY(trace_wishes_init(&wishes, settings));
    SCOPED(buffer) struct buffer fields = {0};
    setting_each (field, setting_find(stopping, "PayloadFilter"))
        buffer_printf(&fields, "%s%s:%s", fields.size ? "," : "", field->key, setting_text(field, "", ""));
    struct record_options options = {
        .request = {.profiles = wishes.profiles.size ? buffer_text(&wishes.profiles) : NULL,
                    .listed = &wishes.providers,
                    .implied_count = wishes.providers.count - wishes.named_count,
                    .without_names = !setting_bool(settings, "RequestRundown", true)},
        .stopping_provider = setting_text(stopping, "ProviderName", NULL),
        .stopping_event = setting_text(stopping, "EventName", NULL),
        .stopping_fields = fields.size ? buffer_text(&fields) : NULL,
        .path = "-",
        .ring = {setting_duration_ns(settings, "PreTriggerDuration", 0)},
    };
    return record_into(work, &options);
}

// Becomes `clrlens report`, which reads the trace from its standard input.
struct error *work_report(struct work *work)
{
    const char *view = report_views[setting_choice(work->settings, "View", report_views, 0)];
    AUTO_FREE char *path = file_scratch_name("nettrace");
    struct record_options options = {.request = {.profiles = report_view_profile(view)}, .path = path};
    AUTO(error) struct error *err = record_into(work, &options);
    AUTO_CLOSE int trace = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    unlink(path);
    if (err && err->kind != ERROR_PARTIAL)
        return STEAL(err);
    const char *words[] = {
        "clrlens",  "report",
        "--format", order_format(ORDER_REPORT, work->settings) ? "html" : "json",
        "-",        text_equal(view, "overview") ? NULL : view,
        NULL,
    };
    if (trace >= 0 && dup2(trace, STDIN_FILENO) >= 0)
        execv("/proc/self/exe", (char *const *)words);
    return error_errno(ERROR_UNREACHABLE, errno, "cannot report on the trace");
}
