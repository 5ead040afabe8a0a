#include "fleet/agent/census.h"

#include "base/text.h"
#include "base/units.h"
#include "fleet/agent/labels.h"
#include "target/choose.h"
#include "target/dotnet.h"

void census_deinit(struct census *census)
{
    array_each (resident, &census->residents) {
        process_deinit(&resident->process);
        fields_deinit(&resident->labels);
    }
    array_deinit(&census->residents);
}

void census_refresh(struct census *census, const struct fields *given_labels, int64_t max_age_ns)
{
    if (census->taken_ns && clock_monotonic_ns() - census->taken_ns < max_age_ns)
        return;
    census_deinit(census);
    SCOPED(survey) struct survey survey;
    survey_init(&survey);
    error_destroy(survey_name_foreigners(&survey)); // then they are left out
    array_each (candidate, &survey) {
        if (!candidate->process.name || (candidate->process.pid && dotnet_is_sdk_tool(&candidate->process)))
            continue;
        struct resident *resident = array_push(&census->residents);
        *resident =
            (struct resident){candidate_pid(candidate), candidate->process, .is_reachable = !candidate->obstacle};
        candidate->process = (struct process){0};
        labels_of_process(given_labels, &resident->process, &resident->labels);
    }
    census->taken_ns = clock_monotonic_ns();
}

static bool matches(const struct resident *resident, const struct assignment_target *target)
{
    const struct process *process = &resident->process;
    if (target->app)
        return process->pid ? process_is_named(process, target->app) : text_same(process->name, target->app);
    return target->pid ? resident->pid == target->pid : labels_include(&resident->labels, &target->labels);
}

// The oldest is past its warm-up, and is the same one next time.
static bool is_better(const struct resident *a, const struct resident *b, pid_t pid)
{
    if ((a->pid == pid) != (b->pid == pid))
        return a->pid == pid;
    if (a->is_reachable != b->is_reachable)
        return a->is_reachable;
    return a->process.stat.start_ticks < b->process.stat.start_ticks;
}

static struct error *explain_absence(const struct assignment_target *target)
{
    if (target->app)
        return error_create(ERROR_UNREACHABLE, "no .NET process is named '%s'", target->app);
    if (target->pid) {
        SCOPED(candidate) struct candidate candidate;
        TRY(choose_by_pid(target->pid, &candidate));
        return error_create(ERROR_UNREACHABLE, "process %d is not a .NET app", target->pid);
    }
    if (!target->labels.pairs.count)
        return error_create(ERROR_UNREACHABLE, "no .NET process is running");
    SCOPED(buffer) struct buffer labels = {0};
    labels_put(&labels, &target->labels);
    return error_create(ERROR_UNREACHABLE, "no .NET process has the labels %s", buffer_text(&labels));
}

struct error *census_choose(const struct census *census, const struct assignment *assignment, struct resident_list *out)
{
    bool wants_one = assignment->target.pid || assignment->origin.order;
    array_each (resident, &census->residents) {
        if (!matches(resident, &assignment->target))
            continue;
        if (!wants_one || !out->count)
            *array_push(out) = resident;
        else if (is_better(resident, out->items[0], assignment->target.pid))
            out->items[0] = resident;
    }
    return out->count ? NULL : explain_absence(&assignment->target);
}
