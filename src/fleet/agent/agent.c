#include "fleet/agent/agent.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "fleet/agent/crew.h"
#include "fleet/agent/labels.h"
#include "fleet/agent/liaison.h"
#include "fleet/agent/timetable.h"

#define CENSUS_AGE_NS (10 * NS_PER_SECOND)
#define FRESH_CENSUS_NS (50 * NS_PER_MS) // serves the assignments that are due together
#define FAREWELL_NS (20 * NS_PER_SECOND) // Kubernetes kills after 30
#define FAREWELL_TICK_NS (50 * NS_PER_MS)

struct agent {
    struct agent_options options;
    struct loop *loop;
    struct utsname machine;
    struct fields own_labels;
    struct census census;
    struct pyroscope *pyroscope;
    struct courier *courier;
    struct crew *crew;
    struct timetable *timetable;
    struct liaison *liaison;

    struct watch *farewell; // once it is stopping
    int64_t deadline_ns;
    struct error *outcome;
};

static void on_failed(void *context, const struct assignment *assignment, struct error *err)
{
    struct agent *agent = context;
    AUTO_FREE char *title = assignment_title(assignment), *message = error_explain(err);
    messenger_say(&agent->options.messenger, MESSAGE_WARNING, "%s: %s", title, message);
    if (agent->liaison && !assignment->is_local)
        liaison_report(agent->liaison, &assignment->origin, message);
    error_destroy(err);
}

// Returns the first process that the assignment means, or NULL.
static const struct resident *begin(struct agent *agent, const struct assignment *assignment)
{
    census_refresh(&agent->census, agent->options.labels, FRESH_CENSUS_NS);
    AUTO_ARRAY struct resident_list chosen = {0};
    struct error *err = census_choose(&agent->census, assignment, &chosen);
    // A schedule by labels goes to every agent, and only the hub can tell that none of them has a match.
    if (!assignment->target.pid && !assignment->target.app && !assignment->origin.order && !assignment->is_local)
        error_destroy(STEAL(err));
    for (size_t i = 0; i < chosen.count && !err; i++)
        err = crew_add(agent->crew, assignment, chosen.items[i]);
    if (err)
        on_failed(agent, assignment, err);
    return chosen.count ? chosen.items[0] : NULL;
}

static bool on_due(void *context, struct assignment *schedule)
{
    struct agent *agent = context;
    const struct resident *resident = agent->farewell ? NULL : begin(agent, schedule);
    if (resident && schedule->target.pid && !schedule->target.app) {
        schedule->target.app = xstrdup(resident->process.name);
        if (agent->liaison)
            liaison_hurry(agent->liaison);
    }
    return resident;
}

static void on_order(void *context, const struct assignment *order)
{
    struct agent *agent = context;
    if (agent->farewell)
        on_failed(agent, order, error_create(ERROR_UNREACHABLE, "the agent is stopping"));
    else
        begin(agent, order);
}

static bool is_still_wanted(void *context, const struct assignment *assignment)
{
    return assignment->origin.order || timetable_has(((struct agent *)context)->timetable, assignment);
}

static void on_schedules(void *context, const struct assignment *schedules, size_t count)
{
    struct agent *agent = context;
    timetable_replace(agent->timetable, schedules, count);
    crew_cancel(agent->crew, is_still_wanted, agent);
}

static const struct census *give_census(void *context)
{
    struct agent *agent = context;
    census_refresh(&agent->census, agent->options.labels, CENSUS_AGE_NS);
    return &agent->census;
}

static void on_reached(void *context, struct hub_client *client)
{
    courier_set_hub(((struct agent *)context)->courier, client);
}

static void on_dismissed(void *context, struct error *err)
{
    struct agent *agent = context;
    error_keep_first(&agent->outcome, err);
    courier_set_hub(agent->courier, NULL);
    on_schedules(agent, NULL, 0);
    agent_stop(agent);
}

static void see_out(void *context)
{
    struct agent *agent = context;
    if ((!crew_is_idle(agent->crew) || courier_is_busy(agent->courier)) && clock_monotonic_ns() < agent->deadline_ns)
        return;
    watch_enable(agent->farewell, false);
    agent->options.done(agent->options.context, STEAL(agent->outcome));
}

void agent_stop(struct agent *agent)
{
    if (agent->farewell)
        return;
    agent->farewell = watch_period(agent->loop, FAREWELL_TICK_NS, see_out, agent);
    agent->deadline_ns = clock_monotonic_ns() + FAREWELL_NS;
    crew_stop(agent->crew);
}

static struct error *open_liaison(struct agent *agent)
{
    const struct agent_options *options = &agent->options;
    uname(&agent->machine);
    labels_of_agent(options->labels, &agent->own_labels);
    struct liaison_options settings = {options->hub, options->name ? options->name : agent->machine.nodename,
                                       &agent->own_labels};
    struct liaison_listener listener = {agent,    give_census,  on_reached,        on_schedules,
                                        on_order, on_dismissed, options->messenger};
    return liaison_create(agent->loop, &settings, &listener, &agent->liaison);
}

static struct error *open_courier(struct agent *agent)
{
    const struct agent_options *options = &agent->options;
    AUTO_FREE char *folder = xasprintf("%s/spool", options->folder);
    struct courier_options settings = {folder, options->spool_bytes, agent->pyroscope, options->messenger, on_failed,
                                       agent};
    struct error *err = courier_open(agent->loop, &settings, &agent->courier);
    if (!err)
        return NULL;
    return error_hint(err, "%s",
                      err->errnum == EWOULDBLOCK ? "an agent is running already; give a second one its own --state"
                                                 : "name a folder for the agent with --state");
}

struct error *agent_create(struct loop *loop, const struct agent_options *options, struct agent **out)
{
    AUTO(agent) struct agent *agent = NEW(struct agent);
    *agent = (struct agent){*options, loop};
    if (options->hub.url)
        TRY(open_liaison(agent));
    if (options->pyroscope.url)
        TRY(pyroscope_open(&options->pyroscope, &agent->pyroscope));
    TRY(open_courier(agent));
    agent->crew = crew_create(
        loop, &(struct crew_options){options->parallel, agent->courier, options->messenger, on_failed, agent});
    AUTO_FREE char *path = xasprintf("%s/schedules.json", options->folder);
    agent->timetable =
        timetable_create(loop, path, options->hub.url, &(struct timetable_listener){agent, on_due, options->messenger});
    if (options->schedule)
        timetable_add_local(agent->timetable, options->schedule);
    *out = STEAL(agent);
    return NULL;
}

void agent_destroy(struct agent *agent)
{
    if (!agent)
        return;
    timetable_destroy(agent->timetable);
    crew_destroy(agent->crew);
    courier_destroy(agent->courier);
    liaison_destroy(agent->liaison);
    pyroscope_destroy(agent->pyroscope);
    census_deinit(&agent->census);
    fields_deinit(&agent->own_labels);
    watch_destroy(agent->farewell);
    error_destroy(agent->outcome);
    free(agent);
}
