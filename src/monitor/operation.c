#include "monitor/operation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "monitor/egress.h"
#include "monitor/work/work.h"
#include "net/crypto.h"
#include "target/environment.h"

enum { REMEMBERED = 100 };

struct operation {
    struct operation *next;
    struct site *site;
    struct operation_status status;
    struct operation_observer observer;
    char *rule, *file_name;
    const char *content_type;
    int64_t time_limit_ns;
    bool is_listed, is_delayed;

    // While it has a worker.
    struct subject *subject;
    struct worker *worker;
    struct watch *nudge;
    bool tells_start, stands_by, has_started;
    uint64_t bytes;

    struct http_request *request;
    bool is_streaming;

    char *draft_path;
    int draft;
    struct environment_query *query;
    struct fields metadata, environment;
    struct delivery *delivery;
};

static bool has_ended(const struct operation *operation)
{
    return operation->status.state >= OPERATION_SUCCEEDED;
}

static void drop_draft(struct operation *operation)
{
    file_close(&operation->draft);
    if (operation->draft_path)
        unlink(operation->draft_path);
    free(STEAL(operation->draft_path));
    fields_deinit(&operation->metadata);
    fields_deinit(&operation->environment);
}

static void drop_worker(struct operation *operation)
{
    worker_destroy(STEAL(operation->worker));
    watch_destroy(STEAL(operation->nudge));
    environment_query_destroy(STEAL(operation->query));
    subject_release(STEAL(operation->subject));
}

static void operation_destroy(struct operation *operation)
{
    struct operation_status *status = &operation->status;
    if (operation->request)
        http_stream_abort(operation->request);
    if (operation->delivery)
        delivery_destroy(operation->delivery);
    drop_worker(operation);
    drop_draft(operation);
    char *texts[] = {status->name,     status->app,   status->egress,  status->tags,
                     status->location, status->error, operation->rule, operation->file_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(operation);
}

static void forget_old(struct site *site)
{
    size_t kept = 0;
    for (struct operation **link = &site->operations, *operation; (operation = *link);) {
        if (has_ended(operation) && !operation->worker && (!operation->is_listed || ++kept > REMEMBERED)) {
            *link = operation->next;
            operation_destroy(operation);
        } else {
            link = &operation->next;
        }
    }
}

static void say(const struct operation *operation, enum log_level level, const char *what, const char *detail)
{
    const struct operation_status *status = &operation->status;
    journal_say(&operation->site->journal, level, "%s of %s (pid %d)%s%s%s%s", order_types[status->kind].name,
                status->app, status->pid, operation->rule ? " for rule " : "", operation->rule ? operation->rule : "",
                what, detail);
}

// Only the first call counts. Takes over `err`.
static void conclude(struct operation *operation, enum operation_state state, struct error *err)
{
    struct operation_status *status = &operation->status;
    AUTO(error) struct error *cause = err;
    if (has_ended(operation))
        return;
    status->state = state;
    if (cause) {
        status->error = error_explain(cause);
        say(operation, operation->request && !operation->is_streaming ? LOG_WARNING : LOG_ERROR,
            " failed: ", status->error);
    } else if (state == OPERATION_SUCCEEDED) {
        say(operation, LOG_INFORMATION, " went to ", status->location ? status->egress : "a client");
    }
    struct http_request *request = STEAL(operation->request);
    if (request && !operation->is_streaming)
        http_reply_problem(request, 400, "%s", cause ? status->error : "the operation was cancelled");
    else if (request)
        (state == OPERATION_SUCCEEDED ? http_stream_end : http_stream_abort)(request);
    if (operation->worker)
        worker_cancel(operation->worker);
    if (operation->delivery)
        (state == OPERATION_CANCELLED ? delivery_cancel : delivery_destroy)(STEAL(operation->delivery));
    drop_draft(operation);
    if (operation->observer.ended)
        operation->observer.ended(operation->observer.context, status->location);
}

void operation_cancel(struct operation *operation)
{
    conclude(operation, OPERATION_CANCELLED, NULL);
}

static void begin_reply(struct operation *operation)
{
    struct http_request *request = operation->request;
    if (!request || operation->is_streaming)
        return;
    operation->is_streaming = true;
    if (operation->status.kind < ORDER_DOCTOR) // the others are for a browser to show
        http_offer_as_file(request, operation->file_name);
    fields_add(&request->reply_headers, "Location", "%s/operations/%s", request->origin, operation->status.id);
    http_stream_begin(request, 200, operation->content_type);
}

static void tell_of_start(struct operation *operation)
{
    void (*started)(void *context) = STEAL(operation->observer.started);
    if (started)
        started(operation->observer.context);
}

static void on_started(void *context)
{
    struct operation *operation = context;
    if (has_ended(operation) || operation->has_started)
        return;
    operation->has_started = true;
    if (operation->status.state == OPERATION_STOPPING)
        worker_signal(operation->worker, SIGTERM);
    else
        operation->status.state = OPERATION_RUNNING;
    if (order_types[operation->status.kind].is_live)
        begin_reply(operation);
    // A process answers nobody while it is dumped, so what comes next waits for the dump's first bytes.
    if (operation->status.kind != ORDER_DUMP || operation->subject->is_held)
        tell_of_start(operation);
}

static void on_line(void *context, const char *text)
{
    static const char warning[] = "warning: ";
    struct operation *operation = context;
    if (text_equal(text, WORK_STARTED)) {
        on_started(operation);
    } else if (text_equal(text, WORK_STANDS_BY)) {
        operation->stands_by = true;
        if (operation->is_listed)
            worker_signal(operation->worker, SIGUSR1);
    } else if (text_starts_with(text, warning)) {
        say(operation, LOG_WARNING, ": ", text + strlen(warning));
    } else {
        say(operation, LOG_DEBUG, ": ", text);
    }
}

static void on_output(void *context, const void *data, size_t size)
{
    struct operation *operation = context;
    operation->bytes += size;
    if (operation->status.kind == ORDER_DUMP)
        tell_of_start(operation);
    begin_reply(operation);
    int errnum = operation->draft < 0 ? 0 : file_write_all(operation->draft, data, size);
    if (errnum)
        conclude(operation, OPERATION_FAILED, file_write_error(errnum, operation->draft_path));
    else if (operation->request && !http_stream_write(operation->request, data, size))
        worker_set_paused(operation->worker, true);
}

static void on_drained(void *context)
{
    worker_set_paused(((struct operation *)context)->worker, false);
}

static void on_left(void *context)
{
    operation_cancel(context);
}

static void on_delayed(void *context, const struct error *cause)
{
    (void)cause;
    struct operation *operation = context;
    bool is_news = !operation->is_delayed;
    operation->is_delayed = true;
    if (is_news && operation->observer.delayed)
        operation->observer.delayed(operation->observer.context);
}

static void on_delivered(void *context, struct error *err, const char *location)
{
    struct operation *operation = context;
    operation->status.location = err ? NULL : xstrdup(location);
    conclude(operation, err ? OPERATION_FAILED : OPERATION_SUCCEEDED, err);
}

static struct error *deliver(struct operation *operation)
{
    const struct operation_status *status = &operation->status;
    file_close(&operation->draft);
    AUTO_FREE char *path = STEAL(operation->draft_path);
    struct artifact artifact = {path, operation->file_name, operation->content_type, &operation->metadata,
                                &operation->environment};
    return egress_send(operation->site->egress, status->egress, &artifact,
                       (struct delivery_observer){on_delayed, on_delivered, operation}, &operation->delivery);
}

// A recording that was cut short is whole as a file, and says so of itself.
static void on_worker_ended(void *context, struct error *err, int exit_code)
{
    struct operation *operation = context;
    struct site *site = operation->site;
    bool is_useful = exit_code == ERROR_PARTIAL && !err->errnum && operation->bytes &&
                     order_types[operation->status.kind].is_useful_in_part;
    if (is_useful) {
        say(operation, LOG_WARNING, " is incomplete: ", err->message);
        error_destroy(STEAL(err));
    }
    if (!err && !operation->is_listed)
        err = error_create(ERROR_UNREACHABLE, "it ended before its rule fired");
    operation->subject->captures_ended +=
        operation->status.kind == ORDER_TRACE || operation->status.kind >= ORDER_DOCTOR;
    drop_worker(operation);
    if (!err)
        begin_reply(operation);
    if (!err && operation->draft_path)
        err = deliver(operation);
    if (err || !operation->delivery)
        conclude(operation, err ? OPERATION_FAILED : OPERATION_SUCCEEDED, err);
    forget_old(site);
}

// All but the first are spelled as Microsoft's, for whatever picks up the artifacts.
static void add_metadata(struct fields *out, const struct order *order)
{
    const char *uid = order->subject->id.uid;
    fields_add(out, "ArtifactType", "%s", order_types[order->kind].name);
    fields_add(out, "DotnetMonitor_ArtifactSource_ProcessId", "%d", order->subject->id.pid);
    fields_add(out, "DotnetMonitor_ArtifactSource_RuntimeInstanceCookie", "%.8s%.4s%.4s%.4s%.12s", uid, uid + 9,
               uid + 14, uid + 19, uid + 24);
    if (!order->rule)
        return;
    fields_add(out, "DotnetMonitor_CollectionRuleName", "%s", order->rule);
    fields_add(out, "DotnetMonitor_ActionListIndex", "%zu", order->action);
    if (order->action_name)
        fields_add(out, "DotnetMonitor_ActionName", "%s", order->action_name);
}

struct error *operation_create(struct site *site, const struct order *order, struct operation **out)
{
    const struct subject_identity *id = &order->subject->id;
    int format = order_format(order->kind, order->settings);
    struct operation *operation = NEW(struct operation);
    *operation = (struct operation){
        .site = site,
        .status = {.kind = order->kind, .pid = id->pid, .name = xstrdup(id->name), .app = xstrdup(id->app)},
        .rule = order->rule ? xstrdup(order->rule) : NULL,
        .file_name = xstrdup(order_types[order->kind].extensions[format]),
        .content_type = order_types[order->kind].content_types[format],
        .time_limit_ns = dispatch_time_limit_ns(order),
        .subject = subject_retain(order->subject),
        .nudge = watch_timer(site->loop, on_started, operation),
        .draft = -1,
    };
    memcpy(operation->status.id, crypto_random_uuid().text, sizeof operation->status.id);
    memcpy(operation->status.uid, id->uid, sizeof id->uid);
    add_metadata(&operation->metadata, order);
    struct worker_listener listener = {operation, on_output, on_line, on_worker_ended};
    struct error *err = dispatch_order(site, order, &listener, &operation->worker, &operation->tells_start);
    if (err) {
        operation_destroy(operation);
        return err;
    }
    operation->next = site->operations;
    *out = site->operations = operation;
    return NULL;
}

// Microsoft's names. Two in one millisecond would be one file, so the later takes the next.
static char *usual_name(struct operation *operation, const char *extension)
{
    struct operation_status *status = &operation->status;
    status->created_unix_ns = clock_unix_ns();
    for (const struct operation *other = operation->site->operations; other; other = other->next)
        if (other != operation && llabs(other->status.created_unix_ns - status->created_unix_ns) < NS_PER_SECOND)
            status->created_unix_ns = MAX_OF(status->created_unix_ns, other->status.created_unix_ns + NS_PER_MS);
    char time[32];
    struct tm utc;
    strftime(time, sizeof time, "%Y%m%d_%H%M%S", gmtime_r(&(time_t){status->created_unix_ns / NS_PER_SECOND}, &utc));
    int ms = (int)(status->created_unix_ns / NS_PER_MS % 1000);
    return status->kind == ORDER_DUMP ? xasprintf("core_%s_%03d", time, ms)
                                      : xasprintf("%s_%03d_%d%s", time, ms, status->pid, extension);
}

static void enlist(struct operation *operation, const char *name, const char *tags)
{
    AUTO_FREE char *extension = operation->file_name;
    AUTO_FREE char *usual = usual_name(operation, extension);
    operation->file_name = name ? xstrdup(name) : STEAL(usual);
    operation->status.tags = tags ? xstrdup(tags) : NULL;
    operation->is_listed = true;
    worker_limit_time(operation->worker, operation->time_limit_ns);
    if (operation->stands_by)
        worker_signal(operation->worker, SIGUSR1);
    if (!operation->tells_start)
        watch_schedule(operation->nudge, 0);
}

void operation_send_to_client(struct operation *operation, struct http_request *request, const char *tags)
{
    enlist(operation, NULL, tags);
    operation->request = request;
    http_request_observe(request, (struct http_observer){on_left, on_drained, operation});
}

static void on_environment(void *context, struct error *err, const struct buffer *variables)
{
    struct operation *operation = context;
    SCOPED(buffer) struct buffer name = {0};
    const char *value;
    for (size_t position = 0; !err && operation->draft_path && environment_next(variables, &position, &name, &value);)
        fields_add(&operation->environment, buffer_text(&name), "%s", value);
    error_destroy(err);
}

struct error *operation_send_to_egress(struct operation *operation, const char *provider, const char *name,
                                       const char *tags)
{
    struct site *site = operation->site;
    struct error *err = egress_has(site->egress, provider)
                            ? egress_draft_path(site->egress, &operation->draft_path)
                            : error_create(ERROR_INPUT, "there is no egress provider '%s'", provider);
    if (!err)
        operation->draft = open(operation->draft_path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (!err && operation->draft < 0)
        err = error_errno(ERROR_UNREACHABLE, errno, "cannot create %s", operation->draft_path);
    if (err) {
        operation->observer = (struct operation_observer){0};
        operation_cancel(operation);
        return err;
    }
    operation->status.egress = xstrdup(provider);
    operation->query = environment_query_create(site->loop, &operation->subject->runtime, SUBJECT_TIMEOUT_NS,
                                                on_environment, operation);
    enlist(operation, name, tags);
    return NULL;
}

void operation_observe(struct operation *operation, struct operation_observer observer)
{
    operation->observer = observer;
}

struct error *operation_stop(struct operation *operation)
{
    if (!order_types[operation->status.kind].is_stoppable)
        return error_hint(error_create(ERROR_INPUT, "the operation cannot be stopped part-way"),
                          "leave out stop=true to cancel it");
    if (has_ended(operation))
        return error_create(ERROR_INPUT, "the operation has ended");
    if (operation->status.state == OPERATION_RUNNING && operation->worker)
        worker_signal(operation->worker, SIGTERM);
    operation->status.state = OPERATION_STOPPING;
    return NULL;
}

const struct operation_status *operation_status(const struct operation *operation)
{
    return &operation->status;
}

struct operation *operations_next(const struct site *site, const struct operation *previous)
{
    struct operation *operation = previous ? previous->next : site->operations;
    while (operation && !operation->is_listed)
        operation = operation->next;
    return operation;
}

unsigned operations_count_busy(const struct site *site, enum order_kind kind)
{
    unsigned count = 0;
    for (const struct operation *operation = site->operations; operation; operation = operation->next)
        count += operation->worker && operation->status.kind == kind && !operation->rule;
    return count;
}

bool operations_wind_down(struct site *site)
{
    bool is_busy = false;
    for (struct operation *operation = site->operations; operation; operation = operation->next) {
        AUTO(error) struct error *refusal = operation->worker ? operation_stop(operation) : NULL;
        if (refusal || !operation->is_listed)
            operation_cancel(operation);
        is_busy |= operation->worker || (operation->delivery && !operation->is_delayed);
    }
    return is_busy;
}

void operations_destroy(struct site *site)
{
    for (struct operation *operation; (operation = site->operations);) {
        site->operations = operation->next;
        operation_destroy(operation);
    }
}
