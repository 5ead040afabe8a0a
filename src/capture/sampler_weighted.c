// CPU samples without the kernel's help. The threads' accounts tell how much each one ran, and the runtime's samples
// where: window by window, a thread's CPU time is shared among the stacks in which it was last seen at work.
#include "base/units.h"
#include "capture/bursts.h"
#include "capture/cpu_meter.h"
#include "capture/cpu_writer.h"
#include "capture/landmarks.h"
#include "capture/sampler.h"
#include "capture/sightings.h"
#include "decode/layouts.h"
#include "decode/runtime_threads.h"
#include "decode/thread_samples.h"

#define WINDOW_NS (250 * NS_PER_MS)

// A burst's samples arrive this long after they were taken, and their window waits for them.
#define DELIVERY_NS (150 * NS_PER_MS)

// For how long a thread's CPU time waits for a stack, and for how long a stack stands for a thread.
#define PATIENCE_NS (4 * NS_PER_SECOND)
#define MEMORY_NS (180 * NS_PER_SECOND)

struct worker {
    uint64_t thread;
    struct sightings fresh, old; // of this window, and of the last one that had any
    uint32_t seen, seen_working; // in this window
    double working_share;        // of its samples, when it last had any
    int64_t owed_ns;             // CPU time that has not been written
    int64_t owed_since_ns, active_ns;
    int64_t collecting_ns, pause_start_ns; // the part of `owed_ns` for which it had the runtime stopped for the GC
    bool is_managed, is_busy;
};

struct weighted_sampler {
    struct sampler sampler;
    struct sampler_site site;
    struct recorder *recorder;
    struct cpu_writer writer;
    struct cpu_meter meter;
    struct landmarks landmarks;
    struct bursts *bursts; // NULL if the runtime's sampler is on anyway
    ARRAY(struct worker) workers;
    struct map worker_numbers; // thread -> index + 1
    bool running, has_names, hides_waits;
    int64_t window_ns, now_ns; // when this window began, and when it is closed
    int64_t sampled_ns;        // the time of the latest sample
};

static struct worker *find_worker(struct weighted_sampler *self, uint64_t thread)
{
    uint64_t *number = map_at(&self->worker_numbers, thread);
    if (!*number) {
        *array_push(&self->workers) = (struct worker){thread};
        *number = self->workers.count;
    }
    struct worker *worker = &self->workers.items[*number - 1];
    worker->active_ns = self->window_ns;
    return worker;
}

static void on_sample(void *context, const struct event *event)
{
    struct weighted_sampler *self = context;
    struct worker *worker = find_worker(self, event->thread);
    struct event_stack stack = *event->stack;
    names_cover(self->site.feeds->names, &stack); // so that its landmarks are known
    worker->seen++;
    worker->is_managed = true;
    self->sampled_ns = event->time_ns;
    bool may_hide_wait = self->hides_waits && !thread_sample_was_managed(event) && !worker->is_busy;
    if (may_hide_wait || landmarks_is_wait(&self->landmarks, &stack) || !stack.depth)
        return;
    worker->seen_working++;
    bool is_cut = event->stack->depth == RUNTIME_STACK_LIMIT;
    sightings_add(&worker->fresh, event->time_ns, &stack,
                  is_cut ? own_frames_address(&self->writer.frames, MARKER_METHOD(MARKER_CUT)) : 0);
}

// No sample can be taken during a collection, so the thread that runs it would seem to be busy in its own code.
static void on_suspension(struct weighted_sampler *self, const struct event *event)
{
    struct worker *worker = find_worker(self, event->thread);
    if (event->type->known == EVENT_SUSPEND_BEGIN) {
        worker->pause_start_ns = suspension_is_for_gc(event) ? event->time_ns : 0;
    } else if (worker->pause_start_ns) {
        worker->collecting_ns += event->time_ns - worker->pause_start_ns;
        worker->pause_start_ns = 0;
    }
}

static bool cares(const struct event_type *type)
{
    return type->known == EVENT_THREAD_SAMPLE || type->known == EVENT_METHOD_LOAD ||
           type->known == EVENT_SUSPEND_BEGIN || type->known == EVENT_RESTART_END;
}

static void on_method(void *context, struct cursor payload)
{
    landmarks_note(&((struct weighted_sampler *)context)->landmarks, payload);
}

static void observe(struct sampler *sampler, const struct event *event)
{
    struct weighted_sampler *self = (struct weighted_sampler *)sampler;
    if (event->type->known == EVENT_METHOD_LOAD)
        on_method(self, event_payload(event));
    else if (self->running && event->type->known != EVENT_THREAD_SAMPLE)
        on_suspension(self, event);
    else if (self->running && self->has_names)
        on_sample(self, event);
}

// Nothing tells when in the window a thread ran. If all began with it, a timeline would show spikes.
static int64_t choose_start(const struct weighted_sampler *self, uint64_t thread, int64_t cpu_ns)
{
    int64_t slack_ns = MAX_OF(self->now_ns - self->window_ns - cpu_ns, 1);
    return self->window_ns + (int64_t)(map_hash(thread + (uint64_t)self->now_ns) % (uint64_t)slack_ns);
}

static void write_label(struct weighted_sampler *self, uint64_t thread, struct method label, int64_t cpu_ns)
{
    cpu_writer_add_label(&self->writer, thread, label, choose_start(self, thread, cpu_ns), cpu_ns);
}

static void charge(struct weighted_sampler *self, struct worker *worker, int64_t cpu_ns)
{
    int64_t collecting_ns = MIN_OF(worker->collecting_ns, cpu_ns);
    cpu_writer_add_label(&self->writer, worker->thread, OWN_FRAME_GC, choose_start(self, worker->thread, cpu_ns),
                         collecting_ns);
    // The news of a pause may come a window after its CPU time, but a pause also holds time without a CPU.
    worker->collecting_ns = MIN_OF(worker->collecting_ns - collecting_ns, WINDOW_NS);
    worker->is_busy = cpu_ns > (self->now_ns - self->window_ns) * 3 / 4;
    if (!worker->owed_ns)
        worker->owed_since_ns = self->now_ns;
    worker->owed_ns += cpu_ns - collecting_ns;
}

static void on_use(void *context, const struct cpu_use *use)
{
    struct weighted_sampler *self = context;
    enum thread_role role = runtime_thread_role(use->name);
    if (use->thread == ENDED_THREADS) {
        write_label(self, use->thread, OWN_FRAME_ENDED_THREADS, use->cpu_ns);
        return;
    }
    if (role != THREAD_OTHER) {
        write_label(self, use->thread, role == THREAD_GC ? OWN_FRAME_GC : OWN_FRAME_JIT, use->cpu_ns);
        return;
    }
    struct worker *worker = find_worker(self, use->thread);
    charge(self, worker, use->cpu_ns);
    if (!worker->is_managed && self->sampled_ns > worker->owed_since_ns) { // the sampler has passed it over
        AUTO_FREE char *name = xasprintf("[thread %s]", use->name);
        write_label(self, use->thread, NATIVE_METHOD("native", name), worker->owed_ns);
        worker->owed_ns = 0;
    }
}

// A wait may get its name after its first sample.
static bool still_counts(void *context, const struct sighted_stack *sighted)
{
    const struct weighted_sampler *self = context;
    return self->now_ns - sighted->time_ns < MEMORY_NS &&
           !landmarks_is_wait(&self->landmarks, &(struct event_stack){sighted->frames, sighted->depth});
}

static void share_out(struct weighted_sampler *self, struct worker *worker, bool are_fresh)
{
    int64_t left = (int64_t)worker->old.stacks.count, start_ns = choose_start(self, worker->thread, worker->owed_ns);
    array_each (sighted, &worker->old.stacks) {
        int64_t cpu_ns = worker->owed_ns / left--;
        bool is_timely = are_fresh && sighted->time_ns >= self->writer.source.settled_ns;
        worker->owed_ns -= cpu_ns;
        cpu_writer_add(
            &self->writer,
            (struct cpu_stretch){
                worker->thread, {sighted->frames, sighted->depth}, cpu_ns, start_ns, is_timely ? sighted->time_ns : 0});
    }
}

// Where the process cannot be seen, the samples alone must tell how much a thread ran.
static void estimate_use(struct weighted_sampler *self, struct worker *worker)
{
    if (worker->seen || self->sampled_ns > worker->active_ns + WINDOW_NS)
        worker->working_share = worker->seen ? (double)worker->seen_working / worker->seen : 0;
    worker->seen = worker->seen_working = 0;
    charge(self, worker, (int64_t)(worker->working_share * (double)(self->now_ns - self->window_ns)));
}

static void settle_worker(struct weighted_sampler *self, struct worker *worker)
{
    if (!self->site.process->pid)
        estimate_use(self, worker);
    sightings_filter(&worker->fresh, still_counts, self);
    bool are_fresh = worker->fresh.stacks.count;
    if (are_fresh) {
        sightings_deinit(&worker->old);
        worker->old = worker->fresh;
        worker->fresh = (struct sightings){0};
    }
    sightings_filter(&worker->old, still_counts, self);
    if (worker->owed_ns)
        share_out(self, worker, are_fresh);
    if (!self->running || self->now_ns - worker->owed_since_ns > PATIENCE_NS) {
        write_label(self, worker->thread, OWN_FRAME_UNSAMPLED, worker->owed_ns);
        worker->owed_ns = 0;
    }
}

static void worker_deinit(struct worker *worker)
{
    sightings_deinit(&worker->fresh);
    sightings_deinit(&worker->old);
}

static void close_window(struct weighted_sampler *self)
{
    self->now_ns = recorder_now_ns(self->recorder);
    cpu_meter_read(&self->meter, on_use, self);
    size_t kept = 0;
    map_clear(&self->worker_numbers);
    array_each (worker, &self->workers) {
        settle_worker(self, worker);
        if (self->now_ns - worker->active_ns > MEMORY_NS && !worker->owed_ns) {
            worker_deinit(worker);
        } else {
            self->workers.items[kept++] = *worker;
            *map_at(&self->worker_numbers, worker->thread) = kept;
        }
    }
    self->workers.count = kept;
    self->window_ns = self->now_ns;
}

static void start(struct sampler *sampler)
{
    struct weighted_sampler *self = (struct weighted_sampler *)sampler;
    cpu_meter_init(&self->meter, self->site.process);
    self->window_ns = recorder_now_ns(self->recorder);
    self->running = true;
}

static void on_burst_ended(void *context)
{
    ((struct sampler *)context)->has_session = false;
}

static void tick(struct sampler *sampler, bool has_names)
{
    struct weighted_sampler *self = (struct weighted_sampler *)sampler;
    self->has_names = has_names;
    if (has_names && !self->bursts && !self->site.feeds->plan->samples)
        self->bursts = bursts_create(self->site.feeds, &(struct burst_listener){self, on_sample, on_burst_ended});
    if (recorder_now_ns(self->recorder) - self->window_ns >= WINDOW_NS)
        close_window(self);
    cpu_writer_settle(&self->writer, self->window_ns - DELIVERY_NS);
}

static void stop(struct sampler *sampler)
{
    struct weighted_sampler *self = (struct weighted_sampler *)sampler;
    if (!self->running)
        return;
    self->running = false;
    sampler->has_session = self->bursts && bursts_stop(self->bursts);
    if (recorder_has_begun(self->recorder))
        close_window(self);
    cpu_writer_settle(&self->writer, INT64_MAX);
}

static void destroy(struct sampler *sampler)
{
    struct weighted_sampler *self = (struct weighted_sampler *)sampler;
    names_watch(self->site.feeds->names, NULL, NULL);
    bursts_destroy(self->bursts);
    array_each (worker, &self->workers)
        worker_deinit(worker);
    array_deinit(&self->workers);
    map_deinit(&self->worker_numbers);
    landmarks_deinit(&self->landmarks);
    cpu_meter_deinit(&self->meter);
    cpu_writer_deinit(&self->writer);
    free(self);
}

struct sampler *sampler_create_weighted(const struct sampler_site *site)
{
    const char *runtime = site->process->runtime;
    struct weighted_sampler *self = NEW(struct weighted_sampler);
    self->sampler = (struct sampler){
        start, tick, stop, destroy, cares, observe, .source = site->process->pid ? "weighted" : "estimated"};
    self->site = *site;
    self->recorder = site->feeds->recorder;
    self->hides_waits = !runtime || runtime_hides_waits((unsigned)strtoul(runtime, NULL, 10)); // later ones tell it
    cpu_writer_init(&self->writer, self->recorder, !site->feeds->plan->samples);
    site->feeds->has_bursts = true;
    names_watch(site->feeds->names, on_method, self);
    return &self->sampler;
}
