#include "fleet/agent/timetable.h"

#include <errno.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"

#define LATEST_START_NS (10 * NS_PER_SECOND)
#define RETRY_NS (30 * NS_PER_SECOND)

enum { VERSION = 1, JITTER_PARTS = 10 };

struct entry {
    struct assignment schedule;
    int64_t due_ns; // by the monotonic clock; the file has the wall clock's
};

struct entry_list {
    struct entry *items;
    size_t count, capacity;
};

struct timetable {
    struct timetable_listener listener;
    char *path, *hub;
    struct watch *timer;
    struct entry_list entries;
};

static void entry_list_deinit(struct entry_list *list)
{
    array_each (entry, list)
        assignment_deinit(&entry->schedule);
    array_deinit(list);
}

static int64_t jittered(int64_t period_ns)
{
    return period_ns - period_ns / JITTER_PARTS + crypto_random_up_to(2 * (period_ns / JITTER_PARTS));
}

static int64_t first_run_ns(const struct assignment *schedule)
{
    return clock_monotonic_ns() + crypto_random_up_to(MIN_OF(schedule->every_ns / JITTER_PARTS, LATEST_START_NS));
}

static struct error *write_file(const struct timetable *timetable)
{
    AUTO(output) struct output *output = NULL;
    TRY(output_open(timetable->path, &output));
    struct json json = {&output->buffer};
    json_open(&json, '{');
    json_integer_member(&json, "version", VERSION);
    json_put_text(&json, "hub", timetable->hub);
    json_key(&json, "schedules");
    json_open(&json, '[');
    array_each (entry, &timetable->entries) {
        if (entry->schedule.is_local)
            continue;
        json_open(&json, '{');
        assignment_put_schedule(&json, &entry->schedule);
        json_integer_member(&json, "due_unix_ms", (clock_unix_ns() + entry->due_ns - clock_monotonic_ns()) / NS_PER_MS);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return output_commit(output);
}

static void set_timer(struct timetable *timetable)
{
    int64_t soonest_ns = INT64_MAX;
    array_each (entry, &timetable->entries)
        soonest_ns = MIN_OF(soonest_ns, entry->due_ns);
    if (soonest_ns != INT64_MAX)
        watch_schedule(timetable->timer, MAX_OF(soonest_ns - clock_monotonic_ns(), 0));
}

static void warn(const struct timetable *timetable, const char *what, const struct error *err)
{
    AUTO_FREE char *cause = error_describe(err);
    messenger_say(&timetable->listener.messenger, MESSAGE_WARNING, "%s: %s", what, cause);
}

static void save(struct timetable *timetable)
{
    set_timer(timetable);
    AUTO(error) struct error *err = timetable->hub ? write_file(timetable) : NULL;
    if (err)
        warn(timetable, "after a restart, the schedules will have to come from the hub", err);
}

static void on_timer(void *context)
{
    struct timetable *timetable = context;
    array_each (entry, &timetable->entries) {
        int64_t now_ns = clock_monotonic_ns(), every_ns = entry->schedule.every_ns;
        if (entry->due_ns > now_ns)
            continue;
        bool found = timetable->listener.due(timetable->listener.context, &entry->schedule);
        entry->due_ns = now_ns + jittered(found ? every_ns : MIN_OF(every_ns, RETRY_NS));
    }
    save(timetable);
}

static struct error *load(struct timetable *timetable)
{
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(timetable->path, MIB, &text);
    if (errnum)
        return errnum == ENOENT ? NULL : error_errno(ERROR_INPUT, errnum, "cannot read %s", timetable->path);
    AUTO(json_tree) struct json_tree *tree = NULL;
    TRY(error_wrap(json_tree_parse(text.data, text.size, JSON_PLAIN, &tree), "%s is damaged", timetable->path));
    if (!text_equal(json_text(json_member(&tree->root, "hub"), ""), timetable->hub))
        return NULL;
    if (json_whole(json_member(&tree->root, "version"), 0) != VERSION)
        return error_create(ERROR_UNSUPPORTED, "another release wrote %s", timetable->path);
    for (const struct json_node *node = json_first(json_member(&tree->root, "schedules")); node; node = node->next) {
        SCOPED(assignment) struct assignment schedule;
        TRY(assignment_read_schedule(node, &schedule));
        // The wall clock may have been set since, either way.
        int64_t wait_ms = json_whole(json_member(node, "due_unix_ms"), 0) - clock_unix_ns() / NS_PER_MS;
        int64_t due_ns = wait_ms > 0 ? clock_monotonic_ns() + MIN_OF(wait_ms, schedule.every_ns / NS_PER_MS) * NS_PER_MS
                                     : first_run_ns(&schedule);
        *array_push(&timetable->entries) = (struct entry){assignment_copy(&schedule), due_ns};
    }
    return NULL;
}

struct timetable *timetable_create(struct loop *loop, const char *path, const char *hub,
                                   const struct timetable_listener *listener)
{
    struct timetable *timetable = NEW(struct timetable);
    *timetable =
        (struct timetable){*listener, xstrdup(path), hub ? xstrdup(hub) : NULL, watch_timer(loop, on_timer, timetable)};
    AUTO(error) struct error *err = hub ? load(timetable) : NULL;
    if (err)
        warn(timetable, "waiting for the hub's schedules", err);
    set_timer(timetable);
    return timetable;
}

void timetable_destroy(struct timetable *timetable)
{
    if (!timetable)
        return;
    entry_list_deinit(&timetable->entries);
    watch_destroy(timetable->timer);
    free(timetable->path);
    free(timetable->hub);
    free(timetable);
}

void timetable_add_local(struct timetable *timetable, const struct assignment *schedule)
{
    *array_push(&timetable->entries) = (struct entry){assignment_copy(schedule), first_run_ns(schedule)};
    set_timer(timetable);
}

static const struct entry *find(const struct entry_list *entries, const struct assignment *schedule)
{
    array_each (entry, entries)
        if (assignment_is_same_schedule(&entry->schedule, schedule))
            return entry;
    return NULL;
}

bool timetable_has(const struct timetable *timetable, const struct assignment *schedule)
{
    return find(&timetable->entries, schedule);
}

void timetable_replace(struct timetable *timetable, const struct assignment *schedules, size_t count)
{
    const struct messenger *messenger = &timetable->listener.messenger;
    SCOPED(entry_list) struct entry_list old = timetable->entries;
    timetable->entries = (struct entry_list){0};
    bool has_changed = false;
    for (size_t i = 0; i < count; i++) {
        const struct assignment *schedule = &schedules[i];
        const struct entry *known = find(&old, schedule);
        struct entry *entry = array_push(&timetable->entries);
        *entry = (struct entry){assignment_copy(schedule), known ? known->due_ns : first_run_ns(schedule)};
        if (known && known->schedule.target.app && !schedule->target.app) // the hub has yet to hear what the pid is
            entry->schedule.target.app = xstrdup(known->schedule.target.app);
        if (!known)
            messenger_say(messenger, MESSAGE_NOTE, "schedule %s: %s of %s every %s", schedule->origin.schedule,
                          format_period(schedule->duration_ns).text, schedule->profile,
                          format_period(schedule->every_ns).text);
        has_changed |= !known;
    }
    array_each (entry, &old) {
        if (entry->schedule.is_local) {
            *array_push(&timetable->entries) = (struct entry){assignment_copy(&entry->schedule), entry->due_ns};
        } else if (!timetable_has(timetable, &entry->schedule)) {
            messenger_say(messenger, MESSAGE_NOTE, "schedule %s: removed", entry->schedule.origin.schedule);
            has_changed = true;
        }
    }
    if (has_changed)
        save(timetable);
}
