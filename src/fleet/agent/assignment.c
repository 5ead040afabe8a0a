#include "fleet/agent/assignment.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "fleet/agent/labels.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
#define LONGEST_RECORDING_NS HOUR_NS
#define LONGEST_PERIOD_NS (HOUR_NS * 24 * 366)

static char *copy(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

void assignment_deinit(struct assignment *assignment)
{
    free(assignment->origin.schedule);
    free(assignment->target.app);
    fields_deinit(&assignment->target.labels);
    free(assignment->profile);
    *assignment = (struct assignment){0};
}

struct assignment assignment_copy(const struct assignment *assignment)
{
    struct assignment out = *assignment;
    out.origin.schedule = copy(assignment->origin.schedule);
    out.target = (struct assignment_target){assignment->target.pid, copy(assignment->target.app)};
    fields_add_all(&out.target.labels, &assignment->target.labels);
    out.profile = copy(assignment->profile);
    return out;
}

struct error *assignment_check(const struct assignment *assignment)
{
    if (assignment->duration_ns < NS_PER_SECOND || assignment->duration_ns > LONGEST_RECORDING_NS)
        return error_create(ERROR_INPUT, "a recording must last from a second to an hour");
    if (!assignment->origin.order &&
        (assignment->every_ns < assignment->duration_ns || assignment->every_ns > LONGEST_PERIOD_NS))
        return error_create(ERROR_INPUT, "the time between recordings must be from their length to a year");
    AUTO_FREE char *names = xstrdup(assignment->profile);
    const struct recording_profile *profile;
    for (char *rest = names, *name; (name = strsep(&rest, ","));)
        TRY(profiles_find(text_trim(name), &profile));
    return NULL;
}

bool assignment_records(const struct assignment *assignment, const char *view)
{
    AUTO_FREE char *names = xstrdup(assignment->profile);
    for (char *rest = names, *name; (name = strsep(&rest, ","));) {
        const struct recording_profile *profile;
        AUTO(error) struct error *err = profiles_find(text_trim(name), &profile);
        if (!err && (text_equal(view, "cpu") ? profile->samples_cpu : profile->view && text_equal(profile->view, view)))
            return true;
    }
    return false;
}

// 0 for what is out of all range.
static int64_t read_seconds(const struct json_node *entry, const char *key)
{
    double ns = json_double(json_member(entry, key), 0) * 1e9;
    return ns > 0 && ns < 0x1p62 ? (int64_t)ns : 0;
}

// A kind of target that a later hub knows must not be taken for "every process".
static struct error *read_target(const struct json_node *target, struct assignment_target *out)
{
    int64_t pid = json_whole(json_member(target, "pid"), 0);
    out->pid = pid > 0 && pid <= INT32_MAX ? (pid_t)pid : 0;
    out->app = copy(json_text(json_member(target, "app"), NULL));
    json_take_fields(json_member(target, "labels"), &out->labels);
    if (!out->pid && !out->app && !out->labels.pairs.count)
        return error_create(ERROR_UNSUPPORTED, "this agent knows no such kind of target");
    return NULL;
}

static struct error *read_work(const struct json_node *entry, struct assignment *out)
{
    out->duration_ns = read_seconds(entry, "duration_seconds");
    out->profile = xstrdup(json_text(json_member(entry, "profile"), DEFAULT_PROFILE));
    TRY(read_target(json_member(entry, "target"), &out->target));
    return assignment_check(out);
}

struct error *assignment_read_schedule(const struct json_node *entry, struct assignment *out)
{
    *out = (struct assignment){json_whole(json_member(entry, "id"), 0),
                               {xstrdup(json_text(json_member(entry, "name"), ""))},
                               .every_ns = read_seconds(entry, "every_seconds")};
    return read_work(entry, out);
}

struct error *assignment_read_order(const struct json_node *entry, struct assignment *out)
{
    *out = (struct assignment){
        .origin = {copy(json_text(json_member(entry, "schedule"), NULL)), json_whole(json_member(entry, "id"), 0)}};
    return read_work(entry, out);
}

void assignment_put_schedule(struct json *json, const struct assignment *assignment)
{
    json_integer_member(json, "id", assignment->id);
    json_put_text(json, "name", assignment->origin.schedule);
    json_key(json, "target");
    json_open(json, '{');
    json_integer_member(json, "pid", assignment->target.pid);
    json_put_text(json, "app", assignment->target.app);
    json_put_fields(json, "labels", &assignment->target.labels);
    json_close(json, '}');
    json_put_seconds(json, "every_seconds", assignment->every_ns);
    json_put_seconds(json, "duration_seconds", assignment->duration_ns);
    json_put_text(json, "profile", assignment->profile);
}

struct error *assignment_target_parse(const char *text, struct assignment_target *out)
{
    if (strchr(text, '=')) {
        AUTO_FREE char *list = xstrdup(text);
        for (char *rest = list, *label; (label = strsep(&rest, ","));)
            TRY(labels_add_given(&out->labels, text_trim(label)));
    } else if (text[strspn(text, "0123456789")]) {
        out->app = xstrdup(text);
    } else {
        long long pid = strtoll(text, NULL, 10);
        if (pid < 1 || pid > INT32_MAX)
            return error_create(ERROR_INPUT, "'%s' is not a pid, a name or labels", text);
        out->pid = (pid_t)pid;
    }
    return NULL;
}

bool assignment_is_same_schedule(const struct assignment *a, const struct assignment *b)
{
    return a->every_ns && b->every_ns && a->id == b->id && a->is_local == b->is_local &&
           text_equal(a->origin.schedule, b->origin.schedule);
}

char *assignment_title(const struct assignment *assignment)
{
    if (assignment->is_local)
        return xstrdup("schedule");
    return assignment->origin.schedule ? xasprintf("schedule %s", assignment->origin.schedule)
                                       : xasprintf("order %" PRId64, assignment->origin.order);
}
