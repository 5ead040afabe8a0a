// The routes that answer with a file: a recording, or what a worker writes about recordings.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"
#include "fleet/hub/profiles.h"
#include "fleet/hub/task.h"
#include "jobs/compare.h"

enum { MOST_MERGED = 50 };

// No recording in a task's folder has such a name.
#define RESULT "result%.out"

struct errand {
    struct call *call;
    struct task *task;
    const char *result, *type; // the file in the task's folder that is the answer
    char *download;            // the name to save it under, or NULL
};

static void errand_destroy(struct errand *errand)
{
    if (!errand)
        return;
    task_destroy(errand->task);
    free(errand->download);
    free(errand);
}
DEFINE_AUTO(errand)

static struct errand *errand_create(struct call *call)
{
    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){call, task_create(call->hub), RESULT, "application/octet-stream"};
    return errand;
}

static int status_of(const struct error *err, int exit_code)
{
    if (err->errnum == ENOENT)
        return 410;
    return exit_code > ERROR_UNREACHABLE ? 422 : 503;
}

// A report that says what is missing has an exit code, and is still the answer.
static void answer(void *context, struct error *err, int exit_code)
{
    AUTO(errand) struct errand *errand = context;
    struct call *call = errand->call;
    AUTO_FREE char *path = task_path(errand->task, errand->result);
    int fd = !err || exit_code > 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        err = err ? err : error_errno(ERROR_UNREACHABLE, errno, "cannot open %s", path);
        call_finish(call, call_fail(call, status_of(err, exit_code), err));
        return;
    }
    error_destroy(err);
    // With an origin of its own, a page that a recording had got the better of could still not act for its reader.
    fields_add(&call->request->reply_headers, "Content-Security-Policy",
               "sandbox allow-scripts allow-downloads; frame-ancestors 'self'");
    if (errand->download)
        http_offer_as_file(call->request, errand->download);
    call_finish_with_file(call, errand->type, fd);
}

static void give_up(void *context)
{
    AUTO(errand) struct errand *errand = context;
    call_finish(errand->call, call_refuse(errand->call, 408, "nobody waits"));
}

// Nothing is handed out that the audit log lacks.
static int start(struct errand **errand)
{
    struct call *call = (*errand)->call;
    if (task_queue_is_full(call->hub->tasks))
        return call_refuse(call, 503, "the hub has too much to examine; ask again later");
    struct error *err = db_commit(call->db);
    if (err)
        return call_fail(call, 503, err);
    http_request_observe(call->request, (struct http_observer){give_up, .context = *errand});
    task_start((*errand)->task, true, answer, *errand);
    *errand = NULL;
    return ANSWER_LATER;
}

// Returns its name in the task's folder, or NULL if there is no such profile.
static const char *add_profile(struct errand *errand, int64_t id)
{
    SCOPED(rows)
    struct rows row = DB_ROWS(errand->call->db, "SELECT object, name FROM profiles WHERE id = ?", value_integer(id));
    return rows_next(&row) ? task_add_profile(errand->task, id, rows_text(&row, 0), rows_text(&row, 1)) : NULL;
}

static int add_operand(struct errand *errand, int64_t id)
{
    const char *name = add_profile(errand, id);
    if (!name)
        return call_refuse(errand->call, 404, "there is no profile %" PRId64, id);
    task_add_words(errand->task, name, NULL);
    return 0;
}

static const struct answer_format {
    const char *name, *type, *download;
} formats[] = {
    {"json", "application/json"},
    {"html", "text/html; charset=utf-8"},
    {"text", "text/plain; charset=utf-8"},
    {"markdown", "text/markdown; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8", "report.csv"},
    {"speedscope", "application/json", "profile.speedscope.json"},
    {"pprof", "application/octet-stream", "profile.pb.gz"},
    {"folded", "text/plain; charset=utf-8", "profile.folded"},
};

// Only words of our own tables, and numbers, reach the command.
static struct error *add_options(struct errand *errand)
{
    const char *view_name = call_parameter(errand->call, "view"), *top = call_parameter(errand->call, "top"),
               *asked = call_parameter(errand->call, "format");
    const struct answer_format *format = formats;
    while (asked && !text_equal(asked, format->name))
        if (++format == formats + COUNT_OF(formats))
            return error_create(ERROR_INPUT,
                                "format must be json, html, text, markdown, csv, speedscope, pprof or folded");
    const struct view *view = NULL;
    if (view_name)
        TRY(view_find(view_name, &view));
    TRY(argument_integer("top", top, 1, INT32_MAX, &(int64_t){0}));

    task_add_words(errand->task, view ? view->name : NULL, NULL);
    task_add_words(errand->task, "--format", format->name, "--output", RESULT, top ? "--top" : NULL, top, NULL);
    errand->type = format->type;
    errand->download = format->download ? xstrdup(format->download) : NULL;
    return NULL;
}

int reports_download(struct call *call)
{
    AUTO(errand) struct errand *errand = errand_create(call);
    int64_t id = argument_id(call);
    if (!(errand->result = add_profile(errand, id)))
        return call_refuse(call, 404, "there is no profile %s", call_capture(call, "id"));
    errand->download = DB_TEXT(call->db, "SELECT name FROM profiles WHERE id = ?", value_integer(id));
    call_audit(call, "fetch", "profile %" PRId64, id);
    return start(&errand);
}

int reports_of_profile(struct call *call)
{
    AUTO(errand) struct errand *errand = errand_create(call);
    task_add_words(errand->task, "report", NULL);
    int refusal = add_operand(errand, argument_id(call));
    if (refusal)
        return refusal;
    REQUIRE(call, add_options(errand));
    call_audit(call, "view", "profile %" PRId64, argument_id(call));
    return start(&errand);
}

int reports_compare(struct call *call)
{
    int64_t before = 0, after = 0;
    REQUIRE(call, argument_integer("before", call_parameter(call, "before"), 1, INT64_MAX, &before));
    REQUIRE(call, argument_integer("after", call_parameter(call, "after"), 1, INT64_MAX, &after));
    if (!before || !after)
        return call_refuse(call, 400, "give the ids of two profiles as before and after");
    AUTO(errand) struct errand *errand = errand_create(call);
    task_add_words(errand->task, "diff", NULL);
    if (add_operand(errand, before) || add_operand(errand, after))
        return 404;
    REQUIRE(call, add_options(errand));

    const char *per = call_parameter(call, "per");
    const char *const *known = denominator_names;
    while (per && *known && !text_equal(per, *known))
        known++;
    if (!*known)
        return call_refuse(call, 400, "per must be run, second, request or operation");
    if (!per &&
        !DB_INTEGER(call->db, "SELECT count(*) FROM profiles WHERE id IN (?, ?) AND NOT coalesce(duration_ms, 0)",
                    value_integer(before), value_integer(after)))
        per = "second";
    task_add_words(errand->task, per ? "--per" : NULL, per, NULL);
    call_audit(call, "compare", "profiles %" PRId64 " and %" PRId64, before, after);
    return start(&errand);
}

static int64_t count_matches(struct db *db, struct filter *filter)
{
    SCOPED(rows) struct rows count = filter_rows(db, filter, "count(*)", "");
    return rows_next(&count) ? rows_integer(&count, 0) : 0;
}

// Returns how many it added, and lists them in `ids`.
static int64_t add_spread(struct errand *errand, struct filter *filter, int64_t matched, struct buffer *ids)
{
    int64_t wanted = MIN_OF(matched, MOST_MERGED), added = 0;
    SCOPED(rows) struct rows rows = filter_rows(errand->call->db, filter, "id", "ORDER BY time, id");
    for (int64_t index = 0; added < wanted && rows_next(&rows); index++)
        if (index >= (2 * added + 1) * matched / (2 * wanted) && !add_operand(errand, rows_integer(&rows, 0)))
            buffer_printf(ids, "%s%" PRId64, added++ ? ", " : "", rows_integer(&rows, 0));
    return added;
}

int reports_merge(struct call *call)
{
    SCOPED(filter) struct filter filter = {0};
    REQUIRE(call, filter_read(call, &filter));
    buffer_puts(&filter.sql, " AND kind = 'trace'");
    int64_t matched = count_matches(call->db, &filter);
    if (!matched)
        return call_refuse(call, 404, "no trace matches these filters");
    AUTO(errand) struct errand *errand = errand_create(call);
    SCOPED(buffer) struct buffer ids = {0};
    task_add_words(errand->task, "report", NULL);
    int64_t merged = add_spread(errand, &filter, matched, &ids);
    REQUIRE(call, add_options(errand));
    fields_add(&call->request->reply_headers, "X-Clrlens-Matched", "%" PRId64, matched);
    fields_add(&call->request->reply_headers, "X-Clrlens-Merged", "%" PRId64, merged);
    call_audit(call, "merge", "profiles %s", buffer_text(&ids));
    return start(&errand);
}

int reports_back_up(struct call *call)
{
    AUTO(errand) struct errand *errand = errand_create(call);
    task_add_words(errand->task, "hub", "backup", ".", "--only-index", "--data", call->hub->folder, NULL);
    errand->result = HUB_INDEX;
    errand->type = "application/vnd.sqlite3";
    errand->download = xstrdup(HUB_INDEX);
    call_audit(call, "backup", "the index");
    return start(&errand);
}
