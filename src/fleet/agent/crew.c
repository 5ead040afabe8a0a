#include "fleet/agent/crew.h"

#include "base/units.h"
#include "capture/bursts.h"
#include "fleet/agent/errand.h"
#include "jobs/worker.h"

enum { MAX_JOBS = 1000 };

// A process, told apart from a later one with its pid. One outside our pid namespace has no `start_ticks`.
struct subject {
    pid_t pid;
    uint64_t start_ticks;
};

struct job {
    struct crew *crew;
    struct assignment assignment;
    struct subject subject;
    char *app;
    struct fields labels;
    struct errand *errand; // NULL while it waits
    bool is_over;
};

struct account {
    struct subject subject;
    struct burst_budget budget;
};

struct crew {
    struct crew_options options;
    struct loop *loop;
    struct watch *turn;
    ARRAY(struct job *) jobs; // oldest first
    ARRAY(struct account) accounts;
};

static bool is_same(struct subject a, struct subject b)
{
    return a.pid == b.pid && a.start_ticks == b.start_ticks;
}

static bool has_ended(struct subject subject)
{
    struct task_stat now;
    return subject.start_ticks &&
           !process_stat(&(struct process){subject.pid, .stat.start_ticks = subject.start_ticks}, &now);
}

static void job_destroy(struct job *job)
{
    errand_destroy(job->errand);
    assignment_deinit(&job->assignment);
    fields_deinit(&job->labels);
    free(job->app);
    free(job);
}

static void finish(void *context, struct error *err)
{
    struct job *job = context;
    const struct crew_options *options = &job->crew->options;
    job->is_over = true;
    watch_schedule(job->crew->turn, 0);
    if (err)
        options->failed(options->context, &job->assignment, error_wrap(err, "%s (pid %d)", job->app, job->subject.pid));
}

static struct burst_budget *budget_of(struct crew *crew, struct subject subject)
{
    size_t kept = 0;
    array_each (account, &crew->accounts)
        if (account->budget.repaid_ns > clock_monotonic_ns())
            crew->accounts.items[kept++] = *account;
    crew->accounts.count = kept;
    array_each (account, &crew->accounts)
        if (is_same(account->subject, subject))
            return &account->budget;
    struct account *account = array_push(&crew->accounts);
    *account = (struct account){subject};
    return &account->budget;
}

static void start(struct job *job)
{
    struct crew *crew = job->crew;
    const struct assignment *assignment = &job->assignment;
    if (has_ended(job->subject)) {
        bool is_missed = assignment->origin.order || assignment->target.pid; // and not one of many, which come and go
        finish(job, is_missed ? error_create(ERROR_UNREACHABLE, "it ended before its turn") : NULL);
        return;
    }
    struct errand_options options = {
        assignment, job->subject.pid, &job->labels, .courier = crew->options.courier, crew->options.messenger, finish,
        job};
    if (assignment_records(assignment, "cpu"))
        options.burst_gap_ns =
            burst_budget_spend(budget_of(crew, job->subject), clock_monotonic_ns(), assignment->duration_ns);
    AUTO_FREE char *title = assignment_title(assignment);
    messenger_say(&options.messenger, MESSAGE_NOTE, "%s: recording %s (pid %d) for %s", title, job->app,
                  job->subject.pid, format_period(assignment->duration_ns).text);
    struct error *err = errand_start(crew->loop, &options, &job->errand);
    if (err)
        finish(job, err);
}

static bool may_start(const struct crew *crew, const struct job *job)
{
    unsigned running = 0;
    array_each (entry, &crew->jobs) {
        const struct job *other = *entry;
        if (!other->errand || !other->assignment.origin.schedule != !job->assignment.origin.schedule)
            continue;
        if (++running == crew->options.parallel || is_same(other->subject, job->subject))
            return false;
    }
    return true;
}

static void take_turn(void *context)
{
    struct crew *crew = context;
    size_t kept = 0;
    array_each (job, &crew->jobs) {
        if ((*job)->is_over)
            job_destroy(*job);
        else
            crew->jobs.items[kept++] = *job;
    }
    crew->jobs.count = kept;
    worker_reap_orphans();
    array_each (job, &crew->jobs)
        if (!(*job)->errand && may_start(crew, *job))
            start(*job);
}

struct crew *crew_create(struct loop *loop, const struct crew_options *options)
{
    struct crew *crew = NEW(struct crew);
    *crew = (struct crew){*options, loop, watch_timer(loop, take_turn, crew)};
    return crew;
}

void crew_destroy(struct crew *crew)
{
    if (!crew)
        return;
    array_each (job, &crew->jobs)
        job_destroy(*job);
    array_deinit(&crew->jobs);
    array_deinit(&crew->accounts);
    watch_destroy(crew->turn);
    free(crew);
}

struct error *crew_add(struct crew *crew, const struct assignment *assignment, const struct resident *resident)
{
    struct subject subject = {resident->pid, resident->process.stat.start_ticks};
    array_each (job, &crew->jobs)
        if (!(*job)->errand && is_same((*job)->subject, subject) &&
            assignment_is_same_schedule(&(*job)->assignment, assignment))
            return NULL;
    if (crew->jobs.count == MAX_JOBS)
        return error_create(ERROR_UNREACHABLE, "%d recordings wait for their turn already", MAX_JOBS);
    struct job *job = NEW(struct job);
    *job = (struct job){crew, assignment_copy(assignment), subject, xstrdup(resident->process.name)};
    fields_add_all(&job->labels, &resident->labels);
    *array_push(&crew->jobs) = job;
    watch_schedule(crew->turn, 0);
    return NULL;
}

static void end_early(struct job *job, void (*end)(struct errand *errand))
{
    if (!job->errand)
        finish(job, NULL);
    else if (!job->is_over)
        end(job->errand);
}

void crew_cancel(struct crew *crew, bool (*is_wanted)(void *context, const struct assignment *assignment),
                 void *context)
{
    array_each (job, &crew->jobs)
        if (!is_wanted(context, &(*job)->assignment))
            end_early(*job, errand_cancel);
}

void crew_stop(struct crew *crew)
{
    array_each (job, &crew->jobs)
        end_early(*job, errand_stop);
}

bool crew_is_idle(const struct crew *crew)
{
    return !crew->jobs.count;
}
