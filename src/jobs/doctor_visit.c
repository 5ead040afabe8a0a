#include "jobs/doctor_visit.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/capture.h"
#include "capture/own.h"
#include "capture/thread_dump.h"
#include "inspect/state.h"
#include "jobs/doctor.h"
#include "jobs/doctor_plan.h"
#include "jobs/heap_file.h"
#include "jobs/heap_snapshot.h"
#include "jobs/visit.h"

enum { BUFFER_MB = 64 };

// The threads' stacks are taken this long before the look, so that they have reached the file.
#define STACKS_AHEAD_NS (1200 * NS_PER_MS)

enum stage { STAGE_FIRST_HEAP, STAGE_WATCH, STAGE_FOLLOW_UPS, STAGE_LOCKS, STAGE_LAST_HEAP, STAGE_END };

// One recording, while it is made.
struct taking {
    struct doctor_take take;
    struct provider_list needs;
    struct plan plan;
    struct event_match never;
    struct sink *sink;
    struct capture *capture;
    struct thread_dump *dump;
    int64_t stacks_ns;
};

struct doctor_visit {
    struct loop *loop;
    struct doctor_visit_options options;
    struct doctor_visit_listener listener;
    struct visit *visit;
    struct runtime *runtime;
    struct watch *next, *stacks, *look, *enough;

    enum stage stage; // that comes next
    struct taking taking;
    struct heap_snapshot *snapshot;
    const char *path; // of the one or the other
    struct heap_snapshot_options snapshot_options;
    struct doctor_take follow_ups[DOCTOR_MOST_FOLLOW_UPS];
    size_t follow_up_count, followed;
    bool is_stopped, has_lost_process;
    struct error *failure;

    ARRAY(const char *) files;
    struct process_state *state;
    struct report *notes;
    int64_t paused_ns;
    struct arena arena;
};

static void taking_deinit(struct taking *taking)
{
    thread_dump_destroy(taking->dump);
    capture_destroy(taking->capture);
    sink_destroy(taking->sink);
    plan_deinit(&taking->plan);
    *taking = (struct taking){0};
}

static void begin_step(struct doctor_visit *visit, const char *activity, const char *file)
{
    visit->path = arena_printf(&visit->arena, "%s/%s", visit->options.folder, file);
    visit->listener.step(visit->listener.context, activity);
}

// A part of the visit that fails is a part less. Takes over `err`.
static void do_without(struct doctor_visit *visit, const char *code, struct error *err)
{
    AUTO_FREE char *problem = err ? error_describe(err) : NULL;
    if (problem)
        report_warn(visit->notes, code, "%s", problem);
    error_destroy(err);
}

static void on_thread(void *context, const struct thread_state *thread, struct event_stack *stack)
{
    struct taking *taking = &((struct doctor_visit *)context)->taking;
    struct own *own = capture_own(taking->capture);
    const union own_value values[] = {
        {thread->id}, {.text = thread->name}, {.text = thread->state}, {(uint64_t)thread->cpu_ns}};
    taking->stacks_ns = taking->stacks_ns ? taking->stacks_ns : recorder_now_ns(own->recorder);
    if (!capture_status(taking->capture).reason)
        own_write_with_stack(own, OWN_THREAD_STACK, taking->stacks_ns, values, stack);
}

static void on_dumped(void *context, struct error *err)
{
    struct doctor_visit *visit = context;
    thread_dump_destroy(STEAL(visit->taking.dump));
    if (!capture_status(visit->taking.capture).reason)
        capture_record_accounts(visit->taking.capture); // as own_write_with_stack asks
    do_without(visit, "no-thread-stacks", err);
}

static void take_stacks(void *context)
{
    struct doctor_visit *visit = context;
    visit->taking.dump = thread_dump_create(
        visit->loop, visit->runtime, &(struct thread_dump_options){.timeout_ns = visit->options.target.timeout_ns},
        &(struct thread_dump_listener){visit, on_thread, on_dumped});
}

// The file is whole at every moment, so it can be read while it grows.
static void look_at_signs(void *context)
{
    struct doctor_visit *visit = context;
    unsigned wanted = 0;
    error_destroy(doctor_follow_ups((struct name_list){&visit->path, 1}, &wanted)); // it may have nothing yet
    visit->follow_up_count =
        doctor_plan_follow_ups(wanted, visit->options.duration_ns, visit->runtime->process.runtime, visit->follow_ups);
    int64_t left_ns = visit->options.duration_ns - capture_status(visit->taking.capture).elapsed_ns;
    for (size_t i = 0; i < visit->follow_up_count; i++)
        left_ns -= visit->follow_ups[i].duration_ns;
    watch_schedule(visit->enough, MAX_OF(left_ns, 0));
}

static void end_watch(void *context)
{
    capture_stop(((struct doctor_visit *)context)->taking.capture, "duration");
}

static void on_capture_started(void *context)
{
    struct doctor_visit *visit = context;
    if (visit->followed)
        return;
    int64_t look_ns = doctor_plan_look_ns(visit->options.duration_ns);
    watch_schedule(visit->stacks, MAX_OF(look_ns - STACKS_AHEAD_NS, look_ns / 3));
    watch_schedule(visit->look, look_ns);
}

static void on_capture_ended(void *context, struct error *err)
{
    struct doctor_visit *visit = context;
    struct capture_status status = capture_status(visit->taking.capture);
    visit->has_lost_process = text_equal(status.reason, REASON_TARGET_EXITED);
    visit->runtime->unborn = false;
    visit->failure = err;
    if (status.bytes)
        *array_push(&visit->files) = visit->path;
    watch_enable(visit->stacks, false);
    watch_enable(visit->look, false);
    watch_enable(visit->enough, false);
    taking_deinit(&visit->taking);
    watch_schedule(visit->next, 0);
}

static struct error *begin_recording(struct doctor_visit *visit, struct doctor_take take)
{
    struct taking *taking = &visit->taking;
    begin_step(visit, take.activity, take.file);
    taking->take = take;
    taking->needs = (struct provider_list){.items = taking->take.needs, .count = take.need_count};
    TRY(plan_init(&taking->plan,
                  &(struct plan_request){take.profiles, .needs = &taking->needs, .sampler = visit->options.sampler}));
    taking->plan.frequency_hz = doctor_plan_frequency_hz(visit->options.duration_ns);
    plan_suit_runtime(&taking->plan, visit->runtime->process.runtime);
    TRY(sink_create_file(visit->path, &visit->listener.messenger, &taking->sink));
    struct capture_options options = {
        .plan = &taking->plan,
        .stopping_event = &taking->never,
        .duration_ns = take.duration_ns,
        .timeout_ns = visit->options.target.timeout_ns,
        .buffer_mb = BUFFER_MB,
        .resume = !visit->followed,
        .without_end_rundown = true,
    };
    // What it has to say is in the recording too, and so in the findings.
    struct capture_listener listener = {visit, on_capture_started, on_capture_ended};
    return capture_create(visit->loop, visit->runtime, taking->sink, &options, &listener, &taking->capture);
}

static struct error *write_heap(const struct heap_graph *graph, const char *path, const struct messenger *messenger)
{
    AUTO(output) struct output *output = NULL;
    TRY(sink_set_aside(path, messenger));
    TRY(heap_file_create(path, &output));
    return heap_file_write(graph, output);
}

static void on_snapshot(void *context, struct error *err, struct heap_graph *graph, struct heap_pauses pauses)
{
    struct doctor_visit *visit = context;
    visit->paused_ns += pauses.total_ns;
    err = err ? err : write_heap(graph, visit->path, &visit->listener.messenger);
    if (!err)
        *array_push(&visit->files) = visit->path;
    do_without(visit, "no-snapshot", error_wrap(err, "there is no heap snapshot"));
    heap_graph_destroy(graph);
    heap_snapshot_destroy(STEAL(visit->snapshot));
    watch_schedule(visit->next, 0);
}

// A process that waits at its start has no heap yet.
static void begin_snapshot(struct doctor_visit *visit, const char *file)
{
    if (!visit->options.is_deep || visit->runtime->unborn)
        return;
    begin_step(visit, "taking a heap snapshot", file);
    struct heap_snapshot_listener listener = {visit, NULL, on_snapshot, visit->listener.messenger};
    struct error *err =
        heap_snapshot_create(visit->loop, visit->runtime, &visit->snapshot_options, &listener, &visit->snapshot);
    visit->snapshot_options.has_told_cost |= !err;
    do_without(visit, "no-snapshot", error_wrap(err, "there is no heap snapshot"));
}

static void look_at_locks(struct doctor_visit *visit)
{
    if (!visit->options.is_deep)
        return;
    visit->listener.step(visit->listener.context, "looking at its locks");
    int pid = visit->runtime->process.pid;
    struct error *err = pid ? clr_look_at_process(pid, &visit->state)
                            : error_create(ERROR_UNSUPPORTED, "the process is in another pid namespace");
    visit->paused_ns += visit->state ? visit->state->facts.pause_ns : 0;
    do_without(visit, "no-locks", error_wrap(err, "its locks cannot be read"));
}

static struct error *begin_stage(struct doctor_visit *visit)
{
    if (visit->stage == STAGE_FOLLOW_UPS && visit->followed < visit->follow_up_count)
        return begin_recording(visit, visit->follow_ups[visit->followed++]);
    enum stage stage = visit->stage++;
    if (stage == STAGE_WATCH)
        return begin_recording(visit, doctor_plan_watch(visit->options.duration_ns));
    if (stage == STAGE_FIRST_HEAP || stage == STAGE_LAST_HEAP)
        begin_snapshot(visit, stage == STAGE_FIRST_HEAP ? "before.gcdump" : "after.gcdump");
    if (stage == STAGE_LOCKS)
        look_at_locks(visit);
    return NULL;
}

static void go_on(void *context)
{
    struct doctor_visit *visit = context;
    while (visit->stage < STAGE_END && !visit->failure && !visit->is_stopped && !visit->has_lost_process) {
        visit->failure = begin_stage(visit);
        if (!visit->failure && (visit->taking.capture || visit->snapshot))
            return;
    }
    if (visit->failure && visit->files.count)
        visit->failure->kind = ERROR_PARTIAL;
    visit_end(visit->visit, STEAL(visit->failure), visit->has_lost_process);
}

static struct error *on_found(void *context, struct runtime *runtime)
{
    struct doctor_visit *visit = context;
    visit->runtime = runtime;
    visit->listener.started(visit->listener.context, &runtime->process);
    watch_schedule(visit->next, 0);
    return NULL;
}

static void on_done(void *context, struct error *err)
{
    struct doctor_visit *visit = context;
    visit->listener.done(visit->listener.context, err);
}

struct error *doctor_visit_create(struct loop *loop, const struct doctor_visit_options *options,
                                  const struct doctor_visit_listener *listener, struct doctor_visit **out)
{
    AUTO(doctor_visit) struct doctor_visit *visit = NEW(struct doctor_visit);
    *visit = (struct doctor_visit){
        loop,
        *options,
        *listener,
        .next = watch_timer(loop, go_on, visit),
        .stacks = watch_timer(loop, take_stacks, visit),
        .look = watch_timer(loop, look_at_signs, visit),
        .enough = watch_timer(loop, end_watch, visit),
        .notes = report_create("notes", NULL),
    };
    TRY(visit_create(loop, &visit->options.target,
                     &(struct visit_listener){visit, on_found, on_done, listener->messenger}, &visit->visit));
    *out = STEAL(visit);
    return NULL;
}

void doctor_visit_destroy(struct doctor_visit *visit)
{
    if (!visit)
        return;
    taking_deinit(&visit->taking);
    heap_snapshot_destroy(visit->snapshot);
    visit_destroy(visit->visit);
    watch_destroy(visit->next);
    watch_destroy(visit->stacks);
    watch_destroy(visit->look);
    watch_destroy(visit->enough);
    error_destroy(visit->failure);
    array_deinit(&visit->files);
    process_state_destroy(visit->state);
    report_destroy(visit->notes);
    arena_deinit(&visit->arena);
    free(visit);
}

void doctor_visit_stop(struct doctor_visit *visit)
{
    visit->is_stopped = true;
    if (!visit_interrupt(visit->visit))
        return;
    if (visit->snapshot)
        visit->paused_ns += heap_snapshot_pauses(visit->snapshot).total_ns;
    heap_snapshot_destroy(STEAL(visit->snapshot));
    if (visit->taking.capture)
        capture_stop(visit->taking.capture, "signal");
    else
        watch_schedule(visit->next, 0);
}

void doctor_visit_abort(struct doctor_visit *visit)
{
    visit_kill_command(visit->visit);
    if (visit->taking.capture)
        capture_abort(visit->taking.capture);
}

struct doctor_request doctor_visit_results(const struct doctor_visit *visit)
{
    bool may_pause =
        visit->state && !visit->is_stopped && !visit->has_lost_process && !visit->options.target.launch.command;
    return (struct doctor_request){{visit->files.items, visit->files.count},
                                   .state = visit->state,
                                   .paused_ns = visit->paused_ns,
                                   .pausable_pid = may_pause ? visit->runtime->process.pid : 0};
}

void doctor_visit_warn(const struct doctor_visit *visit, struct report *report)
{
    if (visit->has_lost_process || visit->is_stopped)
        report_warn(report, "cut-short", "%s, so the findings are from what had been gathered",
                    visit->has_lost_process ? "the process ended during the visit" : "the visit was stopped early");
    report_take_warnings(report, visit->notes);
}

bool doctor_visit_exit_code(const struct doctor_visit *visit, int *out)
{
    return visit_exit_code(visit->visit, out);
}
