#include "cli/remote_visit.h"

#include "base/units.h"
#include "cli/console.h"
#include "jobs/doctor.h"
#include "jobs/doctor_plan.h"

// Microsoft's monitor refuses any interval but its own, and this is its default.
#define THEIR_INTERVAL "EventCounterIntervalSec=5"

static struct error *record(struct remote_visit *visit, const char *folder, struct doctor_take take)
{
    struct remote *remote = &visit->remote;
    if (remote->was_stopped)
        return NULL;
    for (size_t i = 0; i < take.need_count && !remote->client->is_clrlens; i++)
        take.needs[i].arguments = take.needs[i].arguments ? THEIR_INTERVAL : NULL;
    struct provider_list needs = {take.needs, take.need_count};
    struct record_options options = {.request = {take.profiles, .needs = &needs},
                                     .path = arena_printf(&visit->arena, "%s/%s", folder, take.file),
                                     .duration_ns = take.duration_ns,
                                     .buffer_mb = 256};
    struct error *err = remote_record(remote, &options, take.activity);
    if (!err || remote->kept_part)
        *array_push(&visit->files) = options.path;
    return err;
}

static struct error *take_snapshot(struct remote_visit *visit, const struct doctor_visit_options *options,
                                   const char *name)
{
    if (!options->is_deep || visit->remote.was_stopped)
        return NULL;
    const char *path = arena_printf(&visit->arena, "%s/%s", options->folder, name);
    TRY(remote_save(&visit->remote, &(struct remote_artifact){"snapshot", "gcdump", .path = path,
                                                              .activity = "taking a heap snapshot"}));
    *array_push(&visit->files) = path;
    return NULL;
}

// A monitor ends a recording only at the time that it was told, so the signs are read between two.
static struct error *watch_and_follow_up(struct remote_visit *visit, const struct doctor_visit_options *options)
{
    int64_t visit_ns = options->duration_ns;
    struct doctor_take watch =
        doctor_plan_watch(visit->remote.client->is_clrlens ? doctor_plan_look_ns(visit_ns) : visit_ns);
    TRY(record(visit, options->folder, watch));
    if (visit->remote.was_stopped)
        return NULL;

    unsigned wanted = 0;
    TRY(doctor_follow_ups((struct name_list){&visit->files.items[visit->files.count - 1], 1}, &wanted));
    struct doctor_take takes[DOCTOR_MOST_FOLLOW_UPS];
    int64_t left_ns = visit_ns - watch.duration_ns;
    for (size_t i = 0, count = doctor_plan_follow_ups(wanted, visit_ns, visit->remote.process->runtime, takes);
         i < count; i++) {
        TRY(record(visit, options->folder, takes[i]));
        left_ns -= takes[i].duration_ns;
    }
    watch.file = "watch-2.nettrace";
    watch.duration_ns = left_ns - left_ns % NS_PER_SECOND;
    return left_ns >= DOCTOR_SHORTEST_NS ? record(visit, options->folder, watch) : NULL;
}

struct error *remote_visit_make(struct remote_visit *visit, const struct doctor_visit_options *options)
{
    const struct remote_process *process = visit->remote.process;
    console_line("Examining %s through %s for about %g s. Ctrl+C ends early, with findings.",
                 process->app ? process->app : process->name, visit->remote.client->url,
                 (double)options->duration_ns / 1e9);
    if (options->is_deep)
        console_note("through a monitor, --deep takes the two heap snapshots and has no look at the locks");
    TRY(take_snapshot(visit, options, "before.gcdump"));
    TRY(watch_and_follow_up(visit, options));
    return take_snapshot(visit, options, "after.gcdump");
}

void remote_visit_deinit(struct remote_visit *visit)
{
    remote_deinit(&visit->remote);
    array_deinit(&visit->files);
    arena_deinit(&visit->arena);
}
